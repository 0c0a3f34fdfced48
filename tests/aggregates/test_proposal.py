import pytest


@pytest.mark.parametrize("program", ["loop", "model:small", "agent:coder"])
def test_a_program_approves_nothing_not_even_where_anyone_may(expenses, program):
    proposal = expenses.propose("expense/1", "decline", actor=program).proposal
    assert "only a person" in expenses.approve(proposal, actor=program).reasons[0]
    assert expenses.reject(proposal, actor=program)
