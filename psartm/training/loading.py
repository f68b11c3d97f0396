"""The model that a path stands for."""

import warnings
from pathlib import Path

from psartm.config import Config
from psartm.corpus.file import Corpus
from psartm.errors import InputError, PsartmWarning
from psartm.storage.model_file import Model, read_model
from psartm.storage.run_folder import RunFolder
from psartm.training.cast import Cast
from psartm.training.in_memory import model_in
from psartm.training.resuming import check_same_training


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
    config = Config.of(record.settings)
    with Corpus(Path(record.corpus)) as corpus:
        check_same_training(run, corpus, config)
        return model_in(Cast(corpus, config), checkpoint)


def _warn(message: str) -> None:
    warnings.warn(message, PsartmWarning, stacklevel=4)
