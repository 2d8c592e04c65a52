"""Sheets as textured triangles, and the GLB of them."""
