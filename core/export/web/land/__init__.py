"""The land as a page carries it: each part fine and coarse, and the collider in blocks."""
