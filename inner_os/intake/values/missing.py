"""What pandas, R and databases write where there is no value."""

# These could not well be someone's name, as NA or Nan could.
NO_VALUE = frozenset(("nan", "NaN", "NaT", "<NA>", "null", "NULL", "\\N", "None", "N/A", "(null)"))
_NO_NUMBER = {text.lower() for text in NO_VALUE} | {"na", "nil", "-nan"}


def is_missing(text: str) -> bool:
    """For a cell that should have something other than text."""
    return text.strip().lower() in _NO_NUMBER
