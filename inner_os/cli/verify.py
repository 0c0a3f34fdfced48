"""`verify`."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import click

from inner_os import audit
from inner_os.cli.output import (
    MOST_SHOWN,
    hint,
    mention_the_rest,
    print_json,
    progress_bar,
    say,
    styled,
)
from inner_os.cli.settings import Settings, command
from inner_os.documents import read_document
from inner_os.events.signatures import fingerprint
from inner_os.text import counted

_FILE = click.Path(readable=False)


@command(
    "verify",
    "verify",
    "verify --checkpoint checkpoint.json --signer ana.pub",
    "verify --checkpoint checkpoint.json --only-new",
    "verify --receipt receipt.json --checkpoint checkpoint.json",
)
@click.option("--checkpoint", type=_FILE, help="What `checkpoint --json` printed earlier.")
@click.option("--signer", type=_FILE, metavar="KEY.pub", help="Who must have signed that.")
@click.option("--receipt", type=_FILE, help="Check what `receipt` wrote, with no journal.")
@click.option("--only-new", is_flag=True, help="Trust the checkpoint's events, and check the rest.")
def verify(
    settings: Settings,
    checkpoint: str | None,
    signer: str | None,
    receipt: str | None,
    only_new: bool,
) -> int:
    """Check a journal's hashes, approvals and state, or a receipt.

    With --json: {ok, events, problems: [{position, problem}], warnings}. Position 0 is the whole
    store.
    """
    if signer is not None and checkpoint is None and receipt is None:
        raise click.UsageError("--signer needs --checkpoint or --receipt")
    if only_new and (checkpoint is None or receipt is not None):
        raise click.UsageError("--only-new needs --checkpoint, and is not for a receipt")
    earlier = None if checkpoint is None else audit.load_checkpoint(checkpoint)
    key = None if signer is None else read_document(Path(signer))
    if receipt is not None:
        result = audit.verify_receipt(receipt, checkpoint=earlier, signer=key)
        if settings.as_json:
            print_json(result)
        else:
            show_verification(result, "each is as the checkpoint has it")
        return 0 if result.ok else 1
    with progress_bar() as progress:
        result = audit.verify(
            settings.journal(),
            checkpoint=earlier,
            signer=key,
            progress=partial(progress, "verifying"),
            only_new=only_new,
        )
    if settings.as_json:
        print_json(result)
        return 0 if result.ok else 1
    show_verification(result)
    if result.ok and earlier:
        signed = f", signed with {fingerprint(by)}" if (by := earlier.signer()) else ""
        if only_new:
            say(f"  the {earlier.size:,} before them were trusted, as the checkpoint's{signed}")
        else:
            say(f"  the first {earlier.size:,} are those of the checkpoint{signed}")
        if only_new and earlier.size and earlier.path is None:
            hint('it has no "path", so their hashes were read; a new checkpoint is quicker')
    return 0 if result.ok else 1


def show_verification(
    result: audit.Verification, holds: str = "hashes, approvals and state all hold"
) -> None:
    events = counted(result.events, "event")
    if result.ok:
        say(styled("ok: ", "green", bold=True), f"{events}; {holds}")
    else:
        found = counted(len(result.problems), "problem")
        say(styled("damaged: ", "red", bold=True), f"{found} in {events}")
        show_problems(result.problems)
    for each in result.warnings[:MOST_SHOWN]:
        where = f"event {each.position}: " if each.position else ""
        say(styled("warning: ", "yellow", bold=True), where, each.problem)
    mention_the_rest(len(result.warnings))


def show_problems(problems: list[audit.Problem]) -> None:
    for each in problems[:MOST_SHOWN]:
        say(f"  event {each.position}: " if each.position else "  ", each.problem)
    mention_the_rest(len(problems))
