import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.ingest import records
from psartm.ingest.records.dates import iso_date
from psartm.util.errors import InputError
from psartm.util.periods import finest_period, period_of
from tests.ingest.test_readers import documents

LAYOUTS = ["%F", "%Y/%m/%d", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%Y", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y"]
LAYOUTS += ["%FT23:30:00-05:00", "%a, %d %b %Y 10:00:00 GMT"]


@given(st.dates(date(1900, 1, 1), date(2200, 1, 1)), st.sampled_from(LAYOUTS))
def test_a_date_is_read_right_unless_it_is_ambiguous(day, layout):
    if layout in ("%d/%m/%Y", "%m/%d/%Y") and day.month != day.day <= 12:
        with pytest.raises(ValueError, match="may be"):
            iso_date(day.strftime(layout))
    else:
        assert iso_date(day.strftime(layout)) == day.isoformat()
    assert iso_date(day.strftime(layout), layout.replace("%F", "%Y-%m-%d")) == day.isoformat()


def test_a_date_keeps_its_precision_and_other_text_is_refused():
    assert [iso_date(text) for text in ("2024", "2024.0", "March 2024", "03/2024", "")] == [
        "2024", "2024", "2024-03", "2024-03", ""
    ]  # fmt: skip
    assert period_of("2024-03-07", "week") == "2024-03-04"
    assert finest_period(["2024-03-07", "2024-03-20", "2024-04-01"], most=2) == "month"
    for text in "20241301", "2.02403E+13", "7", "March 5", "2024-13-01", "soon":
        with pytest.raises(ValueError, match="not a date"):
            iso_date(text)


def column(cells, name="a.csv", **options):
    table = "text;day\n" + "".join(f"cat;{cell}\n" for cell in cells)
    lines = "".join(json.dumps({"text": "cat", "day": cell}) + "\n" for cell in cells)
    content = table if name == "a.csv" else lines
    return [document.date for document in documents(name, content, date_field="day", **options)]


def test_a_number_shows_its_unit_by_its_size():
    numbers = [45376, 45376.58, "45376,58", 20240325, 20240325.0, 20240325140000, 1711375200.5]
    numbers += [1711375200 * 1000**n for n in range(4)] + ["1.7113752e+18"]

    assert {iso_date(str(number)) for number in numbers} == {"2024-03-25"}
    assert column(numbers) == ["2024-03-25"] * len(numbers)
    assert column([202403, 0, -315619200], "a.jsonl") == ["2024-03", "1970-01-01", "1960-01-01"]


@given(st.lists(st.dates(date(1900, 3, 1), date(2099, 1, 1))), st.integers(0, 3))
def test_a_column_of_numbers_is_read_in_the_unit_that_its_clear_ones_show(days, power):
    days += [date(1970, 1, 1), date(1970, 2, 1), date(1969, 12, 31), date(2024, 3, 25)]
    since_1970 = [(day - date(1970, 1, 1)).days * 86400 * 1000**power for day in days]
    serials = [(day - date(1899, 12, 30)).days for day in days if day.year > 1906]

    assert column(since_1970, "a.jsonl") == list(map(str, days))
    assert column(serials) == [str(day) for day in days if day.year > 1906]


def test_a_number_in_doubt_needs_its_unit():
    for number in 86400000, 202403251400:
        with pytest.raises(InputError, match=r"line 2: .*--date-format.*excel, s, ms, us, ns"):
            column([number])

    assert column([86400000], date_format="ms") == ["1970-01-02"]
    assert column([1, 2024], date_format="excel") == ["1900-01-01", "1905-07-16"]
    assert column([202403251400.0], date_format="%Y%m%d%H%M") == ["2024-03-25"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("other", "ambiguous", "expected"),
    [
        ("3/25/2024", "1/2/2024", "2024-01-02"),
        ("25/3/2024", "1/2/2024 14:00", "2024-02-01"),
        ("3/25/24", "1/2/24", "2024-01-02"),
        ("03.25.2024", "01.02.2024", "2024-01-02"),
        ("3/25/2024", "01.02.2024", "2024-02-01"),
    ],
)
def test_other_dates_settle_the_order_of_day_and_month(name, other, ambiguous, expected):
    assert column([ambiguous, other], name) == [expected, "2024-03-25"]


def test_dates_settle_the_order_only_if_they_agree_and_come_soon_enough(monkeypatch):
    monkeypatch.setattr(records, "FEWEST_AHEAD", 2)
    monkeypatch.setattr(records, "MOST_AHEAD", 10)

    assert column(["1/2/2024"] * 9 + ["3/25/2024"])[0] == "2024-01-02"
    for cells in ["1/2/2024"] * 10 + ["3/25/2024"], ["25/3/2024", "3/25/2024", "1/2/2024"]:
        with pytest.raises(InputError, match="may be 2024-01-02 or 2024-02-01"):
            column(cells)
    with pytest.raises(InputError, match=r"line 4: .*in the order m/d/y"):
        column(["1/2/2024", "3/25/2024", "25/3/2024"])
