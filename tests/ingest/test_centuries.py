import time
from pathlib import Path
from runpy import run_path

import openpyxl
import pytest

from psartm.ingest.records import dates
from psartm.util.errors import InputError
from tests.ingest.test_dates import column
from tests.ingest.test_readers import documents

SPELLINGS = [
    ("3/25/{}", None),
    ("25/3/{} 14:00", None),
    ("25-Mar-{}", None),
    ("March 25, '{}", None),
    ("Mon, 25 Mar {} 10:00:00 +1000", None),
    ("{}0325", "%y%m%d"),
    ("03/25/{}", "%x"),
]


def dates_in(spelling, years, name="a.jsonl", **options):
    text, pattern = spelling
    return column([text.format(year) for year in years], name, date_format=pattern, **options)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_two_digit_year_is_recent_or_asked_for(spelling):
    found = dates_in(spelling, ["69", "99", "00", "29"])
    assert [date[:4] for date in found] == ["1969", "1999", "2000", "2029"]
    for year in "32", "68":
        with pytest.raises(InputError, match=f"19{year}-03-25 or 20{year}-03-25.*--earliest-year"):
            dates_in(spelling, ["99", year])


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_earliest_year_settles_every_century(spelling, name):
    found = dates_in(spelling, ["68", "99", "12"], name, earliest_year=1868)

    assert found == ["1868-03-25", "1899-03-25", "1912-03-25"]


def test_old_years_in_a_column_put_all_short_ones_in_doubt():
    assert column(["3/25/1999", "3/26/12"]) == ["1999-03-25", "2012-03-26"]
    with pytest.raises(InputError, match="1912-03-26 or 2012-03-26"):
        column(["3/25/1911", "3/26/12"])


@pytest.mark.parametrize("today", [1990, 2090])
def test_no_date_depends_on_today(monkeypatch, today):
    monkeypatch.setattr(time, "localtime", lambda *_: time.struct_time([today, *[1] * 8]))
    iso_date = run_path(dates.__file__)["iso_date"]  # dateutil asks for the year only once.

    found = list(map(iso_date, ["3/25/75", "25 Mar 29", "2/29/00"]))

    assert found == ["1975-03-25", "2029-03-25", "2000-02-29"]


def test_a_workbooks_typed_date_has_its_century_and_its_text_has_none():
    workbook = openpyxl.Workbook()
    for row in ["text", "day"], ["boats", 24922], ["roses", "3/25/68"]:
        workbook.active.append(row)
    workbook.active["B2"].number_format = "m/d/yy"
    workbook.save("a.xlsx")

    found = documents("a.xlsx", date_field="day", earliest_year=1800)

    assert [document.date for document in found] == ["1968-03-25", "1868-03-25"]


def test_a_model_reads_new_dates_with_its_own_earliest_year(psartm, refused):
    Path("a.csv").write_text("text,day\nboats harbour,3/25/68\nroses pond,3/25/05\n")
    train = "train a.csv -o run --topics 2 --passes 1 --date-field day"

    assert refused(train).is_refusal("line 2", "--earliest-year 1900")
    assert "from 1905-03-25 to 1968-03-25" in psartm(train, "--earliest-year=1900").out
    psartm("export run a.csv -o out")
    assert "1905-03-25" in Path("out/theta.csv").read_text()
