"""What several jobs share: projection, wrapping, Laplace, colour, resampling."""
