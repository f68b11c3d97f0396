"""The held-out perplexity and the log predictive probability of a finished model.

`held_out` and `log_predictive` define them, for rows of phi that a caller has at hand. Here a row
is prepared once for all batches, and a document's many small topics take little time.
"""

from typing import NamedTuple, Self

import numpy as np

from psartm.kernels.completing import Halves, Split, Variational, complete
from psartm.kernels.elementary import logs
from psartm.kernels.lanes import aligned_empty, padded
from psartm.kernels.thetas import Words
from psartm.scores import held_out, log_predictive
from psartm.scores.held_out import FREQUENCY_SHARE, Likelihood, Splitter
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.table import Dense
from psartm.util.iterables import lengths_of, runs_of

KEPT_VALUES = 2**26  # A process keeps the rows of the most frequent words, up to so many values.
GROUP_VALUES = 2**22  # Rows are made dense in groups of about so many values.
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
        self._kept = _KeptRows.of(model.vocabulary, modality, len(self._live) + 1)

    def __reduce__(self) -> tuple[type, tuple[Model, str]]:
        return type(self), (self._model, self._modality)

    def likelihood(self, batch: Batch) -> Likelihood:
        return self._completed(Splitter(batch), self._refs(batch), None)

    def scores(self, batch: Batch) -> Completed:
        splitter = Splitter(batch)
        phi = self._refs(batch)
        split = _split(batch, phi, *log_predictive.split(splitter))
        step = log_predictive.step_of(self._model.topics.prior[self._live])
        second = Variational.of(split, step, log_predictive.TOLERANCE)
        likelihood = self._completed(splitter, phi, second)
        hidden = Batch(split.hidden.indptr, split.hidden.words, split.hidden.counts, batch.rows)
        lpp = log_predictive.parts_of(hidden, hidden.counts, split.probabilities)
        return Completed(likelihood, lpp)

    def _completed(
        self, splitter: Splitter, phi: np.ndarray, second: Variational | None
    ) -> Likelihood:
        """`phi` comes from `_refs`. This fills in the rows that are not kept, as it needs them."""
        batch = splitter.batch
        n_topics = len(self._live)
        seen = splitter.seen(held_out.SEEN_SHARE)
        split = _split(batch, phi, seen, batch.counts - seen)
        halves = Halves.of(split, n_topics, held_out.smoothing_of(n_topics), held_out.INNER_PASSES)
        is_missing = self._kept.places[batch.rows] == NOT_KEPT
        entries = np.flatnonzero(is_missing.take(batch.words))
        bounds = entries.searchsorted(batch.indptr)
        for documents in runs_of(lengths_of(bounds) * n_topics, GROUP_VALUES):
            own = entries[bounds[documents.start] : bounds[documents.stop]]
            words = np.unique(batch.words[own])
            table = self._dense(batch.rows[words])
            phi[words] = table.refs()
            complete(documents, split, halves, second)
        counts = split.hidden.counts.astype(np.float64)
        p_wd = (1 - FREQUENCY_SHARE) * split.probabilities.astype(np.float64)
        return Likelihood(float((counts * logs(p_wd)).sum()), float(counts.sum()))

    def _refs(self, batch: Batch) -> np.ndarray:
        """The refs of the batch's rows. Only those of the kept rows are valid."""
        kept = self._kept
        places = kept.places[batch.rows]
        new = batch.rows[(places != NOT_KEPT) & ~kept.is_filled[places]]
        step = GROUP_VALUES // kept.table.width + 1
        for start in range(0, len(new), step):
            rows = new[start : start + step]
            kept.table.values[kept.places[rows]] = self._dense(rows).values
            kept.is_filled[kept.places[rows]] = True
        return kept.table.refs(places)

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


class _KeptRows(NamedTuple):
    """A row is filled when it is first needed. Threads that both do so write the same values."""

    places: np.ndarray  # (W,): each row's place in the table, or NOT_KEPT.
    table: Dense
    is_filled: np.ndarray

    @classmethod
    def of(cls, vocabulary: Vocabulary, modality: str, width: int) -> Self:
        span = vocabulary.span(modality)
        order = np.argsort(-vocabulary.document_frequency[span], kind="stable")
        rows = span.start + order[: KEPT_VALUES // padded(width)]
        places = np.full(len(vocabulary), NOT_KEPT)
        places[rows] = np.arange(len(rows))
        return cls(places, Dense(aligned_empty(len(rows), width), width), np.zeros(len(rows), bool))


def _split(batch: Batch, phi: np.ndarray, seen: np.ndarray, hidden: np.ndarray) -> Split:
    """`seen` and `hidden` have a count for each entry."""
    others = _words(batch, phi, hidden)
    return Split(_words(batch, phi, seen), others, np.empty(len(others.words), np.float32))


def _words(batch: Batch, phi: np.ndarray, counts: np.ndarray) -> Words:
    entries = np.flatnonzero(counts > 0)
    indptr = entries.searchsorted(batch.indptr)
    weights = np.ones(len(phi), np.float32)
    return Words(indptr, batch.words.take(entries), counts.take(entries), weights, phi)
