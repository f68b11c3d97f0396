import numpy as np

from psartm.regularizers.base import PhiRegularizer, regularizer


@regularizer("smooth_phi")
class SmoothPhi(PhiRegularizer):
    """Give every word some probability: r_wt = tau."""

    @property
    def constant(self) -> float:
        return 1

    def phi_term(self, phi: np.ndarray) -> np.ndarray:
        return np.ones_like(phi)


@regularizer("sparse_phi")
class SparsePhi(PhiRegularizer):
    """Take a topic's rare words out of it: r_wt = -tau."""

    @property
    def constant(self) -> float:
        return -1

    def phi_term(self, phi: np.ndarray) -> np.ndarray:
        return np.full_like(phi, -1)
