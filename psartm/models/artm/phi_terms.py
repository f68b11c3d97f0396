"""The weights and terms of the regularizers that act in an M-step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from psartm.models.artm.objective import Term
from psartm.regularizers.hooks import ShardView, WordView
from psartm.tables.layout import Shard
from psartm.tables.table import Packed
from psartm.tables.update import Rounds

# A regularizer's view, and its tau (M, S) for each modality and each topic of its scope.
Weighted = tuple[ShardView, np.ndarray]


def weighed(terms: Sequence[Term], view_for: Callable[..., ShardView]) -> Rounds[list[Weighted]]:
    """Add the constant terms to the views' shifts, and return the others.

    `view_for` makes a view from its `scope` and `data`.
    """
    varying = []
    # Regularizers with a constant term go first, so that the others see them in the shifts.
    for scope, weight in sorted(terms, key=lambda term: term.scope.hook.constant is None):
        view = view_for(scope=scope, data=scope.data)
        view = replace(view, data=(yield from scope.hook.gather(view)))
        tau = yield from _absolute_weight(view, weight)
        constant = scope.hook.constant
        if constant is None:
            varying.append((view, tau))
        else:
            view.shifts[:, scope.columns] += constant * tau
    return varying


def dense_term(words: WordView) -> np.ndarray:
    scope = words.whole.scope
    term = scope.checked(scope.hook.phi_term(words))
    return np.broadcast_to(term, (words.block.size, len(scope.topics)))


def sparse_term(words: WordView) -> sparse.csr_array:
    scope = words.whole.scope
    term = sparse.csr_array(scope.hook.sparse_term(words))
    scope.checked(term.data)
    return term


def with_terms(
    shard: Shard, counts: Packed, shifts: np.ndarray, varying: list[Weighted], acts: np.ndarray
) -> Iterator[Packed]:
    """Each block of sparse counts, with the terms added in the topics where `acts` (T,) is True.

    A shift is added only if it is negative. The results may be negative too.
    """
    for block, place in shard:
        raw = counts[place].matrix()
        for view, tau in varying:
            if block.group in view.scope.modalities:
                term = sparse_term(WordView(view, block, place))
                topics = view.scope.topics
                values = term.data * (tau[block.group] * acts[topics])[term.indices]
                raw = raw + sparse.csr_array((values, topics[term.indices], term.indptr), raw.shape)
        table = Packed.of(raw)
        values = table.values + np.minimum(shifts[block.group], 0)[table.topics]
        yield replace(table, values=np.clip(values, -1e30, 1e30).astype(np.float32))


def _absolute_weight(view: ShardView, weight: float) -> Rounds[np.ndarray]:
    """A regularizer's tau (M, S). A relative weight is scaled by the sizes of the topics."""
    scope = view.scope
    regularizer = view.scope.hook
    tau = np.zeros((len(scope.weights), len(scope.topics)))
    tau[list(scope.modalities)] = weight
    if regularizer.relative:
        if regularizer.constant is None:
            masses = yield from view.total(_mass_of_term)
        else:
            n_words = list(map(len, scope.vocabulary.modalities.values()))
            masses = np.outer(n_words, np.full(tau.shape[1], np.abs(regularizer.constant)))
        tau *= list(map(regularizer.relative_factors, view.sizes[:, scope.columns], masses))
    return tau


def _mass_of_term(words: WordView) -> np.ndarray:
    if words.is_sparse:
        term = sparse_term(words)
        return np.bincount(term.indices, np.abs(term.data), term.shape[1])
    return np.abs(dense_term(words)).sum(0, np.float64)
