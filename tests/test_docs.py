"""The examples in the docs run, and show what the product prints today."""

import re
import shlex
import sys

import pytest
from support import EXPENSE, ROOT

from inner_os import load_machine
from inner_os.machine import to_mermaid

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROPOSAL_ID = re.compile(r"\bp[0-9a-z]{7}(?= is approved)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT / "examples")])


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_run(page):
    names = {"__name__": __name__}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def test_the_readmes_transcript_is_what_is_printed(cli):
    (transcript,) = blocks(PAGES[0], "console")
    shown_id, real_id = PROPOSAL_ID.search(transcript)[0], "not proposed yet"
    for exchange in transcript.split("$ inner-os ")[1:]:
        line, shown = exchange.split("\n", 1)
        printed = cli(*shlex.split(line.replace(shown_id, real_id))).out
        if found := PROPOSAL_ID.search(printed):
            real_id = found[0]
        assert printed.replace(real_id, shown_id) == shown


def test_the_expense_diagram_is_the_live_one():
    assert to_mermaid(load_machine(EXPENSE)) in blocks(ROOT / "docs" / "machines.md", "mermaid")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
