"""Each rank's part in a job."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from psartm.protocol.effects import SCHEDULER, Address, Event, Finish, Role
from psartm.protocol.messages import Interrupt
from psartm.runtime.node import Mail, Node
from psartm.runtime.placement import Place, cores_per_worker
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import JobEnded, World
from psartm.storage.checkpoints import CheckpointFolder, StoredCheckpoint
from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import RunFolder
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.util.errors import ConfigError, InputError
from psartm.util.plugins import load_plugin


@dataclass(frozen=True)
class Assignment:
    """What rank 0 has decided, and tells the others."""

    corpus: Path
    fingerprint: str
    checkpoints: Path
    plugins: tuple[Path, ...]
    config: bytes  # Pickled apart, since its classes may be in the plugins.
    resume: StoredCheckpoint | None
    threads: list[int]  # By worker.


def worker_places(world: World, config: Config) -> list[Place]:
    ranks, servers = len(world.places), config.cluster.servers
    if 1 < ranks <= servers:
        raise ConfigError(
            f"cluster.servers is {servers}, which leaves none of the {ranks} ranks to be a worker."
        )
    return world.places[servers:] or world.places


def threads_by_worker(workers: list[Place], config: Config) -> list[int]:
    return [config.cluster.threads or share for share in cores_per_worker(workers)]


def lead(
    world: World,
    job: Job,
    run: RunFolder,
    resume: StoredCheckpoint | None,
    threads: list[int],
    stop: StopRequests,
    observe: Callable[[Event], None],
) -> Finish:
    """Rank 0's part, which in a world of one process is the whole job."""
    corpus, config, store = job.corpus, job.config, run.checkpoints

    def watch() -> Iterator[Mail]:
        run.claim.check()
        for reason in stop.reasons(config.checkpoint.time_limit_seconds):
            yield SCHEDULER, Interrupt(reason)

    if world.network is None:
        return _run(
            world, Node(job.local_roles(threads[0], store, resume), threads[0], observe, watch)
        )
    settings = config.plugins, pickle.dumps(config)
    assignment = Assignment(
        corpus.path.absolute(),
        corpus.fingerprint,
        store.path.absolute(),
        *settings,
        resume,
        threads,
    )
    world.begin(assignment, config.cluster.servers)
    roles = {
        SCHEDULER: job.scheduler(len(threads), store, resume),
        Address("server", 0): job.server(0, store, resume),
    }
    try:
        return _run(world, Node(roles, 1, observe, watch, world.network))
    finally:
        world.dismiss()


def follow(world: World, stop: StopRequests) -> None:
    """The part of every other rank. Whatever goes wrong is for rank 0 to report."""
    try:
        with suppress(JobEnded):
            _serve(world, world.await_job(), stop)
    except BaseException as error:
        world.report(error)


def follow_all(world: World, stop: StopRequests) -> None:
    """Take part in one training after another, until rank 0 ends."""
    world.patient = True
    follow(world, stop)
    while world.renew():
        follow(world, stop)


def _serve(world: World, assignment: Assignment, stop: StopRequests) -> None:
    def watch() -> Iterator[Mail]:
        for reason in stop.reasons(None):
            yield SCHEDULER, Interrupt(reason)

    with Corpus(assignment.corpus) as corpus:
        if corpus.fingerprint != assignment.fingerprint:
            raise InputError(
                f"{assignment.corpus} is not the file that rank 0 sees under this name."
            )
        for plugin in assignment.plugins:
            load_plugin(plugin)
        config: Config = pickle.loads(assignment.config)
        job, number = Job(corpus, config), world.rank - config.cluster.servers
        roles: dict[Address, Role]
        if number < 0:
            server = job.server(
                world.rank, CheckpointFolder(assignment.checkpoints), assignment.resume
            )
            roles, threads = {Address("server", world.rank): server}, 1
        else:
            threads = assignment.threads[number]
            roles = {Address("worker", number): job.worker(number, threads)}
        _run(world, Node(roles, threads, lambda _: None, watch, world.network))


def _run(world: World, node: Node) -> Finish:
    try:
        return node.run()
    finally:
        world.usage[world.rank] = node.usage()
