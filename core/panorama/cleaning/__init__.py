"""Take the rig and people out of a photograph, and fill what it lacks."""
