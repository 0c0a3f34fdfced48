import subprocess
import sys
from decimal import Decimal

import pytest
from model_server import Status
from support import ROOT, Terminal, count_events, make, step

from inner_os import Journal, NotFound
from inner_os.judgment import suggest


def choice(trigger, confidence=0.9, rationale="The receipt matches.", **args):
    return {"trigger": trigger, "args": args, "confidence": confidence, "rationale": rationale}


@pytest.fixture
def claim(expenses):
    args = {"amount": 40, "purpose": "train"}
    expenses.submit("expense/1", "submit", args, actor="ana", at="2026-01-31T09:00")
    return expenses


def test_a_suggestion_is_a_proposal_in_the_models_name_and_changes_nothing(model, claim, cli):
    model.script(choice("accept", confidence=1))
    ran = cli("suggest", "expense/1", "--context", "receipt seen", "--json")
    (proposal,) = claim.pending()
    assert (ran.code, ran.json["rung"], ran.json["attempts"]) == (0, "parsed", 1)
    assert ran.json["proposal"] == proposal.id
    assert (proposal.proposer, proposal.why) == ("model:small", "The receipt matches.")
    assert proposal.evidence == {
        "asked_by": "ana",
        "confidence": 1,
        "rung": "parsed",
        "context": "receipt seen",
    }
    assert cli("approve", proposal.id, "--actor", proposal.proposer).code == 1
    assert claim.state("expense/1").state == "submitted"
    assert cli("approve", proposal.id, "--json").json["state"] == "accepted"
    assert cli("verify").code == 0


def test_the_proposer_is_the_model_that_answered(model, claim):
    model.configure(models="small,large")
    model.script(choice("accept", confidence=0.3), choice("decline"))
    made = suggest(claim, "expense/1")
    (proposal,) = claim.pending()
    assert (made.rung, proposal.proposer, proposal.trigger) == (
        "escalated",
        "model:large",
        "decline",
    )


def test_the_model_reads_the_state_the_history_and_the_offers(model, claim):
    claim.reject(claim.propose("expense/1", "decline", actor="bo").proposal, note="too harsh")
    claim.submit("expense/2", "submit", {"amount": 9, "purpose": "another's"})
    model.script(choice(None))
    suggest(claim, "expense/1", context="receipt seen")
    (prompt,) = model.prompts
    for part in (
        'State: "submitted"',
        '"ana" did "submit" {"amount": "40", "purpose": "train"}: draft -> submitted',
        'rejected "decline" {}, noting "too harsh"',
        '"accept", with no args, leads to accepted if data.amount <= 100',
        "receipt seen",
    ):
        assert part in prompt
    assert '"pay"' not in prompt
    assert "another's" not in prompt


def test_a_long_history_is_shortened(model, journal):
    journal.define(make([step("say", "a", "=")], ["a"], commands={"say": {"text": "str"}}))
    for number in range(25):
        journal.submit("m/1", "say", {"text": f"line {number} " + "x" * 10_000})
    model.script(choice(None))
    suggest(journal, "m/1")
    (prompt,) = model.prompts
    assert ("line 4 " in prompt, "line 5 " in prompt, "line 24 " in prompt) == (False, True, True)
    assert "(5 earlier events)" in prompt
    assert len(prompt) < 15_000


@pytest.mark.parametrize(
    ("bad", "objection"),
    [
        (choice("pay"), '"trigger" must be "submit", "decline" or null'),
        (choice("approve"), '"trigger" must be'),
        (choice("submit"), 'needs the argument "amount"'),
        (choice("submit", amount="plenty"), "must be a decimal"),
        (choice("submit", amount=0.12345678901234567), "too many digits"),
        (choice("submit", amount=5, colour="red"), 'unknown argument "colour"'),
        (choice("submit", amount=9000), "a claim may be 5000 at most"),
    ],
)
def test_a_choice_that_the_machine_would_not_take_is_repaired(model, claim, bad, objection):
    claim.submit("expense/1", "withdraw")
    before = count_events(claim)
    model.script(bad, choice("submit", amount=12.1))
    assert suggest(claim, "expense/1").rung == "repaired"
    assert objection in model.prompts[1]
    assert [proposal.args for proposal in claim.pending()] == [{"amount": Decimal("12.1")}]
    assert [event.kind for event in claim.events(before)] == ["note", "proposed"]


