"""Turning an estimator's X into a corpus file to train on, or into chunks for a fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from psartm.estimators.anndata import annotated_documents
from psartm.estimators.counts import Counts
from psartm.estimators.inputs import Data
from psartm.estimators.items import Items
from psartm.estimators.tagging import Tagging, tagged
from psartm.estimators.vectors import check_number, with_vectors
from psartm.ingest.document import RawDocument, Vector, parsed
from psartm.ingest.importing import import_input, import_matrix
from psartm.ingest.input import Input
from psartm.ingest.language.tokenizer import Splitter
from psartm.ingest.matrices.annotated import Annotated
from psartm.storage.chunk import Chunk
from psartm.storage.lineage import Edit
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNKNOWN
from psartm.util.atomic import atomic_file
from psartm.util.errors import ConfigError, InputError
from psartm.util.input_options import IMPORT_KEYS, InputOptions
from psartm.util.messages import warn

# One order of the columns is clearly likelier than another by so many nats, in all and per token.
CLEAR_GAIN = 20
CLEAR_TOKEN_GAIN = 0.5


def first_corpus(
    data: Data,
    options: InputOptions,
    scratch: Path,
    *,
    tokenizer: Splitter | None,
    tags: Tagging | None,
    tag_field: str | None,
    vectors: list[Vector] | None,
    cores: int | None,
) -> Path:
    """The corpus file for `fit`. It is written into `scratch`, unless X names such a file.

    If there are no `tags` from y, `tag_field` is read as a modality even if no option names it.
    """
    if isinstance(data, Path) and options.is_corpus([data]) and not tags and vectors is None:
        return data
    if vectors and all(vector is None for vector in vectors):
        warn("vectors has no effect: each of its rows is empty, NaN or zeros.")
    path = scratch / "corpus.h5"
    with atomic_file(path) as stream:
        if isinstance(data, Counts):
            _import_counts(data, options, tags, vectors, stream)
        else:
            if isinstance(data, Items) and options.phrases:  # Phrases need a second reading.
                data = data._replace(items=list(data.items))
            source = _input(data, options, tokenizer, tag_field=None if tags else tag_field)
            source = replace(source, cores=cores).for_import()
            warn(*import_input(with_vectors(tagged(source, tags), vectors), stream, scratch).notes)
    return path


@dataclass
class NewDocuments:
    """The X that an estimator gets after it has been fitted."""

    data: Data
    model: Model
    options: InputOptions
    tokenizer: Splitter | None
    estimator: str  # The name of the estimator's class, for an error message.
    vectors: list[Vector] | None = None
    cores: int | None = None

    def chunks(self, tags: Tagging | None = None, *, embeds: bool = True) -> Iterator[Chunk]:
        """Without `embeds`, no text is given a vector."""
        if isinstance(self.data, Counts) and not tags and self.vectors is None:
            return self.data.chunks(self.model.main_modality, self._column_words(self.data))
        source = self.source if embeds else self.source.without_embedding()
        return self._completed(source, tags).chunks()

    @property
    def source(self) -> Input:
        model = self.model
        return self._input().for_model(
            model.reading, model.vocabulary, uses_vectors=model.uses_vectors
        )

    @property
    def stored_corpus(self) -> Path | None:
        """The corpus file that X names, if its batches can be read as they are."""
        path = self.data
        if not isinstance(path, Path) or self.vectors is not None:
            return None
        source = self.source
        return path if source.formats == {"corpus"} and not source.vectors.places_anew else None

    def update_corpus(self, tags: Tagging | None, scratch: Path) -> Path:
        """Write the corpus file for `partial_fit` into `scratch`."""
        source = self._input().for_update(self.model)
        path = scratch / "corpus.h5"
        with atomic_file(path) as stream:
            warn(*import_input(self._completed(source, tags), stream, scratch).notes)
        return path

    @cached_property
    def _words(self) -> list[str]:
        return self.model.vocabulary.tokens[self.model.vocabulary.span(self.model.main_modality)]

    @cached_property
    def _words_before_edits(self) -> list[str]:
        """The columns of the user's matrices, which still have the words that edits dropped."""
        words = self._words[:]
        for step in reversed(self.model.steps):
            for column, word in sorted(step.columns.items()) if isinstance(step, Edit) else ():
                words.insert(column, word)
        return words

    @property
    def is_numbered(self) -> bool:
        """Whether the model was fitted on a bare matrix, and so knows its words only by number."""
        first = self._words_before_edits[:100]
        return all(token == str(column) for column, token in enumerate(first))

    def _input(self) -> Input:
        data = self.data
        if isinstance(data, Counts):
            words = self._column_words(data)
            return Input(options=self.options, given=lambda _: data.documents(words))
        source = _input(data, self.options, self.tokenizer, main=self.model.main_modality)
        return replace(source, cores=self.cores)

    def _completed(self, source: Input, tags: Tagging | None) -> Input:
        return with_vectors(tagged(self._checked(source), tags), self.vectors)

    def _checked(self, source: Input) -> Input:
        """The same input. It refuses texts if the model knows its words only by number."""

        def without_texts(_: InputOptions) -> Iterator[RawDocument]:
            for document in map(parsed, source.documents()):
                if document.text:
                    raise InputError(
                        "The model was fitted on a bare matrix, so it knows no words. Pass a "
                        "matrix with the same columns, such as the same vectorizer's "
                        "`transform(texts)`."
                    )
                yield document

        return replace(source, given=without_texts) if self.is_numbered else source

    def _column_words(self, counts: Counts) -> list[str]:
        words = self._words_before_edits
        n_words = counts.matrix.shape[1]
        if counts.has_width and n_words != len(words):
            words = self._words
        if counts.has_width and n_words != len(words):
            raise InputError(
                f"X has {n_words} features, "
                f"but {self.estimator} is expecting {len(words)} features as input."
            )
        if counts.columns and counts.columns != words:
            raise InputError("The columns of X must be the words of `vocabulary_`, in its order.")
        if not (counts.columns or self.is_numbered):
            self._refuse_alphabetical(counts, words)
            warn(
                "The model knows its words by name, and the columns of X have none. They are taken "
                "in the order of `vocabulary_`, which is not that of a vectorizer. Pass the texts, "
                "or a data frame with those words as its columns."
            )
        return words + list(map(str, range(len(words), n_words)))

    def _refuse_alphabetical(self, counts: Counts, words: list[str]) -> None:
        """Refuse a matrix whose totals fit the words far better in the order of a vectorizer."""
        vocabulary = self.model.vocabulary
        rows = vocabulary.rows_of([(self.model.main_modality, words)])
        logs = np.log1p(vocabulary.frequency[rows] * (rows != UNKNOWN))
        totals = np.bincount(counts.matrix.indices, counts.matrix.data, len(words))[: len(words)]
        gain = totals @ (logs[sorted(range(len(words)), key=words.__getitem__)] - logs)
        if gain > max(CLEAR_GAIN, CLEAR_TOKEN_GAIN * totals.sum()):
            raise InputError(
                "The columns of X look alphabetical, as a vectorizer makes them, and the model's "
                "words have another order. Pass the texts, or give the vectorizer "
                "`vocabulary=model.vocabulary_`."
            )


