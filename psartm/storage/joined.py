"""An update's corpus together with the corpora that came before it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from psartm.storage.batch import Batch
from psartm.storage.cards import CardColumns
from psartm.storage.corpus_file import Corpus
from psartm.storage.orders import joined_orders


@contextmanager
def opened(paths: Sequence[Path]) -> Iterator[list[Corpus]]:
    with ExitStack() as stack:
        yield [stack.enter_context(Corpus(path)) for path in paths]


class JoinedCorpus(Corpus):
    """The batches of all corpora, as bags of tokens in the vocabulary of the last one."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        last = corpora[-1]
        self._corpora = corpora
        self.path = last.path
        self.version = last.version
        self.fingerprint = last.fingerprint
        self.vocabulary = last.vocabulary
        self.reading = last.reading
        self.orders = joined_orders(corpus.orders for corpus in corpora)
        self._firsts = list(accumulate((corpus.n_batches for corpus in corpora), initial=0))
        self.n_batches = self._firsts[-1]
        self.n_originals = sum(corpus.n_originals for corpus in corpora)
        self.n_documents = sum(corpus.n_documents for corpus in corpora)
        self.largest_batch = max(corpus.largest_batch for corpus in corpora)
        self._rows = [corpus.vocabulary.rows_in(last.vocabulary) for corpus in corpora]

    @cached_property
    def totals(self) -> np.ndarray:
        """They include the tokens of any word that an edit has since removed."""
        totals = []
        for corpus in self._corpora:
            own = np.c_[list(corpus.vocabulary.modalities)] == list(self.vocabulary.modalities)
            totals.append(corpus.totals @ own)
        return np.vstack(totals)

    @property
    def has_edges(self) -> bool:
        return False

    def batch(self, index: int, *, with_copies: bool = False) -> Batch:
        number = bisect_right(self._firsts, index) - 1
        batch = self._corpora[number].batch(index - self._firsts[number], with_copies=with_copies)
        rows = self._rows[number][batch.rows][batch.words]
        return Batch.from_entries(batch.indptr, rows, batch.counts)

    def columns(self, index: int) -> CardColumns:
        number = bisect_right(self._firsts, index) - 1
        return self._corpora[number].columns(index - self._firsts[number])
