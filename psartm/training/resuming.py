"""Checks that a command may resume the training in a run folder."""

from contextlib import suppress
from pathlib import Path

from psartm.protocol.interfaces import Checkpoint
from psartm.protocol.progress import Progress
from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import EDITED, RunFolder
from psartm.storage.stored_settings import possible_paths
from psartm.training.config import LENGTH_KEYS, Config, completed, dotted
from psartm.training.job import Job
from psartm.util.errors import ConfigError, InputError

_ADVICE = "or choose a new run folder."


def corpus_of(run: RunFolder) -> Path:
    """Where the run's corpus is now. It may have moved together with the run folder."""
    for path in possible_paths(run.corpus, near=run.path):
        with suppress(InputError), Corpus(path) as corpus:
            if corpus.fingerprint == run.record().fingerprint:
                return path
    if run.corpus.exists():
        with Corpus(run.corpus):  # If it is damaged, this says so.
            raise InputError(
                f"The run's corpus is gone: {run.corpus} is another corpus. Name the documents."
            )
    raise InputError(f"The run's corpus, {run.corpus}, is gone. Name the documents.")


def _check_same_corpus(run: RunFolder, corpus: Corpus) -> None:
    record = run.record()
    if record.fingerprint != corpus.fingerprint:
        raise ConfigError(
            f"{run.path} was begun on another corpus: this one differs in its documents, "
            f"words or batches from what {run.corpus} was then. "
            f"Resume with that corpus as the input, {_ADVICE}"
        )


def check_same_training(run: RunFolder, corpus: Corpus, config: Config) -> None:
    record = run.record()
    if record.reason == EDITED:
        raise ConfigError(f"{run.path} holds an edited model. Use `psartm update`, {_ADVICE}")
    _check_same_corpus(run, corpus)
    # Parse the stored settings again, so that any key that was added later gets a value.
    old = dotted(Config.of(completed(record.settings)).settings)
    new = dotted(config.settings)
    files = config.digests()
    differences = [
        f"{key} = {_shown(old.get(key))}, not {_shown(new.get(key))}"
        for key in old | new
        if key not in (*LENGTH_KEYS, *files) and old.get(key) != new.get(key)
    ]
    differences += (
        f"{key} naming other contents than {new[key]} has now"
        for key, digest in files.items()
        if record.files.get(key) != digest
    )
    if differences:
        raise ConfigError(
            f"{run.path} was begun with {'; '.join(differences)}. "
            f"Resume with the same settings, {_ADVICE}"
        )


def check_passes(run: RunFolder, checkpoint: Checkpoint, job: Job) -> None:
    """Refuse fewer passes than the run has already begun. A stream sets that number itself."""
    progress = Progress.model_validate(checkpoint.progress)
    config = job.config
    begun = len(progress.history)
    if progress.inside_pass:
        begun += 1
    if not job.family.pace.minibatches and (config.train.passes or begun) < begun:
        raise ConfigError(
            f"{run.path} has already reached pass {begun}, and cannot go back to "
            f"{config.train.passes}. Ask for at least {begun} passes, {_ADVICE}"
        )


def _shown(value: object) -> str:
    return "unset" if value is None else repr(value)
