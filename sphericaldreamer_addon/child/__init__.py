"""What runs in the background Blender."""
