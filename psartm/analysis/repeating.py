"""Repeating the trainings that made a model, with another seed."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from psartm.analysis.description.files import FileFinder
from psartm.analysis.editing import edited
from psartm.models.families import family_of
from psartm.storage.lineage import Changes, Edit, Training
from psartm.storage.model import Model
from psartm.storage.model_file import save_model
from psartm.storage.stored_settings import Settings, value_at, with_values
from psartm.training.config import Config, completed, tables_for_update
from psartm.training.lineage import chosen_settings
from psartm.util.errors import InputError, PsartmWarning

Trainer = Callable[..., Model]  # It takes a corpus and a configuration, as `trained_model` does.


class Repeater:
    """Trains on each corpus of a run in turn, as the run and its updates did.

    To repeat only the last update would prove nothing, since an update keeps the old topics.
    """

    def __init__(self, model: Model, run: Path, overrides: Mapping[str, Any] = {}) -> None:
        """`overrides` may name plugins, moved files or the cluster's layout."""
        self._model, self._overrides = model, overrides
        self._finder = FileFinder(model, run)
        trainings = [(n, step) for n, step in enumerate(model.steps) if isinstance(step, Training)]
        self._corpora = {}
        for n_later, (place, step) in enumerate(reversed(trainings)):
            if step.corpus is None and step.is_update:
                raise InputError(
                    "The model comes from an update by psartm 0.1, which kept no record of the "
                    "earlier trainings. Train on all the documents, and check that run."
                )
            if not (corpus := self._finder.corpus_of(step, n_later)):
                raise InputError(
                    f"To train again, psartm needs every corpus that {run} has learned from, and "
                    "not all are at hand. Give it a run folder that has them."
                )
            self._corpora[place] = corpus

    def repeated(self, shift: int, train: Trainer, scratch: Path) -> Model:
        """The model that the same steps give if `shift` is added to each seed."""
        model, steps = None, self._model.steps
        with warnings.catch_warnings():  # They would be about topics that the user never sees.
            warnings.simplefilter("ignore", PsartmWarning)
            for place, step in enumerate(steps[: max(self._corpora) + 1]):
                if isinstance(step, Edit):
                    model = model and _with_same_words(model, step)
                    continue
                tables = settings_to_repeat(step, self._finder)
                seed = self._overrides.get("train.seed", tables["train"]["seed"])
                overrides: dict[str, Any] = {}
                if model:
                    keys = chosen_settings(step, steps[place - 1])
                    overrides |= {key: value_at(tables, key) for key in keys}
                    tables = tables_for_update(model.settings, {})
                    save_model(previous := scratch / "previous.h5", model)
                    overrides["model.previous"], model = previous, None
                overrides |= {**self._overrides, "train.seed": seed + shift}
                config = Config.of(tables, overrides)
                before = [path for own, path in sorted(self._corpora.items()) if own < place]
                model = train(self._corpora[place], config, earlier=before * config.model.revisits)
        assert model
        return model


def settings_to_repeat(step: Training, finder: FileFinder) -> Settings:
    """A training's settings with the present paths of its files, and without its scores."""
    found = {
        key: str(path) for key, file in finder.files_of(step).items() if (path := finder.find(file))
    }
    changes = found | {"train.held_out": None, "model.previous": None}
    return with_values(completed(step.settings), changes) | {"score": []}


def _with_same_words(model: Model, step: Edit) -> Model:
    """Repeat the part of an edit that changed the vocabulary, on which the next corpus builds.

    The numbers of the topics mean nothing under another seed, unless the topics are labels.
    """
    changes = Changes(drop_words=step.changes.drop_words)
    if family_of(model).has_label_topics:
        kept = {topic for group in step.members for topic in group}
        changes = Changes(
            merge=[group for group in step.members if len(group) > 1],
            drop=sorted(set(range(model.n_topics)) - kept),
            drop_words=changes.drop_words,
        )
    return model if changes == Changes() else edited(model, changes)
