"""The stored steps that only the stops of a captured walk have."""
