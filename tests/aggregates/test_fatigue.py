import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from inner_os import Applied, BadInput, Journal, Proposed
from inner_os.aggregates.fatigue import fatigue
from inner_os.aggregates.fatigue_data import Close, Length, Open, Preflight, Reset, Tick
from inner_os.aggregates.fatigue_terms import Band, Mode, OTest, Pattern, Result, Window
from inner_os.aggregates.own_days import SetDay
from inner_os.audit import replay, verify
from inner_os.machine import PerDay
from inner_os.testing import given

NINE = "2025-01-06T09:00Z"
NEXT_DAY = "2025-01-07T09:00Z"
GREEN, YELLOW, RED = map(Preflight, Mode)
SYL = Open(Pattern.SYL, "one bullet", ("refactor",))
CTX = Open(Pattern.CTX, "tidy", ("refactor",), Window.CONTEXT)
PASS, FAIL = (Tick((OTest("t", result),)) for result in (Result.PASS, Result.FAIL))
SHORT, LONG = Reset(Length.SHORT), Reset(Length.LONG)


def after(*history):
    return given(fatigue, *history, at=NINE)


def decision(day):
    return day.journal.state(day.stream).data["last_tick"]["output"]["decision"]


@pytest.mark.parametrize(
    ("history", "mode", "band", "decided"),
    [
        ([PASS], "GREEN", Band.OK, "CONTINUE"),
        ([Tick()], "GREEN", Band.RISING, "RESET_SHORT"),
        ([FAIL, SHORT, PASS], "GREEN", Band.OK, "CONTINUE"),
        ([FAIL, PASS, PASS], "GREEN", Band.RISING, "RESET_SHORT"),
        ([FAIL, PASS, SHORT, PASS], "GREEN", Band.OK, "CONTINUE"),
        ([FAIL, Close(), SYL, PASS], "GREEN", Band.RISING, "RESET_SHORT"),
        ([FAIL, FAIL, PASS], "YELLOW", Band.NEAR_LIMIT, "RESET_LONG"),
        (
            [FAIL, Preflight(Mode.GREEN, Band.NEAR_LIMIT), PASS],
            "YELLOW",
            Band.NEAR_LIMIT,
            "DOWNGRADE",
        ),
        ([YELLOW, FAIL, SHORT, PASS], "YELLOW", Band.RISING, "RESET_LONG"),
        ([YELLOW, FAIL, SHORT, PASS, SHORT, PASS], "YELLOW", Band.RISING, "RESET_LONG"),
        ([YELLOW, FAIL, SHORT, Close(), PASS, SYL, PASS], "YELLOW", Band.RISING, "RESET_LONG"),
        ([YELLOW, FAIL, SHORT, PASS, LONG, PASS], "YELLOW", Band.OK, "CONTINUE"),
        ([FAIL, SHORT, PASS, FAIL, SHORT, PASS], "YELLOW", Band.OK, "CONTINUE"),
        ([FAIL, SHORT, PASS, FAIL], "YELLOW", Band.RISING, "RESET_SHORT"),
        ([FAIL, SHORT, FAIL], "YELLOW", Band.NEAR_LIMIT, "DOWNGRADE"),
        ([FAIL, FAIL, SHORT, SHORT, PASS], "YELLOW", Band.RISING, "RESET_LONG"),
        ([FAIL, FAIL, LONG, SHORT, PASS], "YELLOW", Band.OK, "CONTINUE"),
        ([FAIL, FAIL, SHORT, PASS, PASS], "YELLOW", Band.RISING, "RESET_LONG"),
        ([FAIL, FAIL, LONG, Tick()], "RED", Band.NEAR_LIMIT, "DOWNGRADE"),
        ([FAIL, FAIL, FAIL, LONG, PASS], "RED", Band.OK, "CLOSE_BLOCK"),
        ([Close(), PASS], "GREEN", Band.OK, "NOTES_ONLY"),
    ],
)
def test_ticks_and_resets_move_the_band_and_the_mode(history, mode, band, decided):
    day = after(GREEN, SYL, *history).then(mode, band=band).then_noted("decision")
    assert decision(day) == decided


