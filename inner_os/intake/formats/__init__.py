"""A reader for each kind of log file. Each gives records of untyped cells."""
