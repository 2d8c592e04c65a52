"""The land of a captured site as one welded surface."""
