"""The `inner-os` command: one file per group of commands, with no rule in any of them."""
