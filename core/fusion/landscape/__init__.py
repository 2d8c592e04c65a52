"""Open land at its true size: relief, ground, plants and scenery of each stop, and terrain between them."""
