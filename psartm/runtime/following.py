"""The life of every rank but 0: it serves one job after another, until rank 0 ends."""

from contextlib import suppress
from typing import Any, NoReturn, Protocol

from psartm.runtime.signals import StopRequests
from psartm.runtime.world import JobEnded, World


class Served(Protocol):
    """A job that rank 0 passes to `World.begin`: a training, or the tasks of some steps."""

    def serve(self, world: Any, stop: StopRequests) -> None: ...


def follow(world: World, stop: StopRequests) -> NoReturn:
    """Any error goes to rank 0, which reports it."""
    while True:
        try:
            with suppress(JobEnded):
                job: Served = world.await_job()
                job.serve(world, stop)
        except BaseException as error:
            world.report(error)
        if not world.renew():
            world.exit(0)
