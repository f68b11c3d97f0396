"""Applying a trained model to documents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Batch, in_groups
from psartm.corpus.document import Document
from psartm.corpus.vocabulary import UNKNOWN
from psartm.errors import InputError
from psartm.kernels import e_step
from psartm.kernels.lanes import aligned_zeros
from psartm.scores.coherence import TOP_WORDS, Coherence
from psartm.scores.held_out import HeldOutPerplexity
from psartm.storage.model_file import Model

BATCH_SIZE = 1000
INNER_PASSES = 50  # Theta is the product here, so it gets more care than in training.
NO_KNOWN_WORDS, FALLBACK = "no_known_words", "fallback"


class Thetas(NamedTuple):
    values: np.ndarray  # (D, T) float32; each row sums to 1.
    flags: np.ndarray  # (D,) str: empty, NO_KNOWN_WORDS or FALLBACK.


class Inference:
    """A document's theta depends on that document and the model, and on nothing else."""

    def __init__(self, model: Model) -> None:
        self._model, self._live = model, np.flatnonzero(~model.topics.dead)
        n_live = len(self._live)
        self._phi = aligned_zeros(len(model.phi), n_live)
        self._phi[:, :n_live] = model.phi[:, self._live]
        vocabulary = model.vocabulary
        # A word that training never saw, or that sparsing took from every topic, tells nothing.
        telling = (vocabulary.frequency > 0) & self._phi.any(axis=1)
        self._weights = model.modality_weights[vocabulary.modality_of_row] * telling
        inner_passes = model.settings["train"]["inner_passes"] or INNER_PASSES
        self._step = e_step.Step.of(model.topics.prior[self._live], inner_passes)

    def thetas(self, batch: Batch) -> Thetas:
        weights, n_live = self._weights[batch.rows], len(self._live)
        thetas, _, fell_back = e_step.fit_thetas(batch, weights, self._phi, self._step)
        live = thetas[:, :n_live]
        blank = batch.matrix() @ weights == 0
        live[blank] = 1 / n_live
        values = np.zeros((batch.n_documents, self._model.n_topics), np.float32)
        values[:, self._live] = live
        return Thetas(values, np.select([blank, fell_back], [NO_KNOWN_WORDS, FALLBACK], ""))

    def transform(self, documents: Iterable[Document]) -> Iterator[tuple[list[str], Thetas]]:
        """The ids and thetas of the documents, in order, some at a time."""
        encode = self._model.vocabulary.encode
        for group in in_groups(enumerate(documents), BATCH_SIZE):
            batch = Batch.from_documents([encode(document.bags) for _, document in group])
            yield [document.id_at(position) for position, document in group], self.thetas(batch)


@dataclass(frozen=True)
class Evaluation:
    documents: int
    perplexity: float
    unknown_share: float
    npmi: float | None
    npmi_by_topic: list[float | None]


def evaluate(model: Model, documents: Iterable[Document]) -> Evaluation:
    """Score the main modality. Unknown words are dropped first, so they change no score."""
    vocabulary, main = model.vocabulary, model.main_modality
    span = vocabulary.span(main)
    known = np.flatnonzero(vocabulary.frequency[span]) + span.start
    place = np.full(len(vocabulary) + 1, UNKNOWN, np.int32)  # The last is for the row UNKNOWN.
    place[known] = np.arange(len(known))
    held_out = HeldOutPerplexity(
        model.phi[np.ix_(known, ~model.topics.dead)], vocabulary.shares[known]
    )
    coherence = Coherence([place[rows] for rows in model.top_rows(main, TOP_WORDS)])

    n_documents, tokens, unknown = 0, 0.0, 0.0
    for group in in_groups(documents, BATCH_SIZE):
        encoded = []
        for document in group:
            bags = {
                k: bag for k, bag in document.bags.items() if vocabulary.modality_for(k) == main
            }
            rows, counts = vocabulary.encode(bags)
            encoded.append((place[rows], counts))
            tokens += float(counts.sum(dtype=np.float64))
            unknown += float(counts[place[rows] == UNKNOWN].sum(dtype=np.float64))
        batch = Batch.from_documents(encoded)
        held_out.add(batch)
        coherence.add(batch)
        n_documents += len(group)
    if not held_out.tokens:
        raise InputError(f"The input holds no word that the model knows in the modality {main!r}.")

    by_topic = coherence.by_topic()
    scored = [npmi for npmi in by_topic if npmi is not None]
    npmi = float(np.mean(scored)) if scored else None
    return Evaluation(n_documents, held_out.value, unknown / tokens, npmi, by_topic)
