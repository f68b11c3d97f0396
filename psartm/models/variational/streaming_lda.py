"""Streaming LDA: lambda_t = keep lambda_(t-1) + (1 - keep) eta + gain S_t.

S_t is the expected counts of minibatch t. svb (Broderick and others, 2013) keeps all of the past.
svb_pp keeps a fixed fraction rho, and hpp learns rho (Masegosa and others, 2017). pvb (McInerney
and others, 2015) scales S_t up to a population.
"""

import numpy as np

from psartm.kernels.elementary import digammas, exps, log_gammas, powers
from psartm.models.base import Result, Setup, Trained
from psartm.models.faults import dominance_note
from psartm.models.interface import Scores
from psartm.models.variational.stream import Streamed
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Rounds, Summary, Update, Version, column_totals, summed

RHO_PRIOR = 0.1  # p(rho) ~ exp(RHO_PRIOR rho)
RHO_STEPS = 10
RHO_TOLERANCE = 1e-3
RHO_GRID = np.array([0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 1])
# The evidence ignores smaller counts. They are most entries of S, but add almost nothing.
LEAST_COUNT = 1e-3


class StreamingLda(Streamed):
    """The four update rules. A summary also holds "fade" (T,): what is left of the first lambda."""

    def __init__(self, setup: Setup) -> None:
        options = setup.model.filled()
        super().__init__(setup._replace(model=options), options.local_step == "collapsed")

    def start(self, shard: Shard) -> Update:
        """In an update, a new word starts as if it had been known, but had never occurred."""
        options = self.options
        fade = self.carried("fade", 1) * np.ones(self.width)
        first = options.start * self.first_lambda(shard)
        lambdas = fade * first + (1 - fade) * options.eta
        if self.previous:
            known = self.previous.rows[shard.rows] != UNKNOWN
            lambdas[known] = self.previous.counts(shard.rows[known]).toarray()
            lambdas[known] += (1 - options.memory) * options.eta
        summary = {"updates": np.zeros(1), "fade": fade, "seen": self.carried("seen", 0)}
        return self._version(shard, lambdas, {}, summary)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        options = self.options
        counts = self.counts_in(shard, sums)
        summary = dict(old.summary)
        before = old.private.get("before", old.table)
        keep = np.ones(self.width)
        gain = 1.0
        if options.method == "svb_pp":
            keep *= options.rho
        elif options.method == "pvb":
            weight = float(powers(options.tau0 + summary["seen"] + 1, -options.kappa)[0])
            keep = keep - weight
            gain = weight * options.population / self.n_documents(pass_number)
        elif options.method == "hpp" and summary["seen"][0]:
            learn = self._rho_by_bound if options.rho_by == "bound" else self._rho_by_evidence
            keep = yield from learn(shard, before.array(), counts)
        lambdas = self._blended(before.array(), keep, gain * counts)
        summary |= {"updates": summary["updates"] + 1, "keep": keep}
        summary["news"] = yield from column_totals(shard, counts)
        if is_done := summary["updates"][0] == self.pace.first_updates[pass_number]:
            summary |= {"fade": summary["fade"] * keep, "seen": summary["seen"] + 1}
        return (
            yield from self._version(shard, lambdas, {} if is_done else {"before": before}, summary)
        )

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        return {"rho": float(version.summary["keep"].mean())} | (
            yield from super().table_scores(shard, version)
        )

    def conclude(self, trained: Trained) -> Result:
        """The model's sizes include the prior, so that an update can recover lambda from them."""
        summary = trained.summary
        n_words = self.layout.n_rows
        n_new = np.sum(self.previous.rows[:n_words] == UNKNOWN) if self.previous else n_words
        fade = summary["fade"]
        first = self.carried("first", 0) + n_new * self.options.start
        result = self.concluded(trained, 0, fade=fade, seen=summary["seen"], first=first)
        prior = fade * first + (1 - fade) * self.options.eta * n_words
        tokens = np.maximum(summary["totals"] - summary.get("lent", 0) - prior, 1e-9)
        shares = tokens / tokens.sum()
        result.warnings.extend(dominance_note(shares))
        return result._replace(topics=result.topics._replace(shares=shares))

    def _blended(self, before: np.ndarray, keep: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return (
            keep.astype(np.float32) * before
            + ((1 - keep) * self.options.eta).astype(np.float32)
            + counts
        )

    def _version(
        self, shard: Shard, lambdas: np.ndarray, private: dict[str, Table], summary: Summary
    ) -> Update:
        table = dense(lambdas.astype(np.float32))
        totals = yield from column_totals(shard, table.array())
        return Version(table, private, summary | {"totals": totals, "sizes": totals})

    def _rho_by_evidence(
        self, shard: Shard, before: np.ndarray, counts: np.ndarray
    ) -> Rounds[np.ndarray]:
        """E[rho] under exp(g rho) B(prior + S) / B(prior), which the published rule bounds."""
        eta = self.options.eta
        grid = RHO_GRID[:, None]

        def parts(at: slice) -> np.ndarray:
            words, topics = np.nonzero(counts[at] > LEAST_COUNT)
            priors = eta + grid * (before[at][words, topics] - eta)
            added = counts[at][words, topics]
            gains = log_gammas(priors + added) - log_gammas(priors)
            by_topic = [np.bincount(topics, row, self.width) for row in (added, *gains)]
            return np.array([before[at].sum(axis=0, dtype=np.float64), *by_topic])

        totals, added, *gains = yield from summed(shard, parts)
        priors = grid * totals + (1 - grid) * eta * self.layout.n_rows
        logs = RHO_PRIOR * grid + self._pooled(
            gains + log_gammas(priors) - log_gammas(priors + added)
        )
        weights = exps(logs - logs.max(axis=0))
        return (grid * weights).sum(axis=0) / weights.sum(axis=0)

    def _pooled(self, by_topic: np.ndarray) -> np.ndarray:
        return (
            by_topic
            if self.options.rho_by_topic
            else 0 * by_topic + by_topic.sum(-1, keepdims=True)
        )

    def _rho_by_bound(
        self, shard: Shard, before: np.ndarray, counts: np.ndarray
    ) -> Rounds[np.ndarray]:
        """E[rho] under exp(omega rho), with omega = g + KL(lambda, eta) - KL(lambda, before)."""
        eta = np.array([self.options.eta])
        n_words = self.layout.n_rows
        totals, gammas = yield from summed(
            shard, lambda at: _sums(before[at], log_gammas(before[at]))
        )
        norms = log_gammas(totals) - gammas - log_gammas(n_words * eta) + n_words * log_gammas(eta)
        rho = np.full(self.width, 0.5)
        for _ in range(RHO_STEPS):
            new = self._blended(before, rho, counts)
            new_totals, pulls = yield from summed(
                shard,
                lambda at, new=new: _sums(new[at], (before[at] - eta) * digammas(new[at])),  # type: ignore[misc]
            )
            omega = norms + pulls - (totals - n_words * eta) * digammas(new_totals)
            omega = RHO_PRIOR + self._pooled(omega)
            last = rho
            rho = expected_rho(omega)
            if np.abs(rho - last).max() < RHO_TOLERANCE:
                break
        return rho


def expected_rho(omega: np.ndarray) -> np.ndarray:
    size = np.maximum(np.abs(omega), 0.01)
    above = np.where(size > 0.01, 1 / (1 - exps(-size)) - 1 / size, 0.5 + np.abs(omega) / 12)
    return np.where(omega > 0, above, 1 - above)


def _sums(*blocks: np.ndarray) -> np.ndarray:
    return np.array([block.sum(axis=0, dtype=np.float64) for block in blocks])
