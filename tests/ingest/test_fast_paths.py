"""Each kernel of the import gives what the plain Python beside it gives."""

import csv
import io
import json
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from psartm.ingest import chunks, drafts
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import Unparsed, parsed
from psartm.ingest.language.runs import numbered, numbered_runs, runs_of
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import json_files, read_documents, sections
from psartm.ingest.records import RecordReader
from psartm.ingest.sheets import rows
from psartm.storage import spool
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.keyed import keyed_hash
from psartm.util.messages import warnings_diverted_to
from psartm.util.text import folded, settled_characters

LONG = "abcdefghijklmnopqrstuvwx"
PIECES = [*"aZ9_ .\n\0IİıΣß½<ё中😀𐐀\u0301\u0338\xad\xa0\ud800", LONG[:7], LONG[:15], LONG]


def joined(pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def outcome(action):
    try:
        return action()
    except InputError as error:
        return str(error)


@settings(max_examples=150)
@given(
    st.lists(joined(PIECES, 40) | st.text(), max_size=4),
    st.sampled_from(["english", "turkish", None]),
)
@example([" ".join(map(str, range(5000)))], "english")  # The hash table has to grow.
def test_many_texts_have_the_runs_of_each_text(texts, language):
    found = numbered_runs(texts, language)
    expected = numbered(runs_of(t, language) for t in texts)

    assert list(found.tokens) == expected.tokens
    np.testing.assert_equal(found[1:], expected[1:])


FIELDS = [" a", " b", " é", " e\u0301", "\tc", ":2", ":0", ":0.1", " |x", " |y", " |", " ", " \xa0"]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["d", "d:1", "|x"]), joined(FIELDS, 6)), min_size=1))
@example([("d", " |x" + " a" * 30 + " |y b |x" + " b:3" * 30), ("|y", " a:0 |x a")])
def test_vowpal_lines_are_read_at_once_as_they_are_one_by_one(parts):
    Path("a.vw").write_text("\n".join(map("".join, parts)))
    raw = list(read_documents([Path("a.vw")], InputOptions()))

    def contents(documents):
        chunk = encode(Group(0, list(documents)), Tokenizer())
        return chunk.cards, chunk.tokens, chunk.counts.toarray().tolist()

    assert outcome(lambda: contents(raw)) == outcome(lambda: contents(map(parsed, raw)))


def test_usual_vowpal_lines_need_no_second_parsing():
    Path("a.vw").write_text("a x:2 |tag y\n|tag z\n")
    first, second = read_documents([Path("a.vw")], InputOptions())

    assert list(first.parse.at_once([first.text, second.text]).bags) == ["", "tag"]


CELL = joined(["a", "é", " ", '"', "\n", ",", "\t", "x" * 70, "NA"], 5)


@settings(max_examples=200)
@example([], '"', (",", 2), 1)
@given(
    st.lists(st.tuples(CELL, CELL), max_size=6),
    joined(['"', ",", "\t", "\n", " ", "a", "\xa0"], 8),
    st.sampled_from([(",", 2), ("\t", 2), ("\0", 1)]),
    st.integers(1, 200),
)
def test_the_kernel_cuts_rows_as_the_csv_module_does(table, damage, layout, block):
    delimiter, width = layout
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter.strip("\0") or ",")
    writer.writerows(row[:width] for row in table)
    whole = text.getvalue().replace("\r", "")
    whole += damage + "\n" + whole
    path = Path("a.csv")
    blocks = [whole[at : at + block] for at in range(0, len(whole), block)]
    layout = rows.Layout(delimiter, width, may_be_literal=delimiter == "\t")

    def filled(start):
        reader = rows.RowReader(path, blocks)
        found = reader.rows(list(islice(reader.lines(), start)), layout)
        typed = ((line, [(cell, type(cell)) for cell in cells], cells) for line, cells in found)
        return [(line, own) for line, own, cells in typed if any(cells) or width == 1]

    with warnings_diverted_to(lambda _: None):
        assert outcome(lambda: filled(0)) == outcome(lambda: filled(len(whole)))


