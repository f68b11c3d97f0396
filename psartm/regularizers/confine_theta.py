"""The regularizer that keeps keyword topics out of documents without the keywords."""

import numpy as np
from pydantic import PositiveFloat

from psartm.kernels.elementary import exps
from psartm.kernels.products import sparse_matmul
from psartm.regularizers.base import ThetaRegularizer, regularizer
from psartm.regularizers.hooks import Scope, ThetaView
from psartm.regularizers.hooks.dictionaries import DICTIONARY, Dictionary, word_values
from psartm.util.options import option


@regularizer("confine_theta")
class ConfineTheta(ThetaRegularizer):
    """Have topics learn from the documents that hold given words:
    r_td = -tau * n_td * exp(-sum(v_w * n_dw for w) / scale), where n_td includes its smoothing.
    """

    scales = False

    weight: float = option(1.0, "1 excludes documents without any of the words.", ge=0, le=1)
    dictionary: Dictionary = option(..., f"v_w: {DICTIONARY}")
    scale: PositiveFloat = option(1.0, "The scale in the formula.")

    def prepare(self, scope: Scope) -> np.ndarray:
        return word_values(self.dictionary, scope)

    def theta_term(self, documents: ThetaView) -> np.ndarray:
        barriers = exps(-sparse_matmul(documents.words, documents.data) / self.scale)
        return -np.maximum(documents.smoothed, 0) * barriers[:, None]
