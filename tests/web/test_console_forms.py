"""Sending commands from a browser."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from browsing import Held, catch_up, press, shows
from playwright.sync_api import expect
from support import count_events, make, step

from inner_os.machine import machine


def command(page):
    return page.get_by_role("combobox", name="Command")


def form(page):
    return page.locator("form:has(fieldset)")


def start(page, identity, trigger):
    page.get_by_label("Id of the new instance").fill(identity)
    command(page).select_option(trigger)


@pytest.mark.parametrize("button", ["Submit", "Propose"])
def test_a_conflict_says_who_changed_what_and_keeps_the_form(
    console, url, journal, claim, db, button
):
    page = console(url, view="stream=expense/1")
    expect(command(page)).to_have_value("")
    command(page).select_option("decline")
    page.get_by_label("Why").fill("a duplicate")
    journal.approve(claim, actor="cy")
    # Also where the page has caught up, unnoticed.
    catch_up(page)
    shows(page.get_by_role("heading", level=1), "accepted")
    events = count_events(journal)
    press(page, button)
    shows(form(page), "Not sent", "ana, ", "accept submitted → accepted", "approved by cy")
    expect(command(page)).to_have_value("decline")
    expect(page.get_by_label("Why")).to_have_value("a duplicate")
    assert count_events(journal) == events
    press(page, button)
    shows(form(page), "Applied" if button == "Submit" else "Proposed")
    expect(command(page)).to_have_value("")
    assert journal.history("expense/1")[-1].details["trigger"] == "decline"


def test_enter_sends_nothing_and_a_why_goes_with_a_submit_that_is_proposed(console, url, journal):
    journal.submit("expense/1", "submit", {"amount": 20})
    journal.submit("expense/1", "withdraw")
    page = console(url, view="stream=expense/1")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    command(page).select_option("submit")
    page.get_by_label("amount").fill("500")
    for box in (page.get_by_label("amount"), page.get_by_label("Why")):
        box.press("Enter")
    expect(page.get_by_label("Why")).to_have_value("\n")
    assert sent == []
    press(page, "Submit")
    command(page).select_option("accept")
    page.get_by_label("Why").fill("the receipt is in")
    press(page, "Submit")
    shows(page.get_by_role("article"), "the receipt is in")
    assert [each.why for each in journal.pending()] == ["the receipt is in"]


def test_searching_makes_nothing_and_a_new_id_makes_no_twin(console, url, journal, db):
    journal.submit("expense/zero", "decline")
    page = console(url, view="machine=expense")
    expect(page.get_by_label("Id of the new instance")).to_be_hidden()
    page.get_by_role("searchbox").fill("case 4123")
    page.keyboard.press("Enter")
    shows(page.get_by_role("main"), "No instance matches")
    page.get_by_text("New instance", exact=True).click()
    for twin, words in [("zero \u200b", "expense/zero already exists"), ("Zero", "beside it")]:
        start(page, twin, "decline")
        press(page, "Create")
        shows(form(page), words)
    start(page, " one ", "decline")
    press(page, "Create")
    shows(form(page), "Applied: expense/one is declined")
    assert [each.stream for each in journal.instances("expense")] == ["expense/one", "expense/zero"]


@pytest.mark.parametrize("arrives", ["at once", "late", "never"])
def test_a_command_whose_reply_is_lost_is_stored_once(console, url, journal, db, arrives):
    journal.define(make([step("add", "a", "=")], states=["a"]))
    journal.submit("m/1", "add")
    page = console(url, view="stream=m/1")
    lost = Held(page, "**/submit")
    command(page).select_option("add")
    press(page, "Submit")
    route = lost.next()
    expect(page.get_by_role("button", name="Submit")).to_have_attribute("aria-busy", "true")
    if arrives == "at once":
        route.fetch()
    reads = Held(page, "**/log?*limit=1000*")
    route.abort()
    shows(form(page), "The outcome is unknown")
    reads.next().continue_()
    if arrives != "at once":
        shows(form(page), "has not been stored")
        if arrives == "late":
            page.request.fetch(route.request)
        press(page, "Submit")
    shows(form(page), "Applied: m/1 is a (version 2)")
    assert journal.state("m/1").version == 2


def test_arguments_are_typed_as_declared_and_read_back_as_typed(console, url, journal, db):
    entries = {
        "str": ("1E-7", "1E-7", "1E-7"),
        "int": (str(2**64 + 1), 2**64 + 1, str(2**64 + 1)),
        "float": ("0.00000015", 1.5e-7, "0.00000015"),
        "decimal": ("0.00000010", Decimal("1.0E-7"), "0.00000010"),
        "date": ("2026-01-31", date(2026, 1, 31), "Jan 31, 2026"),
        "datetime": (
            "2026-01-31T09:30",
            datetime(2026, 1, 31, 0, 30, tzinfo=UTC),
            "Jan 31, 2026, 9:30 AM",
        ),
        "list": ("[1]", [1], "1"),
        "dict": ('{"a": 1}', {"a": 1}, "a 1"),
    }
    declared = {f"a_{kind}": kind for kind in (*entries, "bool")} | {"spare": "int?"}
    journal.define(make([step("go", "a", "b")], ["a", "b"], commands={"go": declared}))
    page = console(url, role="submit", view="machine=m")
    page.get_by_text("New instance", exact=True).click()
    start(page, "x/1 #&", "go")
    for kind, (text, *_) in entries.items():
        page.get_by_label(re.compile(f"a_{kind} ")).fill(text)
    page.get_by_label("a_bool").select_option("false")
    page.get_by_label("spare").fill("many")
    press(page, "Create")
    shows(form(page), '"spare" must be a whole number')
    page.get_by_label("spare").clear()
    press(page, "Create")
    form(page).get_by_role("link", name="m/x/1 #&").click()
    shows(page.get_by_role("heading", level=1), "m/x/1 #& b")
    sent = {f"a_{kind}": value for kind, (_, value, _) in entries.items()} | {"a_bool": False}
    assert journal.history("m/x/1 #&")[0].details["args"] == sent
    shows(
        page.get_by_role("listitem"), *(f"a_{kind} {read}" for kind, (*_, read) in entries.items())
    )


Size = Enum("Size", {"SMALL": "small", "LARGE": "large"})
Status = Enum("Status", ["NEW", "SET"])


@dataclass(frozen=True)
class Box: ...


@dataclass(frozen=True)
class Pick:
    size: Size
    lids: Literal[1, 2] | None = None


def test_an_enum_is_chosen_from_a_list(console, url, journal, db):
    journal.define(machine("box", Status.NEW, Box()).on(Pick, Status.NEW, Status.SET))
    page = console(url, view="machine=box")
    page.get_by_text("New instance", exact=True).click()
    start(page, "1", "pick")
    size = page.get_by_role("combobox", name="size")
    expect(size.locator("option")).to_have_text(["", "small", "large"])
    size.select_option("large")
    page.get_by_label("lids").select_option("2")
    press(page, "Create")
    shows(form(page), "Applied")
    assert journal.history("box/1")[0].details["args"] == {"size": "large", "lids": 2}
