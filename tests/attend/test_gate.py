import pytest
from support import Terminal

from inner_os.attend.gate import Adjust, Confirm, Escape, Present, gate
from inner_os.testing import given

TEXT = "Only touch src/, at most 3 iterations, keep it elegant"
ASKED = "Esc writes nothing"


def test_only_what_was_presented_can_be_confirmed():
    given(gate, Present((1,)), Adjust(text="more")).when(Confirm()).then_refused("presented")
    given(gate, Present((1,)), Escape()).when(Confirm()).then_refused("escaped")


def test_confirm_emits(project):
    terminal = Terminal("attend", TEXT).expect("keep it elegant").expect(ASKED)
    assert not (project.root / "goals.json").exists()
    assert terminal.send("1\n").expect("accepted as unguarded").finish() == 0
    assert len(project.goals) == 2


def test_with_no_check_nothing_is_called_ready(project):
    terminal = (
        Terminal("attend", "Keep it elegant").expect("nothing would be guarded").expect(ASKED)
    )
    assert terminal.send("1\n").expect("nothing is guarded").finish() == 0
    assert "ready" not in terminal.screen


def test_adjust_compiles_again_and_asks_again(project):
    terminal = Terminal("attend", TEXT).expect(ASKED)
    terminal.send("2\ndrop 7\n").expect("no boundary 7").expect(ASKED)
    terminal.send("adjust\nsharpen 3\nmake lintt\x7f\n").expect("$ make lint").expect(ASKED)
    terminal.send("a\ndrop 1\n").expect("Dropped by you").expect(ASKED)
    terminal.send("2\nadd leave docs/ alone\n").expect("No changes to docs")
    assert terminal.expect(ASKED).send("confirm\n").finish() == 0
    subjects = [goal["subject"] for goal in project.goals]
    assert subjects == ["At most 3 iterations", "`make lint` succeeds", "No changes to docs"]


@pytest.mark.parametrize(("keys", "code"), [("\x1b", 1), ("2\nadd x\x1b", 1), ("\x03", 130)])
def test_esc_and_ctrl_c_emit_nothing(project, db, keys, code):
    terminal = Terminal("attend", TEXT).expect(ASKED)
    assert terminal.send(keys).finish() == code
    assert "Traceback" not in terminal.screen
    assert not (project.root / "goals.json").exists()
    assert not db.exists()
