"""Find features in photographs, match them, and verify each pair. See docs/method.md."""
