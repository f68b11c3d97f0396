"""perplexity = exp(-sum n_dw ln p(w | d) / sum n_dw), over the main modality.

Where sparsing has made p(w | d) zero, the word's frequency in the corpus stands in for it.
"""

import math
from collections.abc import Mapping

import numpy as np

from psartm.kernels.likelihood import log_likelihood
from psartm.kernels.word_counts import ByWord


def parts(entries: ByWord, frequencies: np.ndarray) -> dict[str, float]:
    """frequencies: (R,), each word's share of the main modality, and 0 in the others."""
    sums = log_likelihood(entries, frequencies)
    return dict(zip(("log_likelihood", "tokens", "unexplained"), sums, strict=True))


def scores(sums: Mapping[str, float]) -> dict[str, float]:
    loss = -sums["log_likelihood"] / sums["tokens"]
    return {
        "loss": loss,
        "perplexity": math.exp(loss),
        "unexplained_share": sums["unexplained"] / sums["tokens"],
    }
