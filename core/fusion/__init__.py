"""Stage II: opening, filling, blending."""
