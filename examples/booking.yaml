# Seats are held for half an hour. They come from a show (show.yaml), and go back if unpaid.
name: booking
states: [new, held, paid, lapsed]
initial: new
final: [paid, lapsed]
backdate: 0

data: {show: "", seats: 0, starts: null}

commands:
  hold: {show: str, seats: int}
  pay: {starts: "datetime?"}

transitions:
  - trigger: hold
    source: new
    dest: held
    set: {show: cmd.show, seats: cmd.seats}
    send: [{to: "'show/' + data.show", trigger: take, args: {seats: data.seats}}]
  - trigger: lapse
    source: held
    dest: lapsed
    after: 30m
    send: [{to: "'show/' + data.show", trigger: release, args: {seats: data.seats}}]
  - {trigger: pay, source: held, dest: paid, set: {starts: cmd.starts}}
  - {trigger: remind, source: paid, dest: null, due: data.starts - days(1), notes: [{type: reminder}]}
