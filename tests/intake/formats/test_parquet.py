import gzip
import io
import sys
from decimal import Decimal

import pyarrow as pa
import pytest
from logs import imported
from pyarrow import parquet

from inner_os import BadInput

NINE = 1746435600 * 10**9


def saved(**columns):
    parquet.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


LOG = saved(
    case=[12345678901.0] * 2,
    activity=pa.array(["send", "pack"]).dictionary_encode(),
    timestamp=pa.array([NINE + 2, NINE + 1], pa.timestamp("ns", "Europe/Rome")),
    actor=[{"login": "ana"}, None],
    kilos=pa.array([None, 0.1], pa.float32()),
    label=[None, float("nan")],
    unused=[[Decimal(1)], None],
    blob=[b"\xff", b""],
)


@pytest.mark.parametrize("content", [LOG, gzip.compress(LOG)], ids=["plain", "gzip"])
def test_typed_columns_are_read_as_their_values(content):
    assert imported(content, "case", "trigger", "at", "actor", "args")[1] == [
        ("12345678901", "pack", "2025-05-05 09:00", "me", {"kilos": 0.1}),
        ("12345678901", "send", "2025-05-05 09:00", "ana", {}),
    ]


def test_a_time_without_a_zone_takes_the_option():
    log = saved(case=[1], activity=["pack"], at=pa.array([NINE], pa.timestamp("ns")))
    assert imported(log, "at", zone="Europe/Rome")[1] == ["2025-05-05 07:00"]


def test_a_file_that_is_cut_short_is_bad_input():
    with pytest.raises(BadInput, match="not a readable Parquet file"):
        imported(LOG[:-20])


def test_without_the_extra_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "inner_os.intake.formats.parquet", raising=False)
    with pytest.raises(BadInput, match="inner-os\\[parquet\\]"):
        imported(LOG)
