"""The log-likelihood of a batch."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.elementary import log
from psartm.kernels.word_counts import ByWord


def log_likelihood(entries: ByWord, backups: np.ndarray) -> tuple[float, float, float]:
    """Return sum n_dw ln p(w | d), sum n_dw, and the sum of the n_dw whose p(w | d) was 0.

    backups (R,) holds the probability that replaces a 0. A word whose backup is 0 is not scored.
    """
    return _log_likelihood(entries, backups, np.empty(len(entries.p_wd)))


@kernel
def _log_likelihood(
    entries: ByWord, backups: np.ndarray, logs: np.ndarray
) -> tuple[float, float, float]:
    """The kernel of `log_likelihood`. It overwrites logs (N,), its working memory."""
    starts, _, counts, p_wd = entries
    for j in range(len(p_wd)):  # This loop is separate, so that the compiler can vectorize it.
        logs[j] = log(p_wd[j])
    likelihood = tokens = unexplained = 0.0
    first = 0
    for word in range(len(backups) + 1):
        # Scored words come in long runs. One loop over a whole run avoids mispredicted branches.
        if word < len(backups) and backups[word] > 0:
            continue
        for j in range(np.uint64(starts[first]), np.uint64(starts[word])):
            tokens += counts[j]
            if p_wd[j] > 0:
                likelihood += counts[j] * logs[j]
            else:
                while starts[first + 1] <= np.int64(j):
                    first += 1
                likelihood += counts[j] * log(backups[first])
                unexplained += counts[j]
        first = word + 1
    return likelihood, tokens, unexplained
