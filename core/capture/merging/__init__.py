"""Make one world of the spheres of a walk: each surface once, from the station that saw it best."""
