"""The label regularizer, for classes of unequal size."""

import numpy as np

from psartm.regularizers.base import PhiRegularizer, regularizer
from psartm.regularizers.hooks import Scope, WordView
from psartm.regularizers.hooks.dictionaries import DICTIONARY, Dictionary, word_values
from psartm.util.options import option


@regularizer("label_phi")
class LabelPhi(PhiRegularizer):
    """Keep labels at given frequencies: r_wt = tau * v_w * n_wt / sum(n_ws for s)."""

    dictionary: Dictionary = option("frequency", f"v_w: {DICTIONARY}")

    def prepare(self, scope: Scope) -> np.ndarray:
        return word_values(self.dictionary, scope)

    def phi_term(self, words: WordView) -> np.ndarray:
        totals = words.counts.sum(axis=1, keepdims=True, dtype=np.float64)
        return words.data[words.rows, None] * words.counts / np.where(totals > 0, totals, 1)
