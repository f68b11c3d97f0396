import numpy as np

from psartm.regularizers.base import PhiRegularizer, regularizer


@regularizer("decorrelate_phi")
class DecorrelatePhi(PhiRegularizer):
    """Make topics differ: r_wt = -tau * phi_wt * sum(phi_ws for s != t)."""

    def phi_term(self, phi: np.ndarray) -> np.ndarray:
        other_topics = phi.sum(axis=1, keepdims=True, dtype=np.float64) - phi
        return -phi * other_topics
