"""The corpus file gives back what it was given."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

from psartm.kernels.strings import MISSING, Strings, StringTable
from psartm.storage import spool
from psartm.storage.batch import Batch, Card
from psartm.storage.card_arrays import CardArrays
from psartm.storage.corpus_file import Corpus, StoredBatch, write_corpus
from psartm.storage.edges import ITEM, Edges
from psartm.storage.vocabulary import Vocabulary

TEXT = st.text(st.sampled_from('a,"\0\n\xff中😀\ud800'), max_size=4)
VALUE = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**30), 10**30) | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
METADATA = st.dictionaries(st.sampled_from(["a", "b", "", "\ud800"]), VALUE)
LABEL = st.builds(Card, st.integers(0, 2**40), TEXT, METADATA, TEXT, TEXT)


def written(path, n_words, batches):
    ones = np.ones(n_words, np.int64)
    vocabulary = Vocabulary.of({"text": list(map(str, range(n_words)))}, "text", 1.0 * ones, ones)
    with path.open("wb+") as stream:
        write_corpus(stream, vocabulary, {}, batches)
    return Corpus(path)


@settings(max_examples=30)
@given(st.lists(LABEL, min_size=2, max_size=6))
def test_labels_come_back_whole_and_by_column(tmp_path_factory, labels):
    halves = [
        CardArrays.of(labels[1:]),
        CardArrays.of(labels[::-1]).take(np.array([len(labels) - 1])),
    ]
    labels = [*labels[1:], labels[0]]
    batch = Batch.from_matrix(sparse.csr_array(np.ones((len(labels), 1))))
    path = tmp_path_factory.mktemp("labels") / "c.h5"

    with written(path, 1, [StoredBatch(batch, CardArrays.joined(halves))]) as corpus:
        columns = corpus.columns(0)

    assert repr(columns.cards()) == repr(labels)
    positions, ids, records, dates, snippets = map(list, zip(*labels, strict=True))
    assert columns.positions.tolist() == positions
    assert (columns.ids, columns.dates, columns.snippets) == (ids, dates, snippets)
    assert columns.field_names == list({name: 0 for record in records for name in record})
    for name in "a", "b", "", "absent":
        assert columns.field(name) == [record.get(name) for record in records]


def test_counts_and_edges_of_every_size_come_back_exactly(tmp_path):
    batches = []
    for largest, n_rows in (1, 3), (256, 257), (2**24 + 2, 70_000), (1e12, 9), (0.1, 9), (0, 9):
        counts = np.zeros((3, n_rows), np.float32)
        counts[0] = largest > 0
        counts[2, -1] = largest
        items = np.array([(n_rows - 1, 0.5, 300), (0, 0.5, -1)], ITEM)
        edges = Edges(np.array([0, 0, 2, 2]), items)
        batch = Batch.from_matrix(sparse.csr_array(counts))
        batches.append(StoredBatch(batch, [Card(0, "a", {})] * 3, edges))

    with written(tmp_path / "c.h5", 70_000, batches) as corpus:
        for index, (batch, _, edges, *_) in enumerate(batches):
            np.testing.assert_equal(tuple(corpus.batch(index)), tuple(batch))
            np.testing.assert_equal(tuple(corpus.edges(index)), tuple(edges))


def test_batches_are_found_beyond_four_gigabytes(corpus_path, tmp_path):
    path = shutil.copy(corpus_path, tmp_path / "far.h5")
    with h5py.File(path, "r+") as file:
        content, offsets = (file.pop(f"batches/{name}")[:] for name in ("content", "offsets"))
        far = file.create_dataset("batches/content", (2**32 + len(content),), "u1", chunks=(2**16,))
        far[2**32 :] = content
        offsets[:, 1:] += 2**32
        file["batches/offsets"] = offsets

    with Corpus(corpus_path) as near, Corpus(path) as corpus:
        np.testing.assert_equal(tuple(corpus.batch(2)), tuple(near.batch(2)))
        assert corpus.cards(2) == near.cards(2)


@pytest.mark.parametrize(("last", "differ"), [("new", True), ("d7", False), ("1", False)])
def test_an_import_records_whether_the_ids_differ(psartm, monkeypatch, last, differ):
    for name in "LEAST_BYTES", "MOST_BYTES", "SAMPLE_BYTES":
        monkeypatch.setattr(spool, name, 1000)
    Path("a.vw").write_text("|text cat\n" + "".join(f"d{n} cat\n" for n in range(300)))
    Path("b.vw").write_text(f"{last} dog")

    psartm("import a.vw b.vw -o c.h5 --threads 1")

    with Corpus(Path("c.h5")) as corpus:
        assert corpus.ids_differ == differ


@given(st.lists(TEXT), st.lists(TEXT))
@example([], ["a"])
def test_a_table_of_strings_sorts_and_finds_as_a_list_does(known, others):
    strings = Strings.of(known)
    table = StringTable(strings)

    assert list(strings.take(strings.order())) == sorted(known)
    assert table.firsts.tolist() == list(map(known.index, known))
    wanted = [known.index(text) if text in known else MISSING for text in others]
    assert table.find(Strings.of(others)).tolist() == wanted
