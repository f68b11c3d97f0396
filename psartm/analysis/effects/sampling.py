"""Turning the documents of one bundle into rows of the regression. All this runs in tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.effects.design import Layout
from psartm.analysis.effects.fields import NO_SOURCE, Field
from psartm.analysis.effects.levels import Levels
from psartm.analysis.effects.reading import Documents
from psartm.analysis.effects.regression import Sample
from psartm.analysis.effects.survey import Bundle
from psartm.analysis.effects.weights import GivenWeights, length_tally
from psartm.ingest.sheets.table import column_key


class Chosen(NamedTuple):
    """The U documents of a bundle that can answer a question."""

    numbers: np.ndarray  # (U,): their places in the bundle.
    holders: list[sparse.csr_array]  # (U, V) bool, for each field.
    weights: np.ndarray  # (U,): those that a field gives them, or else 1.


class Census(NamedTuple):
    """What the chosen documents of a bundle hold."""

    n_used: int
    values: list[tuple[np.ndarray, np.ndarray]]  # Each field's values, and their documents.
    sources: set[int]  # Up to two different keys of the source.


@dataclass(frozen=True)
class Selection:
    """Chooses the documents that have a known word, and a value in each of some fields."""

    fields: Sequence[Field]  # The first is compared, and the others are controls.
    readable: Sequence[np.ndarray]  # (V,) bool for each field: the values that are no strays.
    weights: GivenWeights | None

    def chosen(self, documents: Documents) -> Chosen:
        weights = np.ones(len(documents.lengths))
        if self.weights:
            weights = self.weights.in_documents(documents)
        holders = [own.holders(documents.columns[column_key(own.name)]) for own in self.fields]
        is_used = (documents.lengths > 0) & (weights > 0)
        for own, is_readable in zip(holders, self.readable, strict=True):
            is_used &= own @ is_readable
        numbers = np.flatnonzero(is_used)
        return Chosen(numbers, [own[numbers] for own in holders], weights[numbers])

    def census(self, source: str | None, bundle: Bundle) -> Census:
        documents = bundle.documents.load()
        chosen = self.chosen(documents)
        sources: set[int] = set()
        if source and len(chosen.numbers):
            keys = documents.sources[column_key(source)].keys[chosen.numbers]
            sources = {int(keys.min()), int(keys.max())}
        values = [np.unique(own.indices, return_counts=True) for own in chosen.holders]
        return Census(len(chosen.numbers), values, sources)

    def members(self, levels: Levels, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """A document's place in the bundle, and its level, for each level that it is in."""
        chosen = self.chosen(documents)
        places, numbers = _members(chosen, levels)
        return chosen.numbers[places], numbers

    def lengths(self, levels: Levels, bundle: Bundle) -> sparse.csr_array:
        documents = bundle.documents.load()
        places, numbers = self.members(levels, documents)
        return length_tally(documents.lengths[places], numbers, len(levels.names))


@dataclass(frozen=True)
class Sampler:
    """Gives the rows of a bundle."""

    selection: Selection
    layout: Layout
    caps: np.ndarray | None  # (L,): see `caps_of`. Without them, a document's length is ignored.
    source: str | None  # The field whose values are the clusters.
    mixing: sparse.csr_array | None = None  # (T, G): it adds up the topics of each theme.

    def __call__(self, bundle: Bundle) -> Sample:
        documents = bundle.documents.load()
        chosen = self.selection.chosen(documents)
        places, levels = _members(chosen, self.layout.levels)
        numbers = chosen.numbers[places]
        weights = chosen.weights[places]
        n_capped = 0
        if self.caps is not None:
            lengths = documents.lengths[numbers]
            weights = weights * np.minimum(lengths, self.caps[levels])
            n_capped = len(np.unique(numbers[lengths > self.caps[levels]]))
        counted = bundle.counted()
        thetas = counted.thetas.matrix()
        bias = counted.bias.matrix()
        if self.mixing is not None:
            thetas = thetas @ self.mixing
            bias = bias @ self.mixing
        return Sample(
            documents=numbers,
            columns=self.layout.columns(levels, [own[places] for own in chosen.holders[1:]]),
            weights=weights,
            clusters=self._clusters(documents)[numbers],
            shares=thetas - bias,
            bias=bias,
            n_capped=n_capped,
        )

    def _clusters(self, documents: Documents) -> np.ndarray:
        """(D,): a key for each document's cluster. One without a source is a cluster by itself."""
        alone = -1 - documents.positions
        if self.source is None:
            return alone
        keys = documents.sources[column_key(self.source)].keys
        return np.where(keys == NO_SOURCE, alone, keys)


def _members(chosen: Chosen, levels: Levels) -> tuple[np.ndarray, np.ndarray]:
    places, numbers = (chosen.holders[0] @ levels.values).nonzero()
    return places, numbers
