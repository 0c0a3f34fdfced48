# An order that can be refunded. A large or late refund needs two people from finance.
name: order
states: [draft, paid, refunded]
initial: draft
final: [refunded]
backdate: 1h

data: {total: 0, paid_at: null, packed: false}

commands:
  pay: {total: decimal}

transitions:
  - {trigger: pay, source: draft, dest: paid, set: {total: cmd.total, paid_at: now}}
  - {trigger: pack, source: paid, dest: null, set: {packed: true}}
  - trigger: refund
    source: paid
    dest: refunded
    conditions: [data.total <= 500, now - data.paid_at <= days(30)]
  - trigger: refund
    source: paid
    dest: refunded
    approval: {group: finance, count: 2, watch: [total], expires: 7d}
