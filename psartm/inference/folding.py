"""Theta by EM, with phi held fixed."""

import numpy as np

from psartm.corpus.batch import Batch
from psartm.corpus.chunks import Chunk
from psartm.inference.base import FALLBACK, NO_KNOWN_WORDS, Inference, Thetas, joined
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.models.artm.transactions import parts_of
from psartm.tables.cache import Rows
from psartm.tables.table import Dense

INNER_PASSES = 50  # Theta is the product here, so it gets more care than in training.


class Folding(Inference):
    def of_batch(self, batch: Batch) -> Thetas:
        table, places = self.model.phi, batch.rows
        if "floor" in self.model.arrays:
            batch, _ = self.telling(batch)
            table, places = self.model.rows(batch.rows), np.arange(len(batch.rows))
        phi = Rows.of(table, places).for_computing()
        return self._fitted(Words(*batch[:3], self.weights[batch.rows], phi.refs))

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
            edges.renumbered(rows).over(batch.rows), phi, self.weights[batch.rows], type_weights
        )
        return joined([self._fitted(part.words) for part in parts])

    def _fitted(self, words: Words) -> Thetas:
        inner_passes = self.model.settings["train"]["inner_passes"] or INNER_PASSES
        thetas, _, fell_back = fit_thetas(words, Step.of(self.model.topics.prior, inner_passes))
        values, live = thetas[:, : self.model.n_topics].copy(), ~self.model.topics.dead
        blank = np.diff(np.append(0, np.cumsum(words.weights[words.words] > 0))[words.indptr]) == 0
        values[blank] = live / live.sum()
        return Thetas(values, np.select([blank, fell_back], [NO_KNOWN_WORDS, FALLBACK], ""))
