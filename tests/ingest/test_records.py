import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from psartm.ingest.importing import import_input
from psartm.ingest.input import Input
from psartm.ingest.records import documents_from
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from tests.ingest.test_readers import documents

FIELDS = "id", "text", "tag", "day", "note"
READING = InputOptions(modality_fields=("tag",), date_field="day")


def document(**record):
    [found] = documents_from(
        [(3, {"text": "cat"} | record)], READING, lambda at, cause: InputError(f"X[{at}]: {cause}")
    )
    json.dumps(found.metadata, allow_nan=False)
    return found


@pytest.mark.parametrize(
    "missing",
    [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")],
)
def test_each_kind_of_missing_value_is_missing(missing):
    found = document(**dict.fromkeys(FIELDS, missing))

    assert (found.id, found.text, found.date) == (None, None, "")
    assert (found.bags, found.metadata) == ({"tag": {}}, {"note": None})


@pytest.mark.parametrize("one", [1, 1.0, np.int8(1), np.float32(1), Decimal("1.0"), pa.scalar(1)])
def test_a_whole_number_has_no_point(one):
    found = document(id=one, text=one, tag=one, note=one)

    assert (found.id, found.text, found.bags) == ("1", "1", {"tag": {"1": 1}})


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (date(2024, 3, 25), "2024-03-25"),
        (datetime(2024, 3, 25, 14), "2024-03-25"),
        (pd.Timestamp("2024-03-25 23:00", tz="America/New_York"), "2024-03-25"),
        (np.datetime64("2024-03-25T14", "ns"), "2024-03-25"),
        (pd.Period("2024-03"), "2024-03"),
        (pd.Period("2024Q2"), "2024-04-01"),
        (np.float64(2024), "2024"),
    ],
)
def test_a_typed_date_is_a_date_in_a_frame_and_in_parquet(day, expected):
    pd.DataFrame({"text": ["cat"], "day": [day]}).to_parquet("a.parquet")

    assert document(day=day, note=[day]).date == expected
    assert documents("a.parquet", date_field="day")[0].date == expected


def test_arrays_are_lists_and_an_error_names_its_place():
    found = document(text=np.array(["a", "a"]), tag=np.array([1, np.nan]), note={1: np.arange(2)})

    assert found.bags == {"": {"a": 2}, "tag": {"1": 1}}
    assert found.metadata == {"note": {"1": [0, 1]}}
    with pytest.raises(InputError, match=r"X\[3\]: 'soon' is not a date"):
        document(day="soon")


def words_left(stop_words):
    Path("a.txt").write_text("the none cat dog\n")
    Path("out").write_text("dog\n")
    source = Input([Path("a.txt")], InputOptions.of({"stop_words": stop_words}), from_python=True)
    with Path("c.h5").open("wb+") as stream:
        imported = import_input(source.for_import(), stream, None)
    return set(imported.vocabulary.tokens)


def test_a_program_may_give_the_stop_words_themselves():
    assert words_left(["cat", "dog"]) == {"the", "none"}
    assert words_left(["english", "cat"]) == {"dog"}
    assert words_left(ENGLISH_STOP_WORDS) == {"cat", "dog"}
    assert words_left(["none"]) == {"the", "none", "cat", "dog"}
    assert words_left(["out"]) == words_left([Path("out"), "eel"]) == {"the", "none", "cat"}
    for missing in "englsh", ["english", "stop.txt"], [Path("stop")]:
        with pytest.raises(InputError, match="no file"):
            words_left(missing)
