"""The environment, jobs and their events."""
