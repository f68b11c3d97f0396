"""The topic selection regularizer, which lowers the number of topics."""

import numpy as np

from psartm.regularizers.base import ThetaRegularizer, regularizer
from psartm.regularizers.hooks import ThetaView


@regularizer("select_topics")
class SelectTopics(ThetaRegularizer):
    """Remove the topics that are smaller than about tau times the mean one:
    r_td = -tau * n_td * n / (T * n_t), where n_td includes its smoothing.
    """

    scales = False

    def theta_term(self, documents: ThetaView) -> np.ndarray:
        mean = documents.sizes.mean()
        # An empty topic counts as very small, and not as absent, or smoothing would bring it back.
        sizes = np.maximum(documents.sizes[documents.scope.columns], 1e-12 * mean)
        return -np.maximum(documents.smoothed, 0) * (mean / sizes)
