import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import EXPENSE, ORDER, edited, make, passed, sql, step

from inner_os import load_machine
from inner_os.audit import checkpoint, report
from inner_os.audit.report.figures import Tally
from inner_os.journal.journal import engine_of

PAGE = Path("report.html")
HOSTILE = "<img src=x onerror=alert(1)>"


def body():
    return ElementTree.fromstring(re.search("<body>.*</body>", PAGE.read_text(), re.DOTALL)[0])


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def rows(heading):
    """Those of the tables that have this heading, with each cell's texts joined by spaces."""
    tables = [t for t in body().iter("table") if heading in [th.text for th in t.iter("th")]]
    return [[words(td) for td in tr] for t in tables for tr in t.find("tbody")]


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


def test_those_still_waiting_show_their_age(timed, time_now):
    timed.define(ORDER)
    timed.define(make([step("go", "a", "b"), step("ask", "b", "="), step("end", "b", "c")]))
    for triggers in ["go ask", "go end", "go", "go"]:
        stream = f"m/{time_now.now.year}"
        for trigger in triggers.split():
            timed.submit(stream, trigger)
        time_now.wait(days=365)
    timed.submit("m/2026", "ask")
    for stream in ("order/1", "order/2"):
        timed.submit(stream, "place", {"total": 9})
    timed.submit("order/2", "cancel")
    time_now.wait(days=1)
    timed.submit("order/1", "pay")
    time_now.wait(days=1)
    report(timed, PAGE)
    assert rows("longest so far") == [
        ["b", "3", "2.0 y", "4.0 y"],
        ["open/payment/paid", "1", "1.0 d", "1.0 d"],
        ["open/shipping/waiting", "1", "2.0 d", "2.0 d"],
    ]
    assert rows("there for")[0] == ["m/2026", "b", "4.0 y", "4.0 y"]
    assert rows("there for")[-1][2:] == ["1.0 d", "2.0 d"]
    assert "<b>4</b>still waiting" in PAGE.read_text()


def test_each_approval_shows_what_was_approved_as_it_then_was(expenses):
    expenses.submit("expense/1", "submit", {"amount": "120.50", "purpose": "taxi"})
    expenses.reject(expenses.submit("expense/1", "accept", actor="ana").proposal, actor="bo")
    expenses.submit("expense/1", "withdraw")
    passed(expenses, expenses.propose("expense/1", "submit", {"amount": "1E-7"}), "bo")
    passed(expenses, expenses.define(edited(EXPENSE, "<= 100", "<= 500"), actor="ana"), "bo")
    report(expenses, PAGE)
    rules, again, first = (row[1] for row in rows("waited"))
    assert first == "expense/1: accept submitted → accepted amount 120.50 purpose taxi"
    assert again.endswith("amount 120.50 → 0.0000001 purpose taxi → none")
    assert re.search("removes transition .*<= 100.* adds transition .*<= 500", rules)


def test_a_person_is_named_only_by_a_proposal_and_their_other_data_stays_out(journal):
    steps = [step("tell", "a", "b", set={"secret": "'kept' + 'back'"}), step("end", "b", "c")]
    journal.define(make(steps, data={"secret": ""}, personal=True))
    for name in ("user_a", "user_b"):
        journal.submit(f"m/{name}", "tell")
    journal.propose("m/user_a", "end")
    report(journal, PAGE)
    assert rows("longest so far")[0][:2] == ["b", "2"]
    assert re.findall("user_.|keptback", PAGE.read_text()) == ["user_a"]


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


def run(journal, stream, **hours):
    """Each trigger, so many hours into a day that began a week ago."""
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(7)
    for trigger, hour in hours.items():
        args = {"total": 9} if trigger == "place" else {}
        made = journal.submit(stream, trigger, args, at=start + timedelta(hours=hour))
        assert made.outcome == "applied"


def stays():
    """By state: how many are there now, how many stays have ended, and the longest."""
    return {row[0]: (row[1], row[2], row[5]) for row in rows("median stay")}


def test_each_region_and_parent_has_its_own_counts_and_times(journal):
    journal.define(load_machine(ORDER))
    run(journal, "order/1", place=0, pack=1, pay=3, settle=7, ship=12)
    run(journal, "order/2", place=0, pay=2)
    journal.propose("order/2", "refund")
    assert report(journal, PAGE).ok
    assert stays() == {
        "draft": ("0", "", ""),
        "open": ("1", "1", "12.0 h"),
        "payment": ("1", "1", "12.0 h"),
        "unpaid": ("0", "2", "3.0 h"),
        "paid": ("1", "1", "4.0 h"),
        "settled": ("0", "1", "5.0 h"),
        "refunded": ("0", "", ""),
        "shipping": ("1", "1", "12.0 h"),
        "waiting": ("1", "1", "1.0 h"),
        "packed": ("0", "1", "11.0 h"),
        "sent": ("0", "1", "0 s"),
        "closed": ("1", "", ""),
        "cancelled": ("0", "", ""),
    }
    assert rows("times") == [
        ["draft", "place", "open", "2"],
        ["open", "(automatic)", "closed", "1"],
        ["in open/payment"],
        ["unpaid", "pay", "paid", "2"],
        ["paid", "settle", "settled", "1"],
        ["in open/shipping"],
        ["waiting", "pack", "packed", "1"],
        ["packed", "ship", "sent", "1"],
    ]
    asks = "order/2: refund open/payment/paid → open/payment/refunded total 9"
    assert rows("waiting")[0][1] == asks
    assert "open to closed: [done] (automatic) (taken: 1)" in PAGE.read_text()
    assert "<b>7</b>changes" in PAGE.read_text()


