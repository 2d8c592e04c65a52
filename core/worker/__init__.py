"""The command line, which is also the add-on's worker process."""
