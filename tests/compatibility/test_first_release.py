"""The first release's own code, from git, on a journal that it shares with this one."""

import json
import subprocess
import sys
from enum import Enum
from pathlib import Path

import pytest
from attrs import frozen
from logs import COMMANDS, PARCEL, STEPS, attribute, load, xes
from support import EXPENSE, ROOT, assert_sound, count_events, edited, make, module, passed, step

from inner_os import Journal, VersionSkew, audit
from inner_os.focus import Focus
from inner_os.journal.journal import engine_of
from inner_os.machine import machine
from inner_os.store.tables import SUBSCRIPTIONS

COMMIT = "3f53e93"
SERVER = """
import sys
sys.meta_path = [each for each in sys.meta_path if "editable" not in repr(each).lower()]
from inner_os import *
from inner_os import audit
import inner_os.journal.session
for line in sys.stdin:
    try:
        print(repr(eval(line)), flush=True)
    except InnerOSError as error:
        print(repr(str(error)), flush=True)
"""


class Status(Enum):
    NEW = "new"


@frozen
class Touch:
    pass


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", ROOT, "archive", "-o", folder / "all.tar", COMMIT]
    if subprocess.run(archive, capture_output=True).returncode:
        pytest.skip("this checkout has no history")
    subprocess.run(["tar", "-xf", "all.tar"], cwd=folder, check=True)
    return folder


