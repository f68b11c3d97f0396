import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.ingest.document import Unparsed
from psartm.ingest.readers import json_stream, read_documents
from psartm.util import lines
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from tests.ingest.test_readers import documents, texts_of

RECORDS = [
    {"id": 7, "text": "cat dog", "label": 1, "day": "2024-03-25"},
    {"id": 8, "text": None, "label": None, "day": None},
    {"id": 9, "text": "tax law", "label": 2, "day": "1960-01-02"},
]
FRAME = pd.DataFrame(RECORDS).astype({"day": "datetime64[ms]"})
AS_SAVED = {
    "array": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "wrapped": json.dumps({"n": 3, "kinds": [{"name": "a"}], "data": RECORDS, "next": None}),
    "jq": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lists": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    **{
        orient: FRAME.to_json(orient=orient, date_format="iso")
        for orient in ("columns", "records", "index", "split", "table")
    },
}


@pytest.mark.parametrize("saved", AS_SAVED)
def test_records_are_found_in_any_usual_shape(saved):
    found = documents("a.json", AS_SAVED[saved], modality_fields=("label",), date_field="day")

    assert [(d.id, d.text, [*d.bags["label"]], d.date) for d in found] == [
        ("7", "cat dog", ["1"], "2024-03-25"),
        ("8", None, [], ""),
        ("9", "tax law", ["2"], "1960-01-02"),
    ]


def test_a_list_is_many_texts_in_json_and_tokens_in_json_lines():
    content = '{"text": ["whole doc", "new york"]}'

    assert texts_of("a.json", content) == ["whole doc", "new york"]
    assert texts_of("a.json", '["whole doc", "new york"]') == ["whole doc", "new york"]
    assert [d.bags[""] for d in documents("a.jsonl", content)] == [{"whole doc": 1, "new york": 1}]
    assert [d.bags[""] for d in documents("a.json", '{"text": ["cat"]}')] == [{"cat": 1}]
    assert [d.bags[""] for d in documents("a.json", '{"text": {"cat": 2}}')] == [{"cat": 2}]


def test_json_lines_are_left_for_other_processes_to_decode():
    Path("a.json").write_text('{"replies": [{"text": "no"}], "text": "cat"}\n' * 2)

    assert [type(s) for s in read_documents([Path("a.json")], InputOptions())] == [Unparsed] * 2
    assert texts_of("a.json") == ["cat", "cat"]


notes = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=30),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@given(st.lists(notes, min_size=1), st.sampled_from([None, 1]), st.booleans(), st.integers(1, 9))
def test_a_list_longer_than_the_limit_is_streamed(values, indent, is_wrapped, block):
    records = [{"text": "cat", "note": value} for value in values] * 40
    content = json.dumps({"data": records} if is_wrapped else records, indent=indent)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "MAX_LINE", 1000)
        patch.setattr(lines, "FIRST_LINE", block)
        patch.setattr(lines, "BLOCK", block)
        assert [d.metadata["note"] for d in documents("a.json", content)] == values * 40


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"text": "a"},\n]', "line 3: this is not valid JSON"),
        ('[\n{"text": "a"}', "line 2: .*found the end of the file"),
        ('[{"text": "a"}, {"body": "b"}]', "record 2: no field 'text'.*'body'"),
        ('{"data": [{"body": "b"}]}', "no field 'text'.*'body'"),
        ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "both 'train' and 'test'"),
        ('{"text": ["a b", "c d"], "label": ["e"]}', "2 texts, and 1 values.*--format jsonl"),
        ('[[1, "cat dog"]]', "found a list"),
    ],
)
def test_other_json_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        documents("a.json", content)


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_the_names_of_a_frames_rows_are_the_ids(orient):
    for index, expected in (["x", "y"], ["x", "y"]), ([0, 1], [None, None]):
        pd.DataFrame({"text": ["cat dog", "tax law"]}, index).to_json("a.json", orient=orient)

        assert [document.id for document in documents("a.json")] == expected
