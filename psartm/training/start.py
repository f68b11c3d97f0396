"""The one way to start a training, for commands, programs, tests and benchmarks alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple

from psartm.protocol.effects import Event, Finish, PassDone, Trouble
from psartm.protocol.stopping import NOT_CONVERGED
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import World
from psartm.storage.checkpoints import MemoryStore
from psartm.storage.corpus_file import Corpus
from psartm.storage.joined import opened
from psartm.storage.model import Model
from psartm.storage.model_file import finished_model
from psartm.storage.regrouping import write_stream
from psartm.storage.run_folder import RunFolder
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.training.own_corpus import is_earlier_copy, is_earlier_import, warn_if_earlier
from psartm.training.ranks import Leader
from psartm.training.revisiting import corpora_to_revisit, without_revisit
from psartm.training.run import train_in_folder
from psartm.util.errors import PsartmError
from psartm.util.messages import warn
from psartm.util.scratch import scratch_folder

# A callback gets the result of each pass. If it returns True, training ends there.
Callback = Callable[[PassDone], bool | None]


class Outcome(NamedTuple):
    """How a training ended. The model is loaded only on request, because it may be very large."""

    finish: Finish
    load: Callable[[], Model]

    def model(self) -> Model:
        if self.finish.kind != "complete":
            raise PsartmError(f"Training stopped: {self.finish.reason}.")
        return self.load()


def train(
    corpus: Corpus,
    config: Config,
    *,
    world: World | None = None,
    folder: Path | None = None,
    is_draft: bool = False,
    stop: StopRequests | None = None,
    observe: Callable[[Event], None] = lambda _: None,
    callbacks: Sequence[Callback] = (),
    earlier: Sequence[Path] = (),
) -> Outcome:
    """Train in this process, or as rank 0 of `world`, whose other ranks run `follow`.

    With a `folder`, the training writes checkpoints there and resumes from them. A corpus that
    `is_draft` is a temporary file, which then moves into the folder. A sampler's update revisits
    the corpora `earlier`, or else those that it finds through the previous model's run.
    """
    world = world or World()
    answers = list[bool | None]()

    def on_event(event: Event) -> None:
        if isinstance(event, PassDone):
            answers[:] = [callback(event) for callback in callbacks]
        elif isinstance(event, Trouble):
            warn(event.message)
        observe(event)

    with ExitStack() as stack:
        run = RunFolder(folder) if folder else None
        if run and run.has_begun:
            config = config.continuing(run.record().settings)
        if config.model.revisits and not (earlier := earlier or corpora_to_revisit(config)):
            config = without_revisit(config, run)
        ordered = stack.enter_context(arranged(corpus, config, folder, world))
        corpus_in_folder = is_draft or ordered is not corpus
        if run and corpus_in_folder and is_earlier_copy(run, ordered):
            ordered = stack.enter_context(Corpus(run.own_corpus))
            corpus_in_folder = False
        elif run and is_draft and is_earlier_import(run, ordered):
            ordered = stack.enter_context(Corpus(run.own_corpus))
            corpus_in_folder = False
            warn_if_earlier(ordered)
        job = Job(
            ordered, config, lambda: any(answers), earlier=stack.enter_context(opened(earlier))
        )
        if not (run or world.network):  # Only the last checkpoint is of use in memory.
            job = job.with_settings("checkpoint", every_seconds=inf)
        leader = Leader(world, job, stop or StopRequests(()), on_event)
        if run:
            finish = train_in_folder(leader, run, corpus_in_folder=corpus_in_folder)
            outcome = Outcome(finish, partial(finished_model, run.path))
        else:
            outcome = _train_without_folder(leader)
    if outcome.finish.reason == NOT_CONVERGED:
        warn(f"Training has {NOT_CONVERGED}.")
    return outcome


def scratch_beside(folder: Path | None, world: World | None = None) -> AbstractContextManager[Path]:
    """A temporary folder that every rank can see. Its files move into `folder` without a copy."""
    if folder is None:  # Other hosts cannot see this host's temporary folder.
        return scratch_folder(Path.cwd() if world and world.network else None)
    parent = next(path for path in folder.absolute().parents if path.is_dir())
    return scratch_folder(parent, folder.absolute().name)


@contextmanager
def arranged(
    corpus: Corpus, config: Config, folder: Path | None = None, world: World | None = None
) -> Iterator[Corpus]:
    """The corpus in the order that the family needs. A stream gets a copy in arrival order."""
    arrival = config.model.arrival
    if arrival is None:
        yield corpus
        return
    with scratch_beside(folder, world) as scratch:
        write_stream(corpus, scratch / "stream.h5", arrival)
        with Corpus(scratch / "stream.h5") as stream:
            yield stream


def _train_without_folder(leader: Leader) -> Outcome:
    if leader.world.network:  # The servers are other processes, so they hand over phi in files.
        with scratch_beside(None, leader.world) as scratch:
            finish = train_in_folder(leader, RunFolder(scratch / "run"))
            model = Outcome(finish, partial(finished_model, scratch / "run")).model()
    else:
        leader.job.config.check_new()
        store = MemoryStore()
        finish = leader.run(store, resume=None)
        model = Outcome(finish, lambda: leader.job.model_in(store.last())).model()
    return Outcome(finish, lambda: model)
