"""The converter: all that is known of formats 1 and 2."""
