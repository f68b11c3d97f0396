"""From a family's result to the model. No rank has to read all of phi for the model file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from psartm.models.base import Result
from psartm.storage.model import Model, ModelHead
from psartm.storage.model_file import map_stripes, write_spread
from psartm.tables.layout import LARGEST_BLOCK, BlockReader, Layout
from psartm.tables.table import Dense, Packed, Table, nothing
from psartm.util.messages import warn
from psartm.util.runner import Runner


@dataclass(frozen=True)
class FinalRows:
    """Gives any rows of the finished phi, in any process. Those that the table lacks are empty."""

    read: BlockReader
    starts: np.ndarray  # The first row of each block, and the end of the last.

    @classmethod
    def of(cls, result: Result, layout: Layout) -> "FinalRows":
        starts = [block.rows.start for block in layout.blocks]
        return cls(result.phi, np.array([*starts, layout.n_rows]))

    def __call__(self, rows: range) -> Iterator[Table]:
        # Even without any of its rows, the last block tells the form of the empty ones.
        inner = self.starts[1:-1]
        first, last = np.searchsorted(inner, [rows.start, rows.stop - 1], "right").tolist()
        numbers = range(first, last + 1)
        for number, block in zip(numbers, self.read(numbers), strict=True):
            start = int(self.starts[number])
            if rows.start < start + len(block):
                yield block[max(rows.start - start, 0) : rows.stop - start]
        for start in range(max(rows.start, self.starts[-1]), rows.stop, LARGEST_BLOCK):
            empty = nothing(min(rows.stop - start, LARGEST_BLOCK), block.width, np.float32)
            yield empty if isinstance(block, Packed) else Dense(empty.padded(), empty.width)


@dataclass(frozen=True)
class Conclusion:
    """A model whose phi is still in a checkpoint. Making it whole warns of its flaws."""

    head: ModelHead
    rows_of: FinalRows
    result: Result

    def model(self) -> Model:
        model = Model.of(self.head, self.rows_of(range(len(self.head.vocabulary))))

        def scan(function: Callable[[Table], Any], rows: range) -> Iterator[Any]:
            for first in rows[::LARGEST_BLOCK]:
                yield function(model.phi.table[first : min(first + LARGEST_BLOCK, rows.stop)])

        warn(*self.result.warnings, *self.result.flaws(scan))
        return model

    def write(self, path: Path, runner: Runner) -> None:
        write_spread(path, self.head, self.rows_of, runner)

        def scan(function: Callable[[Table], Any], rows: range) -> Iterator[Any]:
            return map_stripes(function, path, self.head, rows, runner)

        warn(*self.result.warnings, *self.result.flaws(scan))
