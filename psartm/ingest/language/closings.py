"""Finding the words with which texts close, such as those of signatures and disclaimers."""

import numpy as np

from psartm.ingest.language.tokenizer import Tokenizer

CLOSING_SAMPLE = 3000  # Texts.
# A word closes texts if this share of its occurrences lies in their last quarters.
LEAST_SHARE = 0.5
FEWEST_TEXTS = 8
SHORTEST = 20  # Runs. A shorter text has no closing.


def closing_words(tokenizer: Tokenizer, texts: list[str]) -> list[str]:
    runs, indptr, numbers = tokenizer.numbered_runs(texts)
    lengths = np.diff(indptr)
    owners = np.repeat(np.arange(len(texts)), lengths)
    is_counted = lengths[owners] >= SHORTEST
    is_late = is_counted & (4 * (indptr[owners + 1] - np.arange(len(numbers))) <= lengths[owners])
    n_all = np.bincount(numbers[is_counted], minlength=len(runs))
    n_late = np.bincount(numbers[is_late], minlength=len(runs))
    closed = np.unique(owners[is_late] * len(runs) + numbers[is_late])
    n_texts = np.bincount(closed % max(len(runs), 1), minlength=len(runs))
    chosen = np.flatnonzero((n_texts >= FEWEST_TEXTS) & (n_late >= LEAST_SHARE * n_all))
    return sorted(filter(tokenizer.keeps, map(runs.__getitem__, chosen.tolist())))