def _input(
    data: Path | Annotated | Items, options: InputOptions, tokenizer: Splitter | None, **fields: Any
) -> Input:
    """`fields` are the keyword arguments of `Items.documents`."""
    source = Input(options=options, function=tokenizer, from_python=True)
    if isinstance(data, Path):
        return replace(source, paths=[data])
    if isinstance(data, Annotated):
        cells = partial(annotated_documents, data, tag_field=fields.get("tag_field"))
        return replace(source, given=cells, given_orders=data.documents.orders)
    given = partial(data.documents, **fields)
    return replace(source, given=given, in_cells=data.in_cells, given_orders=data.orders)


def _import_counts(
    counts: Counts,
    options: InputOptions,
    tags: Tagging | None,
    vectors: list[Vector] | None,
    stream: BinaryIO,
) -> None:
    if unused := options.given(IMPORT_KEYS).keys() - {"batch_size", "keep_order"}:
        raise ConfigError(f"input_options has {unused.pop()}, and a matrix is taken as it is.")
    n_documents, n_words = counts.matrix.shape
    words = counts.columns or list(map(str, range(n_words)))
    second = tags and tags.counts(n_documents)
    if vectors is not None:
        check_number(vectors, n_documents)
    import_matrix(counts.matrix, words, stream, options, second, counts.ids, vectors or ())
