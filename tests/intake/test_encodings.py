import subprocess
import sys
import tracemalloc
from itertools import chain, repeat

import pytest
from support import EXPENSE

from inner_os import BadInput
from inner_os.documents import read_document
from inner_os.text import detect_encoding

ROWS = b"1,pay,2024-01-02\n" * 4000


def read(tmp_path, content):
    (path := tmp_path / "saved").write_bytes(content)
    return read_document(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "ñ,£", "😀 title", "\u200b\u200d", "状態"])
def test_a_mark_decides_and_is_dropped(tmp_path, text, encoding):
    assert read(tmp_path, f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["mm", "\t£", "\n½", "é,東京 😀"])
def test_utf16_needs_no_mark(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "a", "½", "Ã©", "┌─┐∑∫≠", "مرحبا ไทย", "+/v8 is no mark"])
def test_valid_utf8_is_utf8_however_it_looks(tmp_path, text):
    assert read(tmp_path, text.encode()) == text


@pytest.mark.parametrize("text", ["é", "–", "\n½", "Zoë", "café", "„1•3 is no mark"])
def test_a_few_bytes_of_windows_1252_are_read(tmp_path, text):
    assert read(tmp_path, text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_letter_decides_for_a_large_log_that_is_never_held_whole(encoding):
    chunks = chain((ROWS + b"\n" * n for n in range(300)), ["Zoë\n".encode(encoding)])
    tracemalloc.start()
    try:
        assert detect_encoding(chunks) == encoding
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_a_letter_may_be_split_between_chunks():
    assert detect_encoding([ROWS + b"\xc3", b"\xa9\n"]) == "utf-8"


@pytest.mark.parametrize(
    ("first", "last", "line"), [("utf-8", "cp1252", 12_002), ("cp1252", "utf-8", 1)]
)
def test_encodings_mixed_far_apart_are_refused(first, last, line):
    chunks = ["Zoë\n".encode(first), *repeat(ROWS, 3), "Zoë\n".encode(last)]
    with pytest.raises(BadInput, match=f"line {line}: it is not UTF-8"):
        detect_encoding(chunks)


@pytest.mark.parametrize("content", [bytes(range(256)), "cut".encode("utf-16")[:-1]])
def test_what_does_not_decode_is_not_text(tmp_path, content):
    with pytest.raises(BadInput, match="it is not text"):
        read(tmp_path, content)


def test_a_plain_file_does_not_load_the_library():
    script = "import sys, inner_os; inner_os.load_machine(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, EXPENSE], text=True).split()
    assert "inner_os.text" in loaded and "charset_normalizer" not in loaded
