"""The graph of places and links, and what follows from it: bounds, tours and the safe region."""
