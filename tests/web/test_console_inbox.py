"""Deciding proposals in a browser: nothing that was not meant, and nothing lost."""

import re

import pytest
from browsing import (
    Held,
    approve,
    card,
    catch_up,
    claims,
    note,
    outage,
    point_at,
    press,
    reject,
    shows,
    statuses,
)
from playwright.sync_api import expect
from serving import DIARY, secret_for
from ssh import keygen
from support import EXPENSE, edited

from inner_os.web import tokens

# A test that takes `db` runs on SQLite alone, since the page could not tell the stores apart.


def test_a_second_click_on_the_same_spot_decides_nothing(console, url, journal, db):
    ids = claims(journal, 3)
    page = console(url)
    first, second = card(page, "expense/0"), card(page, "expense/1")
    spot, place = point_at(page, approve(first)), second.bounding_box()
    slow = Held(page, "**/approve")
    page.mouse.click(*spot)
    expect(approve(first)).to_have_attribute("aria-busy", "true")
    expect(reject(first)).to_be_disabled()
    page.mouse.click(*spot)
    slow.next().continue_()
    shows(first, "Approved by bo", "expense/0 is accepted", "amount 200")
    shows(page.get_by_role("main"), "2 waiting")
    page.mouse.click(*spot)
    assert second.bounding_box() == place
    expect(first).to_be_focused()
    press(page, "Clear decided")
    expect(page.get_by_role("article")).to_have_count(2)
    assert statuses(journal, ids) == ["approved", "pending", "pending"]


def test_after_one_of_two_approvals_reject_does_not_slide_under_the_pointer(
    console, url, orders, db
):
    asked = orders.submit("order/1", "refund", actor="sam").proposal
    page = console(url)
    one = card(page, "order/1")
    shows(one, "total 900", "It needs 2 members of finance")
    spot = point_at(page, approve(one))
    page.mouse.click(*spot)
    shows(one, "You approved. It needs one more member of finance (ana or cy)")
    shows(page.get_by_role("main"), "0 waiting")
    page.mouse.click(*spot)
    expect(approve(one)).to_have_count(0)
    assert statuses(orders, [asked]) == ["pending"]


def test_arrivals_and_others_decisions_move_nothing_under_the_pointer(console, url, journal, db):
    ids = claims(journal, 2)
    page = console(url)
    target = approve(card(page, "expense/1"))
    note(card(page, "expense/1")).fill("half a th")
    point_at(page, target)
    place = target.bounding_box()
    journal.reject(ids[0], actor="cy", note="a long story " * 60)
    claims(journal, 1, first=2)
    # By the page's own polling.
    shows(card(page, "expense/0"), "Rejected by cy")
    expect(page.get_by_role("article")).to_contain_text(["expense/0", "expense/1", "expense/2"])
    assert target.bounding_box() == pytest.approx(place, abs=1)
    page.keyboard.type("ought")
    expect(note(card(page, "expense/1"))).to_have_value("half a thought")


def test_a_card_that_has_just_come_takes_no_click(console, url, journal, db):
    page = console(url)
    shows(page.get_by_role("main"), "Nothing waits")
    page.clock.install(time=0)
    page.clock.pause_at(60)
    ids = claims(journal, 1)
    catch_up(page)
    approve(card(page, "expense/0")).click(force=True)
    expect(approve(card(page, "expense/0"))).to_be_disabled()
    page.clock.resume()
    expect(approve(card(page, "expense/0"))).to_be_enabled()
    assert statuses(journal, ids) == ["pending"]


@pytest.mark.parametrize("proxy", [False, True])
def test_a_lost_reply_is_unknown_until_the_stored_approval_is_found(console, url, journal, proxy):
    ids = claims(journal, 1)
    page = console(url)
    one, lost = card(page, "expense/0"), Held(page, "**/approve")
    note(one).fill("seen")
    approve(one).click()
    route = lost.next()
    route.fetch()
    restore = outage(page)
    route.fulfill(status=504, body="Gateway Timeout") if proxy else route.abort()
    shows(one, "The outcome is unknown")
    expect(approve(one)).to_be_disabled()
    restore()
    shows(one, "Approved by bo", ": seen")
    assert statuses(journal, ids) == ["approved"]


def test_a_lost_request_is_found_not_stored_and_then_found_late(console, url, journal, db):
    (asked,) = claims(journal, 1)
    page = console(url)
    one = card(page, "expense/0")
    page.route("**/reject", lambda route: route.abort())
    note(one).fill("no receipt")
    reject(one).click()
    shows(one, "has not been stored")
    expect(note(one)).to_have_value("no receipt")
    journal.reject(asked, actor="bo", note="no receipt")
    catch_up(page)
    shows(one, "Rejected by bo")
    expect(one).not_to_contain_text("not been stored")


