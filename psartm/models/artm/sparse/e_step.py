"""The sparse E-step of one batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from psartm.kernels.active.arrays import Columns, Entries
from psartm.kernels.active.fitting import DICE, Rounding
from psartm.kernels.active.voting import Votes, votes_of
from psartm.kernels.lanes import LANES
from psartm.kernels.randomness import keyed_noise
from psartm.models.artm.objective import Objective, Term
from psartm.models.artm.sparse.active import MOST_CELLS, MOST_SLOTS, ActiveTopics, slot_counts
from psartm.models.artm.stepwise import theta_term
from psartm.models.artm.tokens import token_counts
from psartm.models.batches import LoadedBatch
from psartm.regularizers.hooks import ThetaView
from psartm.regularizers.hooks.batch_views import Documents
from psartm.storage.batch import Batch
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.sparse_sums import SparseSums
from psartm.tables.table import placed
from psartm.util.iterables import runs_of
from psartm.util.keyed import keyed_hash

INNER_PASSES = 7
DISCOUNT = 0.6  # In tokens. See `kernels.active.fitting`.
# A token is pushed as this many grains. With 4, rare words lose their topics by chance.
GRAINS = 16


class SparseDirective(NamedTuple):
    """What the scheduler tells a worker with each batch."""

    pass_number: int
    columns: Columns
    generosity: float  # The factor for each document's number of slots.
    sizes: np.ndarray  # n_t (T,). Empty unless a regularizer needs it.
    is_watched: bool = False  # See `psartm.models.artm.watch`.


class SparseEStep:
    """Fits the documents of a batch, and pushes their counts as small whole numbers."""

    def __init__(
        self, objective: Objective, vocabulary: Vocabulary, seed: int, inner_passes: int | None
    ) -> None:
        self._objective = objective
        self._seed = seed
        self._inner_passes = inner_passes or objective.inner_passes(INNER_PASSES)
        self._modalities = vocabulary.modality_of_row
        tokens = token_counts(vocabulary)
        self._weights = objective.count_weights[self._modalities]
        self._discount = DISCOUNT * tokens[objective.main] * objective.weights[objective.main]
        # A very frequent word gets coarser grains, so that its sum fits in 32 bits.
        finest = 2**30 / np.maximum(vocabulary.frequency, 1e-20)
        scales = np.minimum(GRAINS / tokens[self._modalities], finest) * (self._weights > 0)
        self.scales = scales.astype(np.float32)  # (W,): the whole number for a count of 1.

    def terms(self, pass_number: int) -> list[Term]:
        """The theta regularizers that must be called between the inner passes."""
        return [term for term in self._objective.theta_terms(pass_number) if not term.is_factor]

    def run(
        self,
        loaded: LoadedBatch,
        refs: np.ndarray,
        sums: SparseSums,
        directive: SparseDirective,
        parts: defaultdict[str, float],
    ) -> Iterator[tuple[slice, ActiveTopics]]:
        """Push the counts and add to the score parts, a group of documents at a time."""
        n_topics = len(directive.columns.prior) - 1
        split = loaded.split
        key = "dice", self._seed, directive.pass_number, loaded.number
        dice = keyed_noise([""], DICE + MOST_SLOTS * LANES, *key)[0]
        batch, places = split.shaping if split else (loaded.batch, slice(None))
        scales = self.scales.take(loaded.rows)
        is_scored = self._modalities.take(loaded.rows) == self._objective.main

        def push(
            active: ActiveTopics, part: slice, places: np.ndarray | slice, n_passes: int
        ) -> tuple[float, float, np.ndarray]:
            """Return the log-likelihood, the tokens in it, and each document's used slots."""
            used = np.empty(active.n_documents, np.int64)
            own_key = np.uint64(keyed_hash(*key, part.start))
            rounding = Rounding(scales[places], is_scored[places], dice, own_key, used)
            likelihood, n_tokens = active.fit(n_passes, self._discount, rounding)
            counts = active.rounded_counts(rounding)
            sums(counts if isinstance(places, slice) else placed(counts, places, len(refs)))
            return likelihood, n_tokens, used

        shaping = replace(loaded, batch=batch)
        for part, active, n_passes in self._groups(shaping, refs[places], directive):
            likelihood, n_tokens, used = push(active, part, places, n_passes)
            if split:
                entries = self._entries(split.passive.batch, refs[split.passive.places])
                push(active.held_for(entries, part), part, split.passive.places, n_passes=0)
            n_documents = int(np.count_nonzero(np.diff(active.entries.indptr)))
            parts["log_likelihood"] += likelihood
            parts["tokens"] += n_tokens
            parts["documents"] += n_documents
            parts["theta_zeros"] += n_documents * n_topics - int((used - 1).sum())
            yield part, active

    def drawn_topics(
        self, loaded: LoadedBatch, refs: np.ndarray, directive: SparseDirective, starts: np.ndarray
    ) -> np.ndarray:
        """Draw a topic for each token. Those of row r are at starts[r] : starts[r + 1]."""
        topics = np.empty(starts[-1], np.int32)
        places = starts[:-1].copy()
        random = np.array([keyed_hash("first topics", self._seed, loaded.number)], np.uint64)
        for _, active, n_passes in self._groups(loaded, refs, directive):
            active.fit(n_passes, self._discount)
            active.draw_topics(random, places, topics)
        return topics

    def _entries(self, batch: Batch, refs: np.ndarray) -> Entries:
        weights = self._weights.take(batch.rows)
        modalities = self._modalities.take(batch.rows)
        return Entries(batch.indptr, batch.words, batch.counts, weights, modalities, refs)

    def _groups(
        self, loaded: LoadedBatch, refs: np.ndarray, directive: SparseDirective
    ) -> Iterator[tuple[slice, ActiveTopics, int]]:
        """Each group of documents, its active topics, and the inner passes that they still need."""
        batch = loaded.batch
        columns = directive.columns
        terms = self.terms(directive.pass_number)
        entries = self._entries(batch, refs)
        votes = votes_of(entries, columns)
        n_slots = slot_counts(batch.indptr, len(columns.prior) - 1, directive.generosity)
        sizes = np.diff(batch.indptr) * n_slots + 4 * sum(len(t.scope.topics) for t in terms)
        for part in runs_of(sizes, MOST_CELLS):
            active = ActiveTopics(entries, columns, n_slots, part, is_stepwise=bool(terms))
            active.choose(votes)
            if terms:
                documents = Documents(batch, loaded.cards, part)
                self._fit_with(terms, active, votes, documents, directive)
            yield part, active, 0 if terms else self._inner_passes

    def _fit_with(
        self,
        terms: Sequence[Term],
        active: ActiveTopics,
        votes: Votes,
        documents: Documents,
        directive: SparseDirective,
    ) -> None:
        """Make the inner passes one by one. Each regularizer sees its own topics densely."""
        prior = directive.columns.prior + directive.columns.sparsing

        def additions(inner: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            totals = np.maximum(active.masses + directive.columns.prior.sum(), 1e-30)[:, None]
            for scope, weight in terms:
                counts = active.counts(scope.topics).astype(np.float64)
                smoothed = counts + prior[scope.topics]
                theta = (np.maximum(smoothed, 0) / totals).astype(np.float32)
                view = ThetaView(scope, inner, theta, counts, smoothed, directive.sizes, documents)
                yield scope.topics, theta_term(view, weight, self._objective.document_mass)

        # A topic that a regularizer gives to a document must be active there, so they vote too.
        if favoured := [(topics, term) for topics, term in additions(0) if term.max() > 0]:
            favours = np.zeros((active.n_documents, active.n_topics), np.float32)
            for topics, term in favoured:
                favours[:, topics] += term
            active.choose(votes, favours)
        for inner in range(self._inner_passes + 1):
            active.slots.terms[:] = 0
            for topics, term in additions(max(inner - 1, 0)):
                active.add_terms(topics, term)
            if inner < self._inner_passes:
                active.fit(1, self._discount)
