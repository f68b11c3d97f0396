"""Some documents of a collection, as a step's function gets them.

Each property is worked out when it is first read, so a step pays only for what it uses.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.ids import marked_ids
from psartm.models.families import family_of, inference_for, inference_from_words
from psartm.models.inference import Inference, SparseThetas, Thetas
from psartm.storage.batch import Batch
from psartm.storage.cards import CardColumns
from psartm.storage.chunk import Chunk, stored_chunk
from psartm.storage.corpus_file import Corpus
from psartm.storage.kept import K, Kept
from psartm.storage.model import Model
from psartm.storage.orders import Orders
from psartm.storage.vocabulary import LANDMARKS

DATE = "date"
SHOWN_WORDS = 30


def date_field_of(model: Model, given: str | None = None) -> str:
    """The name of the dates: the given one, or else that in the model's own documents."""
    return given or model.reading.get("date_field") or DATE


class Lens:
    """A model, with what a process prepares once to apply it to documents."""

    def __init__(self, model: Model, date_field: str | None = None) -> None:
        """`date_field` is the name of the dates, if it is not that in the model's documents."""
        self.model = model
        self.date_field = date_field_of(model, date_field)

    def __reduce__(self) -> tuple[type, tuple[Model, str]]:
        return type(self), (self.model, self.date_field)

    @cached_property
    def inference(self) -> Inference:
        return inference_for(self.model)

    @cached_property
    def inference_from_words(self) -> Inference:
        return inference_from_words(self.model)

    @cached_property
    def reads_tags(self) -> bool:
        """Whether any modality but the main one and the vectors may enter theta."""
        model = self.model
        weights = model.modality_weights[: len(model.vocabulary.input_modalities)]
        has_several = bool(np.count_nonzero(weights) > 1)
        return has_several and family_of(model).inference.reads_all_modalities


class Tokens(NamedTuple):
    """The tokens of one modality in some documents, whether or not the model knows them."""

    counts: sparse.csr_array  # (D, K)
    # Each column's token. All parts of one corpus file give the same list, which has more tokens
    # than these documents use.
    names: Sequence[str]


class Origin(NamedTuple):
    """Where a collection's files have some documents."""

    file: int
    batch: int
    rows: np.ndarray


class Part(ABC):
    """D documents, which need not be neighbours in the input."""

    positions: np.ndarray  # (D,) int64: each document's position in the collection.
    orders: Orders  # The levels of the fields that are ordered categories.
    skipped = 0  # How many pieces of text the tokenizer dropped, as far as that is known.
    origin: Origin | None = None  # It is None unless the collection is stored.

    def __init__(self, lens: Lens, cards: CardColumns, kept: Kept, number: int) -> None:
        self.lens = lens
        self.cards = cards  # Read the ids and the positions from the part, and not from these.
        self._kept = kept
        self._number = number  # It counts the parts of a task.

    def __len__(self) -> int:
        return len(self.positions)

    @property
    @abstractmethod
    def ids(self) -> list[str]: ...

    @property
    @abstractmethod
    def batch(self) -> Batch:
        """The tokens that the model knows. The rows are those of its vocabulary."""

    @property
    @abstractmethod
    def chunk(self) -> Chunk:
        """All tokens, by name. For a stored batch this is slow."""

    @property
    @abstractmethod
    def keys(self) -> list[str]:
        """The modalities of the input, as `Vocabulary.keys` names them."""

    @abstractmethod
    def tokens(self, modality: str) -> Tokens:
        """`modality` is the name that it has in the model, if it is one of the model's."""

    @cached_property
    def lengths(self) -> np.ndarray:
        """(D,): each document's number of known tokens in the main modality."""
        model = self.lens.model
        batch = self.batch
        main = model.vocabulary.modalities[model.main_modality]
        return batch.matrix() @ ((main.start <= batch.rows) & (batch.rows < main.stop))

    def kept(self, name: str, kind: type[K], make: Callable[[], K]) -> K:
        """A result that depends on the model and the documents alone. See `storage.kept`."""
        return self._kept.get(name, kind, self._number, self.positions, make)

    def thetas(self, *, words_only: bool = False) -> SparseThetas:
        """A comparison of labels or authors needs `words_only`.

        Otherwise a document's own card enters its theta, and the comparison is circular.
        """
        lens = self.lens
        if words_only and lens.reads_tags:
            return self.kept("words", SparseThetas, lambda: self._fitted(lens.inference_from_words))
        return self.kept("theta", SparseThetas, lambda: self._fitted(lens.inference))

    def inferred(self, inference: Inference) -> Thetas:
        """The dense values that some other inference gives. They are not kept."""
        if inference.reads_edges:
            return inference.of_chunk(self.chunk)
        return inference.of_batch(self.batch)

    @cached_property
    def field_names(self) -> list[str]:
        """The fields that these documents have, under the names that they had in the input."""
        dates = [self.lens.date_field] if any(self.cards.dates) else []
        return list(dict.fromkeys([*dates, *self.tag_fields, *self.cards.field_names]))

    @cached_property
    def tag_fields(self) -> list[str]:
        """The fields that the import has made modalities."""
        model = self.lens.model
        names = (model.vocabulary.modality_for(key) for key in self.keys if key != LANDMARKS)
        return [name for name in names if name != model.main_modality]

    def field(self, name: str) -> list[Any]:
        """Each document's value: None if it is missing, and a list for a modality.

        A document's tags are in its metadata too, if the modality does not tell them as they were
        given: a filter may have dropped some, or they were not in sorted order.
        """
        if name in self.tag_fields:
            counts, names = self.tokens(name)
            tags = list(map(names.__getitem__, counts.indices.tolist()))
            spans = pairwise(counts.indptr.tolist())
            return [
                given if isinstance(given, list) else sorted(tags[start:stop])
                for given, (start, stop) in zip(self.cards.field(name), spans, strict=True)
            ]
        if name == self.lens.date_field and any(self.cards.dates):
            return [date or None for date in self.cards.dates]
        return self.cards.field(name)

    def snippet(self, document: int) -> str:
        """The start of a document's text, or else its most frequent words."""
        own = self.cards.snippets[document]
        return own or frequent_words(self.batch, document, self.lens.model)

    def _fitted(self, inference: Inference) -> SparseThetas:
        if inference.reads_edges:
            return inference.sparse_of_chunk(self.chunk)
        return inference.sparse_of_batch(self.batch)


