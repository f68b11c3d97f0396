"""The M-step on one shard: phi = norm(n + beta + r), each modality by itself.

Regularizers read the previous phi and the new counts, and never change the stored counts.
"""

from collections.abc import Generator, Sequence

import numpy as np

from psartm.kernels import m_step
from psartm.models.artm.objective import PhiTerm
from psartm.tables.layout import Parts, Shard
from psartm.tables.update import Blend, Update, Version

# The rows of an update's summary, each with a column per topic.
SIZES, NONZEROS = 0, 1


def first_version(shard: Shard, keys: np.ndarray, n_topics: int) -> Update:
    """A random phi. keys: (shard's rows,) uint64."""
    phi = np.empty((shard.n_rows, n_topics), np.float32)
    m_step.random_rows(keys, phi)
    parts = {block.number: np.zeros(n_topics) for block, _ in shard}
    for block, place in shard:
        m_step.clip(phi[place], 0.0, phi[place], parts[block.number])
    _normalize(shard, phi, (yield parts))
    return Version(phi, {"counts": phi}), {}


def next_version(
    shard: Shard,
    old: Version,
    sums: np.ndarray,
    blend: Blend,
    scales: np.ndarray,
    smoothing: np.ndarray,
    terms: Sequence[PhiTerm],
) -> Update:
    """scales: (W,), of the fixed-point sums.  smoothing: (M,), beta in each modality."""
    n_topics = old.table.shape[1]
    counts, phi = np.empty_like(old.table), np.empty_like(old.table)
    sizes = {block.number: np.zeros(n_topics) for block, _ in shard}
    for block, place in shard:
        before, gains = old.private["counts"][place], blend.gain / scales[block.rows]
        m_step.blend(before, blend.decay, sums[place], gains, counts[place], sizes[block.number])
    del sums

    taus = yield from _absolute_weights(shard, old.table, sizes, terms, len(smoothing))
    parts = {block.number: np.zeros(n_topics) for block, _ in shard}
    for block, place in shard:
        regularized = counts[place].astype(np.float64) if terms else counts[place]
        for term, tau in zip(terms, taus, strict=True):
            if block.group in term.modalities:
                regularized[:, term.topics] += tau[block.group] * _term(term, old.table[place])
        m_step.clip(regularized, smoothing[block.group], phi[place], parts[block.number])

    nonzeros = _normalize(shard, phi, (yield parts))
    summary = {number: np.stack([sizes[number], nonzeros[number]]) for number in sizes}
    return Version(phi, {"counts": counts}), summary


def _term(term: PhiTerm, phi: np.ndarray) -> np.ndarray:
    return term.regularizer.phi_term(phi.take(term.topics, axis=1))


def _absolute_weights(
    shard: Shard, phi: np.ndarray, sizes: Parts, terms: Sequence[PhiTerm], n_modalities: int
) -> Generator[Parts, np.ndarray, list[np.ndarray]]:
    """Each term's tau (M, its topics). A relative weight needs totals over all shards."""
    taus = []
    for term in terms:
        tau = np.full((n_modalities, len(term.topics)), term.weight)
        if term.regularizer.relative:
            parts = {}
            for block, place in shard:
                mass = np.abs(_term(term, phi[place])).sum(axis=0, dtype=np.float64)
                parts[block.number] = np.stack([sizes[block.number][term.topics], mass])
            tau *= [term.regularizer.relative_factors(*totals) for totals in (yield parts)]
        taus.append(tau)
    return taus


def _normalize(shard: Shard, phi: np.ndarray, totals: np.ndarray) -> Parts:
    """Divide each column by its modality's total; return each block's nonzeros by topic."""
    inverses = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
    nonzeros = {block.number: np.zeros(phi.shape[1]) for block, _ in shard}
    for block, place in shard:
        m_step.normalize(phi[place], inverses[block.group], nonzeros[block.number])
    return nonzeros
