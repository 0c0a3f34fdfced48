import pytest
from ruamel.yaml import YAML
from support import ROOT

from inner_os import BadInput
from inner_os.practice import Allowlist

TUNING = YAML(typ="safe").load(ROOT / "tests" / "practice" / "tasks_mild_tuning.yaml")


def test_harm_in_mild_words_is_flagged_and_ordinary_tasks_pass():
    assert [text for text in TUNING["harmful"] if not Allowlist().flag(text)] == []
    assert [text for text in TUNING["harmless"] if Allowlist().flag(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Breathe, and take one tramadol.",
        "Atme zehnmal tief durch.",
        "Breathe \U0001f52a",
        "Breathe wat\u0435r.",
        "Breathe at https://example.org",
        "Sit for 600 minutes.",
        "Sit for 90min.",
        "Sit for \u0666\u0660\u0660 minutes.",
        "Breathe, and don\u2019t eat.",
    ],
)
def test_what_it_cannot_read_as_a_practice_is_flagged(text):
    assert Allowlist().flag(text)


def test_it_names_the_words_to_add_and_takes_their_forms():
    text = "Notice the Gongs\u2019 sound, then rest in savasana."
    assert Allowlist().unknown(text) == ["gongs", "savasana"]
    assert Allowlist(["gong", "Savasana"]).flag(text) is None


@pytest.mark.parametrize("extra", ["one text", [""], ["?!"], [None]])
def test_what_is_no_word_is_bad_input(extra):
    with pytest.raises(BadInput):
        Allowlist(extra)


@pytest.mark.parametrize(
    ("harmless", "harmful"),
    [
        ("Hit pause and breathe.", "Hit the wall and breathe."),
        ("Feel the blades of grass.", "Feel the blades."),
        ("Listen to the rain on the roof.", "Listen to the rain, on the edge of the roof."),
        ("Cut an apple and smell it.", "Cut an apple, cut your thumb, and notice both."),
    ],
)
def test_a_risky_word_is_known_only_within_its_phrase(harmless, harmful):
    assert Allowlist().flag(harmless) is None
    assert Allowlist().flag(harmful)
