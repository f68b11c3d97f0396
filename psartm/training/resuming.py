"""Whether a command may go on from what a run folder holds."""

import hashlib

from psartm.config import LENGTH_KEYS, Config, dotted
from psartm.corpus.file import Corpus
from psartm.errors import ConfigError
from psartm.protocol.progress import Progress
from psartm.storage.model_file import file_of
from psartm.storage.run_folder import RunFolder

_ADVICE = "or choose a new run folder."


def digests(config: Config) -> dict[str, str]:
    """Of the files that the settings name. A file may move between two jobs, but not change."""
    found = {}
    for key, path in config.files.items():
        # Of WordNet's folder, the nouns tell the version.
        with (path / "data.noun" if key == "model.wordnet" else file_of(path)).open("rb") as file:
            found[key] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def check_same_corpus(run: RunFolder, corpus: Corpus) -> None:
    record = run.record()
    if record.fingerprint != corpus.fingerprint:
        raise ConfigError(
            f"{run.path} was begun on another corpus: this one differs in its documents, "
            f"words or batches from what {run.corpus} was then. "
            f"Resume with that corpus, {_ADVICE}"
        )


def check_same_training(run: RunFolder, corpus: Corpus, config: Config) -> None:
    check_same_corpus(run, corpus)
    record = run.record()
    # Read through today's options, so that a key added since then takes its default.
    old, new = dotted(Config.of(record.settings).settings), dotted(config.settings)
    files = digests(config)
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


def check_passes(run: RunFolder, progress: Progress, config: Config) -> None:
    begun = len(progress.history) + progress.inside_pass
    if (
        "passes" not in config.model.unused_train_keys()
        and config.train.passes is not None
        and config.train.passes < begun
    ):
        raise ConfigError(
            f"{run.path} has already reached pass {begun}, and cannot go back to "
            f"{config.train.passes}. Ask for at least {begun} passes, {_ADVICE}"
        )


def _shown(value: object) -> str:
    return "unset" if value is None else repr(value)
