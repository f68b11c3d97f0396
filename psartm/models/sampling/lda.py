"""LDA by collapsed Gibbs sampling."""

from collections.abc import Mapping, Sequence
from math import fsum

import numpy as np

from psartm.kernels.elementary import digammas
from psartm.kernels.sampling.counts import Counts
from psartm.models.base import Setup
from psartm.models.interface import Scores
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.training import Sampler
from psartm.models.targets import Targets

LEAST_ALPHA = 1e-4


class GibbsLda(Sampler):
    """Samples a topic for each token. With `learn_alpha` it also fits alpha after each pass."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, Targets.plain(setup.corpus, setup.model.n_topics), words_only=True)

    def alpha(self, history: Sequence[Scores]) -> np.ndarray:
        if self.options.learn_alpha and history:
            return np.array(history[-1]["alpha"])
        if self.options.learn_alpha and self.previous:
            return np.maximum(self.previous.model.topics.prior, LEAST_ALPHA)
        return super().alpha(history)

    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        likelihood = sweep.gibbs(counts, random)
        parts = _alpha_parts(sweep, counts.alpha) if self.options.learn_alpha else {}
        return parts | {"log_likelihood": likelihood}

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        scores = super().pass_scores(parts)
        if self.options.learn_alpha:
            tops = (parts[f"alpha {k}"] for k in range(self.n_topics))
            scores["alpha"] = [
                float(f"{max(top / parts['alpha'], LEAST_ALPHA):.6g}") for top in tops
            ]
        return scores


def _alpha_parts(sweep: Sweep, alpha: np.ndarray) -> dict[str, float]:
    """The batch's parts of Minka's fixed point for alpha.

    With a = sum alpha, the new alpha_k is:
    alpha_k * sum_d (psi(n_dk + alpha_k) - psi(alpha_k)) / sum_d (psi(n_d + a) - psi(a))
    """
    counts, whole = sweep.by_document(), fsum(alpha)
    gains = digammas(counts.values + alpha[counts.topics]) - digammas(alpha)[counts.topics]
    tops = alpha * np.bincount(counts.topics, gains, len(alpha))
    bottom = fsum(digammas(sweep.lengths + whole) - digammas(np.array([whole])))
    return {f"alpha {k}": top for k, top in enumerate(tops.tolist())} | {"alpha": bottom}
