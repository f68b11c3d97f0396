"""Fitting thetas one inner pass at a time, so that any regularizer can act in between."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from psartm.kernels.shares import TINY
from psartm.kernels.thetas import Fit, Step, Words, fit_thetas, topic_counts, uniform_fit
from psartm.models.artm.objective import Term
from psartm.regularizers.hooks import ThetaView
from psartm.regularizers.hooks.batch_views import Documents

# It takes the fit so far and the inner pass, and returns n_td (D, T or more).
Counter = Callable[[Fit, int], np.ndarray]


@dataclass(frozen=True)
class Fitter:
    """Fits the thetas of a batch. It uses the single fast kernel if no regularizer must act."""

    step: Step
    terms: Sequence[Term]
    sizes: np.ndarray  # n_t (T,). It is empty if there are no terms.
    document_mass: float
    documents: Documents

    def fit(self, words: Words, count: Counter | None = None) -> Fit:
        step = self.step
        if not self.terms and not count:
            return fit_thetas(words, step)
        count = count or partial(topic_counts, words, step)
        fit = uniform_fit(len(words.indptr) - 1, step)
        thetas = fit.thetas[:, : step.n_topics]
        for inner in range(step.inner_passes):
            counts = count(fit, inner)[:, : step.n_topics].astype(np.float64)
            masses = np.maximum(self.regularized(inner, thetas, counts), 0)
            explained = counts.any(axis=1)
            fit.fell_back[:] = explained & (masses.sum(axis=1) < TINY)
            masses[fit.fell_back] = counts[fit.fell_back]
            totals = masses.sum(axis=1, keepdims=True)
            moves = (totals[:, 0] >= TINY) & (np.diff(words.indptr) > 0)
            shares = masses[moves] / totals[moves]
            thetas[moves] = shares * (shares >= TINY)
            fit.inverses[moves] = 1 / totals[moves, 0]
        return fit

    def regularized(self, inner: int, thetas: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """n_td + r_td (D, T), which may be negative."""
        smoothed = counts + self.step.prior[: self.step.n_topics]
        masses = smoothed.copy()
        for scope, weight in self.terms:
            own = [x[:, scope.topics] for x in (thetas, counts, smoothed)]
            view = ThetaView(scope, inner, own[0], own[1], own[2], self.sizes, self.documents)
            masses[:, scope.columns] += theta_term(view, weight, self.document_mass)
        return masses


def theta_term(view: ThetaView, weight: float, document_mass: float) -> np.ndarray:
    """A regularizer's addition to n_td (D, S), with its weight in this inner pass."""
    regularizer = view.scope.hook
    term = np.broadcast_to(view.scope.checked(regularizer.theta_term(view)), view.theta.shape)
    if regularizer.relative:
        sizes = np.abs(term).sum(axis=1, keepdims=True)
        term = term / np.where(sizes > 0, sizes, 1) * document_mass
    factors = regularizer.inner_weights or [1]
    return weight * factors[min(view.inner, len(factors) - 1)] * term
