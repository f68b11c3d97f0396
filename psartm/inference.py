"""Applying a trained model to documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Batch
from psartm.corpus.chunks import Chunk, Mapper
from psartm.corpus.vocabulary import UNKNOWN
from psartm.errors import InputError
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.scores.coherence import TOP_WORDS, Coherence
from psartm.scores.held_out import Likelihood, held_out_likelihood
from psartm.storage.model_file import Model
from psartm.tables.cache import Rows

INNER_PASSES = 50  # Theta is the product here, so it gets more care than in training.
NO_KNOWN_WORDS, FALLBACK = "no_known_words", "fallback"


class Thetas(NamedTuple):
    values: np.ndarray  # (D, T) float32; each row sums to 1.
    flags: np.ndarray  # (D,) str: empty, NO_KNOWN_WORDS or FALLBACK.


class Inference:
    """A document's theta depends on that document and the model, and on nothing else."""

    def __init__(self, model: Model) -> None:
        self.model, vocabulary = model, model.vocabulary
        # A word that training never saw, or that sparsing took from every topic, tells nothing.
        telling = (vocabulary.frequency > 0) & model.phi.filled_rows()
        self._weights = model.modality_weights[vocabulary.modality_of_row] * telling
        inner_passes = model.settings["train"]["inner_passes"] or INNER_PASSES
        self._step = Step.of(model.topics.prior, inner_passes)

    def of_batch(self, batch: Batch) -> Thetas:
        weights, phi = (
            self._weights[batch.rows],
            Rows.of(self.model.phi, batch.rows).for_computing(),
        )
        thetas, _, fell_back = fit_thetas(Words(*batch[:3], weights, phi.refs), self._step)
        values, live = thetas[:, : self.model.n_topics].copy(), ~self.model.topics.dead
        blank = batch.matrix() @ weights == 0
        values[blank] = live / live.sum()
        return Thetas(values, np.select([blank, fell_back], [NO_KNOWN_WORDS, FALLBACK], ""))

    def of_chunk(self, chunk: Chunk) -> Thetas:
        return self.of_batch(chunk.batch(self.model.vocabulary.rows_of(chunk.tokens)))


@dataclass(frozen=True)
class Evaluation:
    documents: int
    perplexity: float
    unknown_share: float
    npmi: float | None
    npmi_by_topic: list[float | None]


def evaluate(model: Model, chunks: Iterable[Chunk], mapper: Mapper = map) -> Evaluation:
    """Score the main modality. Unknown words are dropped first, so they change no score."""
    vocabulary, main = model.vocabulary, model.main_modality
    coherence = Coherence(model.top_rows(main, TOP_WORDS))

    def score(chunk: Chunk) -> tuple[Batch, Likelihood, float]:
        is_main = np.concatenate(
            [
                np.full(len(tokens), vocabulary.modality_for(key) == main)
                for key, tokens in chunk.tokens
            ]
        )
        rows = vocabulary.rows_of(chunk.tokens)
        known = is_main & (rows != UNKNOWN) & (vocabulary.frequency[rows] > 0)
        batch = chunk.batch(np.where(known, rows, UNKNOWN))
        phi = model.phi.take(batch.rows).array()[:, ~model.topics.dead]
        unknown = chunk.counts.sum(axis=0, dtype=np.float64)[is_main & ~known].sum()
        return batch, held_out_likelihood(batch, phi, vocabulary.shares[batch.rows]), float(unknown)

    n_documents, likelihood, known, unknown = 0, Likelihood(), 0.0, 0.0
    for batch, own_likelihood, own_unknown in mapper(score, chunks):
        coherence.add(batch)
        n_documents, likelihood = n_documents + batch.n_documents, likelihood.plus(own_likelihood)
        known, unknown = known + float(batch.counts.sum(dtype=np.float64)), unknown + own_unknown
    if not likelihood.tokens:
        raise InputError(f"The input holds no word that the model knows in the modality {main!r}.")

    by_topic = coherence.by_topic()
    scored = [npmi for npmi in by_topic if npmi is not None]
    npmi = float(np.mean(scored)) if scored else None
    return Evaluation(
        n_documents, likelihood.perplexity, unknown / (known + unknown), npmi, by_topic
    )
