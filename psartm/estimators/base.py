"""The base class of all estimators: their scikit-learn methods, and their configuration."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from psartm.analysis.collection import stored, streamed
from psartm.analysis.corpora import Corpora
from psartm.analysis.evaluation import Evaluation, evaluate, log_likelihood
from psartm.analysis.parts import Lens
from psartm.analysis.prediction import Predictor
from psartm.analysis.relevance import distinctive_words
from psartm.estimators.corpora import NewDocuments, first_corpus
from psartm.estimators.counts import Counts
from psartm.estimators.inputs import Data, data_of
from psartm.estimators.prepared import Prepared
from psartm.estimators.questions import Questions
from psartm.estimators.short_texts import are_short_texts
from psartm.estimators.spelling import GivenLabels, Spellings, spelled_modality
from psartm.estimators.tagging import Tagging, cells_in, tags_in
from psartm.estimators.vectors import vectors_in
from psartm.ingest.input import Input
from psartm.ingest.language.tokenizer import Splitter
from psartm.ingest.origin import requested_origin
from psartm.ingest.records.values import json_value
from psartm.models.families import inference_for
from psartm.models.inference import FLAGS, NO_KNOWN_WORDS, Inference, Thetas, joined
from psartm.scores import Score
from psartm.storage import model_file
from psartm.storage.run_folder import RunFolder
from psartm.training.config import Config, completed, dotted, retired_settings
from psartm.training.loading import for_predicting
from psartm.training.own_corpus import imported_before
from psartm.training.privacy import sharing_advice
from psartm.training.program import program_world, trained_model
from psartm.training.start import Callback, scratch_beside
from psartm.util.errors import ConfigError, InputError
from psartm.util.input_options import InputOptions, LabelType
from psartm.util.messages import warn

if TYPE_CHECKING:
    import pandas as pd

_KEYS = {
    "passes": "train.passes",
    "schedule": "train.schedule",
    "inner_passes": "train.inner_passes",
    "e_step": "train.e_step",
    "random_state": "train.seed",
    "n_threads": "cluster.threads",
}
_LISTS = {"regularizers": "regularizer", "scores": "score"}
_NO_SETTINGS = {"settings", "input_options", "tokenizer", "callbacks", "run_folder", *_LISTS}


@dataclass(eq=False, repr=False)
class TopicModel(Questions, TransformerMixin, BaseEstimator):
    """The base class of the estimators.

    X is a matrix of counts (documents, words), token lists, texts, records, or a path.
    `vectors` has an embedding for each document of X, or a row of NaN. Only `ARTM` uses them.

    Parameters
    ----------
    scores : Objects from `psartm.scores`, or dicts like the [[score]] tables.
    settings : Any other keys of the configuration, such as {"train.tolerance": 0.01}.
    input_options : The options of `psartm import`, such as {"min_df": 10, "phrases": True}.
    tokenizer : A function from a text to its tokens.
    callbacks : Functions that get each pass's `number`, `seconds` and `scores`. One that returns
        True ends the training.
    run_folder : The folder in which `fit` writes checkpoints, and from which it resumes.
    n_threads : The number of threads, which does not change the model. None uses every core.
    random_state : The seed.

    Attributes
    ----------
    components_ : (T, words), p(word | topic) in the main modality. A dead topic's row is uniform.
    vocabulary_ : The column of each token.
    dead_topics_ : The numbers of the topics that hold no words.
    history_ : The scores of each pass.
    """

    family: ClassVar[str]
    role: ClassVar[str | None] = None  # What y holds, if it is used: "labels" or "authors".

    _: KW_ONLY
    scores: Sequence[Score | Mapping[str, Any]] = ()
    settings: Mapping[str, Any] | None = None
    input_options: Mapping[str, Any] | None = None
    tokenizer: Splitter | None = None
    callbacks: Sequence[Callback] = ()
    run_folder: str | PathLike[str] | None = None
    n_threads: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: Any = None, *, vectors: Any = None) -> Self:
        """Train a new model on X. Under mpirun all ranks take part, and only rank 0 returns.

        Only `LabeledLDA` and `AuthorTopic` use y. The others ignore it, so that they can stand
        before a classifier in a pipeline. `ARTM` learns labels that are a field of X.
        """
        with self._fitted(X, y, vectors):
            return self

    @contextmanager
    def _fitted(self, X: Any, y: Any, vectors: Any) -> Iterator[Path]:
        """Train a new model, and lend the corpus file that it has learned from."""
        world = program_world()
        config = self._config()
        data = data_of(X)
        folder = Path(self.run_folder) if self.run_folder else None
        self.__dict__.pop("feature_names_in_", None)
        with scratch_beside(folder, world) as scratch:
            corpus = self._first_corpus(data, y, scratch, folder, vectors=vectors)
            if isinstance(data, Counts) and data.columns:
                self.feature_names_in_ = np.array(data.columns, object)
            is_draft = corpus.parent == scratch
            new_run = RunFolder(folder) if folder and not RunFolder(folder).model.exists() else None
            model = trained_model(
                world, corpus, config, folder=folder, is_draft=is_draft, callbacks=self.callbacks
            )
            if new_run and (advice := sharing_advice(new_run)):
                # Nothing is wrong, and a program may make each `PsartmWarning` an error.
                logging.getLogger("psartm").warning(advice)
            self._set_model(model, folder)
            yield RunFolder(folder).corpus if folder else corpus

    def partial_fit(self, X: Any, y: Any = None, *, vectors: Any = None) -> Self:
        """Learn from new documents, and keep the topics. New words get the last columns."""
        if not hasattr(self, "model_"):
            return self.fit(X, y, vectors=vectors)
        world = program_world()
        old = self.model_
        with scratch_beside(None, world) as scratch:
            previous = scratch / "previous.h5"
            model_file.save_model(previous, old)
            corpus = self._update_corpus(X, y, vectors, scratch)
            config = self._config(retired_settings(old.settings) | {"model.previous": previous})
            return self._set_model(trained_model(world, corpus, config, callbacks=self.callbacks))

    def fit_transform(self, X: Any, y: Any = None, *, vectors: Any = None) -> np.ndarray:
        data = list(X) if isinstance(X, Iterator) else X
        with self._fitted(data, y, vectors) as corpus:
            # The corpus holds the landmarks, so no text is embedded twice.
            if self.model_.uses_vectors:
                return self._stored_thetas(inference_for(self._model_to_apply()), corpus).values
        return self.transform(data)

    def transform(self, X: Any, *, vectors: Any = None) -> np.ndarray:
        """Theta (documents, T). Each row sums to 1; it is uniform where no word is known."""
        thetas, flags = self.infer(X, vectors=vectors)
        if len(flags) > 1 and (flags == NO_KNOWN_WORDS).all():
            warn("The model knows no word of any document in X. Give X in the form that `fit` got.")
        return thetas

    def infer(self, X: Any, *, vectors: Any = None) -> Thetas:
        """Theta, and each document's flag: "", "no_known_words" or "fallback"."""
        if not self.__sklearn_is_fitted__():  # The check itself takes as long as a short text.
            check_is_fitted(self)
        inference = self._prepared.get(
            "inference", lambda: inference_for(self._model_to_apply()), given=self._changes()
        )
        return self._infer(inference, X, vectors)

    def evaluate(self, X: Any, *, vectors: Any = None) -> Evaluation:
        """Held-out perplexity, coherence and the rest of `psartm evaluate`.

        The scores are those of the words. A vector would give away the half that is held out.
        """
        check_is_fitted(self)
        chunks = self._documents(X, vectors).chunks(embeds=False)
        return evaluate(streamed(Lens(self.model_), chunks, self._runner()))

    def score(self, X: Any, y: Any = None, *, vectors: Any = None) -> float:
        """The held-out log-likelihood per token, which a search over parameters maximizes.

        Unknown words and stop words count too, so the search may vary `input_options`.
        """
        check_is_fitted(self)
        chunks = self._documents(X, vectors).chunks(embeds=False)
        return log_likelihood(streamed(Lens(self.model_), chunks, self._runner()))

    @cached_property
    def components_(self) -> np.ndarray:
        """p(word | topic). It is computed on first use, since it may not fit in memory."""
        components = self.model_.phi.array(self.model_.main_modality).T.copy()
        components[self.model_.topics.dead] = 1 / self.n_features_in_
        return components

    def phi(self, modality: str | None = None) -> "pd.DataFrame":
        """p(token | topic), with a row for each token and a column for each topic."""
        import pandas as pd

        check_is_fitted(self)
        model = self.model_
        name = self.model_.trained_modality(modality)
        tokens = model.vocabulary.tokens[model.vocabulary.span(name)]
        return pd.DataFrame(model.phi.array(name), pd.Index(tokens, name=name), model.titles)

    def top_words(
        self, n: int = 10, modality: str | None = None, *, distinctive: bool = False
    ) -> "pd.DataFrame":
        """The n likeliest or most distinctive words, by topic and by their rank from 1."""
        import pandas as pd

        check_is_fitted(self)
        model = self.model_
        modality = model.trained_modality(modality)
        if distinctive:
            top = [own.rows for own in distinctive_words(model, modality, n)]
        else:
            top = model.phi.top_rows(modality, n)
        words = [{i: model.vocabulary.tokens[r] for i, r in enumerate(rows, 1)} for rows in top]
        return pd.DataFrame(words, model.titles)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.model_.titles, object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file. It may replace an earlier model file, but no other kind of file."""
        check_is_fitted(self)
        model_file.FORMAT.check_replaceable(Path(path))
        model_file.save_model(Path(path), self.model_)

    @classmethod
    def of(
        cls, model: model_file.Model, tokenizer: Splitter | None = None, run: Path | None = None
    ) -> Self:
        """The fitted estimator of a model, with the parameters that the model was trained with.

        `run` is the run folder that knows the model's documents, if there is one.
        """
        config = Config.of({name: completed(model.settings)[name] for name in ("model", "train")})
        left_out = {"model": {"previous", "memory", *config.model.retired_keys()}}
        values = dotted(config.model_dump(exclude_defaults=True, exclude=left_out))
        parameters = {name: values.pop(key) for name, key in cls._keys().items() if key in values}
        names = {field.name for field in fields(cls)}
        lists = {name: model.settings[key] for name, key in _LISTS.items() if name in names}
        estimator = cls(**parameters, **lists, settings=values or None, tokenizer=tokenizer)
        return estimator._set_model(model, run)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.target_tags.required = bool(self.role)
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @classmethod
    def _keys(cls) -> dict[str, str]:
        """The key of the configuration that each parameter sets."""
        names = (field.name for field in fields(cls) if field.name not in _NO_SETTINGS)
        return {name: _KEYS.get(name, f"model.{name}") for name in names}

    def _config(self, more: Mapping[str, Any] = {}) -> Config:
        overrides = {key: getattr(self, name) for name, key in self._keys().items()}
        if not isinstance(self.random_state, Integral):
            overrides["train.seed"] = check_random_state(self.random_state).randint(2**31)
        for name, key in self._keys().items():
            if key in (self.settings or {}):
                raise ConfigError(f"Give {key} as the parameter {name}, and not in settings.")
        tables = {key: list(getattr(self, name, ())) for name, key in _LISTS.items()}
        given = {key: value for key, value in overrides.items() if value is not None}
        keys = {**(self.settings or {}), **given, **more, "model.family": self.family}
        return Config.of(tables, keys)

    def _update_corpus(self, X: Any, y: Any, vectors: Any, scratch: Path) -> Path:
        """A corpus file in `scratch`, whose vocabulary extends that of the model."""
        old = self.model_
        y = list(y) if isinstance(y, Iterator) else y
        documents = self._documents(X, vectors)
        options = documents.options.changed(label_field=spelled_modality(old))
        given = self._given_labels(documents.data, y, options)
        spellings = given.spellings_after(old)
        documents.model = replace(old, reading=old.reading | {"spellings": spellings})
        tags = self._tags(y, old.trained_modalities[-1], spellings, old)
        return documents.update_corpus(tags, scratch)

    def _first_corpus(
        self, data: Data, y: Any, scratch: Path, folder: Path | None = None, *, vectors: Any = None
    ) -> Path:
        """The corpus file for a new model. It is in `scratch`, unless it existed before."""
        options = self._options(vectors)
        y = list(y) if isinstance(y, Iterator) else y
        modality = getattr(self, self.role or "", None) or self.role
        given = self._given_labels(data, y, options)
        options = options.changed(spellings=given.spellings())
        tags = self._tags(y, modality, options.spellings)
        if isinstance(data, Counts) and self.role and not tags:
            raise InputError(f"A matrix has no {self.role}, so y should be a 1d array of them.")
        options = options.changed(label_type=self._label_type(given))
        if folder and isinstance(data, Path) and not tags and vectors is None:
            source = Input([data], options, function=self.tokenizer, from_python=True)
            if corpus := imported_before(folder, partial(requested_origin, source)):
                return corpus
        return first_corpus(
            data,
            options,
            scratch,
            tokenizer=self.tokenizer,
            tags=tags,
            tag_field=modality,
            vectors=vectors_in(vectors),
            cores=self.n_threads,
        )

    def _changes(self) -> dict[str, object]:
        """The settings that may change after fitting, because only inference reads them."""
        return {}

    def _model_to_apply(self) -> model_file.Model:
        changes = self._changes()
        return for_predicting(self.model_, changes) if changes else self.model_

    def _predictor(self, modality: str | None = None) -> Predictor:
        check_is_fitted(self)
        return self._prepared.get(
            "predictor",
            lambda: Predictor(self._model_to_apply(), modality),
            given=(modality, self._changes()),
        )

    def _tags(
        self,
        y: Any,
        modality: str | None,
        spellings: Spellings,
        model: model_file.Model | None = None,
    ) -> Tagging | None:
        """The tags in y, or None if this estimator does not use y or there is no y."""
        if not (self.role and modality and y is not None):
            return None
        known = model.vocabulary.tokens[model.vocabulary.span(modality)] if model else ()
        return Tagging.of(modality, y, known, spellings.get(modality, {}))

    def _given_labels(self, data: Data, y: Any, options: InputOptions) -> GivenLabels:
        field = options.label_field or "labels"
        if field in options.tag_fields:
            return GivenLabels(field, tags_in(cells_in(data, field), field), are_in_y=False)
        # If no option names a field, one that holds lists is a modality.
        cells = [] if options.tag_fields or options.given(["text_field"]) else cells_in(data, field)
        lists = [own for own in map(json_value, cells) if isinstance(own, list | dict)]
        return GivenLabels(field, lists, are_in_y=False)

    def _label_type(self, given: GivenLabels) -> LabelType:
        return "str"

    def _options(self, vectors: Any) -> InputOptions:
        options = InputOptions.of(self.input_options or {})
        return options.changed(has_given_vectors=vectors is not None)

    def _documents(self, X: Any, vectors: Any = None) -> NewDocuments:
        return NewDocuments(
            data=data_of(X),
            model=self.model_,
            options=self._options(vectors),
            tokenizer=self.tokenizer,
            estimator=type(self).__name__,
            vectors=vectors_in(vectors),
            cores=self.n_threads,
        )

    def _stored_thetas(self, inference: Inference, path: Path) -> Thetas:
        """The thetas of a corpus file's documents, in the order of the input."""
        corpora = Corpora([path])
        values = np.empty((corpora.n_documents, inference.width), np.float32)
        flags = np.empty(corpora.n_documents, FLAGS.dtype)
        documents = stored(self._lens(), corpora, self._runner())
        for positions, own in documents.each(
            lambda part: (part.positions, part.inferred(inference))
        ):
            values[positions] = own.values
            flags[positions] = own.flags
        return Thetas(values, flags)

    def _infer(self, inference: Inference, X: Any, vectors: Any = None) -> Thetas:
        if vectors is None and are_short_texts(X) and (texts := self._texts()).is_enough:
            return inference.of_batch(texts.batch(X))
        documents = self._documents(X, vectors)
        if path := documents.stored_corpus:
            return self._stored_thetas(inference, path)
        nothing = Thetas(np.empty((0, inference.width), np.float32), np.empty(0, str))
        return joined([nothing, *self._runner().map(inference.of_chunk, documents.chunks())])

    def _set_model(self, model: model_file.Model, run: Path | None = None) -> Self:
        self.model_ = model
        self._run = run and run.absolute()
        self._prepared = Prepared()
        span = model.vocabulary.span(model.main_modality)
        self.vocabulary_ = {token: i for i, token in enumerate(model.vocabulary.tokens[span])}
        self.n_features_in_ = len(self.vocabulary_)
        self.__dict__.pop("components_", None)
        self.dead_topics_ = np.flatnonzero(model.topics.dead)
        self.history_ = model.history
        self.n_iter_ = len(model.history)
        return self