def test_no_block_opens_in_red_until_the_next_day():
    day = after(RED).when(SYL, at=NINE).then_refused("work is over")
    day.when(GREEN, at=NEXT_DAY).when(SYL, at=NEXT_DAY).then(Mode.GREEN)


def test_a_second_preflight_improves_nothing():
    day = after(Preflight(Mode.YELLOW, Band.RISING))
    day.when(GREEN, at=NINE).then_refused("does not lift")
    day.when(Preflight(Mode.YELLOW), at=NINE).then(Mode.YELLOW, band=Band.RISING)


def test_a_day_has_one_ctx_block_which_does_not_count_against_itself():
    day = after(GREEN, CTX, PASS)
    assert decision(day) == "CONTINUE"
    day.when(Close(), at=NINE).when(GREEN, at=NINE).when(CTX, at=NINE).then_refused("one CTX block")
    day.when(GREEN, at=NEXT_DAY).when(CTX, at=NEXT_DAY).then(ctx_blocks=1)


def test_what_comes_before_the_mornings_preflight_does_not_hold_yesterdays_mode():
    day = after(GREEN, SYL, Preflight(Mode.RED, Band.RISING))
    day.when(FAIL, at=NEXT_DAY).then(Mode.RED, band=Band.RISING)
    assert decision(day) == "NOTES_ONLY"
    day.when(LONG, at=NEXT_DAY).then_refused("no preflight")
    day.when(Close("on"), at=NEXT_DAY).then()
    day.when(GREEN, at=NEXT_DAY).then(Mode.GREEN, band=Band.OK)


def test_a_block_left_open_ends_with_its_day():
    day = after(Preflight(Mode.YELLOW), CTX).when(GREEN, at=NEXT_DAY).then(block=None)
    pointer = day.journal.state(day.stream).data["end_pointer"]
    assert (str(pointer["date"]), pointer["mode"]) == ("2025-01-06", "YELLOW")


@pytest.mark.parametrize(
    ("zone", "starts", "red_at", "turns"),
    [
        ("UTC", "04:00", "2025-01-06T23:59Z", "2025-01-07T04:00Z"),
        ("UTC", "04:00", "2025-01-07T00:01Z", "2025-01-07T04:00Z"),
        ("UTC", "00:00", "2025-01-06T23:00Z", "2025-01-07T00:00Z"),
        ("Europe/Rome", "04:00", "2025-03-29T04:00+01:00", "2025-03-30T04:00+02:00"),
        ("Europe/Rome", "04:00", "2025-10-25T04:00+02:00", "2025-10-26T04:00+01:00"),
        ("Europe/Rome", "02:30", "2025-10-26T02:45+02:00", "2025-10-27T02:30+01:00"),
    ],
)
def test_the_day_turns_at_its_start_and_not_a_second_sooner(zone, starts, red_at, turns):
    day, turns = given(fatigue, SetDay(starts, zone), RED, at=red_at), datetime.fromisoformat(turns)
    day.when(GREEN, at=turns - timedelta(seconds=1)).then_refused("does not lift")
    day.when(GREEN, at=turns).then(Mode.GREEN)


@pytest.mark.parametrize("change", [SetDay("10:00"), SetDay(zone="Pacific/Kiritimati"), None])
def test_a_new_zone_or_start_gives_back_neither_mode_band_nor_ctx_block(change, set_zone):
    day, later = after(Preflight(Mode.YELLOW, Band.RISING), CTX, Close()), "2025-01-06T20:00Z"
    if change:
        day.when(change, at=NINE).then()
    else:
        set_zone("Pacific/Kiritimati")
    day.when(GREEN, at=later).then_refused("does not lift")
    day.when(Preflight(Mode.YELLOW), at=later).then(band=Band.RISING, ctx_blocks=1)
    day.when(CTX, at=later).then_refused("one CTX block")


