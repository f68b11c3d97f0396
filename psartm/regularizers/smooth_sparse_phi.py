"""Smoothing and sparsing of phi. They are one term with opposite signs."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat
from scipy import sparse

from psartm.kernels.elementary import powers
from psartm.regularizers.base import PhiRegularizer, regularizer
from psartm.regularizers.hooks import Scope, WordView
from psartm.regularizers.hooks.dictionaries import DICTIONARY, Dictionary, word_values
from psartm.util.options import option


class _SmoothSparsePhi(PhiRegularizer):
    sign: ClassVar[int]

    dictionary: Dictionary | None = option(None, f"v_w: {DICTIONARY} Unset, every v is 1.")
    power: PositiveFloat | None = option(None, "Multiply the term by power * phi_wt ^ power.")

    @property
    def constant(self) -> float | None:
        return self.sign if self.dictionary is None and self.power is None else None

    def prepare(self, scope: Scope) -> np.ndarray:
        if self.dictionary is None:
            return np.ones(len(scope.vocabulary))
        return word_values(self.dictionary, scope)

    def phi_term(self, words: WordView) -> np.ndarray:
        term = self.sign * words.data[words.rows, None]
        return term * self.power * powers(words.phi, self.power) if self.power else term

    def sparse_term(self, words: WordView) -> sparse.csr_array:
        values = self.sign * words.data[words.rows]
        if self.power:
            pattern = words.sparse_phi.astype(np.float64)
            pattern.data = self.power * powers(pattern.data, self.power)
        elif values.max() <= 0 and not self.relative:  # Nothing can be taken from a zero.
            pattern = words.sparse_counts.astype(bool)
        else:
            return sparse.csr_array(values[:, None]) @ sparse.csr_array(
                np.ones((1, len(words.sizes)))
            )
        return sparse.diags_array(values).tocsr() @ pattern


@regularizer("smooth_phi")
class SmoothPhi(_SmoothSparsePhi):
    """Draw words into topics: r_wt = tau * v_w."""

    sign = 1


@regularizer("sparse_phi")
class SparsePhi(_SmoothSparsePhi):
    """Take a topic's rare words out of it: r_wt = -tau * v_w."""

    sign = -1
