"""What both methods of GCTM have in common: the network's weights, and where they are kept."""

from functools import cache

import numpy as np

from psartm.kernels.randomness import keyed_noise
from psartm.models.base import Setup, Trained
from psartm.models.variational.gctm.convolution import Convolution
from psartm.models.variational.gctm.optimizer import Weights
from psartm.models.variational.neighbours import OnGraph
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Summary, Version
from psartm.util.errors import ConfigError


class Gctm(OnGraph):
    """A training of GCTM.

    Its state is the arrays that `names` lists, and Adam's two moments of each weight. Those with a
    row for each word are private tables, and the others are in the summary.
    """

    is_point = True
    names: tuple[str, ...]  # The model keeps these arrays. The first holds the free topics.

    def __init__(self, setup: Setup, collapsed: bool = False) -> None:
        super().__init__(setup._replace(model=setup.model.filled()), collapsed)
        self.convolution = cache(lambda shard: Convolution(shard, self.graph.links, self.inputs))

    @property
    def variant(self) -> list[str]:
        return [self.method]

    @property
    def inputs(self) -> np.ndarray | None:
        return self.graph.inputs

    @property
    def first_bytes(self) -> int:
        return super().first_bytes * (2 + 2 * self.options.hidden // self.width)

    def check(self) -> None:
        super().check()
        if self.previous:
            old = self.previous.model
            inputs = self.graph.inputs
            rows = (
                len(old.vocabulary.modalities[old.main_modality])
                if inputs is None
                else inputs.shape[1]
            )
            hidden = self.options.hidden
            shapes = (old.arrays["w1"].shape, old.arrays["w2"].shape)
            if self.names[0] not in old.arrays or shapes != ((rows, hidden), (hidden, self.width)):
                raise ConfigError(
                    "An update cannot change model.method, model.hidden or model.features."
                )

    def layer_noise(self, shard: Shard) -> Weights:
        """Noise from -1 to 1 in the shapes of the two layers."""
        hidden = self.options.hidden
        inputs = self.graph.inputs

        def whole(name: str, rows: int, width: int) -> np.ndarray:
            return 2 * keyed_noise(map(str, range(rows)), width, name, self.train.seed) - 1

        return {
            "w1": self.noise(shard, hidden, "w1")
            if inputs is None
            else whole("w1", inputs.shape[1], hidden),
            "w2": whole("w2", hidden, self.width),
        }

    def inherited(self, shard: Shard, first: Weights) -> Weights:
        """The first arrays, overwritten with all that the previous model knows."""
        if self.previous:
            old = self.previous.model.arrays
            rows = self.previous.rows[shard.rows]
            for name in self.names:
                if self._is_by_word(name):
                    first[name][rows != UNKNOWN] = old[name][rows[rows != UNKNOWN]]
                else:
                    first[name] = old[name].astype(np.float32)
        return first

    def state_of(self, version: Version) -> Weights:
        whole = {n: a for n, a in version.summary.items() if n.partition("_")[0] in self.names}
        state = {name: array.astype(np.float32) for name, array in whole.items()}
        return state | {name: table.array() for name, table in version.private.items()}

    def version_of(self, table: Table, state: Weights, summary: Summary, **ready: Table) -> Version:
        """The `ready` tables are kept without a copy, in place of the state's arrays."""
        by_word = (name for name in state if self._is_by_word(name) and name not in ready)
        private: dict[str, Table] = {name: dense(state[name]) for name in by_word} | ready
        whole = {name: array for name, array in state.items() if name not in private}
        return Version(table, private, summary | whole)

    def final_arrays(self, trained: Trained) -> Weights:
        return {
            name: self.whole_table(trained, name)
            if self._is_by_word(name)
            else trained.summary[name]
            for name in self.names
        }

    def _is_by_word(self, name: str) -> bool:
        own = name.partition("_")[0]
        return own == self.names[0] or (own == "w1" and not self.options.features)
