"""ARTM as the engine sees it."""

from collections.abc import Mapping, Sequence
from math import fsum
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Batch
from psartm.corpus.file import Corpus
from psartm.errors import ConfigError
from psartm.kernels.fixed_point import Sums
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.kernels.word_counts import count_words
from psartm.keyed import keyed_hash
from psartm.models.artm import m_step
from psartm.models.artm.objective import Objective
from psartm.models.artm.options import EStepOptions
from psartm.scores import perplexity
from psartm.tables.cache import Rows
from psartm.tables.layout import Layout, Shard
from psartm.tables.sums import FixedPoint
from psartm.tables.table import Table, dense_bytes
from psartm.tables.update import Blend, Update, Version

INNER_PASSES = {"collapsed": 5, "classic": 10}
DEAD_SHARE = 1e-6  # Of the mean topic's tokens.


class Directive(NamedTuple):
    pass_number: int
    step: Step


class Artm:
    def __init__(
        self, objective: Objective, options: EStepOptions, corpus: Corpus, seed: int
    ) -> None:
        self.objective, self._options, self._seed = objective, options, seed
        self._vocabulary = vocabulary = corpus.vocabulary
        self._weights = objective.weights[vocabulary.modality_of_row]
        self._frequencies = vocabulary.shares * (vocabulary.modality_of_row == objective.main)

        self.layout = Layout(vocabulary.modalities.values())
        self.width = objective.options.n_topics
        self.fixed = FixedPoint.fitting(vocabulary.frequency * self._weights, corpus.n_batches)
        self.batch_masses: Sequence[float] = [
            fsum(totals * objective.weights) for totals in corpus.totals
        ]
        self.steady_from = max(objective.steady_from, (options.fast_passes or 0) + 1)
        self._m_step = m_step.MStep(
            objective.options, self.layout, self.fixed.scales, objective.weights
        )

    def directive(self, pass_number: int) -> Directive:
        options = self._options
        is_fast = pass_number <= (options.fast_passes or pass_number)
        step = Step.of(
            self.objective.prior(pass_number),
            options.inner_passes or INNER_PASSES[options.e_step],
            options.e_step == "collapsed",
            options.fast_inner_passes * is_fast,
            options.loss_power,
        )
        return Directive(pass_number, step)

    def batch_step(
        self, batch: Batch, table: Rows, sums: Sums, directive: Directive
    ) -> dict[str, float]:
        phi = table.for_computing()
        words = Words(*batch[:3], self._weights.take(batch.rows), phi.refs)
        fit = fit_thetas(words, directive.step)
        entries = count_words(words, directive.step, fit, sums)
        return perplexity.parts(entries, self._frequencies.take(batch.rows)) | {
            "documents": int(np.count_nonzero(np.diff(batch.indptr))),
            "theta_zeros": batch.n_documents * self.width - int(np.count_nonzero(fit.thetas > 0)),
            "fallbacks": int(fit.fell_back.sum()),
        }

    def start(self, shard: Shard) -> Update:
        names, tokens = list(self._vocabulary.modalities), self._vocabulary.tokens
        keys = (
            keyed_hash("phi", self._seed, names[block.group], token)
            for block, _ in shard
            for token in tokens[block.rows]
        )
        first = self._m_step.first_version(shard, np.fromiter(keys, np.uint64), self._zero_rates())
        return (yield from first)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, directive: Directive
    ) -> Update:
        terms = self.objective.phi_terms(directive.pass_number)
        return self._m_step.next_version(shard, old, sums, blend, terms)

    @property
    def first_bytes(self) -> int:
        options = self.objective.options
        nonzeros = (1 - self._zero_rates().mean()) * self.layout.n_rows * self.width
        dense = dense_bytes(self.layout.n_rows, self.width)
        return dense if options.storage == "dense" else min(dense, int(6 * nonzeros))

    def table_scores(self, summary: np.ndarray, directive: Directive) -> dict[str, float]:
        main = summary[self.objective.main]
        dead = dead_topics(main[m_step.SIZES], main[m_step.NONZEROS])
        if not main[m_step.NONZEROS].any():
            raise ConfigError(self._cause_of_death(directive.pass_number))
        size = len(self.layout.groups[self.objective.main]) * self.width
        return {
            "phi_sparsity": 1 - float(main[m_step.NONZEROS].sum()) / size,
            "dead_topics": int(dead.sum()),
        }

    def pass_scores(self, parts: Mapping[str, float]) -> dict[str, float]:
        return perplexity.scores(parts) | {
            "theta_sparsity": parts["theta_zeros"] / (parts["documents"] * self.width),
            "fallbacks": parts["fallbacks"],
        }

    def _zero_rates(self) -> np.ndarray:
        options = self.objective.options
        rates = np.full(self.layout.n_rows, options.sparse_start)
        for rows in self.layout.groups:
            frequent = np.argsort(-self._vocabulary.frequency[rows], kind="stable")
            rates[rows.start + frequent[: round(options.dense_words * len(rows))]] = 0
        return rates

    def _cause_of_death(self, pass_number: int) -> str:
        terms = self.objective.phi_terms(pass_number)
        acting = " and ".join(f"{t.regularizer.name} (weight {t.weight:g})" for t in terms)
        advice = f"Weaken the regularizer {acting}, or make its weight relative."
        return f"Every topic died in pass {pass_number}: phi is all zeros. " + (
            advice if terms else "Give model.beta a value above 0."
        )


def dead_topics(sizes: np.ndarray, nonzeros: np.ndarray) -> np.ndarray:
    """A topic is dead if it has no word, or next to no token; then only smoothing is left of it."""
    return (nonzeros == 0) | (sizes < DEAD_SHARE * sizes.mean())
