"""Fuse the depths of a site's stations into one surface."""
