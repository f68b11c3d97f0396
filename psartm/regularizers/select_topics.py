"""The topic selection regularizer, which lowers the number of topics."""

import numpy as np

from psartm.regularizers.base import ThetaRegularizer, regularizer
from psartm.regularizers.hooks import Scope, ThetaView


@regularizer("select_topics")
class SelectTopics(ThetaRegularizer):
    """Remove the topics that are smaller than about tau times the mean one:
    r_td = -tau * n_td * n / (T * n_t), where n_td includes its smoothing.
    """

    scales = False

    def theta_term(self, documents: ThetaView) -> np.ndarray:
        shares = self.removed_shares(documents.scope, documents.sizes)
        return -np.maximum(documents.smoothed, 0) * shares

    def removed_shares(self, scope: Scope, sizes: np.ndarray) -> np.ndarray:
        # An empty topic counts as very small, and not as absent, or smoothing would bring it back.
        return sizes.mean() / np.maximum(sizes[scope.columns], 1e-12 * sizes.mean())
