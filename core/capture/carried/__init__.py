"""Find what travels with the camera: its bearer, a helmet, a bicycle, a car's roof."""
