"""The regularizer for topic segmentation of running text."""

import numpy as np
from pydantic import PositiveInt

from psartm.regularizers.base import TextRegularizer, regularizer
from psartm.regularizers.hooks import TextView
from psartm.util.options import option


@regularizer("segment_ptdw")
class SegmentPtdw(TextRegularizer):
    """Cut a text into segments of one topic each. L and R are the mean p(t | d, w) before a place
    and from it on, and l and r their likeliest topics. A segment of r begins where
    (L_l - R_l + R_r - L_r) / 2 exceeds the threshold.
    """

    weight: float = option(1.0, "The share of a word that goes to its segment.", ge=0, le=1)
    window: PositiveInt = option(10, "The number of words in L, and in R.")
    threshold: float = option(0.5, "The threshold in the formula.", ge=0, le=1)

    def text_term(self, text: TextView) -> np.ndarray:
        places = np.arange(len(text.shares))
        weighted = text.shares * text.own_share
        left, right = (
            text.window(weighted, *span) / np.maximum(text.window(text.own_share, *span), 1e-9)
            for span in [(-self.window, -1), (0, self.window - 1)]
        )
        old = left.argmax(axis=1)
        new = right.argmax(axis=1)
        change = right - left
        begins = (change[places, new] - change[places, old]) / 2 > self.threshold
        first = places == text.starts
        new[first] = text.shares[first].argmax(axis=1)
        term = -text.shares
        term[places, new[np.maximum.accumulate(places * (begins | first))]] += 1
        return term
