"""The documents that a warm-up does not learn from, so that they show when it has ceased to gain.

The training loss cannot show that. It goes on falling while phi learns the documents by heart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from psartm.kernels.elementary import logs
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.models.options import WATCHED, has_moved
from psartm.models.passive import Selection, Split
from psartm.models.survey.sample import n_left_out
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus

SHARE = 0.05
MOST_DOCUMENTS = 2000
# The warm-up ends with the first pass that gains less than this share of what the topics explain.
# A fixed number would stop too soon where all topics are alike, as those of genes are.
LEAST_GAIN = 0.02
LEAST_EXPLAINED = 0.01


class Watch:
    """The first few documents of each batch."""

    def __init__(self, corpus: Corpus, main: int) -> None:
        """`main` is the modality that is scored."""
        self._vocabulary = corpus.vocabulary
        self._main = main
        n_documents = min(SHARE * corpus.n_documents, MOST_DOCUMENTS)
        self.n_first = max(round(n_documents / corpus.n_batches), 1)

    def warmup_length(self, history: Sequence[Scores]) -> int:
        """The passes of the warm-up. It is one more than those so far, if the warm-up goes on."""
        for number, (before, scores) in enumerate(pairwise(history), 2):
            explained = max(self._entropy - scores["loss"], LEAST_EXPLAINED)
            has_gained = before[WATCHED] - scores[WATCHED] > LEAST_GAIN * explained
            if not (has_gained or has_moved(before) or has_moved(scores)):
                return number
        return len(history) + 1

    @cached_property
    def _entropy(self) -> float:
        """The loss of a model that knows only the frequencies of the words."""
        shares = self._vocabulary.shares[self._vocabulary.modality_of_row == self._main]
        shares = shares[shares > 0]
        return -float((shares * logs(shares)).sum())

    def divided(self, loaded: LoadedBatch) -> tuple[LoadedBatch, Selection]:
        """The batch in which these documents are empty, and their tokens that shape the topics."""
        batch, places = loaded.split.shaping if loaded.split else (loaded.batch, slice(None))
        n_first = n_left_out(batch, self.n_first)
        first = batch.part(slice(0, max(n_first, 1)))
        first_places = np.arange(len(loaded.rows))[places][batch.rows.searchsorted(first.rows)]
        rest = replace(loaded, batch=_emptied(loaded.batch, n_first))
        if loaded.split:
            parts = (part._replace(batch=_emptied(part.batch, n_first)) for part in loaded.split)
            rest.split = Split(*parts)
        return rest, Selection(first, first_places)


def watched_parts(likelihood: float, n_tokens: float) -> dict[str, float]:
    return {"watched_likelihood": likelihood, "watched_tokens": n_tokens}


def watched_scores(parts: Mapping[str, float]) -> Scores:
    if "watched_tokens" not in parts:
        return {}
    return {WATCHED: -parts["watched_likelihood"] / (parts["watched_tokens"] or 1)}


def _emptied(batch: Batch, n_documents: int) -> Batch:
    start = batch.indptr[n_documents]
    indptr = np.maximum(batch.indptr - start, 0)
    return Batch(indptr, batch.words[start:], batch.counts[start:], batch.rows)
