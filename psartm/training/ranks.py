"""Each rank's part in a job. Rank 0 leads, and the other ranks follow the assignment that it sends.

The plan says which ranks are servers and which are workers. A process that is alone plays every
role itself.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from psartm.kernels.cache import COMPILED
from psartm.kernels.proofs import Proof
from psartm.protocol.effects import SCHEDULER, Address, Event, Finish, Role
from psartm.protocol.interfaces import Checkpoint, CheckpointStore
from psartm.protocol.messages import Compiling, Interrupt
from psartm.protocol.options import Team
from psartm.runtime.node import Mail, Node, crew_of
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import World
from psartm.storage.corpus_file import Corpus, StoredBatch
from psartm.storage.joined import opened
from psartm.tables.layout import Sharding
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.training.plan import plan_of
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.plugins import load_plugin


@dataclass(frozen=True, kw_only=True)
class Began(Event):
    """The first event of a training. It gives the size of the corpus, the model and the job."""

    documents: int
    words: int
    topics: int
    ranks: int
    servers: list[int]  # Their ranks.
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
    earlier: list[Path]  # The corpora that an update revisits.
    plugins: tuple[Path, ...]
    config: bytes  # It is pickled apart, because its classes may be in the plugins.
    store: CheckpointStore
    resume: Checkpoint | None
    held_out: Sequence[StoredBatch]
    team: Team
    threads: list[int]  # The threads of each rank.

    def serve(self, world: World, stop: StopRequests) -> None:
        """Take part in the training as a rank other than 0."""
        with Corpus(self.corpus) as corpus, opened(self.earlier) as earlier:
            if corpus.fingerprint != self.fingerprint:
                raise InputError(f"{corpus.path} is not the file that rank 0 sees under this name.")
            for plugin in self.plugins:
                load_plugin(plugin)
            config: Config = pickle.loads(self.config)
            job = Job(corpus, config, held_out=self.held_out, earlier=earlier)
            _play(world, job, self, _news(stop, None), lambda _: None, {})


class Leader:
    """Rank 0's part in a job. The constructor checks that the job fits the corpus and the ranks."""

    def __init__(
        self, world: World, job: Job, stop: StopRequests, observe: Callable[[Event], None]
    ) -> None:
        self.world = world
        self._stop = stop
        self._observe = observe
        self._remarks = job.check()
        self.job, self._team, self._threads, self._memory = plan_of(job, world.places)
        self.workers = [world.places[rank] for rank in self._team.workers]

    def run(
        self,
        store: CheckpointStore,
        resume: Checkpoint | None,
        *,
        record: Callable[[Event], None] = lambda _: None,
        check: Callable[[], None] = lambda: None,
    ) -> Finish:
        """Train to the end. `record` gets each event, and `check` may raise to end the job."""
        world = self.world
        job = self.job
        team = self._team
        threads = self._threads

        def observe(event: Event) -> None:
            record(event)
            self._observe(event)

        def watch() -> Iterator[Mail]:
            check()
            yield from news()

        news = _news(self._stop, job.config.checkpoint.time_limit_seconds)
        observe(self._began(resume))
        warn(*self._remarks)
        if world.network is None:
            with crew_of(threads[0]) as crew:
                roles = job.all_roles(threads, store, resume, local=True, crew=crew)
                return _run(world, job, roles, threads[0], observe, watch)
        assignment = Assignment(
            corpus=job.corpus.path.absolute(),
            fingerprint=job.corpus.fingerprint,
            earlier=[corpus.path for corpus in job.earlier],
            plugins=job.config.plugins,
            config=pickle.dumps(job.config),
            store=store,
            resume=resume,
            held_out=job.held_out,
            team=team,
            threads=threads,
        )
        world.begin(assignment, team)
        try:
            scheduler = {SCHEDULER: job.scheduler(team, store, resume)}
            return _play(world, job, assignment, watch, observe, scheduler)
        finally:
            world.dismiss()

    def _began(self, resume: Checkpoint | None) -> Began:
        return Began(
            documents=self.job.corpus.n_documents,
            words=self.job.corpus.vocabulary.n_input_rows,
            topics=self.job.family.n_topics,
            ranks=len(self.world.places),
            servers=list(self._team.servers),
            workers=len(self.workers),
            threads=sum(self._threads[rank] for rank in self._team.workers),
            memory=self._memory,
            checkpoint=resume.number if resume else None,
            passes_done=len(resume.progress["history"]) if resume else 0,
            notes=list(self.job.family.notes()),
        )


def _play(
    world: World,
    job: Job,
    assignment: Assignment,
    watch: Callable[[], Iterator[Mail]],
    observe: Callable[[Event], None],
    roles: dict[Address, Role],
) -> Finish:
    """Run this rank's server or worker, beside any other `roles`."""
    servers, workers = assignment.team
    threads = assignment.threads[world.rank]
    with crew_of(threads) as crew:
        sharding = Sharding(job.family.layout, len(servers), crew)
        if world.rank in servers:
            number = servers.index(world.rank)
            shard = sharding.shards[number]
            own = {
                Address("server", number): job.server(shard, assignment.store, assignment.resume)
            }
        else:
            number = workers.index(world.rank)
            own = {Address("worker", number): job.worker(number, threads, sharding)}
        return _run(world, job, roles | own, threads, observe, watch)


def _news(stop: StopRequests, time_limit: float | None) -> Callable[[], Iterator[Mail]]:
    """A function that yields what the scheduler must hear of this process."""
    compiled_before = len(COMPILED)
    has_told = False

    def news() -> Iterator[Mail]:
        nonlocal has_told
        if len(COMPILED) > compiled_before and not has_told:
            has_told = True
            yield SCHEDULER, Compiling()
        yield from ((SCHEDULER, Interrupt(reason)) for reason in stop.reasons(time_limit))

    return news


def _run(
    world: World,
    job: Job,
    roles: dict[Address, Role],
    threads: int,
    observe: Callable[[Event], None],
    watch: Callable[[], Iterator[Mail]],
) -> Finish:
    """Each rank has its own kernels proved, because the hosts may differ in their CPUs."""
    with Proof(job.family.known_case) as proof:
        node = Node(roles, threads, observe, watch, world.network, proof.has_passed)
        try:
            return node.run()
        finally:
            world.usage[world.rank] = node.usage()
