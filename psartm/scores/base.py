"""The base classes of scores. A score is a sum of parts, so no rank needs the whole model."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from psartm.regularizers.hooks import BatchView, Hook, Registry, Scope, ShardView, WordView
from psartm.regularizers.hooks.hook import TOPIC_CHOICES, TopicChoice
from psartm.tables.update import Rounds
from psartm.util.options import option

score = Registry("score")


class Score(Hook):
    """A measure that is computed in each pass, and kept in the history."""

    kind = "score"
    by_modality: ClassVar[bool] = True

    topics: TopicChoice = option("all", TOPIC_CHOICES)
    modality: str | None = option(None, "The modality to score. Unset, the main modality.")
    label: str | None = option(None, "Its key in the history. Unset, NAME.MODALITY.")

    def key(self, scope: Scope) -> str:
        modalities = scope.modality_names if self.by_modality else []
        return self.label or ".".join([self.name, *modalities])

    def entries(self, scope: Scope, value: Any) -> dict[str, Any]:
        """The score's entries in the history. A mapping gives one entry for each of its keys."""
        key = self.key(scope)
        if isinstance(value, dict):
            return {f"{key}.{name}": _plain(own) for name, own in value.items()}
        return {key: _plain(value)}


class PhiScore(Score):
    """A score of the phi that a pass ends with. The servers compute it."""

    def part(self, words: WordView) -> Any:
        """A number or an array, to be added up over the blocks."""
        raise NotImplementedError(f"{self.title} needs a method `part` or `measure`.")

    def value(self, total: np.ndarray) -> Any:
        return total

    def measure(self, shard: ShardView) -> Rounds[Any]:
        return self.value((yield from shard.total(self.part)).sum(axis=0))


class DocumentScore(Score):
    """A score of a pass's documents. Workers compute it, with the phi that each batch reads."""

    held_out: bool = option(False, "Score `train.held_out`, with the phi that the pass ends with.")

    def key(self, scope: Scope) -> str:
        key = super().key(scope)
        return f"held_out.{key}" if self.held_out and not self.label else key

    def rows(self, scope: Scope) -> range:
        """Rows of phi that every batch must have, whether its documents hold them or not."""
        return range(0)

    @abstractmethod
    def parts(self, documents: BatchView) -> Mapping[str, float]:
        """Numbers to be added up over the batches."""

    def value(self, sums: Mapping[str, float]) -> Any:
        return dict(sums)


def _plain(value: Any) -> Any:
    """The history is stored as JSON, which knows no NumPy types."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
