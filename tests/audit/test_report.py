import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import make, sql, step

from inner_os.audit import checkpoint, report

PAGE = Path("report.html")
HOSTILE = "<img src=x onerror=alert(1)>"


def body():
    return ElementTree.fromstring(re.search("<body>.*</body>", PAGE.read_text(), re.DOTALL)[0])


def rows(heading):
    """Those of the tables that have this heading, with each cell's texts joined by spaces."""
    tables = [t for t in body().iter("table") if heading in [th.text for th in t.iter("th")]]
    return [[" ".join(td.itertext()) for td in tr] for t in tables for tr in t.find("tbody")]


def test_the_figures_are_those_of_the_history(expenses):
    for number, hours in enumerate([1, 3, 8, None]):
        stream = f"expense/{number}"
        expenses.submit(stream, "submit", {"amount": 500}, at="2024-01-01T00:00")
        asked = expenses.submit(stream, "accept", actor="ana", at="2024-01-01T00:30").proposal
        if hours:
            expenses.approve(asked, actor="bo", note="fine", at=f"2024-01-01T0{hours}:00")
    expenses.submit("expense/3", "decline", at="2024-01-03T00:00")
    assert report(expenses, PAGE).ok
    states = {name: rest for name, *rest in rows("median stay")}
    assert states["submitted"] == ["0", "4", "5.5 h", "2.0 d", "2.0 d"]
    assert (states["accepted"][:2], states["declined"][0]) == (["3", ""], "1")
    assert ["submitted", "accept", "accepted", "3"] in rows("times")
    assert [row[-1] for row in rows("waited")] == ["7.5 h", "2.5 h", "30.0 min"]
    assert rows("waited")[0][4] == 'bo 2024-01-01 08:00 "fine"'
    assert [(row[0], row[3]) for row in rows("waiting")] == [(asked, "stale")]
    assert "submitted to declined: decline (taken: 1)" in PAGE.read_text()
    assert checkpoint(expenses).root in PAGE.read_text()


def test_a_renamed_state_keeps_its_figures_and_one_machine_can_be_asked_for(varied, cli):
    assert cli("report", PAGE, "m").code == 0
    assert [row[:3] for row in rows("median stay")] == [
        ["a", "0", ""],
        ["x", "1", "1"],
        ["c", "0", "1"],
    ]
    assert ["a", "go", "x", "1"] in rows("times")
    assert "(signed)" in rows("waited")[0][4]


def test_a_revert_is_not_counted_on_the_arrow_that_leads_the_same_way(journal):
    ways = [step("up", "a", "b", approval=True), step("down", "b", "a")]
    journal.define(make(ways, ["a", "b"], revertible=True))
    journal.approve(up := journal.submit("m/1", "up", actor="ana").proposal, actor="bo")
    journal.approve(journal.revert(up, actor="ana").proposal, actor="bo")
    report(journal, PAGE)
    assert "b to a: down (taken: 0)" in PAGE.read_text()
    assert ["b", "(revert)", "a", "1"] in rows("times")


def test_a_damaged_journal_gets_its_page_and_exit_1(varied_file, db, cli):
    sql(db, "UPDATE stored_events SET state = x'00' WHERE position = 2")
    assert cli("report", PAGE, "--db", db).code == 1
    assert rows("problem")[0][0] == "2" and "Verified" not in PAGE.read_text()


def test_bad_input_leaves_no_file(expenses, cli):
    before = set(Path().iterdir())
    for args in (["expense"], [PAGE, "expnse"], ["no/folder.html"]):
        assert cli("report", *args).code == 2
    assert set(Path().iterdir()) == before


def test_a_crowded_machine_shows_its_main_paths_first_and_long_lists_are_cut(journal):
    names = [f"s{number}" for number in range(8)]
    journal.define(make([step(name, "*", name) for name in names], names))
    with journal.transaction():
        for number in range(210):
            journal.submit(f"m/{number}", names[number % 3 + 1])
            journal.propose(f"m/{number}", "s0")
    report(journal, PAGE)
    arrows = [len(svg.findall("{*}g[@class='transition']")) for svg in body().findall(".//{*}svg")]
    assert arrows == [3, 64]
    assert len(rows("waiting")) == 200 and "oldest 200 of 210" in PAGE.read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser_it_loads_nothing_keeps_text_as_text_and_follows_the_theme(journal):
    playwright = pytest.importorskip("playwright.sync_api")
    journal.define(make([step(HOSTILE, "a", HOSTILE)], ["a", HOSTILE]))
    asked = journal.propose(f"m/{HOSTILE}", HOSTILE, actor=HOSTILE, why=HOSTILE)
    journal.approve(asked.proposal, actor=HOSTILE, note=HOSTILE)
    report(journal, PAGE)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, requests, colours = browser.new_page(), [], set()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(PAGE.resolve().as_uri())
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            colours.add(page.evaluate("getComputedStyle(document.querySelector('svg text')).fill"))
        assert page.locator("img, script").count() == 0 and HOSTILE in page.inner_text("table")
    assert (len(requests), len(colours)) == (1, 2)
