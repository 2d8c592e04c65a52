"""The light of a place on what the user adds to it: the sky's shader, the sun and its shadows."""
