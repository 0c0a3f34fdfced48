import os
import select
from pathlib import Path

import pytest

from inner_os.loop.shell import run_command


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        ("{run: no-such-program}", "not found"),
        ("{run: sleep 600, timeout: 0.2}", "time limit of 0.2 s"),
        ("{run: kill -9 $$}", "signal 9"),
        ('{run: "true\\0"}', "null byte"),
        ("{file: knot}", "symbolic links"),
        ("{backlog: gone}", "no such item"),
    ],
)
def test_a_check_that_cannot_run_is_reported_unmet_and_stops_no_other(project, check, problem):
    os.symlink("knot", "knot")
    project.declare("backlog: {a: {}, b: {}}")
    project.write(
        "intent.yaml", f"backlog: {{a: {{done_when: {check}}}, b: {{done_when: {{run: true}}}}}}"
    )
    result = project.complete()
    assert [proposal["stream"] for proposal in result["proposals"]] == ["backlog/b"]
    assert [found["stream"] for found in result["problems"]] == ["backlog/a"]
    assert problem in result["problems"][0]["problem"]


@pytest.mark.parametrize("child", ["sleep 600 &", "timeout 600 sleep 600 &", "setsid sleep 600 &"])
def test_a_command_that_runs_out_of_time_is_ended_with_its_children(child):
    os.mkfifo("held")
    held = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    ended = run_command(f"exec 3>held; {child} echo begun; sleep 600", Path.cwd(), 1)
    assert ended == (None, "begun")
    # A pipe reads as ended only once every process that held it has gone.
    assert select.select([held], [], [], 30)[0]
    assert os.read(held, 1) == b""
    os.close(held)


def test_a_command_is_over_when_its_shell_is_though_a_child_holds_the_output():
    code, child = run_command("sleep 600 & echo $!", Path.cwd(), 600)
    os.kill(int(child), 9)
    assert code == 0


def test_a_command_gets_no_input_and_only_its_last_line_is_kept():
    assert run_command("cat; seq 300000; exit 3", Path.cwd(), 60) == (3, "300000")


def test_a_named_pipe_exists_without_being_opened(project):
    os.mkfifo("pipe")
    project.declare("backlog: {a: {done_when: {file: pipe}}}")
    assert project.complete()["proposals"][0]["evidence"] == {"done_when": {"file": "pipe"}}


def test_a_command_runs_once_a_run_and_only_from_the_working_trees_file(project):
    check = "{done_when: {run: echo >> runs}}"
    project.declare(f"backlog: {{a: {check}, b: {check}}}")
    assert not Path("runs").exists()
    assert len(project.proposed()) == 2
    Path("intent.yaml").unlink()
    for proposal in project.proposed().values():
        project.ok("approve", proposal)
    assert Path("runs").read_text() == "\n"
