"""The training that all families for streams have in common."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby

import numpy as np

from psartm.models.base import Setup
from psartm.models.interface import Scores
from psartm.models.options import Pace
from psartm.models.variational.training import Variational, VariationalDirective
from psartm.scores import LogPredictive, TopWords
from psartm.scores.base import ratio
from psartm.tables.layout import Shard
from psartm.tables.sums import FixedPoint
from psartm.tables.update import Rounds, Summary, Version

FOLLOWED = TopWords(words=8, label="top")


class Streamed(Variational):
    """A family in which each minibatch is a pass, and is predicted before it is learned.

    A summary also holds "updates", their number so far, and "news", the last minibatch's n_t.
    """

    def __init__(self, setup: Setup, collapsed: bool = False) -> None:
        own = [FOLLOWED, LogPredictive(held_out=True)] if setup.train.held_out else [FOLLOWED]
        super().__init__(
            setup._replace(scores=[*setup.scores, *(s for s in own if s not in setup.scores)]),
            collapsed,
        )
        if self.options.sum_bits == 64:
            self.fixed = FixedPoint.uniform(self.vocabulary.frequency[: self.layout.n_rows])
        names = self.corpus.minibatches or [f"batch {n}" for n in range(self.corpus.n_batches)]
        runs = [(name, tuple(own)) for name, own in groupby(range(len(names)), names.__getitem__)]
        self._names = [name for name, _ in runs]
        self.pace = Pace(
            minibatches=[batches for _, batches in runs],
            first_updates=[0, *accumulate(self.rounds(len(runs)))],
        )

    def rounds(self, n_minibatches: int) -> list[int]:
        """Each minibatch's updates. Topics form on the first ones, and that takes many rounds."""
        options = self.options
        first = int(self.carried("seen", 0)[0]) + 1
        numbers = range(first, first + n_minibatches)
        return [max(options.rounds, options.first_rounds // number) for number in numbers]

    def n_documents(self, pass_number: int) -> int:
        return sum(
            self.corpus.batch_sizes[batch] for batch in self.pace.minibatches[pass_number - 1]
        )

    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> VariationalDirective:
        is_first_round = summary["updates"][0] == self.pace.first_updates[pass_number - 1]
        # Only the held-out documents are scored after the last update.
        is_early = summary["updates"][0] < self.pace.first_updates[-1]
        return VariationalDirective(summary["totals"], is_first_round, is_first_round, is_early)

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        news = version.summary["news"]
        number = bisect_left(self.pace.first_updates, version.summary["updates"][0])
        scores = {
            "minibatch": self._names[number - 1],
            "shares": (news / (news.sum() or 1)).round(5).tolist(),
        }
        return scores | (yield from super().table_scores(shard, version))

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        return super().pass_scores(parts) | {"lpp": ratio(parts["lpp log"], parts["lpp documents"])}

    def carried(self, name: str, default: float) -> np.ndarray:
        """An array of the previous model, or the default if this training is not an update."""
        arrays = self.previous.model.arrays if self.previous else {}
        return arrays.get(name, np.array([default]))
