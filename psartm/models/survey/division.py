"""How each topic would divide along the lines of its own documents.

The pieces of a topic fall on two sides of their first principal direction, and the words of each
side make one half. All topics are worked out at once, in one matrix of pieces by cells.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.halving import sides_of
from psartm.kernels.randomness import keyed_noise
from psartm.models.survey.pieces import pieces_of
from psartm.models.survey.sample import Size
from psartm.tables.table import Packed
from psartm.util.iterables import Mapper, lengths_of

# A count matters if it has this share of its word, or this share of its topic.
OF_WORD = 0.01
OF_TOPIC = 0.003
ENTRIES_FOR_A_TOPIC = 4000
LEAST_ENTRIES = 2**20
MOST_ENTRIES = 2**24
# A word's division is drawn toward that of its topic, as if by this many entries.
DOUBT = 2.0
LEAST_HALF = 0.1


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


def mattering(counts: Packed, sizes: np.ndarray) -> Packed:
    """The counts (R, T) that matter."""
    rows = np.arange(len(counts)).repeat(lengths_of(counts.starts))
    totals = np.bincount(rows, counts.values, len(counts))
    limits = np.minimum(OF_WORD * totals[rows], OF_TOPIC * sizes[counts.topics])
    return counts.only(counts.values > limits)


def divisions_of(
    sample: sparse.csr_array,
    counts: Packed,
    sizes: np.ndarray,
    key: int,
    mapper: Mapper = map,
) -> Divisions:
    """`counts` are those that matter, of all W rows and sorted. The sample is (D, W)."""
    pieces, topics = pieces_of(sample, counts, sizes, key, mapper)
    n_topics = counts.width

    def by_topic(values: np.ndarray) -> np.ndarray:
        return np.bincount(counts.topics, values, n_topics)

    def by_cell(factors: np.ndarray, values: np.ndarray = pieces.data) -> np.ndarray:
        """The sums of the entries' values, each times the factor of its piece."""
        terms = factors.repeat(lengths_of(pieces.indptr)) * values
        return np.bincount(pieces.indices, terms, len(counts.topics))

    firsts = topics.searchsorted(np.arange(n_topics + 1))
    leaves = sides_of(pieces, firsts, keyed_noise([""], len(topics), "sides", key)[0]) > 0
    totals = np.bincount(pieces.indices, pieces.data, len(counts.topics))
    is_larger = by_topic(by_cell(leaves)) > by_topic(totals) / 2
    leaves ^= is_larger[topics]
    leaving = by_cell(leaves)
    shares = np.maximum(quotients(by_topic(leaving), by_topic(totals)), LEAST_HALF)
    own = shares[counts.topics]
    excess = leaving - own * totals

    # This is the chi-square of halves by words, without what each entry would add by chance.
    deviations = (leaves - shares[topics]).astype(np.float32)
    chance = by_cell(deviations * deviations, pieces.data * pieces.data)
    chi_square = by_topic(quotients(excess * excess - chance, totals))
    gaps = np.maximum(quotients(chi_square, shares * (1 - shares) * by_topic(totals)), 0)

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


def quotients(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """A quotient by 0 is 0, since a topic may have no token at all."""
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
