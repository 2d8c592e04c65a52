"""Repaint: what the user circles is erased, composed anew, painted or flattened."""
