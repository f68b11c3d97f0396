"""One training in a run folder, from the checks to the model file. This runs on rank 0."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from psartm.protocol.effects import Event, Finish
from psartm.protocol.events import CheckpointDone, InFlight, PassDone, Trouble
from psartm.protocol.progress import Progress
from psartm.runtime.placement import binding_warnings
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import World
from psartm.storage.checkpoints import StoredCheckpoint
from psartm.storage.claim import ClaimLostError
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import verify_model
from psartm.storage.run_folder import InFlightFile, RunFolder, RunRecord
from psartm.training import memory, ranks, resuming
from psartm.training.config import Config
from psartm.training.corpora import arranged
from psartm.training.job import Job
from psartm.util.atomic import atomic_move
from psartm.util.errors import InputError, LostRankError, NewerFormatError, worded


@dataclass(frozen=True)
class Began(Event):
    documents: int
    words: int
    topics: int
    ranks: int
    workers: int
    threads: int  # In all.
    memory: int  # An estimate of the bytes on the fullest host.
    checkpoint: int | None  # From which it resumes.
    passes_done: int
    notes: list[str]


_LOGGED = {Began: "start", PassDone: "pass", CheckpointDone: "checkpoint", Trouble: "trouble"}


class Training:
    def __init__(
        self,
        world: World,
        stop: StopRequests,
        folder: Path,
        observe: Callable[[Event], None],
        is_enough: Callable[[], bool] = lambda: False,
    ) -> None:
        self._is_enough = is_enough
        self._world, self._stop, self._show = world, stop, observe
        self._run, self._memory = RunFolder(folder), 0
        self._remarks: list[str] = []
        self._moves_corpus = False

    def run(self, corpus_path: Path, config: Config, is_draft: bool = False) -> Finish:
        """Nothing in the folder changes until the corpus and the settings have proved to fit it.

        A corpus that `is_draft` then moves into the folder.
        """
        run = self._run
        if is_draft:
            with Corpus(corpus_path) as draft:
                if resuming.is_earlier_import(run, draft):
                    corpus_path = run.own_corpus
                    self._remarks.append(
                        f"An earlier psartm imported {run.own_corpus}, and the run keeps that "
                        "corpus. For today's import, or other options, choose a new run folder."
                    )
        with Corpus(corpus_path) as given, arranged(given, config, run.path) as corpus:
            job = Job(corpus, config, self._is_enough)
            self._remarks += job.check()
            ranks.worker_places(self._world, config)
            self._memory = memory.estimate(job, self._world.places)
            is_own = is_draft or corpus is not given
            place = run.own_corpus.name if is_own else str(corpus_path.absolute())
            record = RunRecord(place, corpus.fingerprint, config.settings, job.digests)
            self._moves_corpus = is_own and not (is_draft and corpus_path == run.own_corpus)
            run.prepare()
            with run.claim.held(lambda message: self._show(Trouble(message))):
                if run.checkpoints.committed() or run.model.exists():
                    resuming.check_same_training(run, corpus, config)
                    if self._is_finished(config):
                        finished = replace(record, state="finished", reason=run.record().reason)
                        self._save(finished, corpus)
                        return Finish("complete", "it was finished already")
                resume = run.checkpoints.newest(self._warn)
                if resume:
                    resuming.check_passes(run, Progress.model_validate(resume.progress), config)
                return self._recorded(record, job, resume)

    def _save(self, record: RunRecord, corpus: Corpus) -> None:
        self._run.save(record)
        if self._moves_corpus:
            atomic_move(corpus.path, self._run.own_corpus)
            corpus.path = self._run.own_corpus

    def _is_finished(self, config: Config) -> bool:
        """Whether the folder holds this very training's model, and that model is whole."""
        old, model = self._run.record(), self._run.model
        if not (old.state == "finished" and old.settings == config.settings and model.exists()):
            return False
        try:
            verify_model(model)
        except NewerFormatError:
            raise
        except InputError as damage:
            self._warn(f"{damage} It is made again.")
            return False
        return True

    def _recorded(self, record: RunRecord, job: Job, resume: StoredCheckpoint | None) -> Finish:
        """Train, and leave in the record how that ended."""
        self._run.sweep()
        self._run.checkpoints.drop_after(resume.number if resume else 0)
        self._save(record, job.corpus)
        try:
            finish = self._train(job, resume)
        except ClaimLostError:
            raise
        except BaseException as error:
            lost = isinstance(error, LostRankError)
            halted = lost or isinstance(error, KeyboardInterrupt)
            ended = replace(record, state="interrupted" if halted else "failed", by_accident=lost)
            with suppress(OSError):  # The first cause is the one to tell.
                self._end(replace(ended, reason=worded(error)))
            raise
        ended = replace(record, reason=finish.reason, by_accident=finish.kind == "accident")
        self._end(replace(ended, state="finished" if finish.kind == "complete" else "interrupted"))
        return finish

    def _train(self, job: Job, resume: StoredCheckpoint | None) -> Finish:
        world, run, corpus, config = self._world, self._run, job.corpus, job.config
        workers = ranks.worker_places(world, config)
        threads = ranks.threads_by_worker(workers, config)
        sizes = corpus.n_documents, len(corpus.vocabulary), job.family.n_topics
        start = (resume.number, len(resume.progress["history"])) if resume else (None, 0)
        cluster = len(world.places), len(workers), sum(threads), self._memory
        self._observe(Began(*sizes, *cluster, start[0], start[1], list(job.family.notes())))
        self._warn(*self._remarks, *binding_warnings(workers, config.cluster.threads))

        with InFlightFile(run.in_flight) as in_flight:

            def observe(event: Event) -> None:
                if isinstance(event, InFlight):
                    in_flight.mark(event.batch, event.under_way)
                else:
                    self._observe(event)

            finish = ranks.lead(world, job, run, resume, threads, self._stop, observe)
        for rank, usage in sorted(world.usage.items()):
            run.log("usage", rank=rank, **usage)
        if finish.kind == "complete":
            last = run.checkpoints.open(run.checkpoints.committed()[0])
            head, phi, faults = job.model(last)
            head.write(run.model, phi)
            run.in_flight.unlink()
            self._warn(*faults)
        return finish

    def _end(self, record: RunRecord) -> None:
        self._run.log(record.state, reason=record.reason)
        self._run.save(record)

    def _warn(self, *messages: str) -> None:
        for message in messages:
            self._observe(Trouble(message))

    def _observe(self, event: Event) -> None:
        if name := _LOGGED.get(type(event)):
            self._run.log(name, **asdict(event))
        self._show(event)
