"""Finding and reading things in a browser."""

import re
import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import approve, card, catch_up, claims, press, reject, shows
from playwright.sync_api import expect
from serving import DIARY, secret_for
from support import BOOKING, EXPENSE, ORDER, SHOW, edited, group, make, step

from inner_os import load_machine


def test_a_reader_goes_from_a_state_to_a_timeline_and_back_in_time(
    console, url, journal, claim, db
):
    journal.approve(claim, actor="bo", note="seen")
    journal.submit("expense/2", "decline")
    page = console(url, role="read")
    page.get_by_role("link", name="Machines").click()
    page.get_by_role("link", name="accepted").click()
    expect(page.get_by_role("link", name="expense/")).to_have_text(["expense/1"])
    page.get_by_role("link", name="expense/1").click()
    expect(page.get_by_role("listitem")).to_contain_text(
        ["acceptedapproved by bo", "seen", "proposed accept", "draft → submitted"]
    )
    picture = page.get_by_role("img")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    now = picture.get_attribute("src")
    expect(page.locator("form")).to_have_count(0)
    page.get_by_role("link", name="submit", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("submitted version 1")
    expect(picture).not_to_have_attribute("src", now)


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


def test_a_chart_is_counted_by_region_and_a_parent_finds_the_instances_in_it(
    console, url, orders, db
):
    page = console(url, view="machine=order")
    counts = ["open 2", "payment 2", "unpaid 1", "paid 1", "shipping 2", "packed 2", "closed 1"]
    rows = page.get_by_role("table").last.get_by_role("row")
    expect(rows).to_have_text(counts, use_inner_text=True)
    for state, found in [("payment", ["order/1", "order/2"]), ("unpaid", ["order/2"])]:
        page.get_by_role("link", name=state, exact=True).click()
        expect(page.get_by_role("link", name="order/")).to_have_text(found)


def test_an_instance_of_a_chart_shows_what_is_active_and_what_moves(
    console, url, journal, orders, db
):
    journal.submit("order/1", "refund", actor="ana")
    page = console(url, view="stream=order/1")
    leaves = ["open/payment/paid", "open/shipping/packed"]
    expect(page.locator("h1 .tag")).to_have_text(leaves)
    shows(
        page.get_by_role("main"),
        "paymentpaidshippingpacked",
        "payblocked it needs open/payment/unpaid",
    )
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
    expect(page.get_by_role("listitem").first).to_contain_text(
        "ship open/shipping/packed → open/shipping/sent, then open → closed"
    )


def test_the_timeline_says_what_a_new_revision_did(console, url, journal, db):
    journal.define(make([step("go", "a", "b"), step("on", "b", "c")], data={"old": 1}))
    journal.submit("m/1", "go")
    steps = [step("go", "a", "b"), {"source": "b", "dest": "c"}]
    journal.define(make(steps, data={"new": 0}, upgrade={"new": "data.old + 1"}, dropped=["old"]))
    page = console(url, view="stream=m/1")
    expect(page.get_by_role("listitem")).to_contain_text(
        ["settled by a new revision b → c", "upgraded by a new revisionnew 2", "go a → b"]
    )
    assert marked(page) == (["c"], ["a to b", "b to c"])
    now = page.get_by_role("img").get_attribute("src")
    page.get_by_role("link", name="go", exact=True).click()
    expect(page.get_by_role("img")).not_to_have_attribute("src", now)
    expect(page.get_by_role("heading", level=1)).to_contain_text("as it was")
    assert marked(page) == (["b"], ["a to b"])


def test_users_text_stays_text(console, url, journal, db):
    markup = "<b id=made>x</b>"
    journal.define(make([step(markup, "a", markup)], states=["a", markup]))
    journal.propose(f"m/{markup}", markup, actor=markup, why="a\u202eb", evidence={markup: markup})
    page = console(url)
    expect(page.get_by_role("article")).to_contain_text("a\\u202eb")
    assert page.get_by_role("article").inner_text().count(markup) == 6
    page.get_by_role("link", name=markup).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"m/{markup} does not exist yet")
    approve(page.get_by_role("article")).click()
    expect(page.get_by_role("status")).to_contain_text(f"m/{markup} is {markup}")
    expect(page.get_by_role("listitem")).to_have_count(3)
    expect(page.locator("#made")).to_have_count(0)


