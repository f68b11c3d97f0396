"""The held-out perplexity and the log predictive probability of a finished model.

`held_out` and `log_predictive` define them, for rows of phi that a caller has at hand. Here a row
is prepared once for all batches, and a document's many small topics take little time.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from psartm.kernels.completing import completed_thetas, fill_probabilities
from psartm.kernels.elementary import logs
from psartm.kernels.gammas import fit_gammas
from psartm.kernels.lanes import aligned_empty
from psartm.kernels.thetas import Words
from psartm.scores import held_out, log_predictive
from psartm.scores.held_out import FREQUENCY_SHARE, Likelihood, Splitter
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.tables.table import Dense
from psartm.util.iterables import lengths_of, runs_of

KEPT_VALUES = 2**26  # A process keeps the rows of the most frequent words, up to so many values.
# The rows of a group of documents hold about so many values. Both fits of a group follow each
# other, so the second one finds the rows in the CPU's cache.
GROUP_VALUES = 2**23
NOT_KEPT = -1


class Completed(NamedTuple):
    likelihood: Likelihood
    lpp: dict[str, float]  # The parts of that score.


class Completion:
    """Scores batches. They may hold only words of the modality that training has seen."""

    def __init__(self, model: Model, modality: str) -> None:
        self._model = model
        self._modality = modality
        self._live = np.flatnonzero(~model.topics.dead)

    def __reduce__(self) -> tuple[type, tuple[Model, str]]:
        return type(self), (self._model, self._modality)

    def likelihood(self, batch: Batch) -> Likelihood:
        halves = _Split.of(batch, Splitter(batch).seen(held_out.SEEN_SHARE))
        for documents, phi in self._groups(batch):
            self._complete_halves(halves, documents, phi)
        return _likelihood(halves)

    def scores(self, batch: Batch) -> Completed:
        splitter = Splitter(batch)
        halves = _Split.of(batch, splitter.seen(held_out.SEEN_SHARE))
        fifths = _Split.of(batch, *log_predictive.split(splitter))
        step = log_predictive.step_of(self._model.topics.prior[self._live])
        for documents, phi in self._groups(batch):
            self._complete_halves(halves, documents, phi)
            seen = _words(fifths.seen, documents, phi)
            gammas, _ = fit_gammas(seen, step, log_predictive.TOLERANCE, prunes=True)
            fifths.predict(documents, phi, gammas, gammas.sum(axis=1))
        hidden = fifths.hidden
        lpp = log_predictive.parts_of(hidden, hidden.counts, fifths.probabilities)
        return Completed(_likelihood(halves), lpp)

    def _complete_halves(self, halves: "_Split", documents: slice, phi: np.ndarray) -> None:
        n_topics = len(self._live)
        seen = _words(halves.seen, documents, phi)
        smoothing = held_out.smoothing_of(n_topics)
        thetas = completed_thetas(seen, n_topics, smoothing, held_out.INNER_PASSES)
        halves.predict(documents, phi, thetas, thetas[:, n_topics] / (1 - FREQUENCY_SHARE))

    def _groups(self, batch: Batch) -> Iterator[tuple[slice, np.ndarray]]:
        """Some documents at a time, with the refs of the batch's rows. Theirs are valid."""
        kept = self._kept
        places = kept.places[batch.rows]
        is_kept = places != NOT_KEPT
        is_new = is_kept & ~kept.is_filled[places]
        for rows in np.array_split(batch.rows[is_new], self._n_groups(int(is_new.sum()))):
            kept.table.values[kept.places[rows]] = self._dense(rows).values
            kept.is_filled[kept.places[rows]] = True
        phi = kept.table.refs(places)
        for documents in runs_of((lengths_of(batch.indptr) + 1) * len(self._live), GROUP_VALUES):
            words = batch.words[batch.indptr[documents.start] : batch.indptr[documents.stop]]
            others = np.unique(words[~is_kept[words]])
            table = self._dense(batch.rows[others])  # It lives until the next group.
            phi[others] = table.refs()
            yield documents, phi

    def _n_groups(self, n_rows: int) -> int:
        return n_rows * len(self._live) // GROUP_VALUES + 1

    def _dense(self, rows: np.ndarray) -> Dense:
        """The rows in the topics that are alive, with the floor of `kernels.completing`."""
        model = self._model
        phi = model.phi.rows(rows).array()
        if len(self._live) < model.n_topics:
            phi = phi[:, self._live]
        table = Dense(aligned_empty(len(rows), len(self._live) + 1), len(self._live) + 1)
        np.maximum(phi, np.float32(log_predictive.LEAST_PHI), out=table.array()[:, :-1])
        table.values[:, table.width :] = 0
        odds = FREQUENCY_SHARE / (1 - FREQUENCY_SHARE)
        table.array()[:, -1] = odds * model.vocabulary.shares[rows]
        return table

    @cached_property
    def _kept(self) -> "_KeptRows":
        vocabulary = self._model.vocabulary
        span = vocabulary.span(self._modality)
        width = len(self._live) + 1
        order = np.argsort(-vocabulary.document_frequency[span], kind="stable")
        rows = span.start + order[: KEPT_VALUES // width]
        places = np.full(len(vocabulary), NOT_KEPT)
        places[rows] = np.arange(len(rows))
        table = Dense(aligned_empty(len(rows), width), width)
        return _KeptRows(places, table, np.zeros(len(rows) + 1, bool))


class _KeptRows(NamedTuple):
    """A row is filled when it is first needed. Threads that both do so write the same values."""

    places: np.ndarray  # (W,): each row's place in the table, or NOT_KEPT.
    table: Dense
    is_filled: np.ndarray


class _Split(NamedTuple):
    """The two parts of a batch's documents. Both have all of its rows."""

    seen: Batch
    hidden: Batch
    probabilities: np.ndarray  # p(w | d) for each hidden entry.

    @classmethod
    def of(cls, batch: Batch, seen: np.ndarray, hidden: np.ndarray | None = None) -> "_Split":
        others = _with_counts(batch, batch.counts - seen if hidden is None else hidden)
        return cls(_with_counts(batch, seen), others, np.empty(len(others.words), np.float32))

    def predict(
        self, documents: slice, phi: np.ndarray, masses: np.ndarray, totals: np.ndarray
    ) -> None:
        """Set the probabilities of some documents, whose thetas are masses (D, P) / totals (D,)."""
        words = _words(self.hidden, documents, phi)
        fill_probabilities(words, masses, self.probabilities)
        own = self.probabilities[words.indptr[0] : words.indptr[-1]]
        own /= totals.repeat(lengths_of(words.indptr))


def _with_counts(batch: Batch, counts: np.ndarray) -> Batch:
    entries = np.flatnonzero(counts > 0)
    indptr = entries.searchsorted(batch.indptr)
    return batch._replace(indptr=indptr, words=batch.words[entries], counts=counts[entries])


def _words(batch: Batch, documents: slice, phi: np.ndarray) -> Words:
    return Words.of(batch._replace(indptr=batch.indptr[documents.start : documents.stop + 1]), phi)


def _likelihood(halves: _Split) -> Likelihood:
    counts = halves.hidden.counts.astype(np.float64)
    return Likelihood(float((counts * logs(halves.probabilities)).sum()), float(counts.sum()))
