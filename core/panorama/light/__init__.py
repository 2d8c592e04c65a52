"""The light that a panorama shows: its sun, and the range of its sky."""