@pytest.mark.parametrize(
    ("trigger", "args"),
    [
        ("tick", {"decision": "CONTINUE"}),
        ("set_day", {"zone": "Mars/Olympus"}),
        ("set_timer", {"phase": "WORK", "seconds": -1.0}),
        ("open", {"pattern_class": "SYL", "exit_condition": " ", "illegal_moves": ["x"]}),
        ("open", {"pattern_class": "SYL", "exit_condition": "x", "illegal_moves": []}),
    ],
)
def test_results_and_nonsense_are_not_taken_as_arguments(trigger, args):
    with pytest.raises(BadInput):
        after(GREEN).when((trigger, args), at=NINE)


ZONES = ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Europe/Rome"]


def any_command(pick):
    modes, bands = ([member.value for member in kind] for kind in (Mode, Band))
    block = {"exit_condition": "x", "illegal_moves": ["y"], "window": pick([None, "context"])}
    preflight = ("preflight", {"mode": pick(modes), "band": pick(bands)})
    tick = ("tick", {"otest_results": [{"id": "t", "outcome": pick(["PASS", "FAIL"])}]})
    others = [
        ("open", {"pattern_class": pick(["SYL", "CTX", "CTX"]), **block}),
        ("reset", {"length": pick(["short", "long"])}),
        ("close", {}),
        ("set_timer", {"phase": pick(["WORK", "RESET_LONG"]), "seconds": 1.0}),
        ("set_day", {"starts": f"{pick(range(24))}:00", "zone": pick(["local", *ZONES])}),
    ]
    return pick([preflight, preflight, tick, tick, others[0], *others])


def test_no_sequence_of_commands_by_any_route_gives_back_anything_within_a_day(set_zone):
    seen = Counter()
    for seed in range(12):
        pick, journal = random.Random(seed).choice, Journal(":memory:")
        at = day_ends = datetime(2025, 3, 27, tzinfo=UTC)
        journal.submit("fatigue/a", "set_day", at=at)
        waiting = []
        for _ in range(150):
            at += timedelta(minutes=pick([0, 5, 30, 180]))
            set_zone(pick(ZONES))
            before, route = journal.state("fatigue/a"), pick(["submit", "submit", "propose"])
            if waiting and pick([True, False]):
                proposal, trigger = waiting.pop()
                route, outcome = "approve", journal.approve(proposal, actor="bo", at=at)
            else:
                trigger, args = any_command(pick)
                outcome = getattr(journal, route)("fatigue/a", trigger, args, at=at)
            if isinstance(outcome, Proposed):
                waiting.append((outcome.proposal, trigger))
            now = journal.state("fatigue/a")
            seen[route] += isinstance(outcome, Applied)
            lifted = list(Mode).index(now.state) < list(Mode).index(before.state)
            eased = list(Band).index(now.data["band"]) < list(Band).index(before.data["band"])
            assert now.data["ctx_blocks"] <= 1, seed
            if at < day_ends:
                assert not lifted, seed
                assert not eased or (trigger == "tick" and before.data["rested"]), seed
                assert now.data["ctx_blocks"] >= before.data["ctx_blocks"], seed
                assert now.data["rising_before"] >= before.data["rising_before"], seed
            seen["lifted"] += lifted
            if isinstance(outcome, Applied) and trigger == "preflight":
                days = PerDay(before.data["day_starts"], before.data["zone"])
                day_ends = max(day_ends, days.day_of(at).ends)
        assert verify(journal).problems == replay(journal).differences == []
    assert seen["lifted"] and seen["approve"]


def test_set_day_keeps_what_it_leaves_out():
    day = given(fatigue, SetDay("06:00", "Asia/Tokyo"))
    day.when(SetDay("07:00")).then(Mode.GREEN, day_starts="07:00", zone="Asia/Tokyo")
    day.when(SetDay(zone="local")).then(Mode.GREEN, day_starts="07:00", zone=None)
