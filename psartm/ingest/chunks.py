"""Counting the tokens of documents, one group at a time.

This is most of the work of reading. Groups are independent, so any process can count one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.document import (
    ArrayBag,
    Bag,
    Bags,
    BulkParser,
    Document,
    Parsed,
    RawDocument,
    parsed,
    with_texts,
)
from psartm.ingest.language.runs import numbered
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.vectors.source import VectorSource
from psartm.kernels.entries import summed
from psartm.kernels.splitting import Numbered
from psartm.kernels.strings import Strings
from psartm.storage.chunk import Chunk
from psartm.storage.edges import CONTINUES, DEFAULT_TYPE, ITEM, Edges
from psartm.storage.orders import NO_ORDERS, Orders
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.iterables import starts_of

CHUNK_DOCUMENTS = 1000
CHUNK_CHARACTERS = 4_000_000
ENTRY_CHARACTERS = 50  # An entry of a bag takes about the memory of so many characters.
_DEFAULTS = InputOptions()
_NO_VECTORS = VectorSource()


class Group(NamedTuple):
    """Consecutive documents of an input. `encode` turns a group into a chunk."""

    position: int  # The position of the first document in the input.
    documents: Sequence[RawDocument]  # Those of a matrix are read by whoever goes through them.
    characters: int = 0


def groups_of(documents: Iterable[RawDocument]) -> Iterator[Group]:
    """The documents before a reader's error come first, since one of them may be wrong too."""
    position = 0
    group = list[RawDocument]()
    characters = 0
    try:
        for document in documents:
            group.append(document)
            characters += len(document.text or "")
            if len(group) == CHUNK_DOCUMENTS or characters > CHUNK_CHARACTERS:
                yield Group(position, group, characters)
                position += len(group)
                group = []
                characters = 0
    except InputError:
        if group:
            yield Group(position, group, characters)
        raise
    if group:
        yield Group(position, group, characters)


def encode(
    group: Group,
    tokenizer: Tokenizer,
    options: InputOptions = _DEFAULTS,
    orders: Orders = NO_ORDERS,
    vectors: VectorSource = _NO_VECTORS,
) -> Chunk:
    """Parse, clean and tokenize the documents, and count their tokens."""
    found = parsed_all(list(group.documents))
    documents = with_given_tags(found, options)
    texts = Strings.of([document.text or "" for document in documents])
    shown = embedded = documents
    cleaning = tokenizer.cleaning
    if cleaning and any(document.text for document in documents):
        texts = cleaning.without_markup(texts)
        if vectors.embedding:
            embedded = with_texts(documents, texts)
        cleaned = cleaning.finished(texts)
        shown = with_texts(documents, cleaned.shown)
        texts = cleaned.counted
    cards = list(map(Document.card_at, shown, count(group.position)))
    chunk = counted(texts, found.bags, tokenizer).chunk()._replace(cards=cards, orders=orders)
    chunk.counts.sort_indices()
    if is_ordered(documents, options.word_order):
        chunk = with_edges(chunk, with_texts(documents, texts), tokenizer)
    return vectors.added_to(chunk, embedded)


def parsed_all(raw: Sequence[RawDocument]) -> Parsed:
    parser = getattr(raw[0], "parse", None)
    if isinstance(parser, BulkParser) and all(getattr(own, "parse", None) is parser for own in raw):
        found = parser.at_once([own.text or "" for own in raw])
        if found:
            return found
    documents = list(map(parsed, raw))
    by_key = dict[str, list[Bag]]()
    for d, document in enumerate(documents):
        for key, bag in document.bags.items():
            if key not in by_key:
                by_key[key] = [{}] * len(documents)
            by_key[key][d] = bag
    bags = {key: _joined(own) for key, own in by_key.items()}
    return Parsed(documents, bags, lambda span: (k for own in documents[span] for k in own.bags))


def with_given_tags(found: Parsed, options: InputOptions) -> list[Document]:
    """The documents, with their tags in their metadata where the counts will not tell them.

    Counts have no order, and they lack what a filter drops. A reader of records has seen to this
    already, since it also knows how the tags were spelled.
    """
    documents = list(found.documents)
    for field in filter(found.bags.__contains__, options.tag_fields):
        tokens, indptr, numbers = found.bags[field].numbered
        may_drop = options.may_drop(field)
        chosen = np.flatnonzero(np.diff(indptr) >= (1 if may_drop else 2)).tolist()
        for d in chosen:
            metadata = documents[d].metadata
            if isinstance(metadata.get(field), list):
                continue
            own = numbers[indptr[d] : indptr[d + 1]].tolist()
            tags = list(dict.fromkeys(map(tokens.__getitem__, own)))
            if may_drop or tags != sorted(tags):
                documents[d] = documents[d]._replace(metadata={**metadata, field: tags})
    return documents


