"""Correct a sphere's shape by sliding its land along its rays, which its station cannot see."""
