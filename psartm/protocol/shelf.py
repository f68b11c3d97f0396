"""The batches that a worker keeps from one pass to the next, to save reading them again."""

from collections import OrderedDict
from typing import Generic, NamedTuple

from psartm.models.interface import BatchT


class Kept(NamedTuple, Generic[BatchT]):
    """A batch, as the step of this pass has left it."""

    batch: BatchT
    pass_number: int
    nbytes: int


class Shelf(Generic[BatchT]):
    """Keeps the first batches that fit.

    Each pass visits every batch, so a newer batch is no more useful than an older one.
    """

    def __init__(self, budget: float) -> None:
        self._room = budget
        self._kept: OrderedDict[int, Kept[BatchT]] = OrderedDict()

    def take(self, number: int) -> Kept[BatchT] | None:
        if kept := self._kept.pop(number, None):
            self._room += kept.nbytes
        return kept

    def put(self, number: int, batch: BatchT, pass_number: int) -> None:
        self.take(number)
        # A batch that has missed a whole pass is another worker's now.
        while self._kept and self._kept[oldest := next(iter(self._kept))][1] < pass_number - 1:
            self.take(oldest)
        nbytes = batch.nbytes
        if nbytes <= self._room:
            self._kept[number] = Kept(batch, pass_number, nbytes)
            self._room -= nbytes
