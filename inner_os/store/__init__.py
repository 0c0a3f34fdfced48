"""Where a journal is kept. All SQL, and all use of `eventsourcing`, is in this package."""
