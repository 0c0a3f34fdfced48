import json
import random
from datetime import UTC, date, datetime, timedelta

import pytest
from attrs import asdict, evolve

from inner_os import BadInput, Refused
from inner_os.aggregates.own_days import SetDay
from inner_os.aggregates.stage import Log, Progress, Stage, after_session, stage
from inner_os.audit import verify
from inner_os.machine import Context
from inner_os.machine.decide import decide
from inner_os.machine.model import Command
from inner_os.testing import given

START = datetime(2024, 1, 1, 12, tzinfo=UTC)


def noon(day):
    return START + timedelta(days=day)


def practised(days, command=None):
    scenario = given(stage)
    for day in days:
        scenario.when(command or Log(), at=noon(day)).then()
    return scenario


def progress(scenario):
    return scenario.journal.open(stage, "1").state().data


def after_one_more(source, sessions, days, of, stability):
    """The stage after a session that brings a person to exactly these figures."""
    marks = "x" * (days - 1) + "." * (of - days)
    last = marks.rstrip(".")
    before = Progress(
        sessions=sessions - 1,
        emotion_stability=stability - 5,
        last_day=noon(len(last) - 1).date(),
        marks=last,
    )
    machine = stage.compile()
    instance = machine.new_instance()._replace(
        state=source.name.lower(), version=1, data=asdict(before)
    )
    command = Command("log", {"emotion": 4}, "ana", noon(of - 1))
    return Stage[decide(machine, "stage/ana", instance, command).dest.upper()]


@pytest.mark.parametrize(
    ("target", "exactly", "one_below"),
    [
        (1, (7, 2, 30, 5), [(6, 6, 6, 100)]),
        (2, (14, 18, 30, 5), [(13, 13, 13, 100), (14, 17, 30, 100)]),
        (3, (30, 24, 30, 60), [(29, 24, 30, 60), (30, 23, 30, 60), (30, 24, 30, 59)]),
        (4, (60, 27, 30, 70), [(59, 27, 30, 70), (60, 26, 30, 70), (60, 27, 30, 69)]),
        (5, (120, 19, 20, 80), [(119, 19, 20, 80), (120, 28, 30, 80), (120, 19, 20, 79)]),
    ],
)
def test_each_threshold_is_met_exactly_at_it_and_not_one_below(target, exactly, one_below):
    source = Stage(target - 1)
    assert after_one_more(source, *exactly) == target
    assert {after_one_more(source, *figures) for figures in one_below} == {source}


def test_consistency_is_compared_unrounded():
    assert after_one_more(Stage.THREE, 60, 26, 29, 70) is Stage.THREE  # 89.66
    assert after_one_more(Stage.FOUR, 120, 18, 19, 80) is Stage.FOUR  # 94.74


@pytest.mark.parametrize("source", list(Stage))
def test_a_session_climbs_one_stage_at_most_and_never_falls(source):
    assert after_one_more(source, 500, 30, 30, 100) == min(source + 1, 5)
    assert after_one_more(source, 2, 2, 30, 5) == source


@pytest.mark.parametrize(("score", "level"), [(1, 40), (2, 45), (3, 50), (4, 55), (5, 60)])
def test_a_score_moves_its_own_level(score, level):
    same = {"attention_level": 50, "emotion_stability": 50, "stress_level": 50}
    for question, name in zip(["focus", "emotion", "stress"], same, strict=True):
        given(stage).when(Log(**{question: score})).then(**same | {name: level})


def test_an_empty_reflection_counts_as_a_session_and_moves_nothing():
    scenario = given(stage, Log(5, 4, 1)).when(Log())
    scenario.then(sessions=2, attention_level=60, emotion_stability=55, stress_level=40)


def test_levels_stop_at_0_and_100_and_keep_no_surplus():
    scenario = given(stage, *[Log(5, 1, 5)] * 8)
    scenario.then(attention_level=100, emotion_stability=0, stress_level=100)
    scenario.when(Log(2, 4, 1)).then(attention_level=95, emotion_stability=5, stress_level=90)


@pytest.mark.parametrize("score", [0, 6, -1, 3.5, True, "4"])
def test_a_score_is_a_whole_number_from_1_to_5(score):
    with pytest.raises(BadInput, match="emotion"):
        given(stage).when(("log", {"emotion": score}))


