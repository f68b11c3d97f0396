"""A `map` that runs on other MPI ranks. Rank 0 sends items in turn, and yields results in order."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from typing import Any, cast

from psartm.protocol.effects import SCHEDULER, Address
from psartm.protocol.messages import Lost
from psartm.runtime.mpi import MpiWorld
from psartm.runtime.world import JobEnded
from psartm.util.errors import LostRankError

PATIENCE_SECONDS = 3600


def on_ranks(
    world: MpiWorld, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """Run this on rank 0. The function is sent only once, so it may hold a whole model."""
    world.begin(function, n_servers=1)
    n_workers = len(world.places) - 1
    owing: deque[int] = deque()  # The worker of each item whose result is still to come.
    results: defaultdict[int, deque[Any]] = defaultdict(deque)

    def result_of(worker: int) -> Any:
        for _ in world.polling(PATIENCE_SECONDS):
            for _, message in world.poll():
                if isinstance(message, Lost):
                    raise LostRankError(f"Rank {message.worker + 1} died.")
                source, result = cast(tuple[int, Any], message)
                results[source].append(result)
            if results[worker]:
                return results[worker].popleft()
        raise LostRankError(f"Rank {worker + 1} does not answer.")

    for worker, item in zip(cycle(range(n_workers)), items):
        world.send(Address("worker", worker), item)
        owing.append(worker)
        if len(owing) > 2 * n_workers:
            yield result_of(owing.popleft())
    yield from map(result_of, owing)


def serve(world: MpiWorld) -> None:
    """Run this on every other rank. It applies rank 0's function to each item that arrives."""
    try:
        with suppress(JobEnded):
            function = world.await_job()
            while True:
                for _ in world.polling(PATIENCE_SECONDS):
                    for _, item in world.poll():
                        world.send(SCHEDULER, (world.rank - 1, function(item)))
    except BaseException as error:
        world.report(error)
