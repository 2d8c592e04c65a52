"""Sheets as flat Gaussians, and the PLY and SPZ files of them."""
