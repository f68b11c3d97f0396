"""The scheduler's part of a checkpoint."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator

from psartm.models.interface import Scores

_Array = Annotated[np.ndarray, PlainValidator(np.array), PlainSerializer(np.ndarray.tolist)]


class Progress(BaseModel):
    """How far training has come. With the servers' tables, it is all that a resume needs."""

    version: int = 0
    # The summary of each version that a window may still read.
    summaries: dict[int, dict[str, _Array]] = {}
    history: list[Scores] = []  # The scores of each finished pass.
    # For each open window, the batches that are in the servers' sums.
    counted: dict[int, set[int]] = {}
    closed: set[int] = set()  # The windows of this pass that the current version includes.
    # The fixed-point sums of the score parts, over the counted batches of this pass.
    score_parts: dict[str, int] = {}

    @property
    def pass_number(self) -> int:
        """The pass that is running, or the next one. Passes count from 1."""
        return len(self.history) + 1

    @property
    def inside_pass(self) -> bool:
        return bool(self.score_parts)

    def count(self, window: int, batches: list[int], scores: dict[str, int]) -> None:
        self.counted.setdefault(window, set()).update(batches)
        for name, value in scores.items():
            self.score_parts[name] = self.score_parts.get(name, 0) + value

    def counted_in(self, window: int) -> set[int]:
        return self.counted.get(window, set())
