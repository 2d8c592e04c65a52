"""Stage I: depth, sky, masks, layers, lifting."""
