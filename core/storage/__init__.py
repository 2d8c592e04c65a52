"""The world folder, image reading and file formats."""