def frequent_words(batch: Batch, document: int, owner: Model | Corpus) -> str:
    """The batch's rows are those of `owner`."""
    entries = slice(batch.indptr[document], batch.indptr[document + 1])
    rows = batch.rows[batch.words[entries]]
    ranked = rows[np.argsort(-batch.counts[entries], kind="stable")]
    best = ranked[ranked < owner.vocabulary.n_input_rows][:SHOWN_WORDS]
    return " ".join(owner.vocabulary.tokens[r] for r in best)


class ChunkPart(Part):
    """Documents that have just been read from a user's input."""

    def __init__(self, lens: Lens, chunk: Chunk, kept: Kept | None = None, number: int = 0) -> None:
        kept = kept or Kept(None, 0, lens.model.n_topics)
        super().__init__(lens, CardColumns(chunk.cards), kept, number)
        self._chunk = chunk
        self.positions = self.cards.positions
        self.orders = chunk.orders
        self.skipped = chunk.skipped

    @property
    def ids(self) -> list[str]:
        return self.cards.ids

    @cached_property
    def batch(self) -> Batch:
        return self._chunk.batch(self.lens.model.vocabulary.rows_of(self._chunk.tokens))

    @property
    def chunk(self) -> Chunk:
        return self._chunk

    @property
    def keys(self) -> list[str]:
        return [key for key, _ in self._chunk.tokens]

    def tokens(self, modality: str) -> Tokens:
        columns: list[int] = []
        names: list[str] = []
        first = 0
        for key, tokens in self._chunk.tokens:
            if self.lens.model.vocabulary.modality_for(key) == modality:
                columns += range(first, first + len(tokens))
                names += tokens
            first += len(tokens)
        return Tokens(self._chunk.counts[:, columns], names)


class OpenCorpus:
    """A corpus file, with its tokens matched to those of a model."""

    def __init__(self, corpus: Corpus, model: Model) -> None:
        self.corpus = corpus
        self._vocabulary = model.vocabulary
        own = corpus.vocabulary
        # The corpus's rows and tokens of each modality, under the name that the model gives it.
        self.modalities = {
            self._vocabulary.modality_for(key): (own.span(name), own.tokens[own.span(name)])
            for key, name in zip(own.keys, own.modalities, strict=True)
        }

    @cached_property
    def rows(self) -> np.ndarray | None:
        """The model's row for each of the corpus's, or None if the two are the same."""
        own = self.corpus.vocabulary
        other = self._vocabulary
        if (own.keys, own.modalities, own.tokens) == (other.keys, other.modalities, other.tokens):
            return None
        return own.rows_in(other)


class StoredPart(Part):
    """One batch of a corpus file."""

    def __init__(
        self,
        lens: Lens,
        source: OpenCorpus,
        index: int,
        kept: Kept,
        number: int,
        *,
        place: Callable[[np.ndarray], np.ndarray],
        marks: np.ndarray | None,
    ) -> None:
        """`place` turns the file's positions into the collection's, and `marks` has one of each."""
        super().__init__(lens, source.corpus.columns(index), kept, number)
        self.source = source
        self.index = index
        self.positions = place(self.cards.positions)
        self.orders = source.corpus.orders
        self._marks = marks

    @cached_property
    def ids(self) -> list[str]:
        if self._marks is None:
            return self.cards.ids
        return marked_ids(self.cards.ids, self.positions, self._marks[self.positions])

    @cached_property
    def batch(self) -> Batch:
        own = self._stored
        if self.source.rows is None:
            return own
        return Batch.from_entries(own.indptr, self.source.rows[own.rows][own.words], own.counts)

    @cached_property
    def chunk(self) -> Chunk:
        chunk = stored_chunk(self.source.corpus, self.index)
        fields = zip(chunk.cards, self.positions.tolist(), self.ids, strict=True)
        cards = [card._replace(position=position, id=name) for card, position, name in fields]
        return chunk._replace(cards=cards)

    @property
    def keys(self) -> list[str]:
        return self.source.corpus.vocabulary.keys

    def tokens(self, modality: str) -> Tokens:
        span, names = self.source.modalities.get(modality, (slice(0, 0), []))
        own = self._stored
        is_wanted = (span.start <= own.rows) & (own.rows < span.stop)
        if not is_wanted.all():
            own = own.only(is_wanted)
        arrays = own.counts, (own.rows - span.start)[own.words], own.indptr.astype(np.int32)
        return Tokens(sparse.csr_array(arrays, (len(self), len(names))), names)

    @cached_property
    def _stored(self) -> Batch:
        return self.source.corpus.batch(self.index, with_copies=True)