@pytest.fixture
def first(source, location):
    """Evaluates a line in a process of the first release, in which `j` is the open journal."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=source, **pipes) as process:

        def run(line):
            print(line, file=process.stdin, flush=True)
            return eval(process.stdout.readline())

        assert run(f"bool(j := Journal({location!r}))")
        yield run


def test_both_releases_write_one_journal_and_each_verifies_it(first, location):
    assert first(f"j.define({str(EXPENSE)!r}).version") == 1
    first("j.submit('expense/1', 'submit', {'amount': 500}, key='k', actor='ana').state")
    with Journal(location) as journal:
        assert journal.submit("expense/1", "submit", {"amount": 500}, key="k", actor="ana").repeat
        assert [event.kind for event in journal.events(after=3)] == []
        proposal = journal.submit("expense/1", "accept", actor="ana").proposal
        assert first(f"j.approve({proposal!r}, actor='bo').state") == "accepted"
        proposal = first("j.propose('expense/1', 'pay').proposal")
        assert journal.approve(proposal, actor="bo", note="$1").state == "paid"
        journal.submit("stage/ana", "log", {"note": "Z"})
        assert first("j.submit('stage/ana', 'log').version") == 2
    with Journal(location) as journal:
        assert journal.erase("ana")
        assert [event.kind for event in journal.history("journal")] == ["created", "release"]
        assert audit.verify(journal).problems == []
    assert first("[each.problem for each in audit.verify(j).problems]") == []


def test_the_first_releases_fatigue_takes_todays_rules_and_stays_in_the_clear(first, audited, cli):
    block = {"pattern_class": "SYL", "exit_condition": "x", "illegal_moves": ["y"]}
    for trigger, args in (("preflight", {"mode": "RED"}), ("open", block)):
        assert first(f"bool(j.submit('fatigue/sam', {trigger!r}, {args}, at='2025-01-06T09:00Z'))")
    sam = Focus(audited, "sam")
    assert sam.status("2025-01-06T10:00Z").data.block.exit_condition == "x"
    assert sam.note("enough", at="2025-01-06T10:00Z") and sam.close(at="2025-01-06T10:00Z")
    assert not sam.open("SYL", "x", ["y"], at="2025-01-06T10:00Z")
    assert Focus(audited, "bo").preflight("GREEN")
    assert (audited.people(), len(audited.history("definition:fatigue"))) == ([], 2)
    erased = cli("erase", "sam", "--yes", "--json").json
    assert [(each["where"], each["how"]) for each in erased["remains"]] == [
        ("fatigue/sam", "instance")
    ]
    assert "fatigue/sam has their id" in cli("erase", "sam", "--yes").out


def test_format_2_shuts_the_first_release_out_even_where_it_is_open(first, location, tmp_path):
    versioned = machine("m", Status.NEW, Touch(), version=2).on(Touch, Status.NEW, None)
    with Journal(location) as journal, Journal(location) as other:
        with pytest.raises(ZeroDivisionError), journal.transaction():
            journal.define(versioned)
            raise ZeroDivisionError
        assert first("j.note('notes:n', 'before').position") == 2
        journal.define(versioned)
        assert "upgrade" in first("j.note('notes:n', 'after').position")
        assert "newer format 2" in first(f"bool(Journal({location!r}))")
        other.note("notes:n", "ours")
        assert [each.details["type"] for each in other.history("notes:n")] == ["before", "ours"]
        audit.export(journal, exported := str(tmp_path / "all.jsonl"))
    assert "newer format 2" in first(f"audit.restore(Journal(':memory:'), {exported!r}).ok")
    with Journal("copy.db") as copy:
        assert audit.restore(copy, exported).ok
    assert "newer format 2" in first(f"bool(Journal({str(tmp_path / 'copy.db')!r}))")


def first_defines(first, steps, **more):
    document = {"name": "m", "states": ["a", "b", "c"], "initial": "a", "transitions": steps}
    Path("m.json").write_text(json.dumps(document | more))
    assert first(f"j.define({str(Path('m.json').resolve())!r}).version") == 1


GUARDED = [step("accept", "a", "b", approval={"count": 2}), step("pay", "b", "c")]


def test_what_only_the_first_release_allowed_is_a_warning_until_this_one_writes(first, cli):
    first_defines(first, GUARDED, final=["c"], revertible=True)
    first("(p := j.submit('m/1', 'accept', actor='ana').proposal)")
    assert first("[j.approve(p, actor=who).state for who in ('Ana', 'ANA')]") == ["a", "b"]
    first("(p := j.propose('m/1', 'pay', actor='ana').proposal)")
    assert first("[j.approve(p).state, j.approve(j.revert(p).proposal).state]") == ["c", "b"]
    checked = cli("verify", "--json")
    assert (checked.code, checked.json["problems"]) == (0, [])
    assert {4, 5, 10} <= {each["position"] for each in checked.json["warnings"]}

    assert cli("submit", "m/1", "pay").code == 0
    assert cli("verify").code == 0
    first("j.approve(j.submit('m/2', 'accept', actor='ana').proposal, actor='Ana').state")
    assert cli("verify").code == 1


def test_what_the_first_release_left_pending_is_counted_by_todays_rules(first, audited):
    first_defines(first, GUARDED, final=["c"], revertible=True)
    half = first("(p := j.submit('m/1', 'accept', actor='ana').proposal)")
    first("j.approve(p, actor='Ana').state")
    first("(p := j.submit('m/2', 'accept', actor='ana').proposal)")
    first("[j.approve(p, actor=who).state for who in ('bo', 'cy')]")
    first("j.approve(p := j.propose('m/2', 'pay', actor='ana').proposal).state")
    undo = first("j.revert(p, actor='ana').proposal")

    assert not audited.approve(undo, actor="ana")
    for proposal in (half, undo):
        outcomes = [audited.approve(proposal, actor=who).outcome for who in ("bo", "cy")]
        assert outcomes == ["proposed", "applied"]


SHOP = """
from enum import Enum
from attrs import frozen
from inner_os.machine import machine
Status = Enum("Status", ["new", "done"])
@frozen
class Refund:
    total: int = 0
def small(_, cmd):
    return None if cmd.total <= LIMIT else "large"
