"""The Blender side. Needs only bpy and NumPy."""
