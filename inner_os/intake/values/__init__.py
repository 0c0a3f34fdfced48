"""Cells as typed arguments, numbers and times."""
