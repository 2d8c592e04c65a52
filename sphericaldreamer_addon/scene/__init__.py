"""What a world is in a .blend: points, meshes, sky, cameras."""