shop = (
    machine("shop", Status.new, Refund())
    .on(Refund, Status.new, Status.done, guards=[small])
    .on(Refund, Status.new, Status.done, approval=True)
)
"""


def test_a_revision_without_a_fingerprint_takes_the_first_that_it_meets(first, location):
    def shop(limit):
        return module(f"LIMIT = {limit}{SHOP}").shop

    first(f"exec({'LIMIT = 500' + SHOP!r}, globals())")
    assert first("j.open(shop, '1').submit(Refund(400)).state") == "done"
    with Journal(location, machines=[shop(500)]) as journal:
        assert journal.submit("shop/2", "refund", {"total": 900}).outcome == "proposed"
        assert_sound(journal)
    with Journal(location, machines=[shop(5000)]) as journal:
        with pytest.raises(VersionSkew):
            journal.submit("shop/3", "refund", {"total": 900})
        assert journal.define(shop(5000)).outcome == "proposed"


def test_a_rule_that_counted_two_spellings_can_still_be_replaced(first, audited):
    twice = {"by": ["Mary Ann", "Maryann"], "count": 2}
    first_defines(first, [step("go", "a", "b", approval=twice), step("on", "b", "c")])
    asked = audited.define(make(GUARDED), actor="dev")
    assert passed(audited, asked, "maryann").version == 2


NIGHT = (
    "[d.datetime(2025, 10, *at, tzinfo=z.ZoneInfo('Europe/Rome')) for at in ((25, 22), (26, 6))]"
)
MISCALCULATED = [
    {"set": {"x": "cmd.v * (1 - 0.07)"}},
    {"set": {"x": "min(cmd.v, 19.99)"}},
    {"set": {"x": "(cmd.night[1] - cmd.night[0]).total_seconds()"}},
    {"set": {"x": "cmd.night[0] + hours(8)"}},
    {"set": {"x": "day - hours(1)"}},
    {"conditions": ["cmd.v + 15 > 100 * 1.15"]},
    {"unless": ["day in ['2025-12-24']"]},
]


def test_the_first_releases_arithmetic_is_a_warning_until_this_one_writes(first, cli):
    steps = [step(f"t{n}", "a", "b", **each) for n, each in enumerate(MISCALCULATED)]
    commands = {each["trigger"]: {"v": "decimal", "night": "list"} for each in steps}
    first_defines(first, [*steps, step("end", "b", "c")], data={"x": 0}, commands=commands)
    first("bool((d := __import__('datetime'), z := __import__('zoneinfo')))")

    def submit_each(prefix):
        for name in commands:
            submit = f"j.submit('m/{prefix}{name}', '{name}', dict(v=100, night={NIGHT}))"
            assert first(f"{submit}.state") == "b"

    submit_each("old")
    checked = cli("verify", "--json")
    assert (checked.code, len(checked.json["warnings"])) == (0, len(steps))

    assert cli("check", "m.json").code == 1
    again = cli("define", "m.json", "--json").json
    assert (again["repeat"], "cannot be compared" in again["warnings"][0]) == (True, True)
    assert cli("submit", "m/1", "t6", "v=1", "night=[]").code == 1
    assert cli("submit", "m/1", "t0", "v=100", "night=[]").code == 0
    assert cli("verify").code == 0
    submit_each("new")
    assert len(cli("verify", "--json").json["problems"]) == len(steps)
    Path("m.json").write_text(Path("m.json").read_text().replace("19.99", "20"))
    assert cli("define", "m.json").code == 2


def test_a_proposal_that_was_miscalculated_must_be_made_again(first, audited):
    steps = [step("go", "a", "b", set={"x": "100 * 1.15"}, approval=True), step("end", "b", "c")]
    first_defines(first, steps, data={"x": 0})
    assert not audited.approve(first("j.submit('m/1', 'go', actor='ana').proposal"), actor="bo")
    assert passed(audited, audited.submit("m/1", "go", actor="cy"), "bo").state == "b"
    assert audited.state("m/1").data == {"x": 115}


def test_only_a_function_that_the_first_release_lacks_needs_format_2(first, audited, location):
    def rounding(name, how):
        steps = [step("go", "a", "b", set={"x": f"{how}(2.5)"})]
        return make(steps, ["a", "b"], name=name, data={"x": 0})

    audited.define(rounding("आदेश", "round"))
    assert first("j.submit('\\u0906\\u0926\\u0947\\u0936/1', 'go').state") == "b"
    audited.define(rounding("m", "round_half_up"))
    assert "newer format 2" in first(f"bool(Journal({location!r}))")


def first_imports(first, name):
    call = f"import_log(j, {name!r}, {str(Path('log').resolve())!r}, skip_refused=True)"
    return first(f"__import__('inner_os.intake').intake.{call}.applied")


def staged(*stages):
    return xes(*((name, attribute("lifecycle:transition", its)) for name, its in stages))


PAIRS = [(name, stage) for name in ("pack", "scan", "send") for stage in ("start", "complete")]
NANOS = "70,{},2025-05-05T09:00:00.00000000{}Z\n".format
NOW_READ_OTHERWISE = {
    "row ids": "id,box_id,action\n1,70,pack\n2,70,send\n3,71,pack\n4,71,scan\n",
    "row ids, a doubt": "id,a_id,b_id,action\n1,7,8,pack\n2,7,8,scan\n",
    "time by values": "case,activity,updated\n70,scan,2025-05-06\n70,pack,2025-05-05\n",
    "time, a doubt": "case,activity,a,b\n70,scan,2025-05-06,2025-05-07\n",
    "created": "id,task,created_at,u\n7,scan,20250101,20250506\n7,scan,20250101,20250507\n",
    "clock": "case,activity,date,UTIME\n70,send,20250505,153000\n70,pack,20250505,083000\n",
    "duration": "case,activity,date,lead time\n70,scan,2025-05-05,01:30\n",
    "actor": "case,activity,time,actor_id\n70,scan,2025-05-05,u17\n70,scan,2025-05-05,u23\n",
    "actor, a doubt": "case,activity,author,changed_by\n70,scan,a,b\n",
    "missing actor": "case,activity,user\n70,scan,NULL\n70,scan,\n",
    "nanoseconds": "case,activity,time\n" + NANOS("send", 2) + NANOS("pack", 1),
    "lifecycle": staged(*PAIRS),
    "aborted": staged(("pack", "ate_abort"), ("scan", "start"), ("scan", "complete")),
    "nan": xes(
        ("pack", attribute("label", "nan", "float")), ("scan", attribute("user", "nan", "float"))
    ),
    "globals": xes(("scan",), head=f"<global>{attribute('org:resource', 'robot')}</global>"),
    "nested": '{"case": 7, "action": "scan", "author": {"name": "bo"}, "m": {"at": "2025-05-05"}}',
}


def test_a_file_that_the_first_release_imported_adds_nothing(first, location):
    for number, (kind, content) in enumerate(NOW_READ_OTHERWISE.items()):
        name = f"m{number}"
        first_defines(
            first, STEPS, name=name, states=PARCEL.states, initial="new", commands=COMMANDS
        )
        Path("log").write_text(content)
        assert first_imports(first, name) > 0
        with Journal(location) as journal:
            before = count_events(journal)
            again = load(journal, content, name, skip_refused=True)
            assert (kind, again.applied, count_events(journal)) == (kind, 0, before)


def test_new_rows_of_such_a_file_are_read_as_today(first, location):
    first_defines(first, STEPS, states=PARCEL.states, initial="new")
    Path("log").write_text(old := "case,activity,time,actor_id\n70,pack,2025-05-05,u17\n")
    assert first_imports(first, "m") == 1
    with Journal(location) as journal:
        for added in (1, 0):
            report = load(journal, old + "70,send,2025-05-06,u23\n", "m", actor_column="actor_id")
            assert (report.applied, report.duplicates) == (added, 2 - added)
            assert "an earlier import" in report.warnings[0]
        assert journal.history("m/70")[-1].actor == "u23"


def test_it_shares_positions_and_restores_an_export_that_has_them(first, location, tmp_path):
    first("j.note('notes:n', 'tick').position")
    assert first("len(list(j.subscribe('mail', wait=False)))") == 2
    with Journal(location) as journal:
        assert list(journal.subscribe("mail", wait=False)) == []
        # So many that the header is a long line.
        with engine_of(journal).write() as session:
            session.db.save(SUBSCRIPTIONS, [(f"{number:0500}", 1) for number in range(200)])
        audit.export(journal, file := str(tmp_path / "all.jsonl"))
    assert first(f"audit.restore(Journal(':memory:'), {file!r}).ok")
    with Journal(":memory:") as copy:
        assert audit.restore(copy, file).ok and len(copy.subscriptions()) == 201


def test_find_sees_what_the_first_release_writes_until_an_index_shuts_it_out(first, location):
    first(f"j.define({str(EXPENSE)!r}).version")
    submit = (
        "j.submit('expense/{}', 'submit', {{'amount': 5}}, actor='ana', at='2026-01-0{}').state"
    )
    with Journal(location) as journal:
        for number in (1, 2):
            first(submit.format(number, number))
            (found,) = journal.find("expense", order_by="-since", limit=1).items
            assert (found.stream, found.since.day) == (f"expense/{number}", number)
        assert first("audit.verify(j).ok")
        journal.define(edited(EXPENSE, "transitions:", "index: [amount]\ntransitions:"))
        assert "format" in first(submit.format(3, 3))
        assert len(journal.find("expense", where="data.amount == 5").items) == 2
        assert_sound(journal)
