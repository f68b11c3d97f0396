"""The score that records the sizes of the topics."""

from typing import Any

from psartm.regularizers.hooks import ShardView
from psartm.scores.base import PhiScore, ratio, score
from psartm.tables.update import Rounds


@score("topic_mass")
class TopicMass(PhiScore):
    """Each topic's `sizes` n_t and its `shares` of all topics' counts, and their `total` share."""

    def measure(self, shard: ShardView) -> Rounds[dict[str, Any]]:
        yield from ()
        sizes = shard.sizes[shard.scope.modalities[0]]
        own = sizes[shard.scope.columns]
        whole = sizes.sum()
        return {"sizes": own, "shares": own / (whole or 1), "total": ratio(own.sum(), whole)}
