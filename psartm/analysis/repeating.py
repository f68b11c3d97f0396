"""Repeating the trainings that made a model, on a sample of the documents and with another seed."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from psartm.analysis.description.files import FileFinder
from psartm.analysis.editing import edited
from psartm.analysis.resampling import Resampler
from psartm.models.artm.keywords import rows_of_keyword
from psartm.models.artm.options import ArtmOptions
from psartm.models.families import family_of
from psartm.runtime.world import World
from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import Changes, Edit, Step, Training
from psartm.storage.model import Model
from psartm.storage.model_file import save_model
from psartm.storage.stored_settings import Settings, value_at, with_values
from psartm.storage.vocabulary import UNKNOWN
from psartm.training.config import Config, completed, tables_for_update
from psartm.training.lineage import chosen_settings
from psartm.training.program import trained_model
from psartm.util.errors import InputError, PsartmWarning


class Repeater:
    """Trains on each corpus of a run in turn, as the run and its updates did.

    To repeat only the last update would prove nothing, since an update keeps the old topics.
    """

    def __init__(self, model: Model, run: Path, world: World, overrides: Mapping[str, Any]) -> None:
        self._model = model
        self._world = world
        self._overrides = overrides
        self._finder = FileFinder(model, run)
        trainings = [(n, step) for n, step in enumerate(model.steps) if isinstance(step, Training)]
        self._corpora = {}
        for n_later, (place, step) in enumerate(reversed(trainings)):
            if step.corpus is None and step.is_update:
                raise InputError(
                    "The model comes from an update by psartm 0.1, which kept no record of the "
                    "earlier trainings. Train on all the documents, and check that run."
                )
            corpus = self._finder.corpus_of(step, n_later)
            if not corpus:
                raise InputError(
                    f"To train again, psartm needs every corpus that {run} has learned from, and "
                    "not all are at hand. Give it a run folder that has them."
                )
            self._corpora[place] = corpus

    def repeated(self, number: int, resampler: Resampler, folder: Path | None) -> Model:
        """The rerun of this number, which is added to each seed. It ends with the last training.

        With a `folder`, each training has its checkpoints there, and resumes from them.
        """
        model = None
        samples: list[Path] = []
        for place, step in enumerate(self._model.steps[: max(self._corpora) + 1]):
            if isinstance(step, Edit):
                model = model and _with_same_words(model, step)
                continue
            config = self._config(place, number, model, resampler.scratch)
            model = None  # It is on disk now, and the next one needs its memory.
            earlier = list(samples) if config.model.revisits else []
            samples.append(resampler.sample(self._corpora[place], number))
            # A stream's folder would get a copy of the documents.
            own = folder / str(place) if folder and config.model.arrival is None else None
            model = trained_rerun(self._world, samples[-1], config, folder=own, earlier=earlier)
        assert model
        return model

    def samples(self, number: int, resampler: Resampler) -> list[Path]:
        """The corpora from which that rerun has learned, the oldest first."""
        return [resampler.sample(self._corpora[place], number) for place in sorted(self._corpora)]

    def _config(self, place: int, number: int, previous: Model | None, scratch: Path) -> Config:
        step = self._model.steps[place]
        assert isinstance(step, Training)
        tables = settings_to_repeat(step, self._finder)
        seed = self._overrides.get("train.seed", tables["train"]["seed"])
        overrides: dict[str, Any] = {}
        if previous:
            keys = chosen_settings(step, self._model.steps[place - 1])
            overrides = {key: value_at(tables, key) for key in keys}
            tables = tables_for_update(previous.settings, {})
            overrides["model.previous"] = scratch / "previous.h5"
            save_model(overrides["model.previous"], previous)
        overrides |= {**self._overrides, "train.seed": seed + number}
        return Config.of(tables, overrides).as_rerun()


def trained_rerun(world: World, sample: Path, config: Config, **options: Any) -> Model:
    """Train as `trained_model` does. The model's settings keep their paths, for an update."""
    with unwarned():
        model = trained_model(world, sample, _with_present_keywords(config, sample), **options)
    paths = {key: str(path) for key, path in config.files.items()}
    return replace(model, settings=with_values(model.settings, paths))


def unwarned() -> AbstractContextManager[None]:
    """The warnings about a rerun would be about topics that the user never sees."""
    return warnings.catch_warnings(action="ignore", category=PsartmWarning)


def edits_at_end(steps: Sequence[Step]) -> list[Edit]:
    """The edits that no training has followed."""
    edits: list[Edit] = []
    for step in steps:
        edits = [*edits, step] if isinstance(step, Edit) else []
    return edits


def without_words(rerun: Model, edits: Iterable[Edit]) -> Model:
    """Drop the words that these edits have dropped, as far as the rerun has them."""
    for edit in edits:
        find = rerun.vocabulary.find
        words = [w for w in edit.changes.drop_words if find(w, rerun.trained_modalities) != UNKNOWN]
        rerun = _changed(rerun, Changes(drop_words=words))
    return rerun


def settings_to_repeat(step: Training, finder: FileFinder) -> Settings:
    """A training's settings with the present paths of its files, and without its scores."""
    found = {
        key: str(path) for key, file in finder.files_of(step).items() if (path := finder.find(file))
    }
    changes = found | {"train.held_out": None, "model.previous": None}
    return with_values(completed(step.settings), changes) | {"score": []}


def _with_present_keywords(config: Config, sample: Path) -> Config:
    """A sample may lack all keywords of a list, which training refuses. That topic is left free."""
    options = config.model
    if not (isinstance(options, ArtmOptions) and options.keywords):
        return config
    with Corpus(sample) as corpus:
        vocabulary = corpus.vocabulary
        reading = corpus.reading

    def is_present(word: str) -> bool:
        rows = rows_of_keyword(word, vocabulary, reading, vocabulary.modalities)
        return any(vocabulary.frequency[row] > 0 for row in rows)

    lists = tuple(words for words in options.keyword_lists if any(map(is_present, words)))
    return config.model_copy(update={"model": options.model_copy(update={"keywords": lists})})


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
    return _changed(model, changes)


def _changed(model: Model, changes: Changes) -> Model:
    with unwarned():
        return model if changes == Changes() else edited(model, changes)
