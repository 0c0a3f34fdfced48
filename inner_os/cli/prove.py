"""`prove`."""

from __future__ import annotations

import click

from inner_os.cli.machines import named
from inner_os.cli.output import fields_text, hint, print_json, say, styled
from inner_os.cli.settings import Settings, command
from inner_os.prover import api, report

_COLOURS = {"proved": "green", "unknown": "yellow", "unsettled": "yellow"}


@command("prove", "prove expense.yaml", "prove order --timeout 120")
@click.argument("source", metavar="FILE|MACHINE", type=click.Path(readable=False))
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    default=api.TIMEOUT,
    help=f"What is still open by then is unknown. Default: {api.TIMEOUT:g}.",
)
def prove(settings: Settings, source: str, timeout: float) -> int:
    """Prove a machine's invariants, or show how to break one.

    It also looks for transitions that no history enables, and for ways round an approval.

    With --json: {ok, results: [{invariant, verdict, steps, why}], findings: [{kind, message,
    steps}], unsettled}. A step is a command with its approvals: {trigger, args, actor, at, now,
    approvers, state, data, commands}. now is the journal's clock, state and data are those
    afterwards, and commands are the lines to run, where PROPOSAL stands for the latest proposal's
    id.
    """
    machine = named(settings, source)
    proof = api.prove(machine, timeout=timeout)
    if settings.as_json:
        print_json(proof)
        return 0 if proof.ok else 1
    for label, text in report.lines(proof, fields_text):
        if label:
            say(styled(f"{label}: ", _COLOURS.get(label, "red"), bold=True), text)
        elif text.lstrip().startswith("#"):
            hint(text)
        else:
            say(f"  {text}")
    if proof.ok and not (proof.results or proof.unsettled):
        say(styled("ok: ", "green", bold=True), f"{machine.name} has no invariant, and no finding")
    return 0 if proof.ok else 1
