"""The E-step of one batch."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from psartm.kernels.fixed_point import Sums
from psartm.kernels.lanes import aligned_zeros
from psartm.kernels.likelihood import log_likelihood
from psartm.kernels.thetas import Fit, Step, Words, fit_thetas
from psartm.kernels.word_counts import count_words, fold_rows
from psartm.models.artm.edge_step import EdgeStep
from psartm.models.artm.objective import Objective
from psartm.models.artm.stepwise import Fitter
from psartm.models.artm.transactions import parts_of
from psartm.models.batches import LoadedBatch
from psartm.models.passive import Selection
from psartm.regularizers.hooks.batch_views import Documents
from psartm.storage.edges import Edges
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.cache import Rows
from psartm.tables.table import Dense, unpacked

LIKELIHOOD = "log_likelihood", "tokens", "unexplained"


class DenseDirective(NamedTuple):
    """What the scheduler tells a worker with each ARTM batch."""

    pass_number: int
    step: Step
    sizes: np.ndarray  # n_t (T,). Empty unless a regularizer may need it.
    is_watched: bool = False  # See `psartm.models.artm.watch`.


class EStep:
    """Fits the thetas of a batch, adds its counts n_wt to the sums, and scores it."""

    def __init__(
        self, objective: Objective, vocabulary: Vocabulary, scored: Callable[..., dict[str, float]]
    ) -> None:
        self._objective = objective
        self._vocabulary = vocabulary
        self._scored = scored
        self._weights = objective.weights[vocabulary.modality_of_row]
        self._is_main = vocabulary.modality_of_row == objective.main
        self._frequencies = vocabulary.shares * self._is_main

    def run(
        self, loaded: LoadedBatch, table: Rows, sums: Sums, directive: DenseDirective
    ) -> dict[str, float]:
        rows = table.for_computing()
        step = directive.step
        phi = cache(lambda: unpacked(rows.refs, step.n_topics, np.float32))
        if loaded.is_test:
            return self._scored(loaded, phi, step, None)
        split = loaded.split
        batch, places = split.shaping if split else (loaded.batch, slice(None))
        terms = self._objective.theta_terms(directive.pass_number)
        mass = self._objective.document_mass
        fitter = Fitter(step, terms, directive.sizes, mass, Documents(batch, loaded.cards))
        if loaded.edges is None:
            words = Words.of(batch, rows.refs[places], self._weights.take(batch.rows))
            fit = fitter.fit(words)
            entries = count_words(words, step, fit, _sums_at(sums, places))
            likelihood = log_likelihood(entries, self._frequencies.take(batch.rows))
        else:
            fit, likelihood = self._by_edges(
                loaded.edges, loaded.rows, phi(), fitter, sums, directive
            )
        if split:
            _count_passive(split.passive, rows, step, fit, sums)
        return {
            **dict(zip(LIKELIHOOD, likelihood, strict=True)),
            "documents": int(np.count_nonzero(np.diff(batch.indptr))),
            "theta_zeros": batch.n_documents * step.n_topics
            - int(np.count_nonzero(fit.thetas > 0)),
            "fallbacks": int(fit.fell_back.sum()),
            **self._scored(loaded, phi, step, fit.thetas[:, : step.n_topics]),
        }

    def likelihood(
        self, documents: Selection, table: Rows, sums: Sums, step: Step
    ) -> tuple[float, float]:
        """The log-likelihood and the tokens of some documents. Their counts are scaled to 0."""
        batch, places = documents
        rows = table.for_computing()  # It owns the memory that its refs point to.
        words = Words.of(batch, rows.refs[places], self._weights.take(batch.rows))
        muted = _sums_at(sums._replace(scales=np.zeros_like(sums.scales)), places)
        entries = count_words(words, step, fit_thetas(words, step), muted)
        return log_likelihood(entries, self._frequencies.take(batch.rows))[:2]

    def _by_edges(
        self,
        edges: Edges,
        rows: np.ndarray,
        phi: Dense,
        fitter: Fitter,
        sums: Sums,
        directive: DenseDirective,
    ) -> tuple[Fit, tuple[float, float, float]]:
        """The E-step for transactions or running text. Return the fit and the likelihood sums."""
        objective = self._objective
        counts = aligned_zeros(len(rows), phi.width)
        terms = objective.text_terms(directive.pass_number)
        step = EdgeStep(fitter, terms, self._vocabulary.shares[rows], self._is_main[rows])
        parts = parts_of(edges, phi, self._weights[rows], objective.type_weights)
        fits, likelihoods = zip(*(step.count(part, counts) for part in parts), strict=True)
        fold_rows(counts, sums)
        return Fit(*map(np.concatenate, zip(*fits, strict=True))), tuple(
            np.sum(likelihoods, axis=0)
        )


def _count_passive(passive: Selection, rows: Rows, step: Step, fit: Fit, sums: Sums) -> None:
    """These tokens have no vote in theta, so the step has none to take out."""
    words = Words.of(passive.batch, rows.refs[passive.places])
    count_words(words, step._replace(collapsed=False), fit, _sums_at(sums, passive.places))


def _sums_at(sums: Sums, places: np.ndarray | slice) -> Sums:
    return sums._replace(
        refs=sums.refs[places], scales=sums.scales[places], lock_index=sums.lock_index[places]
    )
