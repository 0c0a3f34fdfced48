"""`focus`."""
