"""The ground of a stop anywhere in the plane: large pieces near the walk, and small ones elsewhere."""
