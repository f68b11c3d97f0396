"""Training from a user's Python program, which may train many times and may run under mpirun."""

import atexit
import multiprocessing
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from psartm.runtime.following import follow
from psartm.runtime.joining import join_world, launched_size
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import World
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.config import Config
from psartm.training.start import Callback, train
from psartm.util.errors import RESUMABLE
from psartm.util.messages import warn


def program_world() -> World:
    """Join the other ranks. Only rank 0 returns, so that the rest of the program runs once."""
    return _joined() if _is_main() else World()


def trained_model(
    world: World,
    path: Path,
    config: Config,
    *,
    folder: Path | None = None,
    is_draft: bool = False,
    callbacks: Sequence[Callback] = (),
    earlier: Sequence[Path] = (),
) -> Model:
    """Train on a corpus file.

    With a folder, a batch system's signal ends the program at a checkpoint, as it ends a command.
    """
    signals = (signal.SIGUSR1, signal.SIGTERM, signal.SIGHUP) if folder and _is_main() else ()
    with closing(StopRequests(signals)) as stop, Corpus(path) as corpus:
        outcome = train(
            corpus,
            config,
            world=world,
            folder=folder,
            is_draft=is_draft,
            stop=stop,
            callbacks=callbacks,
            earlier=earlier,
        )
    if outcome.finish.kind == "requested":
        warn(f"Stopped at a checkpoint: {outcome.finish.reason}. Run the program again to go on.")
        world.code = RESUMABLE
        sys.exit(RESUMABLE)
    return outcome.model()


@cache
def _joined() -> World:
    if "mpi4py.MPI" in sys.modules and (launched_size() or 1) > 1:
        warn("This program uses mpi4py itself, so each rank trains a model of its own.")
        return World()
    world = join_world()
    if world.rank:
        follow(world, StopRequests())
    # MPICH's launcher misses the exit code of a single rank, so every rank must exit with it.
    atexit.register(lambda: world.close(1 if hasattr(sys, "last_value") else world.code))
    return world


def _is_main() -> bool:
    """Whether this is the main thread of the main process.

    A program's own processes and threads inherit the launcher's variables, but they are not ranks.
    """
    is_child = multiprocessing.parent_process() is not None
    return threading.current_thread() is threading.main_thread() and not is_child
