"""Each rank's part in a job. Rank 0 leads, and the other ranks follow the assignment that it sends.

The first `cluster.servers` ranks are the servers, and the others are the workers. A process that is
alone plays every role itself.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from psartm.protocol.effects import SCHEDULER, Address, Event, Finish, Role
from psartm.protocol.interfaces import Checkpoint, CheckpointStore
from psartm.protocol.messages import Interrupt
from psartm.runtime.node import Mail, Node
from psartm.runtime.placement import cores_per_worker
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import JobEnded, World
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.training.memory import estimated_bytes
from psartm.util.errors import ConfigError, InputError
from psartm.util.messages import warn
from psartm.util.plugins import load_plugin


@dataclass(frozen=True, kw_only=True)
class Began(Event):
    """The first event of a training. It gives the size of the corpus, the model and the job."""

    documents: int
    words: int
    topics: int
    ranks: int
    workers: int
    threads: int  # The threads of all workers together.
    memory: int  # An estimate of the bytes on the fullest host.
    checkpoint: int | None  # The checkpoint from which the training resumes.
    passes_done: int
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What rank 0 sends to the other ranks, so that each can build the same job."""

    corpus: Path
    fingerprint: str
    plugins: tuple[Path, ...]
    config: bytes  # It is pickled apart, because its classes may be in the plugins.
    store: CheckpointStore
    resume: Checkpoint | None
    threads: list[int]  # The threads of each worker.


class Leader:
    """Rank 0's part in a job. The constructor checks that the job fits the corpus and the ranks."""

    def __init__(
        self, world: World, job: Job, stop: StopRequests, observe: Callable[[Event], None]
    ) -> None:
        self.world, self.job, self._stop, self._observe = world, job, stop, observe
        self._remarks = job.check()
        n_ranks, cluster = len(world.places), job.config.cluster
        if 1 < n_ranks <= cluster.servers:
            raise ConfigError(
                f"cluster.servers is {cluster.servers}, which leaves none of the {n_ranks} ranks "
                "to be a worker."
            )
        self.workers = world.places[cluster.servers :] or world.places
        self._threads = [cluster.threads or cores for cores in cores_per_worker(self.workers)]
        self._memory = estimated_bytes(job, world.places, self._threads)

    def run(
        self,
        store: CheckpointStore,
        resume: Checkpoint | None,
        *,
        record: Callable[[Event], None] = lambda _: None,
        check: Callable[[], None] = lambda: None,
    ) -> Finish:
        """Train to the end. `record` gets each event, and `check` may raise to end the job."""
        world, job, threads = self.world, self.job, self._threads

        def observe(event: Event) -> None:
            record(event)
            self._observe(event)

        def watch() -> Iterator[Mail]:
            check()
            yield from _interrupts(self._stop, job.config.checkpoint.time_limit_seconds)

        observe(self._began(resume))
        warn(*self._remarks)
        if world.network is None:
            roles = job.local_roles(threads[0], store, resume)
            return _run(world, Node(roles, threads[0], observe, watch))
        assignment = Assignment(
            corpus=job.corpus.path.absolute(),
            fingerprint=job.corpus.fingerprint,
            plugins=job.config.plugins,
            config=pickle.dumps(job.config),
            store=store,
            resume=resume,
            threads=threads,
        )
        world.begin(assignment, job.config.cluster.servers)
        roles = {
            SCHEDULER: job.scheduler(len(threads), store, resume),
            Address("server", 0): job.server(0, store, resume),
        }
        try:
            return _run(world, Node(roles, 1, observe, watch, world.network))
        finally:
            world.dismiss()

    def _began(self, resume: Checkpoint | None) -> Began:
        return Began(
            documents=self.job.corpus.n_documents,
            words=len(self.job.corpus.vocabulary),
            topics=self.job.family.n_topics,
            ranks=len(self.world.places),
            workers=len(self.workers),
            threads=sum(self._threads),
            memory=self._memory,
            checkpoint=resume.number if resume else None,
            passes_done=len(resume.progress["history"]) if resume else 0,
            notes=list(self.job.family.notes()),
        )


def follow(world: World, stop: StopRequests) -> None:
    """Take part in one job as a rank other than 0. Any error goes to rank 0, which reports it."""
    try:
        with suppress(JobEnded):
            _serve(world, world.await_job(), stop)
    except BaseException as error:
        world.report(error)


def follow_all(world: World, stop: StopRequests) -> None:
    """Take part in one job after another, until rank 0 ends."""
    world.waits_forever = True
    follow(world, stop)
    while world.renew():
        follow(world, stop)


def _serve(world: World, assignment: Assignment, stop: StopRequests) -> None:
    with Corpus(assignment.corpus) as corpus:
        if corpus.fingerprint != assignment.fingerprint:
            raise InputError(f"{corpus.path} is not the file that rank 0 sees under this name.")
        for plugin in assignment.plugins:
            load_plugin(plugin)
        config: Config = pickle.loads(assignment.config)
        job, worker = Job(corpus, config), world.rank - config.cluster.servers
        roles: dict[Address, Role]
        if worker < 0:
            server = job.server(world.rank, assignment.store, assignment.resume)
            roles, threads = {Address("server", world.rank): server}, 1
        else:
            threads = assignment.threads[worker]
            roles = {Address("worker", worker): job.worker(worker, threads)}
        node = Node(roles, threads, lambda _: None, lambda: _interrupts(stop, None), world.network)
        _run(world, node)


def _interrupts(stop: StopRequests, time_limit: float | None) -> Iterator[Mail]:
    return ((SCHEDULER, Interrupt(reason)) for reason in stop.reasons(time_limit))


def _run(world: World, node: Node) -> Finish:
    try:
        return node.run()
    finally:
        world.usage[world.rank] = node.usage()
