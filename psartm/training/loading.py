"""Loading a model from a model file, a finished run or a checkpoint."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from psartm.models.families import family_of
from psartm.models.labels.classifier import has_classifier
from psartm.regularizers import regularizer
from psartm.storage.corpus_file import Corpus
from psartm.storage.joined import opened
from psartm.storage.model import Model
from psartm.storage.model_file import file_of, finished_model
from psartm.storage.run_folder import RunFolder, RunRecord
from psartm.storage.stored_settings import (
    NOWHERE,
    Settings,
    digest_of,
    exists,
    possible_paths,
    value_at,
    with_values,
)
from psartm.training.config import Config, completed
from psartm.training.job import Job
from psartm.training.resuming import corpus_of
from psartm.training.revisiting import corpora_to_revisit
from psartm.util.errors import ConfigError, InputError, NewerFormatError
from psartm.util.messages import warn


def load_model(path: Path) -> Model:
    """Load the model from a model file or a run folder.

    If the run is unfinished or its model is damaged, use its newest checkpoint and warn the user.
    """
    if not path.is_dir():
        return finished_model(path)
    run = RunFolder(path)
    record = run.status()
    if record.state == "finished":
        try:
            return finished_model(path)
        except InputError as damage:
            if isinstance(damage, NewerFormatError):
                raise
            with suppress(InputError):
                return _from_checkpoint(run, record, str(damage).rstrip("."))
            raise
    return _from_checkpoint(run, record, f"{path} is not finished (its state is {record.state})")


def located_settings(model: Model, path: Path) -> Settings:
    """The settings of the model at `path`, with the present path of each file that they name.

    A model holds only the names of those files. Its run's record holds their old paths.
    """
    run = RunFolder(file_of(path).parent)
    settings = model.settings
    has_moved = False
    with suppress(InputError, LookupError):
        record = run.record()
        known = [key for key, digest in model.files.items() if record.files[key] == digest]
        settings = with_values(settings, {key: record.paths[key] for key in known})
        has_moved = run.has_moved()
    return _located(settings, model.files, run.path, has_moved)


def _located(
    settings: Settings, digests: Mapping[str, str], near: Path, has_moved: bool
) -> Settings:
    """Replace each doubtful path by that of a file with the same digest, found from `near`.

    Where nothing has moved, a file is the same one even if the user has edited it since.
    """
    found = {}
    for key, digest in digests.items():
        path = Path(value_at(settings, key))
        if has_moved or not (path.is_absolute() and exists(path)):
            places = (own for own in possible_paths(path, near) if digest in ("", digest_of(own)))
            found[key] = str(next(places, NOWHERE / path.name if exists(path) else path))
    return with_values(settings, found)


def _from_checkpoint(run: RunFolder, record: RunRecord, why: str) -> Model:
    checkpoint = run.checkpoints.newest()
    if checkpoint is None or not (passes := len(checkpoint.progress["history"])):
        raise InputError(f"{why}, and has no checkpoint after a whole pass yet.")
    settings = _located(completed(record.settings), record.files, run.path, run.has_moved())
    # A run folder must not make psartm run code, so a user's own classes are left out.
    known = [table for table in settings["regularizer"] if table["name"] in regularizer]
    config = Config.of(settings | {"regularizer": known, "score": []}, {"train.held_out": None})
    with Corpus(corpus_of(run)) as corpus, opened(corpora_to_revisit(config)) as earlier:
        model = Job(corpus, config, earlier=earlier).model_in(checkpoint)
    warn(f"{why}. This is its newest checkpoint, after pass {passes}.")
    return replace(model, settings=settings, files=record.files)


def for_predicting(model: Model, changes: Mapping[str, object]) -> Model:
    """A copy of the model with changes to the settings that only prediction reads."""
    allowed = [f"model.{key}" for key in family_of(model).options.prediction_keys]
    for key in changes.keys() - set(allowed):
        raise ConfigError(
            f"{key} cannot change after training. These can: {', '.join(allowed) or 'none'}."
        )
    own = Config.of({"model": completed(model.settings)["model"]}, changes).settings["model"]
    if changes.get("model.prediction") == "classifier" and not has_classifier(model):
        raise ConfigError("model.prediction is classifier, and the model was trained without one.")
    return replace(model, settings=model.settings | {"model": own})
