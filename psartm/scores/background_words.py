"""The score that counts words which belong to no topic in particular."""

import numpy as np

from psartm.kernels.elementary import logs
from psartm.regularizers.hooks import WordView
from psartm.scores.base import PhiScore, ratio, score
from psartm.util.options import option


@score("background_words")
class BackgroundWords(PhiScore):
    """The share of words that say little of the topic: KL(p(t) || p(t | w)) is at most delta.
    Topics with p(t | w) = 0 are left out of the sum.
    """

    delta: float = option(0.5, "The limit on the divergence.", ge=0)
    reverse: bool = option(False, "Take KL(p(t | w) || p(t)), which suits a sparse phi better.")

    def part(self, words: WordView) -> list[int]:
        prior = words.all_sizes / max(words.all_sizes.sum(), 1e-300)
        joint = words.phi * prior
        posterior = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
        gains = np.where(joint > 0, logs(posterior) - logs(prior), 0)
        divergences = (gains * (posterior if self.reverse else -prior)).sum(axis=1)
        return [(divergences <= self.delta).sum(), len(joint)]

    def value(self, total: np.ndarray) -> float | None:
        return ratio(*total)
