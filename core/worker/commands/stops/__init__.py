"""Commands that change which stops a world has, and where they stand."""
