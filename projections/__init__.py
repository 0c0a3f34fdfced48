"""The read models, one file each. Every one is a fold of events, so all can be rebuilt."""
