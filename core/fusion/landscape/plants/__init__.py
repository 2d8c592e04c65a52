"""Bushes, tufts and stones, which stand up as crossed cards."""
