"""A captured site's photographs in Blender, projected from wherever the camera is."""
