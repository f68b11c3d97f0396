"""The batches of a window that wait for a worker.

A batch goes back to the worker that had it last, because that worker may have kept it.
"""

import heapq

import numpy as np

NOBODY = -1


class Backlog:
    """A queue for each worker. One whose own queue is empty takes from the longest."""

    def __init__(self, batches: np.ndarray, holders: np.ndarray) -> None:
        """`holders` gives each of these batches its last worker, or NOBODY."""
        order = np.argsort(holders, kind="stable")
        workers, starts = np.unique(holders[order], return_index=True)
        parts = np.split(batches[order], starts[1:])
        self._queues = dict(zip(workers.tolist(), parts, strict=False))
        # A length in this heap may be out of date, but is never too small.
        self._longest = [(-len(queue), worker) for worker, queue in self._queues.items()]
        heapq.heapify(self._longest)
        self._length = len(batches)

    def __len__(self) -> int:
        return self._length

    @property
    def holders(self) -> list[int]:
        return list(self._queues)

    def take(self, worker: int, most: int) -> list[int]:
        taken = self._take(worker, most)
        while len(taken) < most and self._length:
            wanted = most - len(taken)
            if NOBODY in self._queues:
                taken += self._take(NOBODY, wanted)
            else:
                other = self._richest()
                taken += self._take(other, min(wanted, -(-len(self._queues[other]) // 2)))
        return taken

    def _take(self, worker: int, most: int) -> list[int]:
        queue = self._queues.pop(worker, None)
        if queue is None:
            return []
        if len(queue) > most:
            self._queues[worker] = queue[most:]
        taken: list[int] = queue[:most].tolist()
        self._length -= len(taken)
        return taken

    def _richest(self) -> int:
        while True:
            noted, worker = self._longest[0]
            length = len(self._queues.get(worker, ()))
            if length == -noted:
                return worker
            heapq.heapreplace(self._longest, (-length, worker))
