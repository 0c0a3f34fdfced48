"""Proofs that a machine's transitions keep its invariants (docs/invariants.md).

`system` runs the real `decide` on formulas, `solver` asks Z3 about the result, and `replay` runs
each counterexample in a journal. Only `api` and `results` can be imported without Z3.
"""
