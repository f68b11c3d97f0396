"""GCTM as published: the free topics b are weights too, and Adam learns all weights.

    phi_k = softmax_w(rho_k b_k + (1 - rho_k) h_k),   rho = sigmoid(s)

On each minibatch, with its expected counts S, it maximizes:

    sum S ln phi - |weights - previous weights|^2 / (2 sigma^2)
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from psartm.kernels.elementary import exps, logs
from psartm.kernels.products import matmul
from psartm.models.base import Result, Trained
from psartm.models.interface import Scores
from psartm.models.variational.gctm.base import Gctm
from psartm.models.variational.gctm.convolution import Convolution
from psartm.models.variational.gctm.optimizer import Adam, Weights, with_moments
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Rounds, Update, Version, column_totals

DECAYS = 0.9, 0.999


class Activity(NamedTuple):
    """The values of a forward pass on one shard, which the gradients need again."""

    hidden: np.ndarray
    h: np.ndarray
    rho: np.ndarray
    phi: np.ndarray


class GctmByAdam(Gctm):
    """The method `adam`. The table holds phi."""

    names = "b", "w1", "w2", "s"

    def rounds(self, n_minibatches: int) -> list[int]:
        return [1] * n_minibatches

    def start(self, shard: Shard) -> Update:
        weights = self.first_weights(shard)
        activity = yield from forward(self.convolution(shard), weights)
        sizes = self.previous.model.arrays["sizes"][0] if self.previous else np.zeros(self.width)
        summary = {"updates": np.zeros(1), "sizes": sizes, "decays": np.ones(2)}
        summary["totals"] = np.ones(self.width)
        return self.version_of(dense(activity.phi), with_moments(weights), summary)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        options = self.options
        graph = self.convolution(shard)
        state = self.state_of(old)
        before = dict(state)
        counts = self.counts_in(shard, sums)
        decays = old.summary["decays"]
        # Start b from the word frequencies, or many minibatches would be spent on learning them.
        if pass_number == 1 and not self.previous:
            shift = (2 * logs(1 + counts.sum(axis=1, keepdims=True))).astype(np.float32)
            state["b"] = before["b"] = state["b"] + shift
        news = yield from column_totals(shard, counts)
        adam = Adam(options.learning_rate, options.epsilon, DECAYS)
        for _ in range(options.steps):
            activity = yield from forward(graph, state)
            slopes = yield from gradients(graph, state, activity, counts, news)
            decays = decays * DECAYS
            for name, gradient in slopes.items():
                pull = 0 if name == "s" else (before[name] - state[name]) / options.sigma**2
                state |= adam.step(name, state, gradient + pull, decays)
        activity = yield from forward(graph, state)
        summary = {"updates": old.summary["updates"] + 1, "sizes": old.summary["sizes"] + news}
        summary |= {"news": news, "decays": decays, "rho": activity.rho}
        return self.version_of(dense(activity.phi), state, old.summary | summary)

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        balance = {"graph_share": 1 - float(version.summary["rho"].mean())}
        return balance | (yield from super().table_scores(shard, version))

    def conclude(self, trained: Trained) -> Result:
        return self.concluded(trained, 0, **self.final_arrays(trained))

    def first_weights(self, shard: Shard) -> Weights:
        weights = {name: w / sqrt(w.shape[1]) for name, w in self.layer_noise(shard).items()}
        weights["b"] = self.noise(shard, self.width, "b") / 2
        if self.previous:  # A new word starts with the weight of each topic's rarest word.
            weights["b"][:] = self.previous.model.arrays["b"].min(axis=0)
        return self.inherited(shard, weights | {"s": np.zeros(self.width, np.float32)})


def forward(graph: Convolution, weights: Weights) -> Rounds[Activity]:
    hidden = yield from graph.hidden(weights["w1"])
    h = yield from graph.spread(matmul(hidden, weights["w2"]))
    rho = (1 / (1 + exps(-weights["s"]))).astype(np.float32)
    odds = exps(rho * weights["b"] + (1 - rho) * h)
    totals = yield from column_totals(graph.shard, odds)
    return Activity(hidden, h, rho, np.maximum(odds / totals, 1e-12).astype(np.float32))


def gradients(
    graph: Convolution, weights: Weights, activity: Activity, counts: np.ndarray, sizes: np.ndarray
) -> Rounds[Weights]:
    """The gradients of sum S ln phi. `sizes` is the column totals of the counts S."""
    hidden, h, rho, phi = activity
    errors = counts - phi * sizes.astype(np.float32)
    back = yield from graph.spread((1 - rho) * errors)
    gaps = yield from column_totals(graph.shard, errors * (weights["b"] - h))
    return {
        "b": rho * errors,
        "s": rho * (1 - rho) * gaps,
        "w2": (yield from graph.inner_products(hidden, back)),
        "w1": (yield from graph.w1_gradient(hidden, matmul(back, weights["w2"].T))),
    }
