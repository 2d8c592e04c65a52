"""Users' files to level sRGB panoramas."""
