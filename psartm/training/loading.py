"""The model that a path stands for."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from psartm.config import Config
from psartm.corpus.file import Corpus
from psartm.errors import ConfigError, InputError, PsartmWarning
from psartm.models.sampling.options import PREDICTION_KEYS
from psartm.regularizers import regularizer
from psartm.storage.model_file import Model, read_model
from psartm.storage.run_folder import RunFolder
from psartm.training.cast import Cast
from psartm.training.in_memory import model_in
from psartm.training.resuming import check_same_corpus


def load_model(path: Path) -> Model:
    """From a model file or a run folder. An unfinished run gives its newest checkpoint, aloud."""
    if not path.is_dir():
        return read_model(path)
    run = RunFolder(path)
    record = run.status()
    if record.state == "finished":
        return read_model(run.model)

    checkpoint = run.checkpoints.newest(_warn)
    state = f"{path} is not finished (its state is {record.state})"
    if checkpoint is None or not (passes := len(checkpoint.progress["history"])):
        raise InputError(f"{state}, and has no checkpoint after a whole pass yet.")
    _warn(f"{state}. This is its newest checkpoint, after pass {passes}.")
    # A run folder must not make psartm run code, so a user's own classes are left out.
    known = [table for table in record.settings["regularizer"] if table["name"] in regularizer]
    config = Config.of(
        record.settings | {"regularizer": known, "score": []}, {"train.held_out": None}
    )
    with Corpus(run.corpus) as corpus:
        check_same_corpus(run, corpus)
        return replace(model_in(Cast(corpus, config), checkpoint), settings=record.settings)


def for_predicting(model: Model, changes: Mapping[str, object]) -> Model:
    """With other values for the settings that only prediction reads."""
    allowed = [f"model.{key}" for key in PREDICTION_KEYS if key in model.settings["model"]]
    for key in changes.keys() - set(allowed):
        raise ConfigError(
            f"{key} cannot change after training. These can: {', '.join(allowed) or 'none'}."
        )
    own = Config.of({"model": model.settings["model"]}, changes).settings["model"]
    return replace(model, settings=model.settings | {"model": own})


def _warn(message: str) -> None:
    warnings.warn(message, PsartmWarning, stacklevel=4)
