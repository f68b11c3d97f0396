"""Ranking a topic's words by the relevance of Sievert and Shirley (2014).

It is lambda ln p(w | t) + (1 - lambda) ln(p(w | t) / p(w)).
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.models.families import require_probabilities
from psartm.storage.model import Model
from psartm.storage.vocabulary import Vocabulary

DISTINCTIVE = 0.3  # The lambda of a list of distinctive words.
# A word needs this count in a topic. Rarer words would lead every list, because of their high lift.
LEAST_COUNT = 3


class Candidates(NamedTuple):
    """The words that may stand in a list of one topic."""

    rows: np.ndarray
    probabilities: np.ndarray  # p(w | t)
    overall: np.ndarray  # p(w)
    are_frequent: np.ndarray  # Whether each has enough tokens to be ranked by its lift.

    def best(self, lambdas: np.ndarray, n: int) -> np.ndarray:
        """(lambdas, n at most): the places of the most relevant ones. The first wins a tie."""
        scores = np.log(self.probabilities) - np.outer(1 - lambdas, np.log(self.overall))
        # The others come last, by their probabilities alone.
        scores[:, ~self.are_frequent] = np.log(self.probabilities[~self.are_frequent]) - 1000
        places = np.arange(len(self.rows))
        if len(places) > n:  # So only a few need to be sorted.
            least = np.partition(scores, -n)[:, [-n]]
            places = places[(scores >= least).any(axis=0)]
        return places[np.argsort(-scores[:, places], kind="stable")[:, :n]]


def candidates_of(model: Model, modality: str, n: int) -> Iterator[Candidates]:
    """Those of each topic. They include its n likeliest words."""
    vocabulary = model.vocabulary
    sizes = model.arrays["sizes"][vocabulary.modality_of_row[vocabulary.span(modality).start]]
    frequent = model.phi.above(modality, 0.99 * LEAST_COUNT / np.maximum(sizes, 1e-30))
    listed = frequent.maximum(model.phi.top(modality, n).sorted_indices())
    return candidates_in(listed, sizes, vocabulary)


def candidates_in(
    probabilities: sparse.csr_array, sizes: np.ndarray, vocabulary: Vocabulary
) -> Iterator[Candidates]:
    """`probabilities` is (T, W), and `sizes` (T,) has each topic's tokens."""
    for size, (start, stop) in zip(sizes, pairwise(probabilities.indptr), strict=True):
        rows = probabilities.indices[start:stop]
        is_known = vocabulary.shares[rows] > 0
        values = probabilities.data[start:stop][is_known]
        rows = rows[is_known]
        yield Candidates(rows, values, vocabulary.shares[rows], values * size >= LEAST_COUNT)


def distinctive_words(model: Model, modality: str, n: int) -> Iterator[Candidates]:
    """The n most distinctive words of each topic, the best first."""
    require_probabilities(model, "A list of distinctive words")
    for own in candidates_of(model, modality, n):
        [best] = own.best(np.array([DISTINCTIVE]), n)
        yield Candidates._make(array[best] for array in own)
