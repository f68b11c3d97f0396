"""LDA by collapsed Gibbs sampling."""

from collections.abc import Mapping, Sequence

import numpy as np

from psartm.kernels.sampling.counts import Counts
from psartm.models.base import Setup
from psartm.models.interface import Scores
from psartm.models.sampling.priors import LEAST_PRIOR, alpha_parts, next_alpha, next_beta
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.training import Sampler
from psartm.models.targets import Targets
from psartm.tables.layout import Shard
from psartm.tables.table import Packed
from psartm.tables.update import Update, Version

# A chain that leaves EM's optimum can have a level training perplexity while its mean still gains.
SETTLING_SWEEPS = 40


class GibbsLda(Sampler):
    """Samples a topic for each token. After each sweep it may fit alpha and beta to the counts."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, Targets.plain(setup.corpus, setup.model.n_topics), words_only=True)

    @property
    def steady_from(self) -> int:
        return SETTLING_SWEEPS if self.options.em_start and not self.options.previous else 1

    def alpha(self, history: Sequence[Scores]) -> np.ndarray:
        if self.options.learn_alpha and history:
            return np.array(history[-1]["alpha"])
        if self.options.learn_alpha and self.previous:
            return np.maximum(self.previous.model.topics.prior, LEAST_PRIOR)
        return super().alpha(history)

    @property
    def first_beta(self) -> float:
        if self.options.learn_beta and self.previous:
            return max(float(self.previous.model.arrays["smoothing"][0]), LEAST_PRIOR)
        return super().first_beta

    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        parts = {"log_likelihood": sweep.gibbs(counts, random)}
        if self.options.learn_alpha:
            parts |= alpha_parts(sweep.by_document(), sweep.lengths, counts.alpha)
        return parts

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        scores = super().pass_scores(parts)
        if self.options.learn_alpha:
            scores["alpha"] = next_alpha(parts, self.n_topics)
        return scores

    def advanced(
        self, shard: Shard, old: Version, changes: Packed, pass_number: int, ends_pass: bool
    ) -> Update:
        version = yield from super().advanced(shard, old, changes, pass_number, ends_pass)
        if ends_pass and self.options.learn_beta:
            counts = version.table.packed()
            summary = version.summary
            sizes = summary["sizes"][0]
            beta = self.beta(summary)
            beta = yield from next_beta(shard, counts, sizes, self.n_words, beta)
            summary["beta"] = np.array([beta])
        return version
