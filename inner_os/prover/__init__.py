"""Proofs that a machine's transitions keep its invariants (docs/invariants.md).

`decisions` runs the real `decide` on formulas, `system` joins the results into a graph of places,
`solver` asks Z3 about that, and `replay` runs each counterexample in a journal.

Only `api` and `results` can be imported without Z3.
"""
