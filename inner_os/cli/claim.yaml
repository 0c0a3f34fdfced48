# A claim with a hole in it, for `inner-os prove` to find: it can be amended once it is accepted.
name: claim
states: [draft, submitted, accepted, paid]
initial: draft
final: [paid]

data: {amount: 0}

commands:
  submit: {amount: decimal}
  amend: {amount: decimal}

transitions:
  - {trigger: submit, source: draft, dest: submitted, set: {amount: cmd.amount}}
  - {trigger: amend, source: [submitted, accepted], dest: null, set: {amount: cmd.amount}}
  - {trigger: accept, source: submitted, dest: accepted, conditions: [data.amount <= 100]}
  - {trigger: accept, source: submitted, dest: accepted, approval: true}
  - {trigger: pay, source: accepted, dest: paid}

invariants:
  - when: state != 'paid' or data.amount <= 100 or approved('accept').amount == data.amount
    reason: over 100, only the approved amount is paid
