"""GCTM by online EM: the free topics are counts, and Adam learns only the graph's layers.

N holds the counts of the recent minibatches, with the topics' totals n and the words' totals f.
The graph's topics are q_k = softmax_w(ln f + h_k), so they expect the counts m = n q. The free part
of a topic is the ratio of N to m, shrunk toward 1 by a gamma prior:

    phi ~ q (N + s) / (m + s),   s = strength sqrt(m)

So phi mixes N / n with q, and the graph decides most where there are few counts. Each update makes
one step up sum N ln phi - WEIGHT_DECAY |weights|^2 / 2, with the free part held fixed.
"""

from collections.abc import Callable
from functools import cache, cached_property
from math import sqrt

import numpy as np

from psartm.kernels.elementary import exps
from psartm.kernels.lanes import aligned_zeros
from psartm.kernels.products import matmul
from psartm.kernels.shrinking import add_scaled, to_odds, to_shrunk
from psartm.models.base import Result, Setup, Trained
from psartm.models.variational.gctm.base import Gctm
from psartm.models.variational.gctm.optimizer import Adam, Weights, with_moments
from psartm.tables.layout import Shard
from psartm.tables.table import Dense, Table, dense, padded_row
from psartm.tables.update import Blend, Rounds, Update, Version, column_totals, summed

ADAM = Adam(learning_rate=0.1, epsilon=1e-3, decays=(0.9, 0.99))
WEIGHT_DECAY = 10
FEATURE_LENGTH = 3  # The features are scaled to this root mean square of their lengths.
UNSEEN = 0.5  # It is added to each word's count, so that a word yet to come is possible.
LEAST_SIZE = 0.01  # It is added to n, so that a topic without counts is q.
# Noise in h keeps empty topics apart. It falls by a factor of e for so many tokens of a topic.
NOISE = 1.7
NOISE_TOKENS = 7


class GctmByEm(Gctm):
    """The method `em`. Its "counts" are N at the end of the last whole minibatch.

    A summary also holds "kept" (T,), their totals, and "seen", the number of minibatches so far.
    """

    names = "counts", "w1", "w2"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, collapsed=True)
        self._noise = cache(lambda shard: self.noise(shard, self.width, "h"))

    @cached_property
    def inputs(self) -> np.ndarray | None:
        inputs = self.graph.inputs
        if inputs is None:
            return None
        squares = np.square(inputs, dtype=np.float64).sum(axis=1)
        return inputs * (FEATURE_LENGTH / sqrt(squares.mean()))

    def start(self, shard: Shard) -> Update:
        noise = self.layer_noise(shard)
        first = {"w1": noise["w1"], "w2": noise["w2"] * sqrt(3 / self.options.hidden)}
        state = self.inherited(shard, first | {"counts": np.zeros((shard.n_rows, self.width), "f")})
        counts = state.pop("counts")
        saved = dense(counts)
        sizes = self.previous.model.arrays["sizes"][0] if self.previous else np.zeros(self.width)
        summary = {"updates": np.zeros(1), "seen": self.carried("seen", 0), "sizes": sizes}
        summary |= {"decays": np.ones(2), "kept": (yield from column_totals(shard, counts))}
        table, totals, _ = yield from self.fitted(
            shard, state, saved.values, summary["kept"], sizes
        )
        summary["totals"] = totals
        return self.version_of(table, with_moments(state), summary, counts=saved)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        state = self.state_of(old)
        summary = dict(old.summary)
        added = self.counts_in(shard, sums)
        news = yield from column_totals(shard, added)
        # A topic forgets only as it learns, so it outlasts a time in which its subject is absent.
        documents = self.n_documents(pass_number) * news / (news.sum() or 1)
        keep = exps(-documents / self.options.span)
        counts = aligned_zeros(shard.n_rows, self.width)
        add_scaled(old.private["counts"].padded(), keep.astype(np.float32), added, counts)
        kept = keep * summary["kept"] + news
        sizes = summary["sizes"] + news
        table, totals, gradients = yield from self.fitted(shard, state, counts, kept, sizes)
        summary |= {"updates": summary["updates"] + 1, "news": news, "totals": totals}
        summary["decays"] = summary["decays"] * ADAM.decays
        for name, gradient in gradients.items():
            slope = gradient - WEIGHT_DECAY * state[name]
            state |= ADAM.step(name, state, slope, summary["decays"])
        saved = old.private["counts"]
        if summary["updates"][0] == self.pace.first_updates[pass_number]:
            summary |= {"kept": kept, "sizes": sizes, "seen": summary["seen"] + 1}
            saved = Dense(counts, self.width)
        return self.version_of(table, state, summary, counts=saved)

    def conclude(self, trained: Trained) -> Result:
        arrays = self.final_arrays(trained)
        return self.concluded(trained, 0, seen=trained.summary["seen"], **arrays)

    def fitted(
        self,
        shard: Shard,
        weights: Weights,
        counts: np.ndarray,
        kept: np.ndarray,
        sizes: np.ndarray,
    ) -> Rounds[tuple[Table, np.ndarray, Weights]]:
        """The table of phi, its column totals, and the gradients of sum N ln phi. N is padded."""
        graph = self.convolution(shard)
        # A word with many neighbours gets the mean of many weights, so each may be larger.
        gains = 1 if self.options.features else 1 / graph.echoes
        hidden = yield from graph.hidden(gains * weights["w1"])
        spread = yield from graph.spread(hidden)
        w2 = dense(weights["w2"]).values
        rows = matmul(spread, w2)  # They hold h, then the odds of q, and then phi.
        noise = NOISE * exps(-sizes / NOISE_TOKENS)
        if noise.max() > 0.01:
            rows[:, : self.width] += noise.astype(np.float32) * self._noise(shard)
        else:
            self._noise.cache_clear()

        def totals_of(change: Callable[..., None], *more: object) -> Rounds[np.ndarray]:
            def part(at: slice) -> np.ndarray:
                totals = np.zeros(rows.shape[1])
                change(rows[at], counts[at], *more, totals)
                return totals[: self.width]

            return summed(shard, part)

        scales = (kept + LEAST_SIZE) / (yield from totals_of(to_odds, UNSEEN))
        totals = yield from totals_of(to_shrunk, padded_row(scales), self.options.strength)
        errors = np.empty_like(rows)
        add_scaled(rows, padded_row(-kept / totals), counts, errors)
        back = yield from graph.spread(matmul(errors, w2.T))
        gradients = {
            "w1": gains * (yield from graph.w1_gradient(hidden, back)),
            "w2": (yield from graph.inner_products(spread, errors))[:, : self.width],
        }
        return Dense(rows, self.width), totals, gradients
