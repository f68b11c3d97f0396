"""The sample, its directions and the division of topics, each against a reference."""

import numpy as np
import pytest
from scipy import sparse

from psartm.ingest.document import Document
from psartm.kernels import halving
from psartm.kernels.clustering import unit_rows
from psartm.models.survey import directions, sample
from psartm.models.survey.division import divisions_of, halves_of, mattering
from psartm.models.survey.grouping import clusters_of
from psartm.models.survey.sample import Size, Source
from psartm.storage.vocabulary import UNNAMED
from psartm.tables.table import Packed
from tests import planted

WORDS_ONLY = np.array([1, 0], np.float32)


def rows_of(matrix):
    return sorted(map(tuple, matrix))


def test_a_small_corpus_is_its_own_sample_without_the_skipped_documents(corpus):
    batches = planted.dense_batches(corpus)
    wanted = np.vstack([batch[2:] for batch in batches]) * (corpus.vocabulary.modality_of_row == 0)

    found = Source(corpus, WORDS_ONLY, n_skipped=2).sample(Size(10**6, 10, 1000), seed=0)

    assert rows_of(found.toarray()) == rows_of(wanted)


def test_a_sample_reads_only_the_batches_that_it_needs(corpus, monkeypatch):
    read = []
    batch = corpus.batch
    monkeypatch.setattr(corpus, "batch", lambda index: read.append(index) or batch(index))

    found = Source(corpus, WORDS_ONLY).sample(Size(10**6, 5, 20), seed=0)

    assert (found.shape[0], len(read)) == (20, 2)


def test_a_long_document_keeps_its_largest_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "LEAST_KEPT", 5)
    documents = [Document({UNNAMED: {f"w{n}": 1.0 + n // 2 for n in range(40)}})] * 4

    with planted.corpus_of(tmp_path, documents) as corpus:
        found = Source(corpus, WORDS_ONLY[:1]).sample(Size(8, 4, 4), seed=0)

    assert [sorted(row.data) for row in found] == [[18, 19, 19, 20, 20]] * 4


def test_the_directions_are_those_of_an_exact_decomposition():
    counts = sparse.csr_array(planted.plant(400, 300, 6, 80).counts.astype(np.float32))
    weights = np.linspace(0.5, 2, 400, dtype=np.float32)
    matrix = counts.toarray()[:, counts.sum(axis=0) > 0]
    n_documents = (matrix > 0).sum(axis=0)
    matrix = np.where(matrix > 0, 1 + np.log(np.maximum(matrix, 1)), 0)
    matrix /= np.sqrt(n_documents + n_documents.mean())
    matrix *= (np.sqrt(weights) / np.linalg.norm(matrix, axis=1))[:, None]
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)

    found = directions.directions_of(counts, weights, 32, seed=0, mapper=map)

    np.testing.assert_allclose(found.squares[:6], values[:6] ** 2, rtol=1e-3)
    cosines = (found.coordinates[:, :6] * left[:, :6]).sum(axis=0)
    np.testing.assert_allclose(np.abs(cosines), 1, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_small_clusters_are_found_beside_large_ones(seed):
    random = np.random.default_rng(seed)
    truth = np.repeat(np.arange(12), [400, 300, 200, *[25] * 9])
    points = unit_rows(np.eye(32)[truth] + random.normal(0, 0.08, (len(truth), 32)))

    members = clusters_of(points, np.ones(len(truth), np.float32), 12, seed, map).members

    assert len(set(zip(truth, members, strict=True))) == len(set(members)) == 12


def test_each_entry_finds_its_cell():
    random = np.random.default_rng(0)
    table = Packed.of(sparse.csr_array(random.random((30, 20)) < np.linspace(0, 1, 30)[:, None]))
    by_word = sparse.random_array((50, 30), density=0.3, format="csc", rng=random)
    drawn = random.integers(20, size=by_word.nnz, dtype=np.int32)
    numbers = np.full((30, 20), halving.NO_CELL)
    numbers[table.matrix().nonzero()] = np.arange(len(table.topics))

    cells = halving.cells_of(table.starts, table.topics, by_word, drawn)

    np.testing.assert_array_equal(cells, numbers[by_word.tocoo().col, drawn])


def test_the_sides_lie_along_each_topics_first_principal_direction():
    blocks = [planted.plant(80, 40, 2, 30, seed).counts for seed in (0, 1)]
    pieces = sparse.csr_array(sparse.block_diag(blocks).toarray())

    sides = halving.sides_of(pieces, np.array([0, 80, 80, 160]), np.linspace(0, 1, 160))

    for block, own in zip(blocks, np.split(sides, 2), strict=True):
        has = block > 0
        matrix = block / np.sqrt(has.sum(axis=0) + 0.1 * has.sum() + 1)
        roots = np.sqrt(has.sum(axis=1))
        matrix *= (roots / np.linalg.norm(matrix, axis=1))[:, None]
        matrix -= np.outer(roots, roots @ matrix) / (roots @ roots)
        assert abs(np.linalg.svd(matrix)[0][:, 0] @ own) == pytest.approx(1, abs=1e-4)


def test_only_a_topic_with_two_subjects_has_a_gap_and_it_divides_into_them():
    truth = planted.plant(documents=1500, words=300, topics=5, length=60)
    by_subject = truth.topics.T * (truth.counts.sum(axis=1) @ truth.thetas)
    counts = np.column_stack([by_subject[:, :3], by_subject[:, 3:].sum(axis=1)]).astype(np.float32)
    table = Packed.of(sparse.csr_array(counts))
    sizes = counts.sum(axis=0, dtype=float)
    documents = sparse.csr_array(truth.counts.astype(np.float32))

    divisions = divisions_of(documents, mattering(table, sizes), sizes, key=0)

    assert divisions.gaps[3] > 5 * divisions.gaps[:3].max()
    whole = table.matrix()[:, [3]]
    half = halves_of(whole, divisions.shares[[3]], divisions.tilts_of(np.array([3])))
    halves = sparse.hstack([half, whole - half]).toarray().T
    assert halves.min() >= 0
    assert planted.match(halves, truth.topics[3:])[0].min() > 0.95
