"""How much each document counts."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.analysis.effects.reading import Documents
from psartm.analysis.effects.spellings import has_decimal_commas, number_in
from psartm.analysis.effects.survey import Survey
from psartm.ingest.sheets.table import column_key
from psartm.util.errors import InputError

# A document counts for at most this many times the length at this quantile.
LONGEST = 3
USUAL = 0.9
# Lengths are tallied as float32 without so many last bits. Those up to 512 stay exact.
DROPPED_BITS = 15


def length_tally(lengths: np.ndarray, levels: np.ndarray, n_levels: int) -> sparse.csr_array:
    """How many rows (R,) of each level have each length. The tallies of all bundles add up."""
    classes = lengths.astype(np.float32).view(np.int32) >> DROPPED_BITS
    entries = np.ones(len(levels), np.int64), (levels, classes)
    return sparse.csr_array(entries, (n_levels, 2 ** (31 - DROPPED_BITS)))


def caps_of(tally: sparse.csr_array) -> np.ndarray:
    """(L,): the most words that count in a document, so that no few can decide their level.

    The cap is that of the level or that of all rows, whichever is lower. A thin level may have
    several huge documents, and a level of titles may have one that is usual elsewhere.
    """
    overall = _usual_lengths(sparse.csr_array(tally.sum(axis=0)[None]))
    return LONGEST * np.minimum(_usual_lengths(tally.sorted_indices()), overall)


def _usual_lengths(tally: sparse.csr_array) -> np.ndarray:
    sizes = tally.sum(axis=1)
    ranks = np.cumsum(sizes) - sizes + (USUAL * (sizes - 1)).astype(int)
    classes = tally.indices[np.searchsorted(np.cumsum(tally.data), ranks, "right")]
    return (classes.astype(np.int32) << DROPPED_BITS).view(np.float32).astype(float)


class GivenWeights(NamedTuple):
    """A field of numbers by which the documents' weights are multiplied."""

    name: str
    has_decimal_commas: bool

    @classmethod
    def of(cls, survey: Survey, name: str) -> Self:
        if survey.presence(name).has_lists:
            raise InputError(f"A weight is one number, but {name!r} holds lists.")
        key = column_key(name)
        found = survey.map(lambda own: has_decimal_commas(own.documents.load().columns[key].texts))
        return cls(name, any(list(found)))

    def in_documents(self, documents: Documents) -> np.ndarray:
        """(D,): the numbers, or 0 where a document has none."""
        column = documents.columns[column_key(self.name)]
        numbers = [number_in(text, self.has_decimal_commas) for text in column.texts]
        for text, number in zip(column.texts, numbers, strict=True):
            if number is None or number < 0:
                raise InputError(f"A weight is 0 or more, but {self.name!r} holds {text!r:.60}.")
        weights = np.zeros(len(column.sizes))
        weights[column.sizes > 0] = np.array(numbers, float)[column.codes]
        return weights
