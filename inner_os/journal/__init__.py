"""The journal: commands in, hash-chained events out. `inner_os` exports its public names."""
