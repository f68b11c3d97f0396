"""A document, as a reader delivers it."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.kernels.splitting import Numbered
from psartm.storage.batch import Card
from psartm.storage.edges import DEFAULT_TYPE
from psartm.util.lines import Line, line_error
from psartm.util.text import are_canonical, canonical

Bag = Mapping[str, float]

# This is far above real counts, but low enough that count / p(w | d) stays finite in float32.
MAX_COUNT = 1e12
SNIPPET_LENGTH = 300  # Characters.
SNIPPET_SLACK = 30  # A snippet gives up so many of them to end with a word.


@dataclass(eq=False)
class ArrayBag(Mapping[str, float]):
    """A row of a matrix. It is counted without a Python object for each of its entries."""

    tokens: Sequence[str]  # All rows of the matrix share this list.
    columns: np.ndarray  # They are distinct.
    counts: np.ndarray  # None is 0.

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[str]:
        return map(self.tokens.__getitem__, self.columns.tolist())

    def __getitem__(self, token: str) -> float:
        return self._by_token[token]

    @cached_property
    def _by_token(self) -> dict[str, float]:
        return dict(zip(self, self.counts.tolist(), strict=True))


class Edge(NamedTuple):
    """A transaction: some tokens that one topic generates together."""

    tokens: Sequence[tuple[str, str]]  # Each is a key of `Document.bags`, and a token.
    weight: float = 1
    type: str = DEFAULT_TYPE


class Placed(NamedTuple):
    """A vector as a corpus stores it: the document's landmarks, and their counts."""

    numbers: np.ndarray  # int32
    counts: np.ndarray  # float32


Vector = np.ndarray | Placed | None  # An array is float32, finite and not all zeros.


class Document(NamedTuple):
    """One document. It may have raw text, counts of ready-made tokens, or both."""

    bags: Mapping[str, Bag] = {}  # The counts of the ready-made tokens, by modality.
    id: str | None = None
    metadata: Mapping[str, object] = {}
    text: str | None = None  # The tokenizer splits it. Its words get the key `UNNAMED`.
    edges: Sequence[Edge] = ()  # They repeat the tokens of some bags, in their order.
    date: str = ""
    snippet: str = ""  # What a report shows of a document that has no text.
    emptied: Sequence[str] = ()  # The named fields whose cells held a mark such as NA.
    vector: Vector = None
    is_copy: bool = False  # An earlier import has found that its text repeats another one.

    def card_at(self, position: int) -> Card:
        """The document's card. Without an id, it gets its number in the input, from 1."""
        name = str(position + 1) if self.id is None else self.id
        return Card(position, name, self.metadata, self.date, snippet_of(self.text or self.snippet))


def with_texts(documents: Iterable[Document], texts: Iterable[str]) -> list[Document]:
    return [own._replace(text=text) for own, text in zip(documents, texts, strict=True)]


def snippet_of(text: str) -> str:
    snippet = unicodedata.normalize("NFC", text.strip()[: 3 * SNIPPET_LENGTH])
    if len(snippet) <= SNIPPET_LENGTH:
        return snippet
    end = snippet.rfind(" ", SNIPPET_LENGTH - SNIPPET_SLACK, SNIPPET_LENGTH)
    return snippet[: SNIPPET_LENGTH - SNIPPET_SLACK if end < 0 else end] + "..."


class Bags(NamedTuple):
    """The ready-made tokens of one modality in some documents."""

    numbered: Numbered  # A token may occur more than once in a document.
    counts: np.ndarray  # (N,) float64


class Parsed(NamedTuple):
    """Documents, and the ready-made tokens of all of them. Their own bags may be left out."""

    documents: list[Document]
    bags: dict[str, Bags]
    keys_in: Callable[[slice], Iterable[str]]  # The keys of some documents' bags, in their order.


class BulkParser(ABC):
    """A parser of single lines that has a faster way for many lines."""

    @abstractmethod
    def __call__(self, line: str) -> Document: ...

    @abstractmethod
    def at_once(self, lines: list[str]) -> Parsed | None:
        """The lines' documents, or None if some line is wrong or unusual."""


class Unparsed(NamedTuple):
    """A document that is still a line, so that another process can do the parsing."""

    parse: Callable[[str], Document]  # It raises a ValueError that is worded for the user.
    path: Path
    number: int
    text: str


RawDocument = Document | Unparsed


def parsed(document: RawDocument) -> Document:
    if isinstance(document, Document):
        return document
    try:
        return document.parse(document.text)
    except (ValueError, RecursionError) as error:
        raise line_error(document.path, document.number, error) from error


def unparsed_lines(
    path: Path, lines: Iterable[Line], parse: Callable[[str], Document]
) -> Iterator[Unparsed]:
    return (Unparsed(parse, path, n, line) for n, line in lines if line.strip())


def document_of(edges: Sequence[Edge], title: str | None) -> Document:
    bags: dict[str, dict[str, float]] = {}
    for edge in edges:
        for key, token in edge.tokens:
            bag = bags.setdefault(key, {})
            bag[token] = bag.get(token, 0) + edge.weight
    return Document(bags, title, edges=edges)


def parse_count(text: str | float) -> float:
    """Raise ValueError, worded for the user, for anything that is not a count."""
    try:
        count = float(text)
    except (ValueError, TypeError, OverflowError):
        count = float("nan")
    if not 0 <= count <= MAX_COUNT:
        raise ValueError(f"a count is a number from 0 to {MAX_COUNT:g}, not {text!r:.40}")
    return count


def bag_of(tokens: object) -> Bag:
    """Count one token, a list of tokens, a mapping of tokens to counts, or None."""
    if type(tokens) is list and set(map(type, tokens)) == {str} and are_canonical(tokens):
        return Counter(filter(None, tokens))  # The usual case, several times faster.
    pairs: Iterable[tuple[object, float]]
    if isinstance(tokens, Mapping):
        pairs = ((token, parse_count(count)) for token, count in tokens.items())
    elif isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes):
        pairs = ((token, 1) for token in tokens)
    else:
        pairs = [(tokens, 1)]
    bag: dict[str, float] = {}
    for token, count in pairs:
        if not isinstance(token, str | Real | None):
            raise ValueError(f"a token is a string or a number, not {token!r:.40}")
        # Data frames write a missing value as NaN, the only value that differs from itself.
        if token is not None and token == token and count and (word := canonical(str(token))):
            bag[word] = bag.get(word, 0) + count
    return bag
