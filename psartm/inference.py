"""Applying a trained model to documents."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Batch
from psartm.corpus.chunks import Chunk
from psartm.corpus.tf_idf import tf_idf
from psartm.errors import InputError
from psartm.kernels.products import matmul
from psartm.kernels.sampling.labeled import Chains, mean_counts
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.keyed import keyed_hash
from psartm.models.artm.transactions import parts_of
from psartm.models.sampling.family import MOST_IN_BATCH
from psartm.storage.model_file import Model
from psartm.tables.cache import Rows
from psartm.tables.table import Dense

INNER_PASSES = 50  # Theta is the product here, so it gets more care than in training.
DOCUMENTS_AT_ONCE = 64
NO_KNOWN_WORDS, FALLBACK = "no_known_words", "fallback"


class Thetas(NamedTuple):
    values: np.ndarray  # (D, T) float32; each row sums to 1.
    flags: np.ndarray  # (D,) str: empty, NO_KNOWN_WORDS or FALLBACK.


class Inference:
    """A document's theta depends on that document and the model, and on nothing else."""

    def __init__(self, model: Model, hidden: str | None = None) -> None:
        """The tokens of the `hidden` modality are ignored."""
        self.model, vocabulary = model, model.vocabulary
        # A word that training never saw, or that sparsing took from every topic, tells nothing.
        telling = (vocabulary.frequency > 0) & model.phi.filled_rows()
        if model.family != "artm":  # The others explain words alone.
            telling &= vocabulary.modality_of_row == 0
        if hidden:
            telling[vocabulary.span(hidden)] = False
        self._weights = model.modality_weights[vocabulary.modality_of_row] * telling
        inner_passes = model.settings["train"]["inner_passes"] or INNER_PASSES
        self._step = Step.of(model.topics.prior, inner_passes)

    def of_batch(self, batch: Batch) -> Thetas:
        if self.model.family == "lsa":
            return self._projected(batch)
        batch = batch.only(self._weights[batch.rows] > 0) if self.model.family != "artm" else batch
        if self.model.family == "labeled_lda":
            return self._sampled(batch)
        table, places = self.model.phi, batch.rows
        if "floor" in self.model.arrays:
            table, places = self.model.rows(places), np.arange(len(places))
        phi = Rows.of(table, places).for_computing()
        return self._fitted(Words(*batch[:3], self._weights[batch.rows], phi.refs))

    def of_chunk(self, chunk: Chunk) -> Thetas:
        model, options = self.model, self.model.settings["model"]
        rows = model.vocabulary.rows_of(chunk.tokens)
        batch = chunk.batch(rows)
        if not model.vocabulary.types or options.get("flatten", True):
            return self.of_batch(batch)
        edges, types = chunk.as_edges()
        phi = Dense(model.phi.take(batch.rows).padded(), model.n_topics)
        type_weights = np.array([options["transactions"].get(name, 1) for name in types])
        parts = parts_of(
            edges.renumbered(rows).over(batch.rows), phi, self._weights[batch.rows], type_weights
        )
        return joined([self._fitted(part.words) for part in parts])

    def _projected(self, batch: Batch) -> Thetas:
        """LSA's coordinates, which are no probabilities."""
        matrix = tf_idf(batch, (self.model.arrays["idf"] * self._weights)[batch.rows])
        flags = np.where(matrix.sum(axis=1) > 0, "", NO_KNOWN_WORDS)
        return Thetas(matrix @ self.model.rows(batch.rows).array(), flags)

    def _sampled(self, batch: Batch) -> Thetas:
        """Each document's chains are keyed by its content."""
        model, options = self.model, self.model.settings["model"]
        if (batch.counts != np.rint(batch.counts)).any() or batch.counts.sum() > MOST_IN_BATCH:
            raise InputError(
                f"A sampler needs whole counts, and at most {MOST_IN_BATCH:,} tokens at once."
            )
        chains, sizes = Chains(*(options[key] for key in Chains._fields)), None
        if options["prediction"] == "own_counts":
            sizes = model.arrays["sizes"][0] + options["beta"] * len(
                model.vocabulary.modalities[model.main_modality]
            )
        phi = model.rows(batch.rows).array()[:, ~model.topics.dead].astype(np.float64)
        masses = np.tile(model.topics.prior, (batch.n_documents, 1))
        for d, (rows, counts) in enumerate(batch.documents()):
            key = keyed_hash(
                model.settings["train"]["seed"], rows.tobytes().hex(), counts.tobytes().hex()
            )
            words, own = (
                np.repeat(np.arange(len(rows)), counts.astype(int)),
                phi[batch.rows.searchsorted(rows)],
            )
            masses[d, ~model.topics.dead] += mean_counts(
                words, own, sizes if sizes is None else sizes[~model.topics.dead], chains, key
            )
        flags = np.where(np.diff(batch.indptr), "", NO_KNOWN_WORDS)
        return Thetas((masses / masses.sum(axis=1, keepdims=True)).astype(np.float32), flags)

    def _fitted(self, words: Words) -> Thetas:
        thetas, _, fell_back = fit_thetas(words, self._step)
        values, live = thetas[:, : self.model.n_topics].copy(), ~self.model.topics.dead
        blank = np.diff(np.append(0, np.cumsum(words.weights[words.words] > 0))[words.indptr]) == 0
        values[blank] = live / live.sum()
        return Thetas(values, np.select([blank, fell_back], [NO_KNOWN_WORDS, FALLBACK], ""))


def joined(parts: Iterable[Thetas]) -> Thetas:
    return Thetas(*map(np.concatenate, zip(*parts, strict=True)))


class Predictor:
    """p(token | document) in one modality, from the document's other modalities."""

    def __init__(self, model: Model, modality: str) -> None:
        span = model.vocabulary.span(model.trained_modality(modality))
        if np.count_nonzero(model.modality_weights) < 2:
            raise InputError(f"The model has no modality but {modality!r} to predict that from.")
        self.inference, self.tokens = Inference(model, modality), model.vocabulary.tokens[span]
        self._phi = model.matrix(modality).T.copy()

    def probabilities(self, thetas: np.ndarray) -> np.ndarray:
        """(D, tokens). Each row sums to 1, unless the document's topics have no such token."""
        found = matmul(thetas, self._phi)
        return found / np.maximum(found.sum(axis=1, keepdims=True), np.float32(1e-30))

    def ranked(self, thetas: np.ndarray, n: int) -> Iterator[list[tuple[str, float]]]:
        """Each document's likeliest tokens."""
        for start in range(0, len(thetas), DOCUMENTS_AT_ONCE):
            for row in self.probabilities(thetas[start : start + DOCUMENTS_AT_ONCE]):
                yield [(self.tokens[i], float(row[i])) for i in np.argsort(-row, kind="stable")[:n]]
