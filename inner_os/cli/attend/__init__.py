"""`attend` and `goals`."""
