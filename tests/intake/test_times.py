import pytest
from logs import imported

from inner_os import BadInput


def time_of(text, **options):
    return imported(f'case,activity,timestamp\n70,pack,"{text}"\n', "at", **options)[1][0]


@pytest.mark.parametrize(
    "text",
    [
        "2025-05-15T09:00+02:00[Europe/Rome]",
        "2025-05-15T09:00[Europe/Rome]",
        "2025-05-15T07:00Z[UTC]",
        "2025-05-15 09:00:00 Europe/Rome",
        "2025-05-15 09:00:00 CEST",
        "2025-05-15 00:00:00 PDT",
        "2025-05-15 09:00:00 +0200 CEST",
        "2025-05-15 07:00:00 +0000 UTC",
        "2025-05-15 10:00:00 +0300 +03",
        "2025-05-15 09:00:00.000000001 +0200 CEST m=+0.01",
        "Thu May 15 09:00:00 CEST 2025",
        "Thu May 15 07:00:00 UTC 2025",
        "Thu May 15 07:00:00 2025",
        "Thu May 15 09:00:00 2025 +0200",
        "Thu May 15 07:00:00 +0000 2025",
        "Thu May 15 2025 09:00:00 GMT+0200 (Central European Summer Time)",
        "Thu, 15 May 2025 03:00:00 EDT",
        "15/May/25 7:00 AM",
        "15/May/2025:09:00:00 +0200",
        "15-MAY-25 09.00.00.000000000 AM EUROPE/ROME",
        "May 15 2025  7:00:00:000AM",
        "May 15, 2025 7 AM",
        "May 15, 2025 @ 07:00:00.000",
        "15/05/2025 - 07:00",
        "15/05/2025 07h00",
        "15/05/2025 09:00 CEST",
        "15.05.2025 07:00 Uhr",
        "07:00 15/05/2025",
        "2025-May-15 07:00",
        "2025-05-15-07.00.00.000000",
        "2025年5月15日 7:00",
        "20250515 7:00",
        "20250515_070000",
        "20250515070000.0Z",
        "1747292400000000",
        "1747292400000000000",
        "1747292400000.0",
        "/Date(1747292400000+0200)/",
    ],
)
def test_common_spellings_of_a_time(text):
    assert time_of(text) == "2025-05-15 07:00"


def test_the_ends_of_a_day():
    assert time_of("2025-05-15 24:00:00") == "2025-05-16 00:00"
    assert time_of("2016-12-31T23:59:60Z") == "2016-12-31 23:59:59.999999"


def test_a_name_of_several_zones_needs_the_zone():
    with pytest.raises(BadInput, match='"CST" does not say .* --zone'):
        time_of("2025-01-15 09:00 CST")
    assert time_of("2025-01-15 09:00 CST", zone="America/Chicago") == "2025-01-15 15:00"
    assert time_of("2025-01-15 09:00 CST", zone="Asia/Shanghai") == "2025-01-15 01:00"


@pytest.mark.parametrize("text", ["2025-05-15T09:00[Mars/Base]", "2025-05-15 25:00", "May 15"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(BadInput, match="line 2"):
        time_of(text)


@pytest.mark.parametrize(
    "form", ["2025-05-15T07:00:00.000000{}Z", "15 May 2025 07:00:00.000000{}", "1747292400000000{}"]
)
def test_nanoseconds_order_rows(form):
    content = f"case,activity,time\n70,send,{form.format('020')}\n70,pack,{form.format('003')}\n"
    assert imported(content)[1] == ["pack", "send"]


@pytest.mark.parametrize("text", ["nan", "NaN", "NA", "N/A", "null", "None", "<NA>", "\\N"])
def test_nan_and_the_like_are_missing_numbers_but_text_stays_text(text):
    content = f"case,activity,kilos,label\n70,pack,{text},{text}\n"
    assert imported(content, "args")[1] == [{"label": text}]