@pytest.mark.parametrize(
    "value", ["NaN", "-0", "-0.0", "1e999", "1E5", "1" * 30, "0.30000000000000004", '"\\ud800"']
)
def test_a_json_line_has_the_values_that_python_gives_it(value):
    line = f'{{"a": 1, "b": [{value}], "a": {value}}}'

    assert repr(json_files._record(line)) == repr(json.loads(line))


TEXT = joined([*PIECES, *'"\\/\t,é—\u2028', " ", LONG * 11], 12)
TAG = st.sampled_from(["a", "b", "ab", "é", "É", "z😀"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**19), 10**19) | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TAG, inner, max_size=2),
    max_leaves=3,
)
USUAL = {
    "id": st.none() | st.integers(-9, 99) | TAG | st.just(""),
    "Tag": st.none() | st.integers(-9, 99) | TAG | st.just("") | st.lists(TAG, max_size=3),
    "date": st.sampled_from([None, "", 1999, "2024-03-05 10:00", "March 2020"]),
    "a": JSON,
    "é": JSON,
}
FIELD_OPTIONS = st.sampled_from([{}, {"min_df": 2}, {"text_field": ["title", "text"]}])


def records(optional):
    return st.fixed_dictionaries({"text": TEXT, "title": TEXT}, optional=optional)


def both_readings(lines, more):
    """What the kernels and the plain Python make of some lines. The first may be None."""
    options = InputOptions.of({"modality": ["tag"], "date_field": "date", **more}).for_import()
    parser = json_files.LineParser(RecordReader(options))
    raw = [Unparsed(parser, Path("a"), 1, line) for line in lines]
    columns = json_files.columns_of(raw)
    if not columns:
        return None, None
    tokens, indptr, numbers = columns.bags["tag"].numbered
    tags = [Counter(tokens[n] for n in numbers[a:b]) for a, b in pairwise(indptr)]
    labels = columns.cards_showing(columns.texts)
    found = list(columns.texts), tags, list(map(repr, labels)), columns.unnamed.tolist()
    documents = list(map(parser, lines))
    expected = (
        [own.text or "" for own in documents],
        [own.bags["tag"] for own in documents],
        [repr(own._replace(id=own.id or "").card_at(d)) for d, own in enumerate(documents)],
        [d for d, own in enumerate(documents) if own.id is None],
    )
    return found, expected


@settings(max_examples=80)
@given(st.lists(records(USUAL), min_size=1, max_size=4), FIELD_OPTIONS, st.booleans())
def test_usual_json_lines_give_the_documents_of_each_line(records, options, is_escaped):
    is_escaped = is_escaped or "\\ud800" in json.dumps(records)
    separators = (",", ":") if is_escaped else (" , ", " : ")
    lines = [json.dumps(own, ensure_ascii=is_escaped, separators=separators) for own in records]

    found, expected = both_readings(lines, options)

    assert found
    assert found == expected


@settings(max_examples=150)
@given(
    records(dict.fromkeys([*USUAL, "tag"], JSON | st.lists(TEXT, max_size=2))),
    st.integers(0, 10**6),
    st.sampled_from(["", "", *'{}[]",:\\\t0-', "\\u12", '"a":1,"a":2,']),
    st.integers(0, 1),
)
def test_an_odd_json_line_is_never_misread(record, place, inserted, n_removed):
    line = json.dumps(record)
    place %= len(line)

    found, expected = both_readings([line[:place] + inserted + line[place + n_removed :]], {})

    assert found == expected


def test_a_settled_character_needs_no_normalizing_after_any_other():
    settled = [chr(code) for code in np.flatnonzero(settled_characters()) if code > 127]
    later_halves = {half for code in range(0x110000) for half in normalize("NFD", chr(code))[1:]}

    assert {"é", "—", "中"} <= set(settled)
    assert folded("".join(settled)) == "".join(settled)
    assert later_halves.isdisjoint(settled)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.vw"])
