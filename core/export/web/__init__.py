"""One HTML file to walk through a world. `page.py` writes it, and `viewer/` runs in it."""
