"""The objects of a world, and what the user has done with them."""