def test_consistency_agrees_with_counting_the_days():
    chance, data, days = random.Random(1), Progress(), []
    for _ in range(300):
        days.append((days or [0])[-1] + chance.choice([0, 1, 1, 1, 2, 5, 29, 30, 31]))
        data = after_session(data, Log(), Context("zero", "a", START, noon(days[-1]).date()))
        asked = days[-1] + chance.choice([0, 1, 7, 29, 30, 400])
        window = range(max(asked - 29, days[0]), asked + 1)
        counted = 100 * len(set(days) & set(window)) / len(window)
        assert float(data.consistency(noon(asked).date())) == counted


def test_the_state_stays_small_over_twenty_years():
    data = Progress()
    for day in range(20 * 365):
        if day % 40:
            context = Context("five", "a", START, noon(day).date())
            data = after_session(data, Log(4, 4, 2, "a long note " * 50), context)
    assert {reward.value: reward.times for reward in data.rewards} == {7: 183, 30: 182}
    assert len(json.dumps(asdict(data), default=str)) < 500


def test_the_seventh_day_running_earns_a_streak_and_a_stage_once():
    scenario = practised(range(6)).then(Stage.ZERO).then_noted()
    scenario.when(Log(), at=noon(6)).then(Stage.ONE).then_noted("reward", "reward")
    notes = [e.details["data"] for e in scenario.journal.events() if e.kind == "note"]
    assert notes == [{"kind": "streak", "value": 7}, {"kind": "stage", "value": 1}]
    scenario.when(Log(), at=noon(6)).then(streak=7).then_noted()
    scenario.when(Log(), at=noon(7)).then(streak=8).then_noted()


def test_a_missed_day_ends_a_streak_and_a_new_one_is_rewarded_again():
    scenario = practised([*range(7), *range(8, 38)]).then(streak=30).then_noted("reward")
    streaks = [(r.value, r.times) for r in progress(scenario).rewards if r.kind == "streak"]
    assert streaks == [(7, 2), (30, 1)]


def test_a_day_starts_at_four_in_the_local_zone(set_zone):
    set_zone("Europe/Berlin")
    scenario = given(stage).when(Log(), at="2024-03-30T23:00").then(streak=1)
    scenario.when(Log(), at="2024-03-31T03:59").then(streak=1, last_day=date(2024, 3, 30))
    scenario.when(Log(), at="2024-03-31T04:00").then(streak=2)


def test_moving_west_does_not_earn_a_day_twice():
    scenario = given(stage, SetDay("00:00", "Pacific/Kiritimati"), Log(), at=START)
    before = progress(scenario)
    assert before.last_day == date(2024, 1, 2)
    scenario.when(SetDay(zone="Etc/GMT+12"), at=START).when(Log(), at=START)
    scenario.when(Log(), at=noon(1)).then()
    assert progress(scenario) == evolve(before, sessions=3, zone="Etc/GMT+12")


def test_no_trigger_or_argument_gets_round_a_threshold():
    scenario = practised(range(7))
    journal, stream = scenario.journal, scenario.stream
    assert journal.state(stream).allowed == ["log", "set_day"]
    for send in (journal.submit, journal.propose):
        for trigger in ("advance", "to_five", "to_zero", "reward"):
            with pytest.raises(BadInput):
                send(stream, trigger)
        for trigger in ("log", "set_day"):
            for name in ("stage", "sessions", "consistency", "emotion_stability", "marks"):
                with pytest.raises(BadInput):
                    send(stream, trigger, {name: 100})
    journal.note(stream, "reward", {"kind": "stage", "value": 5})
    scenario.when(SetDay("05:00")).then(Stage.ONE, sessions=7)
    scenario.when(Log(1, 1, 5)).then(Stage.ONE, sessions=8)


def test_an_approval_is_one_session_and_cannot_be_reverted():
    scenario = practised(range(6))
    journal = scenario.journal
    first, second = (
        journal.propose(scenario.stream, "log", {"focus": n}, at=noon(6)).proposal for n in (4, 5)
    )
    assert journal.approve(first, at=noon(6)).state == "one"
    assert isinstance(journal.approve(first, at=noon(6)), Refused)
    assert isinstance(journal.approve(second, at=noon(6)), Refused)
    assert isinstance(journal.revert(first), Refused)
    assert (progress(scenario).sessions, verify(journal).problems) == (7, [])
