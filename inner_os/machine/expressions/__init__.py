"""The language of conditions and `set` values."""
