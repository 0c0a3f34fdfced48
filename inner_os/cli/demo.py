"""`demo`: real commands against a scratch journal, with a line of explanation before each."""

from __future__ import annotations

import io
import json
import shlex
import sqlite3
import tempfile
from contextlib import chdir, closing, redirect_stdout
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from inner_os import Journal
from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings, command

_JOURNAL = "demo.db"
_HOLE, _FIX = "source: [submitted, accepted]", "source: submitted"


class _Tour:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.steps: list[dict[str, Any]] = []
        self.root = click.get_current_context().find_root().command

    def tell(self, text: str) -> None:
        if not self.as_json:
            if self.steps:
                say()
            say(styled(f"# {text}", "cyan"))

    def run(self, line: str) -> None:
        settings = Settings(as_json=self.as_json)
        settings.db, settings.actor = _JOURNAL, "ana"
        step: dict[str, Any] = {"command": f"inner-os {line}"}
        self.steps.append(step)
        if self.as_json:
            with redirect_stdout(io.StringIO()) as printed:
                step["exit"] = self._invoke(line, settings)
            step["result"] = json.loads(printed.getvalue())
        else:
            say(styled(f"$ {step['command']}", bold=True))
            self._invoke(line, settings)

    def _invoke(self, line: str, settings: Settings) -> int:
        args = shlex.split(line)
        return int(self.root.main(args, "inner-os", standalone_mode=False, obj=settings) or 0)


@command("demo", "demo")
def demo(settings: Settings) -> None:
    """Take a guided tour, in a scratch journal.

    With --json: {steps}.
    """
    tour = _Tour(as_json=settings.as_json)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in ("expense.yaml", "claim.yaml"):
            Path(name).write_bytes(files("inner_os.cli").joinpath(name).read_bytes())
        _walk(tour)
        _prove(tour)
    if settings.as_json:
        print_json({"steps": tour.steps})
    else:
        say()
        hint("The scratch journal is gone. For one of your own: inner-os init, inner-os --help")


def _walk(tour: _Tour) -> None:
    tour.tell("A machine is a short file. This one is an expense claim.")
    tour.run("define expense.yaml")
    tour.tell("Anyone may submit a command. The machine decides, and says why not.")
    tour.run("submit expense/42 submit amount=9000 --actor ana")
    tour.run('submit expense/42 submit amount=120.50 purpose="train to Porto" --actor ana')
    tour.run("submit expense/42 pay --actor ana")
    tour.tell("Accepting over 100 needs approval, so it becomes a proposal and changes nothing.")
    tour.run("submit expense/42 accept --actor ana")
    tour.run("pending")
    with Journal(_JOURNAL) as journal:
        (proposal,) = journal.pending()
    tour.tell("Ana cannot approve her own proposal. Bo can.")
    tour.run(f"approve {proposal.id} --actor ana")
    tour.run(f'approve {proposal.id} --actor bo --note "receipt seen"')
    tour.tell("The journal has every step, and every earlier state.")
    tour.run("log expense/42")
    tour.run("state expense/42 --version 1")
    tour.run("verify")
    tour.tell("Now someone opens the database file and turns 120.50 into 920.50.")
    with closing(sqlite3.connect(_JOURNAL)) as database, database:
        database.execute(
            "UPDATE stored_events SET state = CAST(replace(state, '\"120.50', '\"920.50') AS BLOB)"
        )
    tour.run("verify")


def _prove(tour: _Tour) -> None:
    if find_spec("z3") is None:
        tour.tell("With pip install 'inner-os[prove]', this tour also finds a hole in a design.")
        return
    tour.tell("A design can be at fault too. This claim can be amended after it is accepted.")
    tour.run("prove claim.yaml")
    tour.tell(f'The fix is one line: for amend, "{_HOLE}" becomes "{_FIX}".')
    claim = Path("claim.yaml")
    claim.write_text(claim.read_text().replace(_HOLE, _FIX))
    tour.run("prove claim.yaml")
