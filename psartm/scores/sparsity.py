"""The scores that count zeros in phi and in theta."""

from collections.abc import Mapping

import numpy as np

from psartm.regularizers.hooks import BatchView, WordView
from psartm.scores.base import DocumentScore, PhiScore, ratio, score
from psartm.util.options import option

_EPSILON = option(1e-37, "A value below this counts as 0.", gt=0)


@score("phi_zeros")
class PhiZeros(PhiScore):
    """The share of zeros in phi."""

    epsilon: float = _EPSILON

    def part(self, words: WordView) -> list[int]:
        return [(words.phi < self.epsilon).sum(), words.phi.size]

    def value(self, total: np.ndarray) -> float | None:
        return ratio(*total)


@score("theta_zeros")
class ThetaZeros(DocumentScore):
    """The share of zeros in theta, over the documents that are not empty."""

    by_modality = False

    epsilon: float = _EPSILON

    def parts(self, documents: BatchView) -> dict[str, float]:
        theta = documents.theta[np.diff(documents.batch.indptr) > 0]
        return {"zeros": (theta < self.epsilon).sum(), "size": theta.size}

    def value(self, sums: Mapping[str, float]) -> float | None:
        return ratio(sums["zeros"], sums["size"])
