"""Make one place of several photographs: match them, find their poses and depth, and merge them."""
