import pytest

from inner_os.aggregates.backlog import Add, Cancel, Close, Retitle, Start, Status, backlog
from inner_os.testing import given


def test_only_add_creates_an_item_and_only_once():
    scenario = given(backlog).when(Start()).then_refused("does not exist")
    scenario.when(Add("Draw a logo")).then(Status.OPEN, title="Draw a logo")
    scenario.when(Add("again")).then_refused("already exists")


@pytest.mark.parametrize("history", [[Add()], [Add(), Start()]])
@pytest.mark.parametrize(("command", "end"), [(Close(), Status.DONE), (Cancel(), Status.CANCELLED)])
def test_ending_an_item_needs_an_approval_which_may_be_ones_own(history, command, end):
    scenario = given(backlog, *history).when(command, actor="ana").then_proposed(end)
    scenario.when_approved("ana").then(end).when(Start()).then_refused("final")


def test_a_new_title_moves_nothing_even_on_a_finished_item():
    scenario = given(backlog).when(Retitle("Logo")).then_refused("does not exist")
    scenario.when(Add("Draw")).when(Retitle("Draw a logo")).then(Status.OPEN, title="Draw a logo")
    scenario.when(Close()).when_approved("ana")
    scenario.when(Retitle("Logo")).then(Status.DONE, title="Logo")
