"""A caller chooses `at`, so that must be no way round an approval."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import forge, make, passed, step

from inner_os.audit import verify, what_if
from inner_os.intake import import_log
from inner_os.machine.durations import duration


def shop(time="at", **more):
    steps = [
        step("pay", "a", "b", set={"paid": time}),
        step("refund", "b", "c", conditions=[f"{time} - data.paid <= days(30)"]),
        step("refund", "b", "c", approval=True),
    ]
    return make(steps, data={"paid": None}, **more)


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def test_a_late_refund_cannot_be_dated_back_into_the_free_days(audited, wait):
    audited.define(shop(backdate="1h"))
    audited.submit("m/1", "pay")
    tomorrow = ago(days=-1)
    wait(days=300)
    for ask in (audited.submit, audited.propose):
        assert "further back than m allows (1h)" in ask("m/1", "refund", at=tomorrow).reasons[0]
    asked = audited.submit("m/1", "refund", actor="sam")
    wait(days=1)
    late = audited.approve(asked.proposal, actor="bo", at=ago(days=-300, minutes=-1))
    assert "further back" in late.reasons[0]
    assert passed(audited, asked, "bo").state == "c"


def test_no_caller_can_choose_now(audited, wait):
    assert audited.define(shop("now")).warnings == []
    for stream in ("m/1", "m/2"):
        audited.submit(stream, "pay", at="2020-01-01")
    assert audited.submit("m/1", "refund", at="2021-01-01").outcome == "applied"
    wait(days=31)
    assert audited.submit("m/2", "refund", at="2020-01-02").outcome == "proposed"
    assert what_if(audited, shop("now")).differences == []


@pytest.mark.parametrize(
    ("limit", "allowed", "refused"), [("1h", 59, 61), (0, 4, 6), ("PT2M", 1, 3), ("1h30m", 89, 91)]
)
def test_the_limit_is_as_written(audited, limit, allowed, refused):
    audited.define(shop(backdate=limit))
    assert not audited.submit("m/1", "pay", at=ago(minutes=refused))
    assert audited.submit("m/1", "pay", at=ago(minutes=allowed)).state == "b"


def test_a_retry_is_answered_however_late_it_comes(audited, wait):
    audited.define(shop(backdate="1h"))
    at = ago(minutes=1)
    audited.submit("m/1", "pay", at=at, key="k")
    wait(days=1)
    assert audited.submit("m/1", "pay", at=at, key="k").repeat


def test_an_import_is_exempt_and_says_so(audited, cli):
    audited.define(shop(backdate=0))
    Path("log.csv").write_text("case,activity,time\n1,pay,2020-01-01\n")
    assert "backdate" in "".join(cli("import", "m", "log.csv", "--dry-run")[1:])
    report = import_log(audited, "m", "log.csv")
    assert report.applied == 1 and "backdate" in report.warnings[0]


def test_verify_and_what_if_hold_events_to_the_limit(journal):
    journal.define(shop())
    journal.submit("m/1", "pay", at=ago(days=1))
    assert what_if(journal, shop(backdate="1h")).differences[0].kind == "refused"
    passed(journal, journal.define(shop(backdate="1h"), actor="ana"), "bo")
    honest = journal.history("m/1")[0]
    position = forge(journal, "m/2", "applied", honest.details, at=honest.at)
    (found,) = verify(journal).problems
    assert found.position == position and "further back" in found.problem


def test_check_warns_where_a_callers_time_picks_the_rule(journal, cli):
    (warning,) = journal.define(shop()).warnings
    assert 'whether "refund" needs approval depends on `at`' in warning
    assert journal.define(shop(backdate=0)).warnings == []


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("2w", 1209600), ("1d 12h", 129600), ("P1DT1H1M1S", 90061), ("P1W", 604800)],
)
def test_durations(text, seconds):
    assert duration(text) == timedelta(seconds=seconds)


def test_the_warning_follows_a_time_from_field_to_field(journal):
    steps = [
        step("pay", "a", "b", set={"paid": "at"}),
        step("ship", "b", None, set={"due": "data.paid + days(30)"}),
        step("refund", "b", "c", conditions=["now <= data.due"]),
        step("refund", "b", "c", approval=True),
    ]
    assert len(journal.define(make(steps, data={"paid": None, "due": None})).warnings) == 1
