"""Training from a user's program, which may run alone or on every rank of an mpirun."""

import atexit
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from functools import cache
from pathlib import Path

from psartm.protocol.effects import Event
from psartm.protocol.events import PassDone, Trouble
from psartm.protocol.stopping import NOT_CONVERGED
from psartm.runtime.joining import join_world, launched_size
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import World
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import Model, finished_model
from psartm.training import in_memory
from psartm.training.config import Config
from psartm.training.corpora import scratch_beside
from psartm.training.ranks import follow_all
from psartm.training.run import Training
from psartm.util.errors import RESUMABLE, PsartmError
from psartm.util.messages import warn
from psartm.util.scratch import scratch_folder

Callback = Callable[[PassDone], bool | None]


def script_world() -> World:
    """On every rank but 0 this does not return: the rest of the program is to run once."""
    return _joined() if _is_main() else World()


@cache
def _joined() -> World:
    if "mpi4py.MPI" in sys.modules and (launched_size() or 1) > 1:
        warn("This program uses mpi4py itself, so each rank trains a model of its own.")
        return World()
    world = join_world()
    if world.rank:
        follow_all(world, StopRequests())
        world.exit(0)
    # MPICH's launcher misses the code of a single rank, so the others must share a failure.
    atexit.register(lambda: world.close(1 if hasattr(sys, "last_value") else world.code))
    return world


def scratch_for(world: World, folder: Path | None) -> AbstractContextManager[Path]:
    """Other hosts cannot see this one's temporary folder."""
    return scratch_folder(Path.cwd()) if world.network and not folder else scratch_beside(folder)


def train(
    world: World,
    corpus: Path,
    config: Config,
    folder: Path | None = None,
    is_draft: bool = False,
    callbacks: Sequence[Callback] = (),
) -> Model:
    """With a folder it checkpoints and resumes, as the command line does."""
    answers: list[bool | None] = []

    def observe(event: Event) -> None:
        if isinstance(event, PassDone):
            answers[:] = [callback(event) for callback in callbacks]
        elif isinstance(event, Trouble):
            warn(event.message)

    if not (world.network or folder):
        with Corpus(corpus) as opened:
            return in_memory.fit(opened, config, observe, lambda: any(answers))
    signals = (signal.SIGUSR1, signal.SIGTERM, signal.SIGHUP) if folder and _is_main() else ()
    with closing(StopRequests(signals)) as stop, scratch_for(world, folder) as scratch:
        training = Training(
            world, stop, run := folder or scratch / "run", observe, lambda: any(answers)
        )
        try:
            finish = training.run(corpus, config, is_draft and bool(folder))
        finally:
            world.renew()
        if finish.kind == "requested" and folder:
            warn(f"Stopped at a checkpoint: {finish.reason}. Run the program again to go on.")
            world.code = RESUMABLE
            sys.exit(RESUMABLE)
        if finish.kind != "complete":
            raise PsartmError(f"Training stopped: {finish.reason}.")
        if finish.reason == NOT_CONVERGED:
            warn(f"Training has {NOT_CONVERGED}.")
        return finished_model(run)


def _is_main() -> bool:
    """A pool's processes and threads inherit the launcher's variables, and are no ranks."""
    is_child = multiprocessing.parent_process() is not None
    return threading.current_thread() is threading.main_thread() and not is_child
