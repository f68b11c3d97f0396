"""What the estimators need for `edit` and for reruns: copies of themselves with other settings."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from sklearn.base import BaseEstimator

from psartm.analysis.description.files import FileFinder
from psartm.analysis.editing import edited
from psartm.analysis.editing.run import corpora_to_split
from psartm.analysis.repeating import settings_to_repeat, trained_rerun, unwarned, without_words
from psartm.analysis.reruns import Reruns
from psartm.analysis.resampling import Resampler
from psartm.analysis.resplitting import with_splits
from psartm.estimators.counts import Counts
from psartm.estimators.inputs import Data
from psartm.regularizers.hooks import Hook
from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import Changes, Edit, Training
from psartm.storage.model import Model
from psartm.training.program import program_world
from psartm.training.start import scratch_beside
from psartm.util.errors import InputError

E = TypeVar("E", bound=BaseEstimator)

_NOT_IN_A_MODEL = "input_options", "tokenizer", "callbacks", "n_threads"
_EXAMPLES = {
    "names": '{3: "Astronomy"}',
    "merge": "[(1, 4), (2, 5, 7)]",
    "split": "[2, 7]",
    "drop": "[0, 6]",
    "drop_words": '["arxiv"]',
    "reduce": "10",
}


def changes_of(**values: Any) -> Changes:
    try:
        return Changes(**values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise InputError(f"{key} is {values[key]!r:.60}. Give it as in {_EXAMPLES[key]}.") from None


def rebuilt(estimator: E, model: Model) -> E:
    """A copy of the estimator that holds the model, and has its settings as the parameters."""
    parameters = type(estimator).of(model).get_params(deep=False)
    parameters = {name: value for name, value in parameters.items() if name not in _NOT_IN_A_MODEL}
    parameters["settings"] = {
        **_other_settings(estimator),
        **(parameters["settings"] or {}),
    } or None
    for name in parameters.keys() & {"regularizers", "scores"}:
        # A program's own class need not be registered, and then its name alone does not find it.
        own = {hook.name: type(hook) for hook in getattr(estimator, name) if isinstance(hook, Hook)}
        parameters[name] = [_hook(table, own) for table in parameters[name]]
    return copy(estimator).set_params(**parameters)._set_model(model, estimator._run)


def own_corpora(estimator: BaseEstimator) -> Iterator[Path]:
    """The corpora of the estimator's run, for a split."""
    advice = "Give them as X."
    yield from corpora_to_split(estimator._own_run(advice), advice)


def edited_on(estimator: BaseEstimator, changes: Changes, X: Any, y: Any, vectors: Any) -> Model:
    """The edited model, whose split topics are divided by the documents of X."""
    if not changes.split:
        raise InputError("Only a split reads documents. Give split too, or leave X out.")
    model = estimator._model_to_apply()

    def imported(scratch: Path) -> Iterator[Path]:
        yield estimator._update_corpus(X, y, vectors, scratch)

    with scratch_beside(None) as scratch:
        return edited(model, changes, imported(scratch))


def reruns_of(estimator: BaseEstimator, n: int) -> Iterator[Model]:
    """The first n reruns of the estimator's run. Its folder keeps them."""
    run = estimator._own_run("Give them as X.")
    overrides = _other_settings(estimator) | {"cluster.threads": estimator.n_threads}
    return Reruns(estimator.model_, run, program_world(), overrides).first(n)


def reruns_on(estimator: BaseEstimator, X: Any, y: Any, vectors: Any, n: int) -> Iterator[Model]:
    """The models that the first training's settings give on n samples of X."""
    model = estimator.model_
    first = model.steps[0]
    assert isinstance(first, Training)
    settings = settings_to_repeat(first, FileFinder(model, estimator._run))
    other = rebuilt(estimator, replace(model, settings=settings))
    edits = [step for step in model.steps if isinstance(step, Edit)]
    world = program_world()
    with scratch_beside(None, world) as scratch:
        with unwarned():
            corpus = other._first_corpus(_named(estimator, X), y, scratch, vectors=vectors)
        with Corpus(corpus) as opened:
            if model.uses_vectors and not opened.vocabulary.landmarks:
                raise InputError(
                    "The model has learned from vectors, so its reruns must too. Give those of X "
                    "as vectors=, or the input_options that `fit` had."
                )
        resampler = Resampler(scratch)

        def rerun(number: int) -> Model:
            sample = resampler.sample(corpus, number)
            config = other._config({"train.seed": settings["train"]["seed"] + number})
            trained = trained_rerun(world, sample, config, callbacks=other.callbacks)
            return with_splits(without_words(trained, edits), model, lambda: [sample])

        yield from map(rerun, range(1, n + 1))


def _named(estimator: BaseEstimator, X: Any) -> Data:
    """X with the model's words as the columns of a bare matrix, which may lack dropped ones."""
    documents = estimator._documents(X)
    data: Data = documents.data
    if isinstance(data, Counts) and not data.columns:
        return data._replace(columns=documents._column_words(data)[: data.matrix.shape[1]])
    return data


def _other_settings(estimator: BaseEstimator) -> dict[str, Any]:
    """Those that say where and how to train, which a model does not hold."""
    given = (estimator.settings or {}).items()
    return {key: value for key, value in given if not key.startswith(("model.", "train."))}


def _hook(table: dict[str, Any], classes: Mapping[str, type[Hook]]) -> Hook | dict[str, Any]:
    if table["name"] not in classes:
        return table
    return classes[table["name"]].model_validate({k: v for k, v in table.items() if k != "name"})
