"""The models that paint panoramas and fill their holes."""
