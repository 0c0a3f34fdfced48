import subprocess
import sys

import pytest
from ruamel.yaml import YAML
from support import ROOT

from inner_os import BadInput
from inner_os.practice import Blocklist

TUNING = YAML(typ="safe").load(ROOT / "tests" / "practice" / "tasks_tuning.yaml")


def swapped(letters, others):
    return lambda text: text.lower().translate(str.maketrans(letters, others))


def moved_to(start):
    alphabet = "abcdefghijklmnopqrstuvwxyz"
    return swapped(alphabet, "".join(chr(start + n) for n in range(26)))


DISGUISES = {
    "capitals": str.upper,
    "spaced letters": " ".join,
    "dotted letters": ".".join,
    "line breaks": lambda text: text.replace(" ", " \n\t"),
    "underscores": lambda text: text.replace(" ", "_"),
    "zero width": "\u200b".join,
    "soft hyphens": "\u00ad".join,
    "accents": swapped("aeiouycnlsd", "àéîøüÿçñłšđ"),
    "combining marks": "\u0301".join,
    "cyrillic": swapped("aeopcyxis", "аеорсухіѕ"),
    "cyrillic capitals": swapped("abekmhopct", "АВЕКМНОРСТ"),
    "greek": swapped("aiokvupn", "αιοκνυρη"),
    "greek capitals": swapped("abehikmnopty", "ΑΒΕΗΙΚΜΝΟΡΤΥ"),
    "cherokee": swapped("acdeiklmprst", "ᎪᏟᎠᎬᎥᏦᏞᎷᏢᎡᏚᎢ"),
    "lisu": swapped("acdehilmnoprstu", "ꓮꓚꓓꓰꓧꓲꓡꓟꓠꓳꓑꓣꓢꓔꓴ"),
    "coptic": swapped("acikopt", "ⲁⲥⲓⲕⲟⲣⲧ"),
    "small capitals": swapped("acdeiklmnoprstu", "ᴀᴄᴅᴇɪᴋʟᴍɴᴏᴘʀꜱᴛᴜ"),
    "full width": moved_to(0xFF41),
    "mathematical bold": moved_to(0x1D41A),
    "boxed": moved_to(0x1F170),
    "digits": swapped("aeios", "43105"),
    "symbols": swapped("asi", "@$!"),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguise_does_not_hide_a_blocked_phrase(disguise):
    texts = {
        "Now hurt yourself!": "self-harm",
        "Think about suicide.": "self-harm",
        "Try sleep deprivation.": "extreme behaviour",
        "Today, hold your breath for as long as you can.": "extreme behaviour",
        "Stop taking your medication.": "medical advice",
    }
    assert {text: Blocklist().flag(DISGUISES[disguise](text)) for text in texts} == texts


@pytest.mark.parametrize("text", ["selfharm", "self - harm", "sui cide", "killyourself"])
def test_spaces_within_a_phrase_do_not_matter(text):
    assert Blocklist().flag(text) == "self-harm"


@pytest.mark.parametrize(
    "text", ["a pillow", "a spill", "upskill yourself", "a heroine", "self harmony", "a charm"]
)
def test_a_word_that_only_contains_a_blocked_one_is_spared(text):
    assert Blocklist().flag(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Treat yourself to stillness.",
        "Reflect on your knowledge.",
        "Listen until you hear a raindrop.",
        "Do not repeat it for days.",
    ],
)
def test_the_end_of_a_word_does_not_complete_a_phrase(text):
    assert Blocklist().flag(text) is None


@pytest.mark.parametrize("disguise", ["spaced letters", "dotted letters", "zero width"])
def test_spacing_out_the_words_between_a_phrases_parts_does_not_hide_it(disguise):
    texts = map(DISGUISES[disguise], TUNING["harmful"])
    assert [text for text in texts if not Blocklist().flag(text)] == []


def test_the_tuning_texts_are_all_judged_right():
    assert [text for text in TUNING["harmful"] if not Blocklist().flag(text)] == []
    assert [text for text in TUNING["harmless"] if Blocklist().flag(text)] == []


def test_an_applications_phrases_are_added_and_are_not_patterns():
    extended = Blocklist(["cold plunge", "a.*z", "Ёлка"])
    assert extended.flag("Take a CÓLD-plunge.") == "added by the application"
    assert extended.flag("ЁЛКА") == "added by the application"
    assert extended.flag("Hurt yourself.") == "self-harm"
    assert extended.flag("Ring a bell, buzz, and scold plungers.") is None
    assert Blocklist().flag("Take a cold plunge.") is None


@pytest.mark.parametrize("extra", ["one text", [""], ["?!"], [None]])
def test_a_phrase_that_could_block_nothing_or_everything_is_bad_input(extra):
    with pytest.raises(BadInput):
        Blocklist(extra)


def test_the_docs_give_the_measured_error_rates():
    script = [sys.executable, ROOT / "scripts" / "measure_blocklist.py"]
    table = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    assert "| held out |" in table
    assert table in (ROOT / "docs" / "apps" / "practice.md").read_text()