def test_notes_outlive_decisions_refusals_outages_tokens_and_reloads(console, url, journal, db):
    ids = claims(journal, 4)
    page = console(url)
    kept = note(card(page, "expense/3"))
    kept.fill("ask about the taxi")
    approve(card(page, "expense/0")).click()
    shows(page.get_by_role("main"), "3 waiting")

    slow = Held(page, "**/approve")
    note(card(page, "expense/1")).fill("fine by me")
    approve(card(page, "expense/1")).click()
    journal.reject(ids[1], actor="cy")
    slow.next().continue_()
    shows(card(page, "expense/1"), "Rejected by cy", "Refused: ")
    expect(note(card(page, "expense/1"))).to_have_value("fine by me")

    restore = outage(page)
    catch_up(page)
    shows(page.get_by_role("status"), "not up to date")
    expect(kept).to_have_value("ask about the taxi")
    restore()

    tokens.revoke(journal, tokens.valid(journal)[0].id)
    catch_up(page)
    shows(page.get_by_role("main"), "revoked")
    expect(page.get_by_role("article")).to_have_count(0)
    page.get_by_label("Token").fill(secret_for(journal, "bo", "approve"))
    press(page, "Sign in")
    expect(page.get_by_role("article")).to_have_count(4)
    expect(kept).to_have_value("ask about the taxi")
    page.reload()
    approve(card(page, "expense/3")).click()
    shows(card(page, "expense/3"), "Approved by bo")
    assert journal.proposal(ids[3]).witnesses[0].note == "ask about the taxi"


def test_a_revoked_token_decides_nothing_and_its_notes_are_not_the_next_persons(
    console, url, journal, claim, db
):
    page = console(url)
    note(card(page, "expense/1")).fill("private")
    slow = Held(page, "**/approve")
    approve(card(page, "expense/1")).click()
    tokens.revoke(journal, tokens.valid(journal)[0].id)
    slow.next().continue_()
    page.get_by_label("Token").fill(secret_for(journal, "cy", "approve"))
    press(page, "Sign in")
    expect(note(card(page, "expense/1"))).to_have_value("")
    assert statuses(journal, [claim]) == ["pending"]


def test_with_the_server_down_there_is_always_a_way_on(console, url, journal, claim, db):
    page = console(url)
    press(page, "Sign out")
    restore = outage(page)
    page.get_by_label("Token").fill(secret_for(journal, "bo", "approve"))
    press(page, "Sign in")
    shows(page.get_by_role("main"), "Not signed in: the server cannot be reached")
    restore()
    press(page, "Sign in")
    expect(page.get_by_role("article")).to_be_visible()
    restore = outage(page)
    page.reload()
    for name in ("Try again", "Sign out"):
        expect(page.get_by_role("button", name=name)).to_be_visible()
    restore()
    catch_up(page)
    expect(page.get_by_role("article")).to_be_visible()


def test_a_card_shows_the_grounds_the_change_and_why_it_is_stale(console, url, journal, db):
    journal.submit("expense/1", "submit", {"amount": 20}, actor="ana")
    journal.submit("expense/1", "withdraw", actor="ana")
    grounds = {"why": "the hotel too", "evidence": {"receipt": 2**53 + 1}, "actor": "ana"}
    given = {"amount": 120, "purpose": "Lyon"}
    wanted = journal.propose("expense/1", "submit", given, **grounds).proposal
    other = journal.propose("expense/1", "decline", actor="cy").proposal
    page = console(url)
    first, second = (page.get_by_role("article").filter(has_text=each) for each in (wanted, other))
    shows(first, "the hotel too", str(2**53 + 1), "draft → submitted", "amount 20 → 120", "Lyon")
    approve(first).click()
    shows(page.get_by_role("status"), "expense/1 is submitted")
    shows(second, "Stale: expense/1 has moved on from version 2")
    expect(approve(second)).to_have_count(0)
    reject(second).click()
    shows(second, "Rejected by bo")
    assert statuses(journal, [wanted, other]) == ["approved", "rejected"]


def test_a_rule_change_is_marked_and_says_what_it_makes_stale(console, url, journal, db):
    claims(journal, 2)
    pay = "  - {trigger: pay, source: accepted, dest: paid}\n"
    reopen = "  - {trigger: reopen, source: accepted, dest: submitted, back: true}\n"
    new = edited(EXPENSE, "<= 100", "<= 500", pay, pay + reopen, "amount: 0", "amount: 1")
    journal.define(new, actor="ana")
    page = console(url)
    rules = card(page, "the rules of expense")
    shows(rules, "data.amount <= 100 500", "transition reopen added", "Makes stale2 pending")
    expect(rules.locator("del")).to_have_text(["0", "100"])
    expect(rules.locator("ins")).to_have_text(["1", "500", "accepted", "submitted", "true"])
    expect(rules).not_to_contain_text('"')
    page.get_by_label("Select all").check()
    shows(page.get_by_role("main"), "2 selected")
    expect(rules.get_by_role("checkbox")).not_to_be_checked()


