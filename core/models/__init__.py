"""Neural networks behind the protocols in `core.protocols`."""
