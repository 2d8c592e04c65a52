"""Everything that runs without Blender."""