def test_a_file_in_sections_gives_the_corpus_of_the_whole(psartm, refused, monkeypatch, name, end):
    lines = [f"wörd{n % 7} w{n % 31} {'long ' * (n % 90 == 1) * 300}" for n in range(300)]
    if name == "a.jsonl":
        lines = [json.dumps({"text": line, "n": n}) for n, line in enumerate(lines)]
    lines[100:130] = [" ", "", "\u2003"] * 10
    lines[200] = lines[200].replace(" ", "\r", 1)
    content = "\N{BOM}" + end.join([*lines, "", " "])
    Path(name).write_bytes(content.encode())
    Path(f"bad.{name}").write_bytes(content.encode() + b"\xff")
    psartm(f"import {name} -o whole.h5 --threads 1")
    monkeypatch.setattr(sections, "SECTION_BYTES", 100)

    psartm(f"import {name} -o cut.h5 --threads 1")

    assert sections.divided(Path(name), InputOptions().for_import())
    with Corpus(Path("cut.h5")) as cut, Corpus(Path("whole.h5")) as whole:
        assert cut.fingerprint == whole.fingerprint
        assert cut.reading | {"origin": None} == whole.reading | {"origin": None}
        assert all(cut.cards(i) == whole.cards(i) for i in range(whole.n_batches))
    assert refused(f"import bad.{name} -o bad.h5 --threads 1").is_refusal("line 302:")


ENTRY = st.tuples(st.sampled_from([-1, 0, 1, 62, 63, 64, 4095, 70_000]), st.integers(0, 3))


@given(st.lists(st.lists(ENTRY, max_size=8), min_size=1, max_size=5))
def test_a_batch_holds_the_sorted_sums_of_its_entries(documents):
    entries = np.array([entry for own in documents for entry in own], int).reshape(-1, 2)
    indptr = np.cumsum([0, *map(len, documents)])

    batch = Batch.from_entries(indptr, *entries.T)

    batch.check(70_001)
    expected = [Counter(r for r, n in own for _ in range(n) if r >= 0) for own in documents]
    found = [list(zip(*document, strict=True)) for document in batch.documents()]
    assert found == [sorted(own.items()) for own in expected]
    assert batch.rows.tolist() == sorted(set().union(*expected))


@pytest.mark.parametrize("options", ["", "--keep-order --batch-size 150", "--batch-size 1"])
def test_the_corpus_does_not_depend_on_the_sizes_of_stretches_and_ranges(
    psartm, monkeypatch, options
):
    dice = np.random.default_rng(0)
    weights = dice.integers(1, 999, 200) / 8
    parts = [[f"|text w{n % 7}:{x} w{n % 31}", f"|tag t{n % 5}"] for n, x in enumerate(weights)]
    found = [f"d{n} {' '.join(dice.permutation(own))}" for n, own in enumerate(parts)]
    Path("a.vw").write_text("\n".join([*found, "last ||buy w1 |tag t1 ||"]))
    monkeypatch.setattr(chunks, "CHUNK_DOCUMENTS", 7)
    psartm(f"import a.vw a.vw -o whole.h5 --threads 1 {options}")
    monkeypatch.setattr(drafts, "STRETCH_DOCUMENTS", 20)
    for name, size in ("LEAST_BYTES", 3000), ("MOST_BYTES", 3000), ("SAMPLE_BYTES", 300):
        monkeypatch.setattr(spool, name, size)

    psartm(f"import a.vw a.vw -o cut.h5 --threads 1 {options}")

    assert Path("cut.h5").read_bytes() == Path("whole.h5").read_bytes()
    with Corpus(Path("cut.h5")) as corpus:
        order = [card.position for i in range(corpus.n_batches) for card in corpus.cards(i)]
        assert (corpus.largest_batch, corpus.n_documents) == (max(corpus.batch_sizes), 402)
    shuffled = sorted(range(402), key=lambda position: keyed_hash("shuffle", 0, position))
    assert order == (list(range(402)) if "keep" in options else shuffled)
