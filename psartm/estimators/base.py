"""The base class of all estimators: their scikit-learn methods, and their configuration."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from psartm.analysis.collection import NoDocumentsError, Part, chunks_in, corpora_of, parts_of
from psartm.analysis.description import description
from psartm.analysis.editing import edited
from psartm.analysis.effects import checked_topics, effects_of
from psartm.analysis.effects.figure import write_figure
from psartm.analysis.effects.table import captions_of
from psartm.analysis.evaluation import Evaluation, evaluate
from psartm.analysis.search.keeping import index_of_run, temporary_index
from psartm.analysis.search.ranking import Expert, Hit, Query, Searcher
from psartm.analysis.search.tokens import nearest_tokens
from psartm.analysis.stability import SEEDS, stability
from psartm.estimators import curating
from psartm.estimators.corpora import NewDocuments, first_corpus
from psartm.estimators.counts import Counts
from psartm.estimators.fields import with_fields
from psartm.estimators.inputs import Data, data_of
from psartm.estimators.prepared import Prepared
from psartm.estimators.short_texts import ShortTexts, are_short_texts
from psartm.estimators.tagging import Tagging
from psartm.ingest.language.tokenizer import Splitter
from psartm.models.families import author_modality, inference_for
from psartm.models.inference import NO_KNOWN_WORDS, Inference, Thetas, joined
from psartm.runtime.parallel import in_threads
from psartm.scores import Score
from psartm.storage import model_file
from psartm.storage.chunk import Chunk
from psartm.storage.index_file import Index
from psartm.training.config import Config, dotted
from psartm.training.loading import for_predicting
from psartm.training.program import program_world, trained_model
from psartm.training.start import Callback, scratch_beside
from psartm.util.errors import ConfigError, InputError
from psartm.util.input_options import InputOptions, LabelType
from psartm.util.messages import warn
from psartm.util.periods import Period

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
class TopicModel(TransformerMixin, BaseEstimator):
    """The base class of the estimators.

    X is a matrix of counts (documents, words), token lists, texts, records, or a path.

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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train a new model on X. Under mpirun all ranks take part, and only rank 0 returns.

        Only `LabeledLDA` and `AuthorTopic` use y. The others ignore it, so that they can stand
        before a classifier in a pipeline. `ARTM` learns labels that are a field of X.
        """
        world, config, data = program_world(), self._config(), data_of(X)
        folder = Path(self.run_folder) if self.run_folder else None
        options = InputOptions.of(self.input_options or {})
        self.__dict__.pop("feature_names_in_", None)
        y = list(y) if isinstance(y, Iterator) else y
        with scratch_beside(folder, world) as scratch:
            modality = getattr(self, self.role or "", None) or self.role
            tags = self._tags(y, modality)
            if isinstance(data, Counts) and self.role and not tags:
                raise InputError(f"A matrix has no {self.role}, so y should be a 1d array of them.")
            options = options.changed(label_type=self._label_type(data, y, options))
            corpus = first_corpus(
                data, options, scratch, tokenizer=self.tokenizer, tags=tags, tag_field=modality
            )
            if isinstance(data, Counts) and data.columns:
                self.feature_names_in_ = np.array(data.columns, object)
            is_draft = corpus.parent == scratch
            model = trained_model(
                world, corpus, config, folder=folder, is_draft=is_draft, callbacks=self.callbacks
            )
            return self._set_model(model, folder)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from new documents, and keep the topics. New words get the last columns."""
        if not hasattr(self, "model_"):
            return self.fit(X, y)
        world, old = program_world(), self.model_
        with scratch_beside(None, world) as scratch:
            model_file.save_model(previous := scratch / "previous.h5", old)
            documents, tags = self._documents(X), self._tags(y, old.trained_modalities[-1], old)
            corpus = documents.update_corpus(tags, scratch)
            config = self._config({"model.previous": previous})
            return self._set_model(trained_model(world, corpus, config, callbacks=self.callbacks))

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        data = list(X) if isinstance(X, Iterator) else X
        return self.fit(data, y).transform(data)

    def transform(self, X: Any) -> np.ndarray:
        """Theta (documents, T). Each row sums to 1; it is uniform where no word is known."""
        thetas, flags = self.infer(X)
        if len(flags) > 1 and (flags == NO_KNOWN_WORDS).all():
            warn("The model knows no word of any document in X. Give X in the form that `fit` got.")
        return thetas

    def infer(self, X: Any) -> Thetas:
        """Theta, and each document's flag: "", "no_known_words" or "fallback"."""
        if not self.__sklearn_is_fitted__():  # The check itself takes as long as a short text.
            check_is_fitted(self)
        inference = self._prepared.get(
            "inference", lambda: inference_for(self._model_to_apply()), given=self._changes()
        )
        return self._infer(inference, X)

    def evaluate(self, X: Any) -> Evaluation:
        """Held-out perplexity, coherence and the rest of `psartm evaluate`."""
        check_is_fitted(self)
        return evaluate(self.model_, self._chunks(X), partial(in_threads, self.n_threads))

    def effects(
        self,
        by: str,
        X: Any = None,
        *,
        controls: str | Sequence[str] = (),
        fields: Mapping[str, Any] | None = None,
        topics: Sequence[int] | None = None,
        slopes: bool = False,
        period: Period | None = None,
        min_documents: int | None = None,
        figure: str | PathLike[str] | None = None,
    ) -> "pd.DataFrame":
        """Each topic's share in each level of the field `by`, with its 95% interval.

        The documents are X, or else those of the model's run. `fields` is a frame or a dict of more
        fields, with a value for each document. The other arguments are those of `psartm effects`.
        """
        import pandas as pd

        check_is_fitted(self)
        model, chunks = self.model_, self._collection(X)
        chosen = None if topics is None else list(map(int, topics))
        listed = checked_topics(model, chosen)
        found = effects_of(
            model,
            chunks if fields is None else with_fields(chunks, fields),
            by,
            [controls] if isinstance(controls, str) else controls,
            period=period,
            min_documents=min_documents,
            date_field=(self.input_options or {}).get("date_field"),
            mapper=partial(in_threads, self.n_threads),
        )
        captions = captions_of(model)
        if figure:
            write_figure(Path(figure), found, chosen, captions)
        frame = pd.DataFrame(found.slope_rows(listed) if slopes else found.rows(listed))
        return frame.assign(name=frame["topic"].map(captions.__getitem__))

    def score(self, X: Any, y: Any = None) -> float:
        """The held-out log-likelihood per token, which a search over parameters maximizes."""
        return -float(np.log(self.evaluate(X).perplexity))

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
        model, name = self.model_, self.model_.trained_modality(modality)
        tokens = model.vocabulary.tokens[model.vocabulary.span(name)]
        return pd.DataFrame(model.phi.array(name), pd.Index(tokens, name=name), model.titles)

    def top_words(self, n: int = 10, modality: str | None = None) -> "pd.DataFrame":
        """The n likeliest words, with a row for each topic and a column for each rank from 1."""
        import pandas as pd

        check_is_fitted(self)
        model = self.model_
        top = model.phi.top_rows(model.trained_modality(modality), n)
        words = [{i: model.vocabulary.tokens[r] for i, r in enumerate(rows, 1)} for rows in top]
        return pd.DataFrame(words, model.titles)

    def edit(
        self,
        *,
        names: Mapping[int, str] = {},
        merge: Iterable[Iterable[int]] = (),
        drop: Iterable[int] = (),
        drop_words: Iterable[str] = (),
        reduce: int | None = None,
    ) -> Self:
        """A new model with the changes, as by `psartm edit`. The numbers are this model's."""
        check_is_fitted(self)
        changes = curating.changes_of(
            names=names, merge=merge, drop=drop, drop_words=drop_words, reduce=reduce
        )
        return curating.rebuilt(self, edited(self._model_to_apply(), changes))

    def stability(self, X: Any = None, y: Any = None, *, seeds: int = SEEDS) -> "pd.DataFrame":
        """Train with other seeds, on X or else on the run's documents, and compare the topics."""
        import pandas as pd

        check_is_fitted(self)
        found = stability(self.model_, curating.other_models(self, X, y, seeds))
        return pd.DataFrame(found, self.model_.titles)

    def describe(self) -> "pd.DataFrame":
        """How the model was made, as by `psartm describe`: a row for each fact, in `value`."""
        import pandas as pd

        check_is_fitted(self)
        return pd.Series(description(self.model_, self._run)).to_frame("value")

    def search(
        self, query: Query | None = None, n: int = 10, *, like: str | None = None
    ) -> "pd.DataFrame":
        """The n best documents for a text or a list of tokens, or those `like` the one of an id.

        It searches the documents of the model's run folder, unless `index` has been given others.
        """
        import pandas as pd

        if (query is None) == (like is None):
            raise InputError("Give either a query, or like= with the id of a document.")
        searcher = self._searcher()
        hits = (
            searcher.documents_like(str(like), n) if query is None else searcher.documents(query, n)
        )
        return pd.DataFrame(hits, columns=Hit._fields)

    def search_authors(self, query: Query, n: int = 10, papers: int = 3) -> "pd.DataFrame":
        """The n experts on a query, each with the evidence and with their best papers on it."""
        import pandas as pd

        experts = self._searcher().experts(query, n, papers)
        return pd.DataFrame([expert.to_json() for expert in experts], columns=Expert._fields)

    def search_words(self, token: str, n: int = 10, modality: str | None = None) -> "pd.DataFrame":
        """The n tokens of a modality whose topics are most like those of `token`."""
        import pandas as pd

        check_is_fitted(self)
        found = nearest_tokens(self.model_, token, self.model_.trained_modality(modality), n)
        return pd.DataFrame([pair[::-1] for pair in found], columns=["similarity", "token"])

    def index(self, X: Any, authors: Any = None) -> Self:
        """Make X the documents that are searched, until the model changes. They are not saved.

        `authors` has each document's authors, if they are not a field of X.
        """
        check_is_fitted(self)
        tags = None if authors is None else Tagging.of(author_modality(self.model_), authors)
        chunks, mapper = self._documents(X).chunks(tags), partial(in_threads, self.n_threads)
        index = temporary_index(self._model_to_apply(), chunks, mapper)
        self._prepared.put("searcher", self._searcher_of(index))
        return self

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
        config = Config.of({name: model.settings[name] for name in ("model", "train")})
        left_out = {"model": {"previous", "memory"}}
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

    def _changes(self) -> dict[str, object]:
        """The settings that may change after fitting, because only inference reads them."""
        return {}

    def _model_to_apply(self) -> model_file.Model:
        return for_predicting(self.model_, changes) if (changes := self._changes()) else self.model_

    def _tags(
        self, y: Any, modality: str | None, model: model_file.Model | None = None
    ) -> Tagging | None:
        """The tags in y, or None if this estimator does not use y or there is no y."""
        if not (self.role and modality and y is not None):
            return None
        known = model.vocabulary.tokens[model.vocabulary.span(modality)] if model else ()
        return Tagging.of(modality, y, known)

    def _label_type(self, data: Data, y: Any, options: InputOptions) -> LabelType:
        return "str"

    def _documents(self, X: Any) -> NewDocuments:
        options = InputOptions.of(self.input_options or {})
        return NewDocuments(data_of(X), self.model_, options, self.tokenizer, type(self).__name__)

    def _chunks(self, X: Any) -> Iterator[Chunk]:
        return self._documents(X).chunks()

    def _collection(self, X: Any = None) -> Iterator[Chunk]:
        """The documents of X, or else those of the model's run, in any order."""
        if X is not None:
            return self._chunks(X)
        if self._run is None:
            raise InputError(
                "The model has no run folder that knows its documents. Give them as X."
            )
        return chunks_in(corpora_of(self._run))

    def _parts(self, X: Any = None, *, words_only: bool = False) -> Iterator[Part]:
        """The same documents with their topics. With `words_only`, no label enters theta."""
        check_is_fitted(self)
        chunks, mapper = self._collection(X), partial(in_threads, self.n_threads)
        return parts_of(self._model_to_apply(), chunks, mapper, words_only=words_only)

    def _searcher(self) -> Searcher:
        def of_run() -> Searcher:
            if self._run is None:
                raise NoDocumentsError(
                    "The model has no run folder that knows its documents. Call index(X) first."
                )
            mapper = partial(in_threads, self.n_threads)
            return self._searcher_of(index_of_run(self._run, self._model_to_apply(), mapper))

        check_is_fitted(self)
        return self._prepared.get("searcher", of_run)

    def _searcher_of(self, index: Index) -> Searcher:
        return Searcher(self.model_, index, self._texts().tokenizer)

    def _texts(self) -> ShortTexts:
        given = repr(self.input_options), self.tokenizer
        return self._prepared.get("texts", lambda: ShortTexts(self._documents([])), given)

    def _infer(self, inference: Inference, X: Any) -> Thetas:
        if are_short_texts(X) and (texts := self._texts()).is_enough:
            return inference.of_batch(texts.batch(X))
        nothing = Thetas(np.empty((0, self.model_.n_topics), np.float32), np.empty(0, str))
        return joined([nothing, *in_threads(self.n_threads, inference.of_chunk, self._chunks(X))])

    def _set_model(self, model: model_file.Model, run: Path | None = None) -> Self:
        self.model_, self._run = model, run and run.absolute()
        self._prepared = Prepared()
        span = model.vocabulary.span(model.main_modality)
        self.vocabulary_ = {token: i for i, token in enumerate(model.vocabulary.tokens[span])}
        self.n_features_in_ = len(self.vocabulary_)
        self.__dict__.pop("components_", None)
        self.dead_topics_ = np.flatnonzero(model.topics.dead)
        self.history_, self.n_iter_ = model.history, len(model.history)
        return self
