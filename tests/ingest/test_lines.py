import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.ingest.readers import json_stream
from psartm.ingest.sheets import rows
from psartm.util import lines
from psartm.util.errors import InputError
from tests.ingest.test_readers import MM, documents, read, texts_of, write_vocab


@given(
    st.lists(st.text("ab\r ").map("x{}x".format), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r\r\n", "\r"]),
    st.integers(1, 9),
)
def test_a_lone_carriage_return_is_a_space_unless_all_lines_end_with_one(contents, end, block):
    expected = [text.replace("\r", " ") for text in contents]
    saved = "".join(text + end for text in (expected if end == "\r" else contents))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK", block)
        assert texts_of("a.txt", saved) == expected


def test_a_lone_carriage_return_divides_tokens():
    assert [d.bags for d in documents("a.vw", "a cat\rdog\n")] == [{"": {"cat": 1, "dog": 1}}]


def test_a_file_that_is_no_input_is_not_sent_to_the_option_for_inputs():
    Path("stop.txt").write_text("a\nналог\n", "cp1251")

    with pytest.raises(InputError, match=r"line 2: .*Save the file as UTF-8\.$"):
        list(lines.read_lines(Path("stop.txt")))


@pytest.mark.parametrize(
    ("name", "start", "repeated"),
    [
        *((f"a.{kind}", "", "\n") for kind in ("txt", "vw", "ldac", "mtx", "json")),
        ("a.txt", "cat\n", " \r\n"),
        ("a.jsonl", '{"text": "a"}\n' * 2, "\n"),
        ("a.json", '["a",', "\n"),
        ("a.json", '{"data": [{"text": "a"}], ', '"b": 1, '),
        ("a.json", '["', "a"),
        ("a.csv", "id,text\n", ",\n"),
        ("a.csv", "id,text\n", "id,text\n"),
        ("a.csv", 'id,text\n1,"', 'a\nb","'),
        ("a.tsv", 'id\ttext\n1\t"', "a\n"),
        ("a.tsv", 'text\n"', "a\n"),
        ("a.mtx", MM, "% comment\n"),
        ("docword.a.txt", "", "% comment\n"),
    ],
)
def test_endless_filler_is_refused_at_a_limit(monkeypatch, name, start, repeated):
    monkeypatch.setattr(lines, "MAX_FILLER", 100)
    monkeypatch.setattr(rows, "MAX_ROW_PARTS", 100)
    monkeypatch.setattr(json_stream, "MAX_LINE", 1000)
    # The file is cut short, so reading it to its end would give another error.
    Path(f"{name}.gz").write_bytes(gzip.compress((start + repeated * 2_000_000).encode())[:-8])
    write_vocab(name)

    with pytest.raises(InputError, match=r"line \d+: .* at most"):
        read(f"{name}.gz")


def test_a_widely_spaced_file_is_within_the_limit(monkeypatch):
    monkeypatch.setattr(lines, "MAX_FILLER", 100)

    assert len(documents("a.vw", ("a cat" + "\n" * 50) * 50)) == 50
