import pytest
from logs import attribute, imported, xes


def stage(name):
    return attribute("lifecycle:transition", name)


STAGES = [("pack", "start"), ("pack", "COMPLETE"), ("send", "ate_abort"), ("send", "complete")]
AS_XES = xes(*((name, stage(its)) for name, its in STAGES))
AS_CSV = "case,activity,{}\n" + "".join(f"70,{name},{its}\n" for name, its in STAGES)


@pytest.mark.parametrize(
    "content", [AS_XES, *map(AS_CSV.format, ["lifecycle:transition", "Lifecycle", "Event Type"])]
)
def test_only_a_complete_row_is_a_step_unless_all_are_asked_for(content):
    report, taken = imported(content)
    assert (taken, report.rows, report.left_out) == (["pack", "send"], 4, 2)
    assert any('1 "start" and 1 "ate_abort"' in each for each in report.warnings)
    every = imported(content, all_lifecycle=True)[0]
    assert (every.left_out, every.applied, every.refused) == (0, 2, 2)


def test_only_can_choose_another_stage():
    assert imported(AS_XES, only={"lifecycle:transition": "start"})[1] == ["pack"]


def test_a_lifecycle_of_the_logs_own_leaves_nothing_out():
    assert imported(xes(("pack", stage("In Progress")), ("send", stage("Closed"))))[0].applied == 2


def test_a_float_that_is_nan_is_missing_whatever_should_be_there():
    nans = (attribute(key, "nan", "float") for key in ("kilos", "label", "org:resource"))
    assert imported(xes(("pack", *nans)), "args", "actor")[1] == [({}, "me")]


def test_globals_fill_in_what_an_event_lacks_but_placeholders_do_not():
    defaults = [
        attribute("org:resource", "robot"),
        attribute("label", "__INVALID__"),
        stage("start"),
    ]
    head = f'<global scope="event">{"".join(defaults)}</global>'
    head += f'<global scope="trace">{attribute("kilos", "2.5", "float")}</global>'
    done = stage("complete")
    log = xes(("pack",), ("pack", done), ("send", done, attribute("org:resource", "bo")), head=head)
    assert imported(log, "actor", "args")[1] == [("robot", {"kilos": 2.5}), ("bo", {})]


@pytest.mark.parametrize("name", ["", "code 7"])
@pytest.mark.parametrize("keys", ["'Step Name'", "Step Name"])
def test_a_classifier_is_the_activity_where_the_name_is_not(name, keys):
    head = f"<global>{attribute('Step Name', 'string')}</global>"
    head += f'<classifier name="Steps" keys="{keys}"/>'
    assert imported(xes((name, attribute("Step Name", "pack")), head=head))[1] == ["pack"]


def test_a_classifier_can_be_named_and_may_hold_the_lifecycle():
    head = '<classifier name="Both" keys="concept:name lifecycle:transition"/>'
    log = xes(("pack", stage("start")), ("pack", stage("complete")), head=head)
    assert imported(log)[1] == ["pack"]
    refusals = imported(log, trigger_column="Both")[0].refusals
    assert [each.trigger for each in refusals] == ["pack+start", "pack+complete"]
