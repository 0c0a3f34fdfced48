from decimal import Decimal

from serving import as_agent, secret_for
from support import count_events


def test_an_agent_reads_and_proposes_and_changes_nothing(expenses, location):
    expenses.submit("expense/1", "submit", {"amount": 20}, actor="ana")
    claim = {"stream": "expense/2", "trigger": "submit", "args": {"amount": 19.99}, "key": "k"}
    calls = [
        ("machines", {}),
        ("machine", {"name": "expense"}),
        ("instances", {"machine": "expense", "state": "submitted"}),
        ("state", {"stream": "expense/1"}),
        ("propose", {"stream": "expense/1", "trigger": "accept", "why": "small"}),
        ("propose", {"stream": "expense/1", "trigger": "pay"}),
        ("propose", claim),
        ("propose", claim),
        ("history", {"stream": "expense/1"}),
        ("pending", {}),
    ]
    _, results = as_agent(location, calls, "--actor", "ana")
    machines, machine, instances, state, proposed, refused, _, again, history, pending = (
        result.structured_content for result in results
    )
    assert {"name": "expense", "counts": {"submitted": 1}} in machines["machines"]
    assert machine["commands"]["submit"] == {"amount": "decimal", "purpose": "str?"}
    assert [each["stream"] for each in instances["instances"]] == ["expense/1"]
    assert state["allowed"] == list(state["commands"]) == ["withdraw", "accept", "decline"]
    assert (proposed["outcome"], refused["outcome"], again["repeat"]) == (
        "proposed",
        "refused",
        True,
    )
    assert [event["actor"] for event in history["events"]] == ["ana", "agent:ana"]
    assert [each["by_agent"] for each in pending["proposals"]] == [True, True]
    assert expenses.proposal(again["proposal"]).args["amount"] == Decimal("19.99")
    assert expenses.counts("expense") == {"submitted": 1}


def test_an_agent_has_no_other_tool_and_is_told_its_mistakes(expenses, claim, location):
    secret_for(expenses, "bo", "approve")
    stored = count_events(expenses)
    mistakes = {
        "Unknown tool": ("approve", {"id": claim}),
        "changes only by": ("propose", {"stream": f"proposal/{claim}", "trigger": "approve"}),
        'did you mean "accept"': ("propose", {"stream": "expense/1", "trigger": "acept"}),
        "is not served": ("history", {"stream": "notes:tokens"}),
        "from 1 to 1000": ("pending", {"limit": 0}),
        'did you mean "args"': (
            "propose",
            {"stream": "expense/1", "trigger": "decline", "arg": {}},
        ),
        'argument "actor"': (
            "propose",
            {"stream": "expense/1", "trigger": "decline", "actor": "bo"},
        ),
        "no proposal": ("proposal", {"id": "p0"}),
    }
    tools, results = as_agent(location, mistakes.values())
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        **dict.fromkeys(["machines", "machine", "instances", "state", "history"], True),
        "groups": True,
        "why": True,
        "timers": True,
        "pending": True,
        "proposal": True,
        "propose": False,
    }
    for words, result in zip(mistakes, results, strict=True):
        assert result.is_error and words in result.content[0].text
    assert count_events(expenses) == stored


def test_an_agent_sees_groups_and_who_could_approve(orders, location):
    calls = [
        ("propose", {"stream": "order/1", "trigger": "refund"}),
        ("groups", {}),
        ("pending", {"approver": "bo"}),
        ("pending", {"approver": "eve"}),
    ]
    _, groups, bos, eves = (each.structured_content for each in as_agent(location, calls)[1])
    assert groups["groups"][0]["members"] == ["ana", "bo", "cy"]
    assert ("finance" in bos["proposals"][0]["awaits"], eves["proposals"]) == (True, [])


def test_an_agent_learns_why_and_sees_timers_and_fires_none(box_office, location):
    stored, stream = count_events(box_office), {"stream": "booking/1"}
    _, results = as_agent(location, [("why", stream), ("timers", {})])
    why, timers = (each.structured_content for each in results)
    lapse = stream | {"trigger": "lapse", "due": "2026-01-05T09:30:00+00:00"}
    assert (why["state"], why["timers"]) == ("held", [lapse])
    assert timers == {"timers": [lapse], "more": False}
    assert count_events(box_office) == stored


def test_an_agent_finds_instances_and_reads_the_newest_events(expenses, location):
    for number, amount in enumerate([5, 50, 20]):
        expenses.submit(f"expense/{number}", "submit", {"amount": amount})
    expenses.submit("expense/0", "withdraw")
    query = {"where": "data.amount > least", "params": {"least": 5}, "order_by": "-data.amount"}
    calls = [
        ("instances", {"machine": "expense", **query}),
        ("history", {"stream": "expense/0", "newest_first": True, "limit": 1}),
    ]
    found, history = (each.structured_content for each in as_agent(location, calls)[1])
    assert [each["data"]["amount"] for each in found["instances"]] == ["50", "20"]
    assert [each["trigger"] for each in history["events"]] == ["withdraw"]
