"""The scheduler's share of a checkpoint."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator

from psartm.models.interface import Scores

_Array = Annotated[np.ndarray, PlainValidator(np.array), PlainSerializer(np.ndarray.tolist)]


class Progress(BaseModel):
    version: int = 0
    summaries: dict[int, dict[str, _Array]] = {}  # Of the versions that may still be read.
    history: list[Scores] = []  # Of each finished pass.
    counted: dict[int, set[int]] = {}  # By open window, the batches in the servers' sums.
    closed: set[int] = set()  # The windows of this pass that are part of the version.
    score_parts: dict[str, int] = {}  # Fixed point, over the counted batches of this pass.

    @property
    def pass_number(self) -> int:
        """The pass under way, or next."""
        return len(self.history) + 1

    @property
    def inside_pass(self) -> bool:
        return bool(self.score_parts)

    def count(self, window: int, batch: int, scores: dict[str, int]) -> None:
        self.counted.setdefault(window, set()).add(batch)
        for name, value in scores.items():
            self.score_parts[name] = self.score_parts.get(name, 0) + value

    def counted_in(self, window: int) -> set[int]:
        return self.counted.get(window, set())
