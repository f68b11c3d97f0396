"""The documents of a rerun: four fifths of a corpus."""

from pathlib import Path

import numpy as np

from psartm.storage.corpus_file import Corpus
from psartm.storage.regrouping import write_part
from psartm.util.keyed import keyed_order

FOLDS = 5


def left_out(n_documents: int, number: int) -> np.ndarray:
    """The positions that a rerun leaves out, in a random order. Reruns are numbered from 1.

    Five in a row leave out different documents, so no document decides all of them.
    """
    turn, fold = divmod(number - 1, FOLDS)
    size = n_documents // FOLDS
    order = np.array(keyed_order(n_documents, "rerun", turn))
    return order[fold * size : (fold + 1) * size]


class Resampler:
    """Writes the samples. They hold documents, so they are temporary files, outside any run."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._number = 0
        self._written: dict[tuple[str, float], Path] = {}  # The samples of that number.

    def sample(self, path: Path, number: int) -> Path:
        """The corpus of a rerun. It lasts until another number is asked for."""
        if number != self._number:
            for old in self._written.values():
                old.unlink()
            self._written = {}
            self._number = number
        with Corpus(path) as corpus:
            # Two updates on one input differ only in the frequencies.
            key = corpus.fingerprint, float(corpus.vocabulary.frequency.sum())
            if key not in self._written:
                is_kept = np.ones(corpus.n_documents, bool)
                is_kept[left_out(corpus.n_documents, number)] = False
                sample = self.scratch / f"sample-{len(self._written)}.h5"
                write_part(corpus, is_kept, sample)
                self._written[key] = sample
            return self._written[key]