class Counts(NamedTuple):
    """The tokens of some documents, in parts: first the words of the texts, and then each bag."""

    tokens: list[tuple[str, Sequence[str]]]  # Each part's key and tokens.
    widths: list[int]  # The most tokens that a document has in each part.
    matrix: sparse.csr_array  # Its entries are in the order of each document's tokens.
    skipped: int

    def chunk(self) -> Chunk:
        """A chunk without cards and edges."""
        tokens = [(key, list(own)) for key, own in self.tokens]
        return Chunk([], tokens, self.matrix, skipped=self.skipped)


def counted(texts: Sequence[str], bags: Mapping[str, Bags], tokenizer: Tokenizer) -> Counts:
    """Every text that is imported or transformed becomes words here."""
    runs = tokenizer.numbered_runs(texts)
    # Each distinct run is judged once, and not at each of its occurrences.
    is_kept = tokenizer.are_words(runs.tokens)
    matrix, skipped = _matrix(runs, None, is_kept)
    tokens: list[tuple[str, Sequence[str]]] = [
        (UNNAMED, Strings.of(runs.tokens).take(np.flatnonzero(is_kept)))
    ]
    parts = [matrix]
    for key, (own, counts) in bags.items():
        tokens.append((key, own.tokens))
        parts.append(_matrix(own, counts, np.ones(len(own.tokens), bool))[0])
    widths = [int(np.diff(part.indptr).max()) for part in parts]
    parts = [part for part in parts if part.shape[1]] or [matrix]
    matrix = sparse.hstack(parts, format="csr") if len(parts) > 1 else parts[0]
    return Counts(tokens, widths, matrix, skipped)


def is_ordered(documents: list[Document], word_order: bool) -> bool:
    """Whether a group of documents needs edges."""
    return word_order or any(document.edges for document in documents)


def with_edges(chunk: Chunk, documents: list[Document], tokenizer: Tokenizer) -> Chunk:
    """Add the tokens in their order: first the text, then the edges, then the other bags."""
    keyed = ((key, token) for key, tokens in chunk.tokens for token in tokens)
    columns = {token: column for column, token in enumerate(keyed)}
    kinds: defaultdict[str, int] = defaultdict(count(1).__next__, {DEFAULT_TYPE: 0})

    def items(document: Document) -> Iterator[tuple[int, float, int]]:
        for word in tokenizer.words(document.text or ""):
            yield columns[UNNAMED, word], 1, 0
        for tokens, weight, name in document.edges:
            for place, token in enumerate(tokens):
                yield columns[token], weight, CONTINUES if place else kinds[name]
        ordered = {key for edge in document.edges for key, _ in edge.tokens}
        for key, bag in document.bags.items():
            if key not in ordered:
                yield from ((columns[key, token], weight, 0) for token, weight in bag.items())

    edges = Edges.of([np.array(list(items(document)), ITEM) for document in documents])
    return chunk._replace(edges=edges, types=list(kinds))


def _joined(bags: list[Bag]) -> Bags:
    rows = [bag for bag in bags if type(bag) is ArrayBag and bag]
    if rows and len(rows) == sum(map(bool, bags)):
        return _joined_rows(rows, starts_of(np.fromiter(map(len, bags), np.int64)))
    return Bags(numbered(bags), np.fromiter(chain.from_iterable(b.values() for b in bags), float))


def _joined_rows(rows: list[ArrayBag], indptr: np.ndarray) -> Bags:
    """The rows may be those of several matrices. Only the tokens that they use are listed."""
    known: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = []
    for _, run in groupby(rows, lambda row: id(row.tokens)):
        own = list(run)
        tokens = own[0].tokens
        columns = np.concatenate([row.columns for row in own], dtype=np.intp)
        used = np.flatnonzero(np.bincount(columns))
        number_of = np.empty(len(tokens), np.int32)
        number_of[used] = [known[tokens[column]] for column in used.tolist()]
        numbers.append(number_of[columns])
    counts = np.concatenate([row.counts for row in rows], dtype=np.float64)
    return Bags(Numbered(list(known), indptr, np.concatenate(numbers)), counts)


def _matrix(
    tokens: Numbered, counts: np.ndarray | None, is_kept: np.ndarray
) -> tuple[sparse.csr_array, int]:
    """The counts of the kept tokens, and how many others there were."""
    columns = np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, -1)
    indptr, indices, sums, skipped = summed(tokens.indptr, tokens.numbers, counts, columns)
    shape = len(indptr) - 1, np.count_nonzero(is_kept)
    return sparse.csr_array((sums, indices, indptr.astype(np.int32)), shape), skipped
