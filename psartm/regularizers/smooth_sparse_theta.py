import numpy as np

from psartm.regularizers.base import ThetaRegularizer, regularizer


@regularizer("smooth_theta")
class SmoothTheta(ThetaRegularizer):
    """Give every document some of each topic: r_td = tau."""

    def theta_term(self, n_topics: int) -> np.ndarray:
        return np.ones(n_topics)


@regularizer("sparse_theta")
class SparseTheta(ThetaRegularizer):
    """Take a document's slight topics out of it: r_td = -tau."""

    def theta_term(self, n_topics: int) -> np.ndarray:
        return -np.ones(n_topics)
