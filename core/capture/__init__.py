"""Photographs of one place: their poses, depth from matches, and merging."""
