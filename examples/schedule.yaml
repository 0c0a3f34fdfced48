# A week for `inner-os focus`. Save it as schedule.yaml beside the journal. Every key is optional.

# When a CTX block is legal.
context:
  - Tue, Thu 14:00-15:30
deferred:
  - Mon-Fri 17:00-17:30
  - Sat 10:00-12:00

# These replace the built-in O-tests. Each takes under a minute, and "yes" is a pass.
otests:
  recall: Without looking, can you say what ends this block?
  typing: Type your last sentence again. Did it come out right the first time?

minutes:
  work: 20
  short: 5
  long: 15
