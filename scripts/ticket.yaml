# The benchmark's workflow. scripts/baseline.py builds the same one from other libraries.
name: ticket
states: [none, new, triaged, working, resolved, closed]
initial: none
final: [closed]
data: {points: 0, note: ""}
commands:
  open: &args {points: int, note: str}
  triage: *args
  start: *args
  reassign: *args
  resolve: *args
  reopen: *args
  close: *args
transitions:
  - {trigger: open, source: none, dest: new, set: &copy {points: cmd.points, note: cmd.note}}
  - {trigger: triage, source: new, dest: triaged, set: *copy}
  - {trigger: start, source: triaged, dest: working, set: *copy}
  - {trigger: reassign, source: working, dest: working, set: *copy}
  - trigger: resolve
    source: working
    dest: resolved
    conditions: ["cmd.points > 0 and actor != ''"]
    set: *copy
  - {trigger: reopen, source: resolved, dest: working, set: *copy}
  - {trigger: close, source: resolved, dest: closed, set: *copy}
