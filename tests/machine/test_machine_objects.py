"""A Machine object passes the checks that a file does, whoever has edited its definition."""

import pytest
from support import EXPENSE, ROOT, make, step

from inner_os import InvalidDefinition, Journal, load_machine
from inner_os.aggregates import BUILT_IN, built_in

EDITS = {
    "unknown state": lambda d: d["transitions"][0].update(dest="nowhere"),
    "unreachable": lambda d: d["states"].append("island"),
    "is final": lambda d: d["transitions"][1].update(source=["paid"]),
    "unknown field `quorum`": lambda d: d["transitions"][3]["approval"].update(quorum=2),
    "unknown field `backdating`": lambda d: d.update(backdating="1h"),
    "unknown function": lambda d: d["transitions"][0]["set"].update(amount="open('x')"),
    "unknown type": lambda d: d["commands"]["submit"].update(amount="money"),
    '"count" must be': lambda d: d["transitions"][3]["approval"].update(count=0),
    "machine's name": lambda d: d.update(name="a/b"),
    'unknown key "states_from"': lambda d: d.update(states_from="amount"),
}


@pytest.mark.parametrize("why", EDITS)
def test_an_edited_machine_is_checked_as_a_file_is(why):
    edited = load_machine(EXPENSE)
    EDITS[why](edited.definition)
    with Journal(":memory:") as journal:
        with pytest.raises(InvalidDefinition, match=why):
            journal.define(edited)
        assert list(journal.events()) == []


def test_a_valid_edit_is_what_decides():
    edited = load_machine(EXPENSE)
    edited.definition["transitions"][0]["conditions"][1]["when"] = "cmd.amount <= 10"
    with Journal(":memory:") as journal:
        journal.define(edited)
        assert not journal.submit("expense/1", "submit", {"amount": 11})


@pytest.mark.parametrize(
    "machine",
    [
        load_machine(EXPENSE),
        load_machine(ROOT / "scripts" / "ticket.yaml"),
        make([step("go", "a", "b"), step("go", "*", "c", approval={"by": "bo", "self": True})]),
        make([step("go", "*", "b", notes=[{"type": "t"}])], ["a", "b"], monotonic={"per": "day"}),
        *map(built_in, BUILT_IN),
    ],
    ids=lambda machine: machine.name,
)
def test_checking_a_sound_machine_again_changes_nothing(machine):
    assert load_machine(machine).definition == machine.definition


def test_a_typed_machine_is_changed_only_in_its_code():
    with Journal(":memory:") as journal:
        edited = journal.machine("backlog")
    del edited.definition["transitions"][2]["approval"]
    with pytest.raises(InvalidDefinition, match="was edited"):
        load_machine(edited)
