"""How each topic would divide along the lines of its own documents.

A *piece* is the part of one document that one topic explains. The pieces of a topic fall on two
sides of their first principal direction, and the words of each side make one half. All topics are
worked out at once, in a matrix with a row for each piece and a column for each cell of phi.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.cell_draws import NO_CELL, Cells, drawn_cells
from psartm.kernels.products import sparse_matmul
from psartm.kernels.randomness import keyed_noise
from psartm.models.survey.sample import Size, damped
from psartm.tables.table import Packed
from psartm.util.iterables import Mapper, lengths_of
from psartm.util.keyed import keyed_hash

# A count matters if it has this share of its word, or this share of its topic.
OF_WORD, OF_TOPIC = 0.01, 0.003
ENTRIES_FOR_A_TOPIC = 4000
LEAST_ENTRIES, MOST_ENTRIES = 2**20, 2**24
DOCUMENTS_AT_ONCE = 2048
ROUNDS = 16  # Of the power iteration.
# A word's division is drawn toward that of its topic, as if by this many entries.
DOUBT = 2.0
LEAST_HALF = 0.1
# A word counts as if it were in this share of its topic's entries more. Rare words then weigh less.
COMMONNESS = 0.1


class Divisions(NamedTuple):
    """For each of T topics, the smaller half that would leave it."""

    shares: np.ndarray  # (T,): the half's part of the topic.
    tilts: Packed  # (W, T): its part of a word's count is its share plus this.
    gaps: np.ndarray  # (T,): 0 if the halves have the same words, and 1 if they share none.

    def gains(self, sizes: np.ndarray) -> np.ndarray:
        """About how much likelihood each division gains, given the topics' tokens."""
        return 4 * self.shares * (1 - self.shares) * self.gaps * sizes

    def tilts_of(self, topics: np.ndarray) -> Packed:
        """(W, S): the tilts of some topics."""
        return Packed.of(self.tilts.matrix()[:, topics].sorted_indices())


