"""The E-step of a batch that is read as transactions, or as running text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from psartm.kernels.elementary import logs
from psartm.kernels.products import sparse_matmul
from psartm.kernels.rows import add_rows
from psartm.kernels.thetas import CLASSIC_START, Fit
from psartm.kernels.word_counts import entry_shares
from psartm.models.artm.objective import Term
from psartm.models.artm.stepwise import Fitter
from psartm.models.artm.transactions import Part
from psartm.regularizers.hooks import TextView
from psartm.tables.table import Dense


@dataclass(frozen=True)
class EdgeStep:
    """The E-step that keeps p(t | d, w) for each edge: a transaction, or a position in a text."""

    fitter: Fitter
    text_terms: Sequence[Term]
    frequencies: np.ndarray  # (R,): each row's frequency within its modality.
    is_main: np.ndarray  # (R,): whether the row belongs to the main modality.

    def count(self, part: Part, counts: np.ndarray) -> tuple[Fit, np.ndarray]:
        """Add to `counts`, n_wt (R, P). Return the fit, and the three sums of `log_likelihood`."""
        words = part.words
        step = self.fitter.step
        fitter = replace(self.fitter, documents=self.fitter.documents._replace(part=part.documents))
        fit = fitter.fit(words, partial(self._topic_counts, part) if self.text_terms else None)
        shares, probabilities = self._shares(part, fit, step.collapsed)
        shares *= (words.counts * words.weights)[:, None]
        places = np.ascontiguousarray(part.edges.items["word"])
        add_rows(Dense(shares, step.n_topics).refs(part.edges.owners), counts, places)
        return fit, self._likelihood(part, probabilities)

    def _topic_counts(self, part: Part, fit: Fit, inner: int) -> np.ndarray:
        words = part.words
        shares, _ = self._shares(part, fit, self.fitter.step.collapsed and inner >= CLASSIC_START)
        arrays = words.counts * words.weights, words.words, words.indptr
        return sparse_matmul(sparse.csr_array(arrays, (len(fit.thetas), len(shares))), shares)

    def _shares(self, part: Part, fit: Fit, collapsed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's p(t | d, w) after the text regularizers have acted, and its p(w | d)."""
        step = self.fitter.step
        shares, probabilities = entry_shares(part.words, step._replace(collapsed=collapsed), fit)
        if not self.text_terms:
            return shares, probabilities
        places = np.flatnonzero(self.is_main[part.edges.items["word"]])
        bounds = np.searchsorted(places, part.words.indptr)
        starts, ends = (np.repeat(ends, np.diff(bounds)) for ends in (bounds[:-1], bounds[1:]))
        old = shares[places, : step.n_topics]
        new = old.astype(np.float64)
        for scope, weight in self.text_terms:
            new += weight * scope.checked(scope.hook.text_term(TextView(scope, old, starts, ends)))
        # A topic that has no probability in phi must get no share of the token.
        new = np.maximum(new, 0) * (part.phi.array()[places] > 0)
        totals = new.sum(axis=1, keepdims=True)
        shares[places, : step.n_topics] = np.where(
            totals > 1e-6, new / np.maximum(totals, 1e-6), old
        )
        return shares, probabilities

    def _likelihood(self, part: Part, probabilities: np.ndarray) -> np.ndarray:
        """The sums of `log_likelihood`, over the edges that hold a token of the main modality."""
        owners = part.edges.owners
        tokens = part.edges.items["word"]
        scored = (np.bincount(owners, self.is_main[tokens]) > 0) & (part.words.weights > 0)
        counts = part.words.counts * scored
        sizes = np.diff(part.edges.starts)
        backups = np.bincount(owners, logs(self.frequencies[tokens]))
        explained = probabilities > 0
        likelihoods = np.where(explained, logs(probabilities) + part.scales, backups)
        return (counts * [likelihoods, sizes, sizes * ~explained]).sum(axis=1)
