"""GCTM, the graph convolutional topic model.

On each minibatch, with its expected counts S, Adam maximizes:
sum S ln phi - |weights - previous weights|^2 / (2 sigma^2)
"""

from collections.abc import Iterator
from functools import cached_property
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np

from psartm.kernels.elementary import logs
from psartm.kernels.randomness import keyed_noise
from psartm.models.base import Result, Trained
from psartm.models.interface import Scores
from psartm.models.variational.convolution import Network, Weights
from psartm.models.variational.options import GctmOptions
from psartm.models.variational.stream import Streamed
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Rounds, Summary, Update, Version, column_totals
from psartm.util.errors import ConfigError

if TYPE_CHECKING:
    from psartm.ingest.graphs import WordGraph

NAMES = "b", "w1", "w2", "s"
DECAYS = 0.9, 0.999  # The decay rates of Adam's two moments.


class Gctm(Streamed):
    """The training of GCTM.

    Each weight has Adam's two moments beside it. Weights with a row for each word are private
    tables, and the others are in the summary.
    """

    is_point = True

    @cached_property
    def graph(self) -> "WordGraph":
        from psartm.ingest.graphs import WordGraph, word_graph  # Other families need no reader.

        return word_graph(self.vocabulary, **self.options.model_dump(include=set(WordGraph.KEYS)))

    @property
    def first_bytes(self) -> int:
        return super().first_bytes * (2 + 2 * self.options.hidden // self.width)

    def check(self) -> None:
        super().check()
        if self.previous:
            old, inputs = self.previous.model, self.graph.inputs
            rows = (
                len(old.vocabulary.modalities[old.main_modality])
                if inputs is None
                else inputs.shape[1]
            )
            if old.arrays["w1"].shape != (rows, self.options.hidden):
                raise ConfigError("An update cannot change model.hidden or model.features.")
        _ = self.graph

    def notes(self) -> Iterator[str]:
        return iter(self.graph.coverage)

    def start(self, shard: Shard) -> Update:
        weights = self._first_weights(shard)
        state = weights | {f"{n}_{moment}": 0 * weights[n] for n in NAMES for moment in "mv"}
        activity = yield from Network(shard, self.graph.links, self.graph.inputs).forward(weights)
        sizes = self.previous.model.arrays["sizes"][0] if self.previous else np.zeros(self.width)
        return self._version(
            activity.phi, state, {"updates": np.zeros(1), "sizes": sizes, "decays": np.ones(2)}
        )

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        options, network = self.options, Network(shard, self.graph.links, self.graph.inputs)
        state = {
            name: array.astype(np.float32)
            for name, array in old.summary.items()
            if name.partition("_")[0] in NAMES
        }
        state |= {name: table.array() for name, table in old.private.items()}
        before, counts, decays = dict(state), self.counts_in(shard, sums), old.summary["decays"]
        # Start b from the word frequencies, or many minibatches would be spent on learning them.
        if pass_number == 1 and not self.previous:
            shift = (2 * logs(1 + counts.sum(axis=1, keepdims=True))).astype(np.float32)
            state["b"] = before["b"] = state["b"] + shift
        news = yield from column_totals(shard, counts)
        for _ in range(options.steps):
            activity = yield from network.forward(state)
            gradients = yield from network.gradients(state, activity, counts, news)
            decays = decays * DECAYS
            for name, gradient in gradients.items():
                pull = 0 if name == "s" else (before[name] - state[name]) / options.sigma**2
                state |= _adam(name, state, (gradient + pull).astype(np.float32), options, decays)
        summary = {"updates": old.summary["updates"] + 1, "sizes": old.summary["sizes"] + news}
        activity = yield from network.forward(state)
        return self._version(
            activity.phi, state, summary | {"news": news, "decays": decays, "rho": activity.rho}
        )

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        balance = {"graph_share": 1 - float(version.summary["rho"].mean())}
        return balance | (yield from super().table_scores(shard, version))

    def conclude(self, trained: Trained) -> Result:
        def whole(name: str) -> np.ndarray:
            if not self._is_by_word(name):
                return trained.summary[name]
            blocks = trained.read(name, range(len(self.layout.blocks)))
            return np.concatenate([block.array() for block in blocks])

        return self.concluded(trained, 0, **{name: whole(name) for name in NAMES})

    def _is_by_word(self, name: str) -> bool:
        return name.startswith("b") or (name.startswith("w1") and not self.options.features)

    def _version(self, phi: np.ndarray, state: Weights, summary: Summary) -> Version:
        private: dict[str, Table] = {n: dense(a) for n, a in state.items() if self._is_by_word(n)}
        whole = {name: array for name, array in state.items() if name not in private}
        return Version(dense(phi), private, summary | whole | {"totals": np.ones(self.width)})

    def _first_weights(self, shard: Shard) -> Weights:
        hidden, inputs = self.options.hidden, self.graph.inputs

        def whole(name: str, rows: int, width: int) -> np.ndarray:
            return (
                2 * keyed_noise(map(str, range(rows)), width, name, self.train.seed) - 1
            ) / sqrt(width)

        weights = {
            "b": self.noise(shard, self.width, "b") / 2,
            "w1": self.noise(shard, hidden, "w1") / sqrt(hidden)
            if inputs is None
            else whole("w1", inputs.shape[1], hidden),
            "w2": whole("w2", hidden, self.width),
            "s": np.zeros(self.width, np.float32),
        }
        if self.previous:
            old, rows = self.previous.model.arrays, self.previous.rows[shard.rows]
            # A new word starts with the weight of each topic's rarest word.
            weights["b"][:] = old["b"].min(axis=0)
            for name in NAMES:
                if self._is_by_word(name):
                    weights[name][rows != UNKNOWN] = old[name][rows[rows != UNKNOWN]]
                else:
                    weights[name] = old[name].astype(np.float32)
        return weights


def _adam(
    name: str, state: Weights, gradient: np.ndarray, options: GctmOptions, decays: np.ndarray
) -> Weights:
    """One step up the gradient. `decays` is DECAYS to the power of the number of steps so far."""
    m = DECAYS[0] * state[f"{name}_m"] + (1 - DECAYS[0]) * gradient
    v = DECAYS[1] * state[f"{name}_v"] + (1 - DECAYS[1]) * gradient * gradient
    first, second = (1 - decays).tolist()
    step = options.learning_rate / first * m / (np.sqrt(v / second) + options.epsilon)
    return {name: state[name] + step, f"{name}_m": m, f"{name}_v": v}
