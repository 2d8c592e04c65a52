"""What goes with a stop in the scene."""
