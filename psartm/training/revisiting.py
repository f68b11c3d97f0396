"""Whether a sampler's update can go through the old documents again, and where those are."""

from contextlib import suppress
from pathlib import Path

from psartm.storage.lineage import Step, Training
from psartm.storage.model_file import file_of
from psartm.storage.model_rows import StoredPhi
from psartm.storage.run_folder import RunFolder
from psartm.training.ancestry import learned_corpora
from psartm.training.config import Config
from psartm.util.errors import InputError


def corpora_to_revisit(config: Config) -> list[Path]:
    """All corpora that the previous model has learned from, or none if they are not to be used."""
    model = config.model
    if not (model.revisits and model.previous and model.memory == 1):
        return []
    path = file_of(model.previous)
    run = RunFolder(path.parent)
    with suppress(InputError):
        if run.exists and run.model == path and all(map(_is_plain, StoredPhi(path).head.steps)):
            found, gaps = learned_corpora(run.path)
            return [] if gaps else [corpus.path.absolute() for corpus in found]
    return []


def without_revisit(config: Config, run: RunFolder | None) -> Config:
    """The settings of an update that keeps the old counts, so that the model says what was done."""
    if run and run.has_begun and run.record().settings["model"].get("revisit"):
        raise InputError(
            f"{run.path} was begun on the documents of {config.model.previous} too, and they are "
            "no longer at hand. Put their run folders back, or choose a new run folder."
        )
    return config.model_copy(update={"model": config.model.model_copy(update={"revisit": False})})


def _is_plain(step: Step) -> bool:
    """The old documents would undo a memory below 1, and bring back a topic that was dropped."""
    if isinstance(step, Training):
        return step.settings["model"]["memory"] == 1
    return not (step.changes.merge or step.changes.drop or step.changes.reduce)
