"""Faster forms of the layers that the networks spend their time in."""
