"""Excel workbooks, read a row at a time and within limits."""