def sample_size(n_topics: int) -> Size:
    entries = min(max(ENTRIES_FOR_A_TOPIC * n_topics, LEAST_ENTRIES), MOST_ENTRIES)
    return Size(entries, least_documents=entries // 1000, most_documents=entries // 10)


def mattering(counts: Packed, sizes: np.ndarray) -> tuple[Packed, np.ndarray]:
    """The counts (R, T) that matter, and for each row the sum of the others."""
    rows = np.arange(len(counts)).repeat(lengths_of(counts.starts))
    totals = np.bincount(rows, counts.values, len(counts))
    limits = np.minimum(OF_WORD * totals[rows], OF_TOPIC * sizes[counts.topics])
    matters = counts.values > limits
    return counts.only(matters), np.bincount(rows[~matters], counts.values[~matters], len(counts))


def divisions_of(
    sample: sparse.csr_array,
    counts: Packed,
    rest: np.ndarray,
    sizes: np.ndarray,
    key: int,
    mapper: Mapper = map,
) -> Divisions:
    """`counts` and `rest` come from `mattering`, for all W rows. The sample is (D, W)."""
    pieces, topics = _pieces(sample, _cells(counts, rest, sizes), key, mapper)
    by_cell = pieces.T.tocsr()
    n_topics = counts.width

    def by_topic(values: np.ndarray) -> np.ndarray:
        return np.bincount(counts.topics, values, n_topics)

    leaves = _sides(pieces, topics, counts, key) > 0
    totals = _times(by_cell, np.ones(len(topics)))
    is_larger = by_topic(_times(by_cell, leaves)) > by_topic(totals) / 2
    leaves ^= is_larger[topics]
    leaving = _times(by_cell, leaves)
    shares = np.maximum(_ratio(by_topic(leaving), by_topic(totals)), LEAST_HALF)
    own = shares[counts.topics]
    excess = leaving - own * totals

    # This is the chi-square of halves by words, without what each entry would add by chance.
    deviations = leaves - shares[topics]
    chance = _times(by_cell.multiply(by_cell), deviations * deviations)
    chi_square = by_topic(_ratio(excess * excess - chance, totals))
    gaps = np.maximum(_ratio(chi_square, shares * (1 - shares) * by_topic(totals)), 0)

    # The halves of a topic without documents must differ too, or they would stay the same.
    noise = keyed_noise([""], len(totals), "tilts", key)[0] - 0.5
    tilts = (excess + DOUBT * own * noise / 2) / (totals + DOUBT)
    table = Packed(counts.starts, counts.topics, tilts.astype(np.float32), n_topics)
    return Divisions(shares, table, gaps)


def halves_of(counts: sparse.csr_array, shares: np.ndarray, tilts: Packed) -> sparse.csr_array:
    """The counts (R, S) that leave S topics, given the topics' columns of their `Divisions`."""
    leaving = counts.copy()
    leaving.data *= shares.astype(np.float32)[leaving.indices]
    return leaving + counts.multiply(tilts.matrix())


def _cells(counts: Packed, rest: np.ndarray, sizes: np.ndarray) -> Cells:
    phi = _ratio(counts.values, sizes[counts.topics])
    return Cells(
        starts=counts.starts,
        topics=counts.topics,
        phi=phi.astype(np.float32),
        shares=(sizes / sizes.sum()).astype(np.float32),
        rest=(rest / sizes.sum()).astype(np.float32),
    )


def _pieces(
    sample: sparse.csr_array, cells: Cells, key: int, mapper: Mapper
) -> tuple[sparse.csr_array, np.ndarray]:
    """The damped counts (pieces, cells), and each piece's topic. A piece has two words or more."""

    def of_some(first: int) -> sparse.csr_array:
        documents = sample[first : first + DOCUMENTS_AT_ONCE]
        drawn = drawn_cells(documents, cells, keyed_hash(key, first))
        entries = np.flatnonzero(drawn != NO_CELL)
        entries = entries[np.argsort(cells.topics[drawn[entries]], kind="stable")]
        owners = np.arange(documents.shape[0]).repeat(lengths_of(documents.indptr))[entries]
        numbers = owners + DOCUMENTS_AT_ONCE * cells.topics[drawn[entries]].astype(int)
        starts = np.flatnonzero(np.diff(numbers, prepend=-1, append=-2))
        arrays = damped(documents.data[entries]), drawn[entries], starts
        pieces = sparse.csr_array(arrays, (len(starts) - 1, len(cells.topics)))
        return pieces[lengths_of(starts) > 1]

    parts = mapper(of_some, range(0, sample.shape[0], DOCUMENTS_AT_ONCE))
    pieces = sparse.vstack(list(parts), format="csr")
    topics = cells.topics[pieces.indices[pieces.indptr[:-1]]]
    order = np.argsort(topics, kind="stable")  # Then each topic's cells stay in the cache.
    return pieces[order], topics[order]


def _sides(pieces: sparse.csr_array, topics: np.ndarray, counts: Packed, key: int) -> np.ndarray:
    """For each piece, where it lies along the first principal direction of its topic's pieces."""

    def by_topic(values: np.ndarray) -> np.ndarray:
        return np.bincount(topics, values, counts.width)[topics]

    used, columns = np.unique(pieces.indices, return_inverse=True)
    n_pieces = np.bincount(columns)
    owners = np.arange(len(topics)).repeat(lengths_of(pieces.indptr))
    usual = by_topic(lengths_of(pieces.indptr))[owners] * COMMONNESS
    values = pieces.data / np.sqrt(n_pieces[columns] + usual + 1)
    weights = np.sqrt(lengths_of(pieces.indptr))
    values *= (weights / np.sqrt(np.bincount(owners, values * values, len(topics))))[owners]
    arrays = values.astype(np.float32), columns, pieces.indptr
    matrix = sparse.csr_array(arrays, (len(topics), len(used)))
    transposed = matrix.T.tocsr()
    whole = by_topic(weights * weights)

    def centred(sides: np.ndarray) -> np.ndarray:
        sides = sides - weights * by_topic(weights * sides) / whole
        return _ratio(sides, np.sqrt(by_topic(sides * sides)))

    sides = centred(keyed_noise([""], len(topics), "sides", key)[0])
    for _ in range(ROUNDS):
        sides = centred(_times(matrix, _times(transposed, sides)))
    return sides


def _times(matrix: sparse.csr_array, vector: np.ndarray) -> np.ndarray:
    return sparse_matmul(matrix, vector.astype(np.float32))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
