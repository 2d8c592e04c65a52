"""The stored steps of a join, between open stops or into one that is closed in."""