def test_a_command_passes_through_the_state_that_a_history_stands_for(journal):
    states = [{"name": "p", "children": ["a", "b", {"name": "h", "history": "shallow"}]}, "c", "d"]
    steps = [step("go", "a", "b"), step("out", "p", "c"), step("back", "c", "h", set={"n": "1"})]
    steps.append({"source": "p", "dest": "d", "conditions": ["data.n == 1"]})
    journal.define(make(steps, states, initial="p", data={"n": 0}))
    run(journal, "m/1", go=0, out=2, back=3)
    report(journal, PAGE)
    assert {name: row[1] for name, row in stays().items() if row[1]} == {
        "p": "2",
        "b": "2",
        "c": "1",
    }


REGIONS = [{"name": "x", "children": ["x1", "x2"]}, {"name": "y", "children": ["y1", "y2"]}]


def test_a_transition_that_lost_a_conflict_is_not_counted(journal):
    steps = [step("go", "x1", "a"), step("go", "y1", "b"), step("on", "a", ["x2", "y2"])]
    journal.define(make(steps, [{"name": "p", "parallel": REGIONS}, "a", "b"], initial="p"))
    run(journal, "m/1", go=0)
    report(journal, PAGE)
    assert rows("times") == [["in p/x"], ["x1", "go", "a", "1"]]


def test_a_revert_ends_stays_only_in_the_region_that_it_changes(journal):
    steps = [step("x", "x1", "x2", approval=True), step("y", "y1", "y2")]
    journal.define(make(steps, [{"name": "p", "parallel": REGIONS}], initial="p", revertible=True))
    run(journal, "m/1", y=0)
    passed(journal, asked := journal.submit("m/1", "x", actor="ana"), "bo")
    passed(journal, journal.revert(asked.proposal, actor="ana"), "bo")
    report(journal, PAGE)
    assert {name: row[1] for name, row in stays().items() if row[1]} == {"x1": "1", "x2": "1"}
    assert rows("times")[:3] == [["in p/x"], ["x1", "x", "x2", "1"], ["x2", "(revert)", "x1", "1"]]


def test_a_flat_revision_counts_toward_the_parents_that_its_states_are_later_put_in(journal):
    steps = [step("start", "a", "b"), step("go", "b", "c"), step("end", "c", "d")]
    journal.define(make(steps, ["a", "b", "c", "d"]))
    run(journal, "m/1", start=0, go=1, end=5)
    run(journal, "m/2", start=0, go=2)
    work = {"name": "work", "children": ["b", "c"]}
    states = ["a", {"name": "p", "parallel": [work, REGIONS[1]]}, "d"]
    steps = [
        step("start", "a", "p"),
        steps[1],
        step("end", "p", "d"),
        {"source": "y1", "dest": "y2"},
    ]
    journal.define(make(steps, states, renamed={"b": "p/work/b", "c": "p/work/c"}))
    assert report(journal, PAGE).ok
    assert stays() == {
        "a": ("0", "", ""),
        "p": ("1", "1", "5.0 h"),
        "work": ("1", "1", "5.0 h"),
        "b": ("0", "2", "2.0 h"),
        "c": ("1", "1", "4.0 h"),
        "y": ("1", "", ""),
        "y1": ("0", "1", "0 s"),
        "y2": ("1", "", ""),
        "d": ("1", "", ""),
    }
    assert [row for row in rows("times") if len(row) > 1] == [
        ["a", "start", "p", "2"],
        ["p", "end", "d", "1"],
        ["b", "go", "c", "2"],
        ["y1", "(automatic)", "y2", "1"],
    ]
    assert "<b>5</b>changes" in PAGE.read_text()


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
        page.set_viewport_size({"width": 360, "height": 700})
        cases = page.locator(".scroll:has(.cases)")
        assert cases.evaluate("box => box.scrollWidth <= box.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (len(requests), len(colours)) == (1, 2)


def test_an_approved_chain_is_one_approval_and_a_timer_is_a_change(box_office, time_now):
    box_office.submit("show/opera", "release", {"seats": 30})
    asked = box_office.submit("booking/2", "hold", {"show": "opera", "seats": 30}, actor="ana")
    passed(box_office, asked, "bo")
    time_now.wait(hours=1)
    assert box_office.tick() == 2
    assert report(box_office, PAGE).problems == []
    text = " ".join("".join(body().itertext()).split())
    assert text.count(asked.proposal) == 1 and "sends take (seats: 30) to show/opera" in text

    tally = Tally()
    with engine_of(box_office).read() as session:
        for event in box_office.events():
            tally.observe(session.record(event.position))
    booking, show = tally.machines["booking"], tally.machines["show"]
    assert (booking.totals["approved"], show.totals["approved"]) == (1, 0)
    assert (booking.taken["held", "lapse", "lapsed"], show.changes) == (2, 6)
