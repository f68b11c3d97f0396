"""A training in a run folder: claim the folder, resume, record how it ends, and write the model."""

from contextlib import closing, suppress
from dataclasses import asdict, replace

from psartm.protocol.effects import (
    CheckpointDone,
    CompilingBegan,
    Event,
    Finish,
    InFlight,
    PassDone,
)
from psartm.protocol.monitor import Standing
from psartm.runtime.placement import binding_warnings
from psartm.storage.checkpoints import StoredCheckpoint
from psartm.storage.claim import ClaimLostError
from psartm.storage.model_file import verify_model
from psartm.storage.run_folder import InFlightFile, RunFolder, RunRecord
from psartm.training import resuming
from psartm.training.config import LENGTH_KEYS, Config, completed, dotted
from psartm.training.ranks import Began, Leader
from psartm.util.atomic import atomic_move
from psartm.util.errors import InputError, LostRankError, NewerFormatError, error_message
from psartm.util.messages import warn, warnings_copied_to

_LOGGED = {
    Began: "start",
    PassDone: "pass",
    CheckpointDone: "checkpoint",
    CompilingBegan: "compiling",
}


def train_in_folder(leader: Leader, run: RunFolder, *, corpus_in_folder: bool = False) -> Finish:
    """Train in a run folder. Nothing in it changes unless the corpus and the settings fit it.

    With `corpus_in_folder`, the corpus is a temporary file that must be moved into the folder.
    """
    job = leader.job
    corpus = leader.job.corpus
    place = run.own_corpus.name if corpus_in_folder else str(corpus.path.absolute())
    record = RunRecord(place, corpus.fingerprint, job.config.settings, job.digests)

    def save(record: RunRecord) -> None:
        run.save(record)
        if corpus_in_folder:
            atomic_move(corpus.path, run.own_corpus)
            corpus.path = run.own_corpus

    if not run.has_begun:
        job.config.check_new()
    run.prepare()
    with run.claim.held(), warnings_copied_to(lambda text: run.log("trouble", message=text)):
        if run.has_begun:
            resuming.check_same_training(run, corpus, job.config)
            if _is_finished(run, job.config):
                save(replace(record, state="finished", reason=run.record().reason))
                return Finish("complete", "it was finished already")
        if resume := run.checkpoints.newest():
            resuming.check_passes(run, resume, job)
        run.sweep()
        run.checkpoints.drop_after(resume.number if resume else 0)
        save(record)
        return _train_and_record(leader, run, record, resume)


def _is_finished(run: RunFolder, config: Config) -> bool:
    """Whether the folder holds an undamaged model of exactly this training."""
    old = run.record()
    # The other settings are known to be the same, though their files may have moved.
    before = dotted(Config.of(completed(old.settings)).settings)
    now = dotted(config.settings)
    is_same = all(before.get(key) == now.get(key) for key in LENGTH_KEYS)
    if not (old.state == "finished" and is_same and run.model.exists()):
        return False
    try:
        verify_model(run.model)
    except NewerFormatError:
        raise
    except InputError as damage:
        warn(f"{damage} It is made again.")
        return False
    return True


def _train_and_record(
    leader: Leader, run: RunFolder, record: RunRecord, resume: StoredCheckpoint | None
) -> Finish:
    try:
        finish = _train(leader, run, resume)
    except ClaimLostError:  # The folder is another job's now, so this one must not write in it.
        raise
    except BaseException as error:
        is_lost = isinstance(error, LostRankError)
        is_halted = is_lost or isinstance(error, KeyboardInterrupt)
        ended = replace(record, reason=error_message(error), by_accident=is_lost)
        with suppress(OSError):  # A second failure must not hide the first.
            run.end(replace(ended, state="interrupted" if is_halted else "failed"))
        raise
    ended = replace(record, reason=finish.reason, by_accident=finish.kind == "accident")
    run.end(replace(ended, state="finished" if finish.kind == "complete" else "interrupted"))
    return finish


def _train(leader: Leader, run: RunFolder, resume: StoredCheckpoint | None) -> Finish:
    warn(*binding_warnings(leader.workers, leader.job.config.cluster.threads))
    with InFlightFile(run.in_flight) as in_flight:

        def record(event: Event) -> None:
            if isinstance(event, InFlight):
                in_flight.mark(event.batch, event.under_way)
            elif isinstance(event, Standing):
                run.show(_facts(event, leader))
            elif name := _LOGGED.get(type(event)):
                run.log(name, **asdict(event))

        finish = leader.run(run.checkpoints, resume, record=record, check=run.claim.check)
    for rank, usage in sorted(leader.world.usage.items()):
        run.log("usage", rank=rank, **usage)
    if finish.kind == "complete":
        last = run.checkpoints.open(run.checkpoints.committed()[0])
        with closing(leader.world.runner(leader.job.config.cluster.threads)) as runner:
            leader.job.conclusion_of(last, runner).write(run.model, runner)
        run.in_flight.unlink()
    return finish


def _facts(standing: Standing, leader: Leader) -> dict[str, object]:
    """A standing, with what the scheduler does not know: the hosts and the documents."""
    places = leader.world.places
    corpus = leader.job.corpus
    rate = standing.batches_per_second
    return vars(standing) | {
        "documents_per_second": rate and rate * corpus.n_documents / corpus.n_batches,
        "workers": [vars(own) | {"host": places[own.rank].host} for own in standing.workers],
    }
