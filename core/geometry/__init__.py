"""Arrays in, arrays out: projection, depth alignment, ground, layouts, blending."""
