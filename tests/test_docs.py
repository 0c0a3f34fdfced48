"""The examples in the docs run, and show what the product prints today."""

import re
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import time_machine
from support import EXPENSE, ROOT

from inner_os import load_machine
from inner_os.machine import to_mermaid

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDE = ROOT / "docs" / "guide.md"
PROPOSAL_ID = re.compile(r"\bp[0-9a-z]{7}(?= is approved)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT / "examples")])


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p != GUIDE and blocks(p, "python")], ids=lambda p: p.name
)
def test_the_python_examples_run(page):
    names = {"__name__": __name__}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def play(cli, transcript, monkeypatch):
    """Run each line, and compare what it prints. One shown without output must be applied."""
    real_ids = {}
    for exchange in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        line, shown = exchange.split("\n", 1)
        program, *args = [real_ids.get(word, word) for word in shlex.split(line)]
        if program == "export":
            monkeypatch.setenv(*args[0].split("="))
            continue
        printed = cli(*args).out.replace(str(Path.cwd()), "/home/sam/shop")
        for shown_id, real_id in zip(*map(PROPOSAL_ID.findall, (shown, printed)), strict=True):
            real_ids[shown_id] = real_id
            printed = printed.replace(real_id, shown_id)
        assert (
            printed == shown if shown else printed.startswith("applied:") and "warn" not in printed
        )


def edit(diff):
    """Apply each hunk to the one place, in any definition here, where it fits."""
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != mark) for mark in "+-")
        (file,) = [
            file for file in Path().glob("*.yaml") for _ in range(file.read_text().count(old))
        ]
        file.write_text(file.read_text().replace(old, new))


def test_the_readmes_transcript_is_what_is_printed(cli, monkeypatch):
    (transcript,) = blocks(PAGES[0], "console")
    play(cli, transcript, monkeypatch)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_the_guide_can_be_followed_in_an_empty_folder(cli, monkeypatch, capsys):
    monkeypatch.delenv("INNER_OS_DB")
    with time_machine.travel(datetime(2026, 1, 5, 9, tzinfo=UTC), tick=False):
        for kind, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", GUIDE.read_text()):
            if kind == "yaml":
                Path(f"{block.split()[1]}.yaml").write_text(block)
            elif kind == "diff":
                edit(block)
            elif kind == "console":
                play(cli, block, monkeypatch)
            elif kind == "python":
                exec(compile(block, GUIDE.name, "exec"), {})
            else:
                assert capsys.readouterr().out == block
        assert cli("verify").code == 0


def test_the_expense_diagram_is_the_live_one():
    assert to_mermaid(load_machine(EXPENSE)) in blocks(ROOT / "docs" / "machines.md", "mermaid")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\((docs/[^)#]+)", PAGES[0].read_text())}
    assert set(PAGES[1:]) - linked == set()
