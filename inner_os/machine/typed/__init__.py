"""Machines declared in Python."""
