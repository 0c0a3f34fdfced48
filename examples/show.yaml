# The seats that booking.yaml takes. A block of over 20 needs a second person.
name: show
states: [open]
initial: open

data: {free: 0}

commands:
  release: {seats: int}
  take: {seats: int}

transitions:
  - {trigger: release, source: open, dest: null, conditions: [cmd.seats > 0], set: {free: data.free + cmd.seats}}
  - trigger: take
    source: open
    dest: null
    conditions: [0 < cmd.seats <= 20, {when: cmd.seats <= data.free, reason: there are too few seats}]
    set: {free: data.free - cmd.seats}
  - trigger: take
    source: open
    dest: null
    conditions: [cmd.seats > 20, {when: cmd.seats <= data.free, reason: there are too few seats}]
    set: {free: data.free - cmd.seats}
    approval: true
