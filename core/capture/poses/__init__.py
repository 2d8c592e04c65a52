"""Find where each photograph of a place was taken and how it was turned. See docs/method.md."""