@pytest.mark.parametrize(
    ("reply", "rung", "reason"),
    [
        (choice(None), "parsed", "suggests doing nothing"),
        (choice(None) | {"args": None}, "parsed", "suggests doing nothing"),
        (choice("accept", confidence=0.2), "default", "is under 0.6"),
        ("Accept it.", "default", "no JSON object"),
        (Status(500), "default", "500"),
    ],
)
def test_when_nothing_is_proposed_it_says_why(model, claim, cli, reply, rung, reason):
    model.script(reply)
    ran = cli("suggest", "expense/1", "--json")
    assert (ran.code, ran.json["rung"], ran.json["proposal"]) == (0, rung, None)
    assert reason in ran.json["reason"]
    assert reason in cli("suggest", "expense/1").out
    assert claim.pending() == []


def test_with_no_model_it_proposes_nothing_and_says_how_to_set_one_up(claim, cli):
    ran = cli("suggest", "expense/1")
    assert ran.code == 0
    assert "no model is configured" in ran.out
    assert "INNER_OS_LLM_URL" in ran.out


def test_the_same_suggestion_is_not_doubled(model, claim):
    model.script(choice("accept"))
    first, second = suggest(claim, "expense/1"), suggest(claim, "expense/1")
    assert [first.proposal] == [second.proposal] == [proposal.id for proposal in claim.pending()]


def test_nothing_is_proposed_if_the_instance_moved_while_the_model_answered(
    model, claim, cli, location
):
    def meanwhile(_):
        with Journal(location) as other:
            other.submit("expense/1", "accept")
        return choice("decline")

    model.script(meanwhile)
    ran = cli("suggest", "expense/1")
    assert (ran.code, len(model.requests), claim.pending()) == (1, 1, [])
    assert "moved on" in ran.out


def test_a_typed_machine_is_suggested_for(model, journal):
    journal.submit("backlog/docs", "add", {"title": "Write the docs"})
    model.script(choice("close"))
    assert journal.proposal(suggest(journal, "backlog/docs").proposal).dest == "done"


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (["expense/done"], 0),
        (["expense/1", "--at", "2020-01-01"], 1),
        (["expense/1", "--at", "2999-01-01"], 1),
        (["expense/1", "--at", "soon"], 2),
        (["expense/1", "--context", "\udcff"], 2),
        (["expense/absent"], 2),
        (["absent/1"], 2),
        (["expense"], 2),
    ],
)
def test_a_hopeless_question_is_neither_asked_nor_stored(model, claim, cli, args, code):
    claim.submit("expense/done", "decline")
    before = count_events(claim)
    assert cli("suggest", *args).code == code
    assert (model.requests, count_events(claim)) == ([], before)


def test_a_terminal_shows_the_rationale_as_text(model, claim, cli):
    model.script(choice("accept", rationale="fine\x1b[2J"))
    terminal = Terminal("suggest", "expense/1").expect("asking the model")
    assert terminal.finish() == 0
    assert "fine\\x1b[2J" in terminal.screen


def test_the_measuring_script_compares_first_attempts_with_the_ladder(model):
    model.script("prose", choice("accept"), choice("decline"), "prose")
    command = [sys.executable, ROOT / "scripts" / "measure_ladder.py", "--judgments=3"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert "| unreadable | 2 of 3 (66.7%) | 1 of 3 (33.3%) |" in ran.stdout, ran.stderr
    assert "called for: 2 of 2" in ran.stdout


@pytest.fixture
def diary(journal):
    journal.define(make([step("write", "a", "=")], ["a"], personal=True))
    journal.submit("m/user_quince", "write")
    return journal


def test_a_persons_judgments_are_counted_until_they_are_erased(model, diary, cli):
    model.script(choice("write"))
    assert suggest(diary, "m/user_quince").proposal
    assert cli("judgments", "--json").json["total"] == 1
    diary.erase("user_quince")
    assert cli("judgments", "--json").json["total"] == 0
    assert "quince" not in cli("log", "--json").out


def test_a_person_erased_while_the_model_answers_stays_erased(model, diary, location):
    def meanwhile(_):
        with Journal(location) as other:
            other.erase("user_quince")
        return choice("write")

    model.script(meanwhile)
    with pytest.raises(NotFound):
        suggest(diary, "m/user_quince")
    assert (diary.people(), len(model.requests)) == ([], 1)
