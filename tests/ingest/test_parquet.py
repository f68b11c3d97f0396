from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from psartm.estimators.inputs import data_of
from psartm.ingest.sheets import columnar
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from tests.ingest.test_readers import documents

TEXTS = ["boats", "roses", "taxes"]


@pytest.fixture(autouse=True)
def _in_several_batches(monkeypatch):
    monkeypatch.setattr(columnar, "ROWS_AT_ONCE", 2)


def test_sparks_times_keep_their_century():
    days = pa.array([datetime(1650, 5, 1), datetime(2020, 1, 2), datetime(9999, 12, 31)])
    table = pa.table({"text": TEXTS, "day": days, "seen": days})
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)

    found = documents("a.parquet", date_field="day")

    assert [own.date for own in found] == ["1650-05-01", "2020-01-02", "9999-12-31"]
    assert found[0].metadata == {"seen": "1650-05-01 00:00:00"}


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(101, 104, name="id"), ["101", "102", "103"]),
        (pd.RangeIndex(9, 0, -3, name="ID"), ["9", "6", "3"]),
        (pd.Index([7, 1, 5], name="id"), ["7", "1", "5"]),
        (pd.Index(["x", "y", "z"]), ["x", "y", "z"]),
        (pd.MultiIndex.from_arrays([[1, 1, 2], list("xyz")], names=["part", "id"]), list("xyz")),
        (pd.Index([b"\xff\x01", b"\xfe\x01", b"AB"], name="id"), ["ff01", "fe01", "4142"]),
        (pd.Index([7, 1, 5]), [None] * 3),
    ],
)
def test_the_index_of_a_frame_gives_the_ids(index, expected):
    frame = pd.DataFrame({"text": TEXTS}, index)
    frame.to_parquet("a.parquet")

    in_file = [own.id for own in documents("a.parquet")]
    in_memory = [own.id for own in data_of(frame).documents(InputOptions())]

    assert in_file == in_memory == expected


def test_any_named_index_is_a_field_unless_it_no_longer_fits_the_rows():
    frame = pd.DataFrame({"text": TEXTS}, pd.RangeIndex(1999, 2002, name="year"))
    frame.to_parquet("a.parquet")
    pq.write_table(pq.read_table("a.parquet").slice(1), "cut.parquet")

    found = documents("a.parquet", date_field="year", required_fields=("year",))

    assert [own.date for own in found] == ["1999", "2000", "2001"]
    assert [own.metadata for own in documents("cut.parquet")] == [{}, {}]


def test_a_series_and_a_frame_of_counts_have_ids_too():
    index = pd.Index([5, 6, 7], name="id")
    counts = data_of(pd.DataFrame({"boats": [1, 0, 2]}, index))
    series = data_of(pd.Series(TEXTS, index))

    assert [own.id for own in series.documents(InputOptions())] == ["5", "6", "7"]
    assert [own.id for own in next(counts.chunks("text", ["boats"])).cards] == ["5", "6", "7"]


def test_bytes_that_spell_a_text_are_that_text():
    columns = {"id": [b"a", "é".encode()], "text": [b"boats", b"ros\xe9s"], "key": [b"\0", b"k"]}
    pq.write_table(pa.table(columns), "a.parquet")

    found = [(own.id, own.text, own.metadata["key"]) for own in documents("a.parquet")]

    assert found == [("a", "boats", "00"), ("é", "ros\N{REPLACEMENT CHARACTER}s", "k")]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([None, datetime(9999, 12, 31, 23, tzinfo=UTC)], pa.timestamp("us", "+09:00")),
        pa.array([None, 2**31 - 1], pa.date32()),
        pa.array([None, 0], pa.timestamp("us", "Mars/Olympus")),
        pa.array([None, b"\xff"]).view(pa.string()),
    ],
)
def test_an_unreadable_column_matters_only_if_it_is_used(column):
    pq.write_table(pa.table({"text": TEXTS[:2], "until": column}), "a.parquet")

    assert [own.text for own in documents("a.parquet")] == TEXTS[:2]
    with pytest.raises(InputError, match="the column 'until'"):
        documents("a.parquet", date_field="until")


@pytest.mark.parametrize("types", [None, pd.ArrowDtype])
def test_a_frame_may_hold_the_last_day_in_a_zone(types):
    days = [datetime(2024, 3, 25, 23, tzinfo=UTC), datetime(9999, 12, 31, 23, tzinfo=UTC), None]
    table = pa.table({"text": TEXTS, "until": pa.array(days, pa.timestamp("us", "+09:00"))})

    found = data_of(table.to_pandas(types_mapper=types)).documents(InputOptions())

    assert [own.metadata["until"] for own in found] == ["2024-03-26 08:00:00+09:00", None, None]


def test_a_column_of_sentences_is_refused_beside_a_title_too(refused):
    sentences = [["Boats leave at dawn.", "They return."], ["Roses bloom by the pond."]] * 30
    pd.DataFrame({"title": "News", "text": sentences}).to_parquet("a.parquet")

    for fields in "", "--text-field title --text-field text":
        assert refused(f"import a.parquet -o c.h5 {fields}").is_refusal("whole texts")
    assert not Path("c.h5").exists()
