"""What spares the rest of a world when its stops change."""
