"""The methods that put a researcher's questions to a fitted estimator."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from psartm.analysis.collection import Collection, corpora_of, stored, streamed
from psartm.analysis.corpora import Corpora
from psartm.analysis.description import description
from psartm.analysis.editing import edited
from psartm.analysis.effects import captions_of, checked_topics, effects_of
from psartm.analysis.effects.figure import write_figure
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.table import with_name
from psartm.analysis.parts import Lens
from psartm.analysis.search.keeping import index_of_run, temporary_index
from psartm.analysis.search.quoting import Index
from psartm.analysis.search.ranking import Expert, Hit, Query, Searcher
from psartm.analysis.search.tokens import nearest_tokens
from psartm.analysis.stability import SEEDS, stability
from psartm.analysis.themes import Themes
from psartm.analysis.theta_table import long_columns
from psartm.analysis.topic_table import topic_rows, write_topics
from psartm.estimators import curating
from psartm.estimators.corpora import NewDocuments
from psartm.estimators.fields import given_fields
from psartm.estimators.prepared import Prepared
from psartm.estimators.short_texts import ShortTexts
from psartm.estimators.tagging import Tagging
from psartm.ingest.language.tokenizer import Splitter
from psartm.models.families import author_modality
from psartm.runtime.local_runner import LocalRunner
from psartm.storage import model_file
from psartm.storage.chunk import Chunk
from psartm.training.ancestry import NoDocumentsError, is_run_of
from psartm.util.errors import InputError
from psartm.util.periods import Period
from psartm.util.runner import Runner

if TYPE_CHECKING:
    import pandas as pd


class Questions(ABC):
    """Effects, search, editing, stability and description, as the commands of those names give."""

    model_: model_file.Model
    input_options: Mapping[str, Any] | None
    tokenizer: Splitter | None
    n_threads: int | None
    _run: Path | None  # The run folder that knows the model's documents.
    _prepared: Prepared

    def effects(
        self,
        by: str,
        X: Any = None,
        *,
        controls: str | Sequence[str] = (),
        cluster: str | None = None,
        weight: str | None = None,
        per_document: bool = False,
        categorical: str | Sequence[str] = (),
        continuous: str | Sequence[str] = (),
        date_format: str | None = None,
        earliest_year: int | None = None,
        fields: Mapping[str, Any] | None = None,
        topics: Sequence[int] | None = None,
        themes: int | None = None,
        slopes: bool = False,
        period: Period | None = None,
        min_documents: int | None = None,
        figure: str | PathLike[str] | None = None,
        reruns: int = 0,
        y: Any = None,
        vectors: Any = None,
    ) -> "pd.DataFrame":
        """Each topic's share in each level of the field `by`, with its 95% interval.

        The documents are X, or else those of the model's run. `fields` is a frame or a dict of more
        fields, with a value for each document, and `vectors` are those of X. The other arguments
        are those of `psartm effects`.

        The reruns learn from the documents of the model's run. Without a run they learn from X,
        and from y if `fit` had one.
        """
        import pandas as pd

        check_is_fitted(self)
        model = self.model_
        if reruns < 0:
            raise InputError(f"reruns is {reruns}. It must be 0 or more.")
        others = None
        if reruns and (X is None or (self._run and is_run_of(self._run, model))):
            others = curating.reruns_of(self, reruns)
        elif reruns:
            X = list(X) if isinstance(X, Iterator) else X  # It is read twice.
            others = curating.reruns_on(self, X, y, vectors, reruns)
        collection = self._collection(X, vectors)
        chosen = None if topics is None else list(map(int, topics))
        level = None if themes is None else Themes(model, themes)
        listed = checked_topics(model, level, chosen)
        question = Question(
            by=by,
            controls=_names(controls),
            cluster=cluster,
            weight=weight,
            per_document=per_document,
            slopes=slopes,
            period=period,
            min_documents=min_documents,
            categorical=_names(categorical),
            continuous=_names(continuous),
            date_format=date_format,
            earliest_year=earliest_year,
        )
        given = None if fields is None else given_fields(fields)
        found = effects_of(collection, question, themes=level, given=given, reruns=others)
        captions = captions_of(model, level)
        if figure:
            write_figure(Path(figure), found, chosen, captions)
        rows = found.slope_rows(listed) if slopes else found.rows(listed)
        return pd.DataFrame(with_name(row, captions) for row in rows)

    def top_topics(
        self, X: Any = None, n: int = 5, *, themes: int | None = None, vectors: Any = None
    ) -> "pd.DataFrame":
        """The n largest topics of each document, as `--top` writes them: a row for each.

        The documents are X, or else those of the model's run. With `themes`, the topics are added
        up into so many themes.
        """
        import pandas as pd

        check_is_fitted(self)
        if n < 1:
            raise InputError(f"n is {n}. It must be 1 or more.")
        level = None if themes is None else Themes(self.model_, themes)
        columns = long_columns(self._collection(X, vectors), n, level)
        return pd.DataFrame(columns).astype({"theme" if level else "topic": "Int32"})

    def themes(self, n: int | None = None, *, n_words: int = 10) -> "pd.DataFrame":
        """The topics in n groups, as by `psartm themes`. By default there are up to 12."""
        import pandas as pd

        check_is_fitted(self)
        return pd.DataFrame(Themes(self.model_, n).rows(n_words))

    def topic_table(
        self, X: Any = None, *, n_words: int = 10, output: str | PathLike[str] | None = None
    ) -> "pd.DataFrame":
        """Each topic's name, share and words, as by `psartm topics -o`. `output` also writes them.

        The examples are from X, or else from the documents of the model's run, if it has one.
        """
        import pandas as pd

        check_is_fitted(self)
        run = self._run if self._run and is_run_of(self._run, self.model_) else None
        documents = self._collection(X) if run or X is not None else None
        rows = topic_rows(self.model_, n_words, documents, run)
        if output:
            write_topics(Path(output), rows)
        return pd.DataFrame(rows)

    def edit(
        self,
        *,
        names: Mapping[int, str] = {},
        merge: Iterable[Iterable[int]] = (),
        drop: Iterable[int] = (),
        drop_words: Iterable[str] = (),
        reduce: int | None = None,
        split: Iterable[int] = (),
        X: Any = None,
        y: Any = None,
        vectors: Any = None,
    ) -> Self:
        """A new model with the changes, as by `psartm edit`. The numbers are this model's.

        A split reads the documents of the model's run, or else X, y and vectors as `fit` had them.
        """
        check_is_fitted(self)
        changes = curating.changes_of(
            names=dict(names) if hasattr(names, "keys") else names,
            merge=merge,
            drop=drop,
            drop_words=drop_words,
            reduce=reduce,
            split=split,
        )
        if X is None:
            _refuse_vectors(vectors)
            model = edited(self._model_to_apply(), changes, curating.own_corpora(self))
        else:
            model = curating.edited_on(self, changes, X, y, vectors)
        return curating.rebuilt(self, model)

    def stability(
        self, X: Any = None, y: Any = None, *, seeds: int = SEEDS, vectors: Any = None
    ) -> "pd.DataFrame":
        """How well each topic recurs in reruns, each on another 80% of the documents.

        The documents are X, or else those of the model's run, whose folder then keeps the reruns.
        """
        import pandas as pd

        check_is_fitted(self)
        if seeds < 1:
            raise InputError(f"seeds is {seeds}. It must be 1 or more.")
        if X is None:
            _refuse_vectors(vectors)
            reruns = curating.reruns_of(self, seeds)
        else:
            reruns = curating.reruns_on(self, X, y, vectors, seeds)
        return pd.DataFrame(stability(self.model_, reruns), self.model_.titles)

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

    def search_authors(self, query: Query | int, n: int = 10, papers: int = 3) -> "pd.DataFrame":
        """The n experts on a query or a topic, each with the evidence and their best papers."""
        import pandas as pd

        if isinstance(query, int | np.integer):
            experts = self._searcher().experts_on_topic(int(query), n, papers)
        else:
            experts = self._searcher().experts(query, n, papers)
        return pd.DataFrame([expert.to_json() for expert in experts], columns=Expert._fields)

    def search_words(self, token: str, n: int = 10, modality: str | None = None) -> "pd.DataFrame":
        """The n tokens of a modality whose topics are most like those of `token`."""
        import pandas as pd

        check_is_fitted(self)
        found = nearest_tokens(self.model_, token, self.model_.trained_modality(modality), n)
        return pd.DataFrame([pair[::-1] for pair in found], columns=["similarity", "token"])

    def index(self, X: Any, authors: Any = None, *, vectors: Any = None) -> Self:
        """Make X the documents that are searched, until the model changes. They are not saved.

        `authors` has each document's authors, if they are not a field of X.
        """
        check_is_fitted(self)
        tags = None if authors is None else Tagging.of(author_modality(self.model_), authors)
        chunks = self._documents(X, vectors).chunks(tags)
        index = temporary_index(self._streamed(chunks))
        self._prepared.put("searcher", self._searcher_of(index))
        return self

    def _collection(self, X: Any = None, vectors: Any = None) -> Collection:
        """The documents of X, or else those of the model's run."""
        if X is not None:
            documents = self._documents(X, vectors)
            if path := documents.stored_corpus:
                return stored(self._lens(), Corpora([path]), self._runner())
            return self._streamed(documents.chunks())
        _refuse_vectors(vectors)
        run = self._own_run("Give them as X.")
        return stored(self._lens(), corpora_of(run), self._runner(), run=run)

    def _streamed(self, chunks: Iterable[Chunk]) -> Collection:
        return streamed(self._lens(), chunks, self._runner())

    def _lens(self) -> Lens:
        return Lens(self._model_to_apply(), (self.input_options or {}).get("date_field"))

    def _runner(self) -> Runner:
        return LocalRunner(self.n_threads)

    def _own_run(self, advice: str) -> Path:
        """The run folder that knows the model's documents. `advice` is for when there is none."""
        if self._run is None:
            raise NoDocumentsError(
                f"The model has no run folder that knows its documents. {advice}"
            )
        if not is_run_of(self._run, self.model_):
            raise NoDocumentsError(f"{self._run} no longer holds this model's documents. {advice}")
        return self._run

    def _searcher(self) -> Searcher:
        def of_run() -> Searcher:
            run = self._own_run("Call index(X) first.")
            return self._searcher_of(index_of_run(run, self._model_to_apply(), self._runner()))

        check_is_fitted(self)
        return self._prepared.get("searcher", of_run)

    def _searcher_of(self, index: Index) -> Searcher:
        return Searcher(self.model_, index, self._texts().tokenizer)

    def _texts(self) -> ShortTexts:
        given = repr(self.input_options), self.tokenizer
        return self._prepared.get("texts", lambda: ShortTexts(self._documents([])), given)

    @abstractmethod
    def _model_to_apply(self) -> model_file.Model: ...

    @abstractmethod
    def _documents(self, X: Any, vectors: Any = None) -> NewDocuments: ...


def _refuse_vectors(vectors: Any) -> None:
    if vectors is not None:
        raise InputError("vectors belong to the rows of X. Give X too, or leave them out.")


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
