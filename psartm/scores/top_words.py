"""The score that records each topic's top words in each pass."""

from typing import Any

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from psartm.regularizers.hooks import Scope, ShardView
from psartm.regularizers.hooks.dictionaries import word_pairs
from psartm.scores.base import PhiScore, score
from psartm.scores.coherence import diversity, mean_of
from psartm.tables.update import Rounds
from psartm.util.options import InputFile, option


class WordSetScore(PhiScore):
    """A score that finds a set of words in each topic, and can give the sets' coherence."""

    pairs: InputFile | None = option(
        None,
        "Also give `coherence`: the mean of this table over a topic's pairs, 0 for a missing one.",
    )

    def prepare(self, scope: Scope) -> sparse.csr_array | None:
        return self.pairs and word_pairs(self.pairs, True, scope)

    def coherence(self, shard: ShardView, sets: list[np.ndarray]) -> dict[str, float | None]:
        def mean(rows: np.ndarray) -> float | None:
            n_pairs = len(rows) * (len(rows) - 1) / 2
            return sparse.triu(shard.data[rows][:, rows], 1).sum() / n_pairs if n_pairs else None

        return {"coherence": mean_of(map(mean, sets))} if self.pairs else {}


@score("top_words")
class TopWords(WordSetScore):
    """Each topic's likeliest `words`, and their `diversity`: the share that are distinct."""

    words: PositiveInt = option(10, "The number of words for each topic.")

    def measure(self, shard: ShardView) -> Rounds[dict[str, Any]]:
        top = yield from shard.top(shard.scope.modalities[0], lambda words: words.phi, self.words)
        sets = [rows[values > 0] for rows, values in zip(top.places.T, top.values.T, strict=True)]
        words = [[shard.scope.vocabulary.tokens[row] for row in rows] for rows in sets]
        return {"words": words, "diversity": diversity(sets)} | self.coherence(shard, sets)
