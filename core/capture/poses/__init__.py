"""Which photographs show one place, where each was taken and how it was turned: docs/poses.md."""
