import random
from datetime import timedelta
from pathlib import Path

import pytest
from logs import PARCEL, load
from support import START, Clock, count_events, make, step

from inner_os import Journal
from inner_os.intake import import_log, importer
from inner_os.journal.session import Trial


def test_another_writer_gets_in_during_a_dry_run(location):
    Path("log").write_text("case,activity\n1,pack\n")
    with Journal(location) as journal, Journal(location) as other:
        journal.define(PARCEL)

        def write(stage, *_):
            if stage == "deciding":
                other.submit("parcel/2", "pack")

        assert import_log(journal, "parcel", "log", dry_run=True, progress=write).applied == 1
        assert [each.stream for each in journal.instances("parcel")] == ["parcel/2"]


STEPS = [
    step("up", "a", "b"),
    step("down", "b", "a"),
    step("lapse", "b", "c", after="2h"),
    step("ask", "*", "=", approval=True),
    step("watch", "*", None, approval={"watch": ["n"]}),
    step("add", "*", None, set={"n": "data.n + 1"}, conditions=["data.n < 3"]),
]
SEND = step("tell", "*", None, send=[{"to": "'m/' + str(data.n)", "trigger": "add"}])


@pytest.mark.parametrize("variant", ["plain", "personal", "sends"])
def test_a_dry_run_reports_what_the_import_does(variant, monkeypatch):
    monkeypatch.setattr(importer, "_ROWS_A_BATCH", 20)
    steps = [*STEPS, SEND] if variant == "sends" else STEPS
    pick, triggers = random.Random(1), [each["trigger"] for each in steps]
    rows = [
        f"{pick.randrange(20)},{pick.choice(triggers)},{START - timedelta(hours=300 - n)}\n"
        for n in range(300)
    ]
    with Journal(":memory:", clock=Clock()) as journal:
        journal.define(make(steps, data={"n": 0}, personal=variant == "personal"))
        for count in (100, 300):
            content, before = "case,activity,time\n" + "".join(rows[:count]), count_events(journal)
            tried = load(journal, content, "m", skip_refused=True, dry_run=True)
            assert (tried.stored, count_events(journal)) == (False, before)
            tried.stored = True
            assert tried == load(journal, content, "m", skip_refused=True)
            assert min(tried.applied, tried.proposed, tried.refused) > 5


def test_a_dry_run_holds_one_batch_at_a_time(journal, monkeypatch):
    held, forget = [], Trial.forget

    def measured(trial, *args, **flags):
        held.append(len(trial.projections.state.changed) + len(trial._supposed))
        forget(trial, *args, **flags)

    monkeypatch.setattr(Trial, "forget", measured)
    monkeypatch.setattr(importer, "_ROWS_A_BATCH", 5)
    journal.define(PARCEL)
    load(journal, "case,activity\n" + "".join(f"{n},pack\n" for n in range(50)), dry_run=True)
    assert held == [10] * 10
