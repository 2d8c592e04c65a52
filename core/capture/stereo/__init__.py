"""Correct each station's monocular depth by matching its photograph with its neighbours'."""
