"""What makes a level of a part's sheets: terrain tiles, level water, and atlases."""