def test_another_page_in_the_browser_can_neither_call_nor_frame_it(
    console, url, journal, claim, tmp_path, db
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
    console, url, journal, db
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
    timers = page.locator("section").filter(has=page.get_by_role("heading", name="Timers"))
    expect(timers.locator("dt")).to_have_text(["lapse"])
    (timer,) = journal.timers()
    shows(page.get_by_role("main"), "waits for its timer")
    expect(page.get_by_role("main")).not_to_contain_text("+00:00")
    expect(timers.locator("time").first).to_have_attribute("datetime", timer.due.isoformat())
    expect(page.get_by_label("Command").locator("option")).to_have_text(["Choose…", "pay"])


def test_a_list_is_searched_filtered_and_sorted_by_its_address(console, url, journal):
    declared = {"open": {"total": "decimal", "who": "str", "tags": "list", "due": "datetime"}}
    data = {"tags": [], "total": 0, "who": "", "due": None}
    opening = step("open", "a", "b", set={name: f"cmd.{name}" for name in data})
    journal.define(make([opening], ["a", "b"], commands=declared, data=data))
    now = datetime.now(UTC)
    with journal.transaction():
        for number in range(120):
            due = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
            given = {
                "total": f"{number}.50",
                "who": f"O'Neil {number % 40}",
                "tags": [],
                "due": due,
            }
            journal.submit(f"m/Case {number}", "open", given, at=now - timedelta(number, 60))
    page = console(url, view="machine=m")
    names = page.get_by_role("rowheader")

    def listed(*numbers):
        expect(names).to_have_text([f"m/Case {number}" for number in numbers])

    def add_filter(field, test, value):
        page.get_by_label("Field").select_option(field)
        page.get_by_label("Test", exact=True).select_option(label=test)
        page.get_by_label("Value").fill(value)
        page.keyboard.press("Enter")

    press(page, "Show more")
    expect(names).to_have_count(120)
    page.get_by_role("link", name="m/Case 99").click()
    expect(page.get_by_role("heading", name="Commands")).to_be_visible()
    page.go_back()
    expect(names).to_have_count(120)
    expect(page.get_by_role("link", name="m/Case 99")).to_be_in_viewport()

    page.get_by_role("searchbox").fill("m/case 119 ")
    listed(119)
    cells = ["b", "empty", "119.50", "O'Neil 39", "Jan 6, 2026, 8:00 AM", "119 d"]
    expect(page.get_by_role("region").get_by_role("cell")).to_have_text(cells)
    page.get_by_role("searchbox").fill("o'neil 25")
    listed(105, 25, 65)
    press(page, "total")
    listed(25, 65, 105)
    page.get_by_label("Time in state").select_option(label="over 30 days")
    listed(65, 105)
    add_filter("total", "is at most", "65.5")
    listed(65)
    page.reload()
    listed(65)
    page.get_by_role("button", name="Remove the filter").click()
    listed(65, 105)
    # In the browser's zone.
    add_filter("due", "is", "2026-01-05 18:00")
    listed(105)
    add_filter("total", "is", "lots")
    shows(page.get_by_role("alert"), 'total needs a number such as 12.50, not "lots"')
    page.go_back()
    listed(105)


def test_a_long_timeline_starts_at_the_newest_and_keeps_the_chosen_step(console, url, journal, db):
    add = step("add", "a", "=", set={"n": "data.n + 1"})
    journal.define(make([add], states=["a"], data={"n": 0}))
    with journal.transaction():
        for _ in range(120):
            journal.submit("m/1", "add")
    page = console(url, view="stream=m/1")
    steps, chosen = page.get_by_role("listitem"), page.locator("[aria-current=step]")
    shows(steps.first, "sets n 120")
    press(page, "Show older")
    expect(steps).to_have_count(100)
    steps.nth(90).get_by_role("link").click()
    shows(chosen, "sets n 30")
    journal.submit("m/1", "add")
    catch_up(page)
    expect(steps).to_have_count(101)
    expect(chosen).to_be_in_viewport()
    expect(page.get_by_role("heading", name="As it was Show")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Submit")).to_be_disabled()
    page.reload()
    shows(chosen, "sets n 30")
    expect(chosen).to_be_in_viewport()


def test_an_event_says_what_caused_it(console, url, journal, wait, db):
    journal.define(SHOW)
    journal.define(BOOKING)
    journal.submit("show/opera", "release", {"seats": 10})
    journal.submit("booking/1", "hold", {"show": "opera", "seats": 2})
    wait(hours=1)
    journal.tick()
    page = console(url, role="read", view="stream=show/opera")
    page.get_by_role("link", name="lapse on booking/1").click()
    shows(page.locator("[aria-current=step]"), "lapse held → lapsed", "its timer was due")


def test_what_is_appended_is_shown_and_a_long_list_is_folded(console, url, journal, db):
    add = step("add", "a", "=", append={"lines": "'new'"})
    journal.define(make([add], states=["a"], data={"lines": [f"old{n}" for n in range(25)]}))
    journal.propose("m/1", "add")
    page = console(url, view="stream=m/1")
    one = page.get_by_role("article")
    shows(one, "Appendsnew to lines")
    expect(one.get_by_text("old24")).to_be_hidden()
    one.get_by_text("5 more").click()
    approve(one).click()
    shows(page.get_by_role("listitem").first, "appends new to lines")
    expect(one.get_by_text("old24")).to_be_visible()


def test_an_erased_person_leaves_the_pages_that_were_open(console, url, journal, db):
    journal.define(DIARY)
    journal.submit("diary/user_a", "write", {"text": "private"})
    page = console(url, view="machine=diary")
    page.get_by_role("link", name="diary/user_a").click()
    shows(page.get_by_role("listitem"), "private")
    journal.erase("user_a")
    catch_up(page)
    shows(page.get_by_role("main"), "there is no instance")
    page.go_back()
    expect(page.get_by_role("cell", name="erased")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("private")


def test_groups_show_their_members_and_a_wrong_address_says_so(console, url, journal, db):
    group(journal, "finance", "ana", "bo", "cy", count=2)
    page = console(url, view="stream=expense/none")
    shows(page.get_by_role("main"), "there is no instance expense/none")
    page.goto(f"{url}/#of=expnese")
    shows(page.get_by_role("main"), "expnese")
    page.get_by_role("link", name="Inbox").click()
    shows(page.get_by_role("main"), "Nothing waits")
    page.get_by_role("link", name="Groups").click()
    shows(page.get_by_role("main"), "Membersana bo cy", "2 members of finance")
    page.get_by_role("link", name="finance").click()
    page.get_by_role("combobox", name="Command").select_option("add")
    page.get_by_label("member text").fill("di")
    press(page, "Submit")
    shows(page.get_by_role("article"), "ana bo cy → ana bo cy di")


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (320, "dark")])
def test_every_screen_fits_and_passes_the_accessibility_checker(
    console, url, journal, orders, db, width, scheme
):
    group(journal, "finance", "ana", "bo")
    ids = claims(journal, 3)
    journal.submit("expense/2", "withdraw")
    journal.propose(f"expense/{'long' * 40}", "submit", {"amount": 1, "purpose": "x" * 200})
    journal.define(edited(EXPENSE, "<= 100", "<= 500"), actor="ana")
    journal.submit("order/1", "refund", actor="ana")
    page = console(url, view="show=all")
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    page.evaluate(Axe().axe_script)

    def check(ready):
        expect(page.locator(ready).first).to_be_attached()
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    approve(card(page, "expense/0")).click()
    check(".decided")
    one = card(page, "expense/1")
    yes, no = approve(one).bounding_box(), reject(one).bounding_box()
    assert no["x"] - yes["x"] - yes["width"] >= 24 and yes["height"] >= (44 if width < 600 else 24)
    assert one.get_by_text(ids[1]).bounding_box()["height"] < 24
    names = re.findall(
        r'- .?(?:button|textbox|checkbox) "(.*)"', page.get_by_role("main").aria_snapshot()
    )
    assert len(names) == len(set(names)) > 20
    page.get_by_label("Select all").check()
    page.keyboard.press("a")
    check("dialog")
    page.keyboard.press("Escape")
    for view, title, ready in [
        ("machines", "Machines", "progress"),
        ("machine=expense&filter=amount:over:0", "expense", "tbody th"),
        ("stream=order/1&version=2", "order/1", "[aria-current=step]"),
        ("groups", "Groups", ".grid dl"),
    ]:
        page.goto(f"{url}/#{view}")
        # The view before may still be there, and have what `ready` looks for.
        expect(page.get_by_role("heading", level=1, name=title)).to_be_visible()
        check(ready)
    press(page, "Sign out")
    check("[type=password]")


def test_an_approver_is_shown_what_a_proposal_appends(console, url, journal):
    add = step("add", "a", None, append={"lines": "'<b>milk</b>'"}, approval=True)
    journal.define(make([add], ["a"], data={"lines": []}))
    journal.submit("m/1", "add", actor="ana")
    shows(console(url).get_by_role("article"), "Appends<b>milk</b> to lines")
