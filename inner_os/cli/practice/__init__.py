"""`practice`."""
