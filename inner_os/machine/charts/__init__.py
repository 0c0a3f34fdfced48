"""Statecharts: nested and parallel states, history, and automatic transitions."""
