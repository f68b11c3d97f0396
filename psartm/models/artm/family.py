"""ARTM as the engine sees it."""

from collections.abc import Mapping, Sequence
from math import fsum
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Batch
from psartm.corpus.file import Corpus
from psartm.errors import ConfigError
from psartm.kernels import e_step
from psartm.keyed import keyed_hash
from psartm.models.artm import m_step
from psartm.models.artm.objective import Objective
from psartm.models.artm.options import EStepOptions
from psartm.scores import perplexity
from psartm.tables.layout import Layout, Shard
from psartm.tables.sums import Accumulator, row_scales
from psartm.tables.update import Blend, Update, Version

INNER_PASSES = {"collapsed": 5, "classic": 10}
DEAD_SHARE = 1e-6  # Of the mean topic's tokens.


class Directive(NamedTuple):
    pass_number: int
    step: e_step.Step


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
        self.scales = row_scales(vocabulary.frequency * self._weights)
        self.batch_masses: Sequence[float] = [
            fsum(totals * objective.weights) for totals in corpus.totals
        ]
        self.steady_from = objective.steady_from

    def directive(self, pass_number: int) -> Directive:
        inner_passes = self._options.inner_passes or INNER_PASSES[self._options.e_step]
        collapsed = self._options.e_step == "collapsed"
        step = e_step.Step.of(self.objective.prior(pass_number), inner_passes, collapsed)
        return Directive(pass_number, step)

    def batch_step(
        self, batch: Batch, table: np.ndarray, sums: Accumulator, directive: Directive
    ) -> dict[str, float]:
        model = self._weights[batch.rows], table, directive.step
        fit = e_step.fit_thetas(batch, *model)
        p_wd = e_step.count_words(batch, *model, fit, sums.arrays)
        return perplexity.parts(batch, p_wd, self._frequencies) | {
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
        return (yield from m_step.first_version(shard, np.fromiter(keys, np.uint64), self.width))

    def update(
        self, shard: Shard, old: Version, sums: np.ndarray, blend: Blend, directive: Directive
    ) -> Update:
        # The counts carry their modality's weight, so the smoothing does too.
        smoothing = self.objective.options.beta * self.objective.weights.astype(np.float64)
        terms = self.objective.phi_terms(directive.pass_number)
        return m_step.next_version(shard, old, sums, blend, self.scales, smoothing, terms)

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
