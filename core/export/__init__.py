"""Meshes, colliders, splats and points, and their file formats."""
