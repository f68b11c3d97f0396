"""The active topics of some documents, from the vote to the counts."""

from copy import copy
from functools import cached_property

import numpy as np

from psartm.kernels.active import cells, drawing, fitting
from psartm.kernels.active.arrays import Columns, Entries, Slots
from psartm.kernels.active.rows import ranked
from psartm.kernels.active.voting import Votes, choose_topics
from psartm.kernels.lanes import LANES, padded
from psartm.tables.table import Packed, stacked
from psartm.util.iterables import lengths_of, starts_of

SPARSE_FROM = 200  # Topics. With fewer, the dense step is faster.
MOST_CELLS = 2**22  # Documents are fitted in groups whose cells stay in the processor's cache.
WORDS_FOR_A_VECTOR = 160  # A document with up to this many different words gets 16 slots.
MOST_SLOTS = 256
# Without a prior no word could vote, so each topic keeps at least this much.
LEAST_PRIOR = 1e-9
_NO_FAVOURS = np.empty((0, 0), np.float32)


def columns_of(smoothing: np.ndarray, prior: np.ndarray, factors: np.ndarray) -> Columns:
    """From phi's smoothing (M, T), r_td (T,) and the topics' factors (T,)."""

    def extended(values: np.ndarray) -> np.ndarray:
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, 1)]).astype(np.float32)

    return Columns(
        smoothing=extended(smoothing),
        prior=extended(np.maximum(prior, LEAST_PRIOR) * factors),
        sparsing=extended(np.minimum(prior, 0)),
        factors=extended(factors),
    )


def ranked_rows(
    raw: Packed, modalities: np.ndarray, inverses: np.ndarray, columns: Columns
) -> Packed:
    """Phi for the E-step, (R, T + 1). `modalities` (R,) is rising, and `inverses` is (M, T)."""
    parts = []
    ends = np.searchsorted(modalities, np.arange(len(inverses) + 1))
    for modality, own in enumerate(inverses.astype(np.float32)):
        base = (columns.smoothing[modality] * columns.prior).sum(dtype=np.float64)
        rows = raw[ends[modality] : ends[modality + 1]]
        parts.append(Packed(*ranked(rows.arrays, own, columns.prior, base), raw.width + 1))
    return stacked(parts)


def slot_counts(indptr: np.ndarray, n_topics: int, generosity: float = 1) -> np.ndarray:
    """(D,): the slots of each document. They grow with the root of its number of words."""
    vectors = np.ceil(generosity * np.sqrt(lengths_of(indptr) / WORDS_FOR_A_VECTOR))
    most = min(MOST_SLOTS, padded(n_topics + 1))
    return np.minimum(np.maximum(vectors, 1).astype(np.int64) * LANES, most)


class ActiveTopics:
    """Some documents, each with its active topics and their counts n_td."""

    def __init__(
        self,
        entries: Entries,
        columns: Columns,
        n_slots: np.ndarray,
        part: slice,
        is_stepwise: bool = False,
    ) -> None:
        """Take a `part` of the documents. `is_stepwise` allows several calls of `fit`."""
        self.entries = entries._replace(indptr=entries.indptr[part.start : part.stop + 1])
        self.columns = columns
        self._is_stepwise = is_stepwise
        self.n_topics = len(columns.prior) - 1
        starts = starts_of(n_slots[part])
        counts, terms = np.zeros((2, starts[-1]), np.float32)
        self.slots = Slots(starts, np.empty(starts[-1], np.uint16), counts, terms)
        self.n_documents = len(starts) - 1
        self._n_passes = 0

    @cached_property
    def owners(self) -> np.ndarray:
        """Each slot's document."""
        return np.arange(self.n_documents).repeat(lengths_of(self.slots.starts))

    @property
    def masses(self) -> np.ndarray:
        """(D,): the sum of each document's n_td."""
        return np.add.reduceat(self.slots.counts, self.slots.starts[:-1], dtype=np.float64)

    def choose(self, votes: Votes, favours: np.ndarray = _NO_FAVOURS) -> None:
        choose_topics(self.entries, votes, favours, self.slots, self.n_topics + 1)

    def counts(
        self, topics: np.ndarray | None = None, documents: slice = slice(None)
    ) -> np.ndarray:
        """n_td (D, S) of some topics and consecutive documents, or of all."""
        columns, n_columns = self._columns_of(topics)
        first, end, _ = documents.indices(self.n_documents)
        counts = np.zeros((end - first, n_columns), np.float32)
        is_asked = (columns >= 0) & (first <= self.owners) & (self.owners < end)
        own = np.flatnonzero(is_asked & (self.slots.counts > 0))
        counts[self.owners[own] - first, columns[own]] = self.slots.counts[own]
        return counts

    def add_terms(self, topics: np.ndarray, terms: np.ndarray) -> None:
        """Add the active topics' part of terms (D, S) to what the next pass adds to n_td."""
        columns, _ = self._columns_of(topics)
        own = np.flatnonzero(columns >= 0)
        self.slots.terms[own] += terms[self.owners[own], columns[own]]

    def fit(
        self, n_passes: int, discount: float, rounding: fitting.Rounding | None = None
    ) -> tuple[float, float]:
        """Make more inner passes. With `rounding` they are the last, and are scored."""
        if not self._n_passes:
            self._cells = cells.cells_of_phi(self.entries, self.slots, self.columns.smoothing)
            self._work = fitting.workspace(self.entries, self.slots, self._cells, self._is_stepwise)
        first = self._n_passes
        self._n_passes = self._n_passes + n_passes
        return fitting.fit(
            self.entries,
            self.columns,
            self.slots,
            self._cells,
            fitting.Passes(first, self._n_passes, np.float32(discount)),
            rounding or self._no_rounding(),
            self._work,
        )

    def rounded_counts(self, rounding: fitting.Rounding) -> Packed:
        """n_wt (R, T + 1) in whole numbers, after a `fit` with this rounding."""
        arrays = cells.collected(self.entries, self.slots, self._cells, rounding.used)
        return Packed(*arrays, self.n_topics + 1)

    def held_for(self, entries: Entries, part: slice) -> "ActiveTopics":
        """The same documents and n_td with other entries. Fit it with no passes, to round them."""
        other = copy(self)
        other.entries = entries._replace(indptr=entries.indptr[part.start : part.stop + 1])
        starts, topics, counts, terms = self.slots
        other.slots = Slots(starts, topics.copy(), counts.copy(), np.zeros_like(terms))
        other._n_passes = 0
        return other

    def draw_topics(self, random: np.ndarray, places: np.ndarray, topics: np.ndarray) -> None:
        """See `drawing.draw_topics`. It needs a `fit` without rounding."""
        prior = self.columns.prior
        drawing.draw_topics(self.entries, prior, self.slots, self._cells, random, places, topics)

    def _columns_of(self, topics: np.ndarray | None) -> tuple[np.ndarray, int]:
        """Each slot's place among the topics, or -1, and the number of the topics."""
        topics = np.arange(self.n_topics) if topics is None else topics
        places = np.full(self.n_topics + 1, -1)
        places[topics] = np.arange(len(topics))
        return places[self.slots.topics], len(topics)

    def _no_rounding(self) -> fitting.Rounding:
        nothing = np.empty(0, np.float32)
        return fitting.Rounding(
            self.entries.weights, nothing.astype(bool), nothing, np.uint64(0), nothing.astype(int)
        )
