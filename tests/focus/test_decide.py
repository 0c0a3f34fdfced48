import json
import subprocess
from pathlib import Path

import pytest
from support import INNER_OS

from inner_os.focus import decide

SNAPSHOT = {"mode": "GREEN", "band": "OK", "timer_phase": "WORK"}
BLOCK = {"pattern_class": "SYL", "illegal_moves": ["refactor"], "exit_condition": "one bullet"}
GOOD = {
    "preflight_snapshot": SNAPSHOT,
    "active_block": BLOCK,
    "otest_results": [{"id": "recall", "outcome": "PASS"}],
    "is_context_block": False,
    "is_deferred_window": False,
    "ctx_blocks_today": 0,
}
CTX = GOOD | {"active_block": BLOCK | {"pattern_class": "CTX"}}
TIRED = GOOD | {"preflight_snapshot": SNAPSHOT | {"mode": "YELLOW", "band": "RISING"}}
JUNK = [None, "", " ", 0, 1.5, True, [], [[]], {}, {"a": 1}]


@pytest.fixture
def ask(cli):
    def run(text, *more, encoding="utf-8"):
        Path("in.json").write_text(text if isinstance(text, str) else json.dumps(text), encoding)
        return cli("focus", "decide", "in.json", *more)

    return run


@pytest.mark.parametrize(
    ("document", "verdict", "log"),
    [
        (GOOD, "CONTINUE", "TICK_END | mode=GREEN band=OK | continue | next=extract-1-fact"),
        (CTX, "DENY_ILLEGAL", "DENY | pattern=CTX | reason=outside_window | action=defer"),
        (TIRED, "RESET_LONG", "RESET_LONG | mode=YELLOW band=RISING | protocol=done"),
    ],
)
def test_the_answer_is_five_lines_and_needs_no_journal(ask, db, document, verdict, log):
    ran = ask(document)
    lines = dict(line.split(": ", 1) for line in ran.out.splitlines())
    assert list(lines) == ["Decision", "Why", "Next step", "Log line", "Fallback"]
    assert (ran.code, lines["Decision"], lines["Log line"], ran.err) == (0, verdict, log, "")
    assert not db.exists()


def test_json_comes_from_standard_input_and_has_ten_keys():
    command = [*INNER_OS, "focus", "--json", "decide", "-"]
    ran = subprocess.run(command, input=json.dumps(GOOD).encode("utf-16"), capture_output=True)
    answer = json.loads(ran.stdout)
    assert set(answer) == {
        *("decision", "recommended_mode", "recommended_fatigue_band", "required_action", "why"),
        *("next_micro_step", "log_line", "notes_only_reason", "violations", "fallback"),
    }
    assert (answer["decision"], answer["violations"]) == ("CONTINUE", [])


@pytest.mark.parametrize("part", ["preflight_snapshot", "active_block"])
def test_an_invalid_essential_allows_only_notes_and_is_named(part):
    for junk in JUNK:
        assert part in decide(GOOD | {part: junk}).why
        for key in GOOD[part]:
            made = decide(GOOD | {part: GOOD[part] | {key: junk}})
            assert (made.decision, f"{part}.{key}" in made.why) == ("NOTES_ONLY", True)


def test_other_invalid_values_are_read_the_safe_way():
    in_window = CTX | {"is_context_block": True}
    assert decide(in_window).decision == "CONTINUE"
    for junk in JUNK:
        assert decide(junk).decision == "NOTES_ONLY"
        for results in (junk, [junk], [{"outcome": junk}], [{"outcome": "pass"}]):
            assert decide(GOOD | {"otest_results": results}).decision == "RESET_SHORT"
        assert decide(GOOD | {"last_end_pointer": {"mode": junk}}).decision == "NOTES_ONLY"
    for count in (None, False, "0", -1, 1):
        assert decide(in_window | {"ctx_blocks_today": count}).decision == "DENY_ILLEGAL"
    assert decide(CTX | {"is_context_block": "true"}).decision == "NOTES_ONLY"
    assert decide(GOOD | {"otest_results": [], "rising_before": 0}).recommended_mode == "YELLOW"


@pytest.mark.parametrize(
    ("date", "at", "mode"),
    [
        (None, "2025-01-07T12:00", "RED"),
        ("2025-01-06", "2025-01-07T03:59", "RED"),
        ("2025-01-06", "2025-01-07T04:00", "GREEN"),
        ("2025-01-08", "2025-01-07T12:00", "RED"),
        ("2024-13-01", "2025-01-07T12:00", "RED"),
    ],
)
def test_only_an_end_pointer_of_an_earlier_day_is_ignored(ask, date, at, mode):
    document = GOOD | {"last_end_pointer": {"mode": "RED", "date": date}}
    assert ask(document, "--at", at, "--json").json["recommended_mode"] == mode


def test_a_misspelt_key_is_pointed_out(ask):
    assert 'did you mean "last_end_pointer"' in ask(GOOD | {"last_end_ptr": {}}).err


def test_a_key_given_twice_is_invalid(ask):
    text = json.dumps(GOOD).replace('"mode"', '"mode": "RED", "mode"')
    assert ask(text, "--json").json["decision"] == "NOTES_ONLY"


@pytest.mark.parametrize(
    ("text", "code"), [("", 2), ("{", 2), ("[]", 0), ("9" * 5000, 0)], ids=range(4)
)
def test_only_text_that_is_not_json_is_an_error(ask, text, code):
    assert ask(text).code == code
