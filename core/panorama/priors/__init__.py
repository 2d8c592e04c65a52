"""What is known of places, applied to an estimate of depth."""
