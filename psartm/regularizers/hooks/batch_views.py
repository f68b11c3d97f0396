"""A batch of D documents as a hook sees it. S is the number of the hook's own topics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.products import dots
from psartm.regularizers.hooks.hook import Scope
from psartm.storage.batch import Batch, Card


class Documents(NamedTuple):
    """A range of the documents of one batch."""

    batch: Batch
    cards: Callable[[], Sequence[Card]]
    part: slice = slice(None)


@dataclass(frozen=True, eq=False)
class _View:
    scope: Scope

    @property
    def data(self) -> Any:
        return self.scope.data


@dataclass(frozen=True, eq=False)
class ThetaView(_View):
    """What a theta regularizer sees in one inner pass."""

    inner: int  # The number of the inner pass, from 0.
    theta: np.ndarray  # (D, S): the thetas of the previous inner pass.
    counts: np.ndarray  # n_td (D, S)
    # (D, S): n_td with alpha and the uniform regularizers. Subtracting it leaves exactly 0.
    smoothed: np.ndarray
    sizes: np.ndarray  # n_t (T,) in the version of phi that is read, summed over all modalities.
    source: Documents

    @property
    def labels(self) -> Sequence[Card]:
        return self.source.cards()[self.source.part]

    @property
    def words(self) -> sparse.csr_array:
        """n_dw (D, W)"""
        batch = self.source.batch
        shape = batch.n_documents, len(self.scope.vocabulary)
        matrix = sparse.csr_array((batch.counts, batch.rows[batch.words], batch.indptr), shape)
        return matrix[self.source.part]


@dataclass(frozen=True, eq=False)
class TextView(_View):
    """What a text regularizer sees: N words of the main modality, in the order of the text."""

    shares: np.ndarray  # p(t | d, w) (N, T)
    starts: np.ndarray  # (N,): the position at which each word's document begins.
    ends: np.ndarray  # (N,): the position after the end of each word's document.

    @cached_property
    def own_share(self) -> np.ndarray:
        """(N, 1): each word's probability of the hook's topics. The rest is background."""
        return self.shares[:, self.scope.columns].sum(axis=1, keepdims=True, dtype=np.float64)

    def window(self, values: np.ndarray, first: int, last: int) -> np.ndarray:
        """For each place j, the sum of values[j + first : j + last + 1] within its document."""
        sums = np.zeros((len(values) + 1, values.shape[1]))
        places = np.arange(len(values))
        np.cumsum(values, axis=0, dtype=np.float64, out=sums[1:])
        start, end = (np.clip(places + n, self.starts, self.ends) for n in (first, last + 1))
        return sums[end] - sums[start]


@dataclass(frozen=True, eq=False)
class BatchView(_View):
    """What a document score sees: a batch, its rows of phi, and its thetas."""

    batch: Batch
    labels: Callable[[], Sequence[Card]]
    read_phi: Callable[[], np.ndarray]
    # It takes a weight for each row of the batch, and fits thetas (D, T).
    infer: Callable[[np.ndarray], np.ndarray]
    fitted: np.ndarray | None
    prior: np.ndarray  # (T,): the prior of theta.
    # (R,): what stands in for the words' shares of the corpus, until a stream has read all of it.
    early_shares: np.ndarray | None = None

    @property
    def word_shares(self) -> np.ndarray:
        """(R,): each row's share of its modality's tokens."""
        early = self.early_shares
        return self.scope.vocabulary.shares[self.batch.rows] if early is None else early

    @cached_property
    def all_thetas(self) -> np.ndarray:
        """The thetas (D, T) over all topics."""
        return self.infer(self.weights) if self.fitted is None else self.fitted

    @property
    def theta(self) -> np.ndarray:
        """The thetas (D, S) over the hook's topics."""
        return np.array(self.all_thetas[:, self.scope.columns])

    @cached_property
    def phi(self) -> np.ndarray:
        """The batch's rows of phi, (R, T)."""
        return self.read_phi()

    @property
    def weights(self) -> np.ndarray:
        """(R,): the weight of each row's modality."""
        return self.scope.weights[self.scope.vocabulary.modality_of_row[self.batch.rows]]

    @property
    def is_own(self) -> np.ndarray:
        """(R,): whether each row belongs to the hook's modality."""
        return np.isin(
            self.scope.vocabulary.modality_of_row[self.batch.rows], self.scope.modalities
        )

    @cached_property
    def probabilities(self) -> np.ndarray:
        """p(w | d) for each entry of the batch."""
        return dots(self.phi, self.batch.words, self.all_thetas, self.batch.owners)
