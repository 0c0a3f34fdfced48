import threading
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from serving import secret_for
from ssh import keygen
from support import BOOKING, ORDER, SHOW, make, step

from inner_os import load_machine
from inner_os.web import tokens


@pytest.fixture
def location(db):
    """The page cannot tell the stores apart. test_serve.py opens it on both."""
    return str(db)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_inbox_shows_the_grounds_and_the_change_and_takes_decisions(console, url, journal):
    journal.submit("expense/1", "submit", {"amount": 20}, actor="ana")
    journal.submit("expense/1", "withdraw", actor="ana")
    grounds = {"why": "the hotel too", "evidence": {"receipt": 2**53 + 1}, "actor": "ana"}
    wanted = journal.propose("expense/1", "submit", {"amount": 120}, **grounds).proposal
    other = journal.propose("expense/1", "decline", actor="cy").proposal
    page = console(url)
    card = page.get_by_role("article").filter(has_text=wanted)
    for text in ("the hotel too", str(2**53 + 1), "draft → submitted", '"20" → "120"'):
        expect(card).to_contain_text(text)
    card.get_by_label("Note").fill("seen")
    press(card, "Approve")
    expect(page.get_by_role("status")).to_contain_text("expense/1 is submitted")
    assert [(w.actor, w.note) for w in journal.proposal(wanted).witnesses] == [("bo", "seen")]
    expect(page.get_by_role("article").filter(has_text="stale")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    press(page, "Reject")
    expect(page.get_by_role("main")).to_contain_text("Nothing waits")
    assert journal.proposal(other).status == "rejected"


def test_a_reader_goes_from_a_state_to_a_timeline_and_back_in_time(console, url, journal, claim):
    journal.approve(claim, actor="bo", note="seen")
    journal.submit("expense/2", "decline")
    page = console(url, role="read")
    page.get_by_role("link", name="Machines").click()
    page.get_by_role("link", name="accepted").click()
    expect(page.get_by_role("link", name="expense/")).to_have_text(["expense/1"])
    page.get_by_role("link", name="expense/1").click()
    expect(page.get_by_role("listitem")).to_contain_text(
        ["draft → submitted", "proposed accept", "seen", "accepted approved by bo"]
    )
    picture = page.get_by_role("img")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    now = picture.get_attribute("src")
    expect(page.locator("form")).to_have_count(0)
    page.get_by_role("link", name="submit", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("submitted version 1")
    assert picture.get_attribute("src") != now


@pytest.fixture
def orders(journal):
    journal.define(load_machine(ORDER))
    for number, triggers in enumerate(["pay pack", "pack", "pay settle pack ship"], 1):
        journal.submit(f"order/{number}", "place", {"total": 900})
        for trigger in triggers.split():
            journal.submit(f"order/{number}", trigger)


def marked(page):
    """In the diagram: the active states, and the arrows that were taken."""
    svg = ElementTree.fromstring(
        unquote(page.get_by_role("img").get_attribute("src").split(",")[1])
    )
    titles = {group: group.find("{*}title").text for group in svg.findall("{*}g")}
    taken = [title.split(":")[0] for title in titles.values() if "(taken: 1)" in title]
    return [title for group, title in titles.items() if group.get("aria-current")], taken


def test_a_chart_is_counted_by_region_and_a_parent_finds_the_instances_in_it(console, url, orders):
    page = console(url, view="machine=order")
    counts = ["open 2", "payment 2", "unpaid 1", "paid 1", "shipping 2", "packed 2", "closed 1"]
    rows = page.get_by_role("table").first.get_by_role("row")
    expect(rows).to_have_text(counts, use_inner_text=True)
    for state, found in [("payment", ["order/1", "order/2"]), ("unpaid", ["order/2"])]:
        page.get_by_role("link", name=state, exact=True).click()
        expect(page.get_by_role("link", name="order/")).to_have_text(found)


def test_an_instance_of_a_chart_shows_what_is_active_and_what_moves(console, url, journal, orders):
    journal.submit("order/1", "refund", actor="ana")
    page = console(url, view="stream=order/1")
    leaves = ["open/payment/paid", "open/shipping/packed"]
    expect(page.locator("h1 .tag")).to_have_text(leaves)
    expect(page.locator("article .tag")).to_have_text([leaves[0], "open/payment/refunded"])
    assert marked(page) == (
        ["open", "open/payment", "open/shipping", *leaves],
        [
            "draft to open",
            f"open/payment/unpaid to {leaves[0]}",
            f"open/shipping/waiting to {leaves[1]}",
        ],
    )
    page.goto(f"{url}/#stream=order/3")
    expect(page.get_by_role("listitem").last).to_contain_text(
        "ship open/shipping/packed → open/shipping/sent, then open → closed"
    )


def test_the_timeline_says_what_a_new_revision_did(console, url, journal):
    journal.define(make([step("go", "a", "b"), step("on", "b", "c")], data={"old": 1}))
    journal.submit("m/1", "go")
    steps = [step("go", "a", "b"), {"source": "b", "dest": "c"}]
    journal.define(make(steps, data={"new": 0}, upgrade={"new": "data.old + 1"}, dropped=["old"]))
    page = console(url, view="stream=m/1")
    expect(page.get_by_role("listitem")).to_contain_text(
        ["go a → b", "upgraded by a new revisionnew 2", "settled by a new revision b → c"]
    )
    assert marked(page) == (["c"], ["a to b", "b to c"])
    page.get_by_role("link", name="go", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("as it was")
    assert marked(page) == (["b"], ["a to b"])


def test_the_form_is_made_from_the_declared_arguments(console, url, journal):
    entries = {
        "str": ("007", "007"),
        "int": (str(2**64 + 1), 2**64 + 1),
        "float": ("1.5", 1.5),
        "decimal": ("1.10", Decimal("1.10")),
        "date": ("2026-01-31", date(2026, 1, 31)),
        "datetime": ("2026-01-31T09:30", datetime(2026, 1, 31, 0, 30, tzinfo=UTC)),
        "list": ("[1]", [1]),
        "dict": ('{"a": 1}', {"a": 1}),
    }
    declared = {f"a_{kind}": kind for kind in (*entries, "bool")} | {"spare": "int?"}
    journal.define(make([step("go", "a", "b"), step("end", "b", "c")], commands={"go": declared}))
    page = console(url, role="submit", view="machine=m")
    page.get_by_label("Id").fill("x/1 #&")
    for kind, (text, _) in entries.items():
        page.get_by_label(f"a_{kind} {kind}").fill(text)
    page.get_by_label("a_bool").select_option("false")
    page.get_by_label("spare").fill("many")
    press(page, "Submit")
    expect(page.get_by_role("status")).to_contain_text('"spare" must be a whole number')
    page.get_by_label("spare").clear()
    press(page, "Submit")
    expect(page.get_by_role("heading", level=1)).to_contain_text("m/x/1 #& b")
    sent = {f"a_{kind}": value for kind, (_, value) in entries.items()} | {"a_bool": False}
    assert journal.history("m/x/1 #&")[0].details["args"] == sent
    page.get_by_label("Why").fill("finished")
    press(page, "Propose")
    expect(page.get_by_role("article")).to_contain_text("finished")
    assert journal.state("m/x/1 #&").state == "b"


def test_a_form_for_an_instance_that_has_moved_is_not_applied(console, url, journal, claim):
    page = console(url, view="stream=expense/1")
    page.get_by_label("Command").select_option("decline")
    journal.approve(claim, actor="cy")
    press(page, "Submit")
    expect(page.get_by_role("status")).to_contain_text("is at version 2, not 1")
    expect(page.get_by_role("heading", level=1)).to_contain_text("accepted")


def test_users_text_stays_text(console, url, journal):
    markup = "<b id=made>x</b>"
    journal.define(make([step(markup, "a", markup)], states=["a", markup]))
    journal.propose(f"m/{markup}", markup, actor=markup, why="a\u202eb", evidence={markup: markup})
    page = console(url)
    expect(page.get_by_role("article")).to_contain_text("a\\u202eb")
    assert page.get_by_role("article").inner_text().count(markup) == 6
    page.get_by_role("link", name=markup).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"m/{markup} does not exist yet")
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text(f"m/{markup} is {markup}")
    expect(page.get_by_role("listitem")).to_have_count(3)
    expect(page.locator("#made")).to_have_count(0)


def test_with_witness_keys_it_shows_the_command_to_run(console, url, journal, claim):
    journal.add_witness("bo", keygen("bo"))
    page = console(url)
    press(page, "Approve in a terminal")
    expect(page.get_by_role("status")).to_contain_text(f"inner-os approve {claim} --actor bo")
    assert journal.proposal(claim).status == "pending"


def test_a_revoked_token_is_signed_out(console, url, journal, claim):
    page = console(url)
    expect(page.get_by_role("article")).to_be_visible()
    tokens.revoke(journal, tokens.valid(journal)[0].id)
    press(page, "Approve")
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("revoked")
    assert journal.proposal(claim).status == "pending"


def test_another_page_in_the_browser_can_neither_call_nor_frame_it(
    console, url, journal, claim, tmp_path
):
    page = console(url).context.new_page()
    (tmp_path / "index.html").write_text(f'<iframe src="{url}/"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert "Inner OS" not in page.frames[1].content()
    call = """([target, token]) => Promise.all([
        fetch(target, {method: "POST", headers: {Authorization: `Bearer ${token}`}}),
        fetch(target, {method: "POST", mode: "no-cors"}),
    ].map((sent) => sent.then(() => "answered", () => "blocked")))"""
    given = [f"{url}/api/proposals/{claim}/approve", secret_for(journal, "bo", "approve")]
    assert page.evaluate(call, given) == ["blocked", "blocked"]
    assert journal.proposal(claim).status == "pending"


def test_an_instance_shows_its_timers_what_would_be_sent_and_no_blocked_command(
    console, url, journal
):
    journal.define(SHOW)
    journal.define(BOOKING)
    journal.submit("show/opera", "release", {"seats": 40})
    journal.submit("booking/1", "hold", {"show": "opera", "seats": 2})
    journal.submit("booking/2", "hold", {"show": "opera", "seats": 30}, actor="ana")
    page = console(url)
    sends = "Sendstake to show/operaseats 30sets free 8"
    expect(page.get_by_role("article")).to_contain_text(sends)
    page.goto(f"{url}/#stream=booking/1")
    card = page.locator("section").filter(has=page.get_by_role("heading", name="Timers"))
    expect(card.locator("dt")).to_have_text(["lapse"])
    (timer,) = journal.timers()
    expect(card.locator("time")).to_have_attribute("datetime", timer.due.isoformat())
    expect(page.get_by_label("Command").locator("option")).to_have_text(["pay"])
