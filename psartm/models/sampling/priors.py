"""Learning LDA's priors from the counts, by one step of Minka's fixed-point iteration (2000)."""

from collections.abc import Mapping
from itertools import islice
from math import fsum

import numpy as np

from psartm.kernels.elementary import digammas
from psartm.tables.layout import Shard
from psartm.tables.table import Packed
from psartm.tables.update import Rounds

LEAST_PRIOR = 1e-4
GRAINS = 2**12  # Terms are added as whole multiples of 1 / GRAINS, so their order does not matter.


def alpha_parts(counts: Packed, lengths: np.ndarray, alpha: np.ndarray) -> dict[str, float]:
    """A batch's parts of the step, from n_dk (D, T) and n_d (D,).

    With a = sum alpha, the new alpha_k is:
    alpha_k * sum_d (psi(n_dk + alpha_k) - psi(alpha_k)) / sum_d (psi(n_d + a) - psi(a))
    """
    gains = digammas(counts.values + alpha[counts.topics]) - digammas(alpha)[counts.topics]
    tops = alpha * np.bincount(counts.topics, gains, len(alpha))
    used = np.flatnonzero(tops)
    parts = {f"alpha {k}": top for k, top in zip(used.tolist(), tops[used].tolist(), strict=True)}
    return parts | {"alpha": fsum(_gains(lengths, fsum(alpha)))}


def next_alpha(parts: Mapping[str, float], n_topics: int) -> list[float]:
    tops = (parts.get(f"alpha {k}", 0) for k in range(n_topics))
    return [float(f"{max(top / parts['alpha'], LEAST_PRIOR):.6g}") for top in tops]


def next_beta(
    shard: Shard, counts: Packed, sizes: np.ndarray, n_words: int, beta: float
) -> Rounds[float]:
    """The same step for one beta of all words, from the shard's n_kw and from n_k (T,)."""
    values, repeats = np.unique(counts.values, return_counts=True)
    part = np.array([(np.rint(GRAINS * _gains(values, beta)) * repeats).sum()])
    top = (yield {block.number: part for block, _ in islice(shard, 1)})[0, 0] / GRAINS
    return max(beta * top / (n_words * fsum(_gains(sizes, n_words * beta))), LEAST_PRIOR)


def _gains(counts: np.ndarray, prior: float) -> np.ndarray:
    return digammas(counts + prior) - digammas(np.array([prior]))
