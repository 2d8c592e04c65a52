"""Branches and loops: worlds whose stops have places and links of their own."""
