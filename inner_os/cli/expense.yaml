# An expense claim. Small ones go straight through; large ones need a second person.
name: expense
states: [draft, submitted, accepted, paid, declined]   # in rank order
initial: draft
final: [paid, declined]
monotonic: true

data: {amount: 0, purpose: null}

commands:
  submit: {amount: decimal, purpose: "str?"}

transitions:
  - trigger: submit
    source: draft
    dest: submitted
    conditions:
      - {when: cmd.amount > 0, reason: the amount must be above zero}
      - {when: cmd.amount <= 5000, reason: a claim may be 5000 at most}
    set: {amount: cmd.amount, purpose: cmd.purpose}
  - {trigger: withdraw, source: submitted, dest: draft, back: true}
  - {trigger: accept, source: submitted, dest: accepted, conditions: [data.amount <= 100]}
  - {trigger: accept, source: submitted, dest: accepted, approval: true}
  - {trigger: pay, source: accepted, dest: paid}
  - {trigger: decline, source: "*", dest: declined}
