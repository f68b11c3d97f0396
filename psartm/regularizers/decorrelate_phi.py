"""The decorrelation regularizer, which keeps topics from repeating each other."""

from collections.abc import Iterator

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt
from scipy import sparse

from psartm.kernels.products import sparse_matmul
from psartm.regularizers.base import PhiRegularizer, regularizer
from psartm.regularizers.hooks import Scope, WordView
from psartm.util.options import option


@regularizer("decorrelate_phi")
class DecorrelatePhi(PhiRegularizer):
    """Make topics differ: r_wt = -tau * phi_wt * sum(q_ts * phi_ws for s != t)."""

    pairs: tuple[tuple[NonNegativeInt, NonNegativeInt, NonNegativeFloat], ...] | None = option(
        None, "Each `[t, s, q]` sets q_ts and q_st. Unset, every q is 1.", min_length=1
    )

    def prepare(self, scope: Scope) -> sparse.csr_array | None:
        if self.pairs is None:
            return None
        weights = sparse.dok_array((scope.n_topics, scope.n_topics))
        for first, second, weight in self.pairs:
            if first == second or not np.isin([first, second], scope.topics).all():
                raise scope.error(f"pairs {first} with {second}, which are not two of its topics")
            weights[first, second] = weights[second, first] = weight
        return weights.tocsr()[scope.topics][:, scope.topics]

    def remarks(self, scope: Scope) -> Iterator[str]:
        if len(scope.topics) < 2:
            yield f"{self.title} has no effect: it needs two topics."

    def phi_term(self, words: WordView) -> np.ndarray:
        phi = words.phi
        if words.data is not None:
            return -phi * sparse_matmul(phi, words.data)
        return -phi * (phi.sum(axis=1, keepdims=True, dtype=np.float64) - phi)

    def sparse_term(self, words: WordView) -> sparse.csr_array:
        phi = words.sparse_phi.astype(np.float64)
        if words.data is not None:
            return -phi * sparse_matmul(phi, words.data)
        phi.data *= phi.data - np.repeat(phi @ np.ones(phi.shape[1]), np.diff(phi.indptr))
        return phi
