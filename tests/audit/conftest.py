import pytest
from ssh import keygen
from support import EXPENSE, make, step

from inner_os import Journal, SigningKey


def _fill(journal):
    journal.define(EXPENSE, actor="ana")
    for number in range(1, 5):
        args = {"amount": 60 * number, "purpose": f'café "{number}" \u2028\n'}
        journal.submit(f"expense/{number}", "submit", args, actor="ana", key=f"k{number}")
    asked = [journal.submit(f"expense/{n}", "accept", actor="ana") for n in range(1, 5)]
    journal.approve(asked[1].proposal, actor="bo", note="seen the receipt")
    journal.reject(asked[2].proposal, actor="bo")
    journal.note("expense/1", "remark", {"text": "late"})

    diary = [
        step("write", "a", "b", set={"text": "cmd.text"}),
        step("end", "b", "c", approval=True),
    ]
    shape = {"data": {"text": ""}, "commands": {"write": {"text": "str"}}}
    journal.define(make(diary, name="diary", personal=True, **shape))
    for person in ("maria", "gone"):
        journal.submit(f"diary/{person}", "write", {"text": "a secret"}, actor=person, key=person)
        journal.submit(f"diary/{person}", "end", actor=person)
    journal.erase("gone")

    journal.define(make([step("go", "a", "b")], ["a", "b"]))
    journal.submit("m/1", "go")
    steps = [step("go", "a", "x"), step("end", "x", "c", approval=True)]
    journal.define(make(steps, ["a", "x", "c"], renamed={"b": "x"}, revertible=True))
    journal.add_witness("bo", keygen("bo"))
    key = SigningKey("bo")
    ended = journal.submit("m/1", "end", actor="ana").proposal
    journal.approve(ended, actor="bo", key=key)
    journal.approve(journal.revert(ended, actor="ana").proposal, actor="bo", key=key)
    return journal


@pytest.fixture
def varied(journal):
    """Approvals, signatures, keys, a renaming, a revert, a person and an erased one."""
    return _fill(journal)


@pytest.fixture
def varied_file(db):
    with Journal(db) as journal:
        yield _fill(journal)
