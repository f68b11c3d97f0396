"""A document as readers deliver it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from psartm.storage.batch import Label
from psartm.storage.edges import DEFAULT_TYPE
from psartm.util.lines import Line, line_error
from psartm.util.text import canonical

Bag = Mapping[str, float]

# Far above real counts, and low enough that count / p(w | d) stays finite in float32.
MAX_COUNT = 1e12
SNIPPET = 300  # Characters.


class Edge(NamedTuple):
    """A transaction: tokens that one topic makes together."""

    tokens: Sequence[tuple[str, str]]  # Each with its key of bags.
    weight: float = 1
    type: str = DEFAULT_TYPE


class Document(NamedTuple):
    bags: Mapping[str, Bag] = {}  # Ready-made tokens.
    id: str | None = None
    metadata: Mapping[str, object] = {}
    text: str | None = None  # For the tokenizer. Its words name no modality.
    edges: Sequence[Edge] = ()  # The tokens of some of the bags again, in order.
    date: str = ""
    snippet: str = ""  # What to show of it, if it has no text.

    def label_at(self, position: int) -> Label:
        """Lacking an id, it has its number in the input, from 1."""
        own = str(position + 1) if self.id is None else self.id
        snippet = unicodedata.normalize("NFC", (self.text or self.snippet).strip()[: 3 * SNIPPET])
        if len(snippet) > SNIPPET:
            snippet = snippet[: max(snippet.rfind(" ", 0, SNIPPET), SNIPPET - 30)] + "..."
        return Label(position, own, self.metadata, self.date, snippet)


class Unparsed(NamedTuple):
    """A document that is still a line, so that another process can do the parsing."""

    parse: Callable[[str], Document]  # It raises a ValueError that is worded for the user.
    path: Path
    number: int
    text: str


Source = Document | Unparsed


def parsed(source: Source) -> Document:
    if isinstance(source, Document):
        return source
    try:
        return source.parse(source.text)
    except (ValueError, RecursionError) as error:
        raise line_error(source.path, source.number, error) from error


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
    """Counts from one token, a list of tokens, a mapping of tokens to counts, or None."""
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
        # NaN is how data frames spell a missing value. It alone differs from itself.
        if token is not None and token == token and count and (word := canonical(str(token))):
            bag[word] = bag.get(word, 0) + count
    return bag
