"""The regularizer that smooths topics along running text."""

from typing import Literal

import numpy as np

from psartm.regularizers.base import TextRegularizer, regularizer
from psartm.regularizers.hooks import TextView
from psartm.util.options import option


@regularizer("smooth_ptdw")
class SmoothPtdw(TextRegularizer):
    """Give neighbouring words similar topics. With p_j = p(t | d, w) at place j,
    p_j = norm(p_j + tau * sum(p_i for |i - j| <= window // 2)).
    """

    window: int = option(10, "The width of the window, in words.", ge=2)
    mode: Literal["sum", "product"] = option(
        "sum", "`product` moves p_j the share tau of the way to norm(p_(j-1) * p_j * p_(j+1))."
    )
    threshold: float = option(
        1.0, "A word with more than this on the other topics takes no part.", ge=0, le=1
    )

    def text_term(self, text: TextView) -> np.ndarray:
        shares = text.shares
        takes_part = 1 - text.own_share <= self.threshold
        if self.mode == "sum":
            return takes_part * text.window(
                shares * takes_part, -(self.window // 2), self.window // 2
            )
        places = np.arange(len(shares))
        products = shares.astype(np.float64)
        for others in places - 1, places + 1:
            inside = (text.starts <= others) & (others < text.ends)
            inside[inside] = takes_part[others[inside], 0]
            products[inside] *= shares[others[inside]]
        totals = products.sum(axis=1, keepdims=True)
        return (takes_part & (totals > 0)) * (products / np.maximum(totals, 1e-300) - shares)
