"""Stations, the path and the safe region."""