def test_a_long_queue_opens_on_mine_and_is_searched_and_filtered(console, url, journal):
    claims(journal, 4, actor="bo")
    claims(journal, 60, first=4)
    journal.submit("expense/4", "withdraw")
    journal.define(DIARY)
    journal.propose("diary/user_a", "write", {"text": "private"}, actor="cy")
    page = console(url)
    cards, main = page.get_by_role("article"), page.get_by_role("main")
    shows(main, "60 waiting")
    expect(page).to_have_title("(60) Inbox · Inner OS")
    expect(cards).to_have_count(50)
    press(page, "Show more")
    expect(cards).to_have_count(60)

    card(page, "expense/58").get_by_role("link").click()
    shows(page.get_by_role("heading", level=1), "expense/58")
    page.go_back()
    expect(cards).to_have_count(60)
    expect(card(page, "expense/58").get_by_role("link")).to_be_focused()
    expect(card(page, "expense/58")).to_be_in_viewport()

    page.get_by_role("searchbox").fill("TRIP 263")
    expect(cards).to_contain_text(["expense/63"])
    expect(cards).to_have_count(1)
    page.reload()
    expect(cards).to_have_count(1)
    page.get_by_role("searchbox").clear()
    expect(cards).to_have_count(50)
    for tab, count in [("Proposed by me", 4), ("Stale", 1)]:
        press(page, tab)
        expect(cards).to_have_count(count)
        expect(approve(cards)).to_have_count(0)
    press(page, "All")
    shows(main, "65 waiting", "bo may not approve their own proposal")
    page.get_by_label("Machine", exact=True).select_option("diary")
    expect(cards).to_have_count(1)
    expect(page).to_have_url(re.compile("show=all&of=diary"))
    journal.erase("user_a")
    catch_up(page)
    shows(cards, "its person has been erased")
    expect(main).not_to_contain_text(re.compile("private|user_a"))


def test_twenty_approvals_take_three_keys_each(console, url, journal, db):
    ids = claims(journal, 21)
    page = console(url)
    expect(page.get_by_role("article")).to_have_count(21)
    for _ in range(20):
        for key in ("j", "a", "Enter"):
            page.keyboard.press(key)
    shows(page.get_by_role("main"), "Inbox1 waiting")
    # Typing is no shortcut, Enter in a note sends nothing, and Esc backs out.
    for key in ("j", "n", "a", "r", "Enter", "Escape", "a", "Escape", "r"):
        page.keyboard.press(key)
    shows(page.get_by_role("dialog", name="Reject 1 proposal?"), "expense/20", "Your notear")
    assert statuses(journal, ids) == ["approved"] * 20 + ["pending"]


def test_a_selection_is_decided_as_it_was_confirmed(console, url, journal):
    ids = claims(journal, 4) + claims(journal, 1, actor="bo", first=4)
    page = console(url, view="show=all")
    note(card(page, "expense/1")).fill("its own")
    page.get_by_label("Select all").check()
    card(page, "expense/3").get_by_role("checkbox").uncheck()
    press(page, "Approve selected")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_contain_text(["200", "201", "202"])
    shows(dialog, "3 × accept expense", "1 more that you cannot approve")
    journal.submit("expense/2", "withdraw")
    ids += claims(journal, 1, first=5)
    catch_up(page)
    dialog.get_by_role("textbox").fill("batch")
    press(dialog, "Approve 3 proposals")
    shows(page.get_by_role("status"), "Approved 2 of 3")
    assert statuses(journal, ids) == ["approved"] * 2 + ["pending"] * 4
    assert [journal.proposal(each).witnesses[0].note for each in ids[:2]] == ["batch", "its own"]


def test_a_slow_search_does_not_replace_a_later_one(console, url, journal, db):
    claims(journal, 2)
    page = console(url)
    cards = page.get_by_role("article")
    expect(cards).to_have_count(2)
    slow = Held(page, "**/inbox?*search=200*")
    page.get_by_role("searchbox").fill("200")
    route = slow.next()
    page.get_by_role("searchbox").fill("201")
    expect(cards).to_have_count(1)
    with page.expect_response("**/inbox/proposals?*"):
        route.continue_()
    approve(cards).click()
    shows(cards, "expense/1 is accepted")


def test_with_witness_keys_it_shows_the_command_to_run(console, url, journal, claim, db):
    journal.add_witness("bo", keygen("bo"))
    page = console(url)
    page.get_by_role("button", name="Approve in a terminal").click()
    shows(page.get_by_role("article"), f"inner-os approve {claim} --actor bo")
    assert statuses(journal, [claim]) == ["pending"]
