"""BigARTM's Vowpal Wabbit dialect: `title token token:count |modality token`, and `||`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import prod
from pathlib import Path

import numpy as np

from psartm.ingest.document import (
    Bags,
    BulkParser,
    Document,
    Edge,
    Parsed,
    RawDocument,
    document_of,
    parse_count,
    unparsed_lines,
)
from psartm.kernels.entries import taken
from psartm.kernels.fields import COUNT, TOKEN, Tokens, tokens_of
from psartm.kernels.splitting import Numbered, Texts
from psartm.storage.edges import DEFAULT_TYPE
from psartm.storage.vocabulary import UNNAMED
from psartm.util.input_options import InputOptions
from psartm.util.lines import read_lines
from psartm.util.text import are_canonical, canonical

SNIPPET_WORDS = 40

_OTHER_SPACE = re.compile(r"[^\S ]")  # Such as the no-break space, which copying leaves in a line.


def read(path: Path, options: InputOptions) -> Iterator[RawDocument]:
    lines = read_lines(path, options.encoding)
    return unparsed_lines(path, lines, _parser(options.word_order))


@dataclass(frozen=True)
class _Parser(BulkParser):
    word_order: bool

    def __call__(self, line: str) -> Document:
        return _document(self.word_order, line)

    def at_once(self, lines: list[str]) -> Parsed | None:
        with suppress(ValueError):
            return None if self.word_order else _bags_of(lines)
        return None


_parser = cache(_Parser)  # Lines are parsed at once only if they have the same parser.


def modality_key(name: str) -> str:
    """The key in a document's bags for a modality as BigARTM names it."""
    return UNNAMED if name == "@default_class" else canonical(name)


def type_name(name: str) -> str:
    return canonical(name).replace("@default_transaction", DEFAULT_TYPE)


def _document(word_order: bool, line: str) -> Document:
    fields = line.split()
    title = None if fields[0].startswith("|") else fields.pop(0)
    if title is not None and not line.startswith(title):
        raise ValueError(
            f"the line starts with a space, so {title!r:.40} may be a title or a word. "
            "Start each line with the document's title"
        )
    edges: list[Edge] = []
    pending: list[tuple[str, str, float]] = []
    modality = UNNAMED
    kind = DEFAULT_TYPE
    for field in fields:
        if not field.startswith("|"):
            pending.append((modality, *token_and_count(field)))
        elif not field.startswith("||"):
            modality = modality_key(field[1:])
        else:
            edges += _singles(pending, kind) if field[2:] else transaction(pending, kind)
            pending = []
            modality = UNNAMED
            kind = type_name(field[2:]) or kind
    snippet = " ".join(token for key, token, _ in pending[:SNIPPET_WORDS] if key == pending[0][0])
    if edges or word_order or kind != DEFAULT_TYPE:
        return document_of(edges + _singles(pending, kind), title)._replace(snippet=snippet)
    bags: dict[str, dict[str, float]] = {}
    for key, token, count in pending:
        if token and count:
            bag = bags.setdefault(key, {})
            bag[token] = bag.get(token, 0) + count
    return Document(bags, title, snippet=snippet)


def _bags_of(lines: list[str]) -> Parsed | None:
    """Parse lines without transactions. Python looks only at the distinct fields."""
    titles = list[str | None]()
    bodies = []
    for line in lines:
        line = line.replace("\t", " ")
        title, _, body = ("", "", line) if line[0] == "|" else line.partition(" ")
        if line[0].isspace() or body[:1] == ":":
            return None
        titles.append(title or None)
        bodies.append(body.encode())
    texts = Texts.of(bodies)
    if ((texts.content[:-1] == ord(" ")) & (texts.content[1:] == ord(":"))).any():
        return None
    pieces, indptr, numbers = texts.pieces(opener=":")  # A count is a field of its own.
    fields = list(pieces)
    # It is much faster to search the distinct fields than the lines.
    if _OTHER_SPACE.search("".join([*fields, *filter(None, titles)])):
        return _bags_of([_OTHER_SPACE.sub(" ", line) for line in lines])

    roles = np.full(len(fields), TOKEN, np.int32)
    values = np.ones(len(fields))
    keys = {UNNAMED: 0}
    initials = np.array(fields, "U1")
    for number in np.flatnonzero((initials == ":") | (initials == "|")).tolist():
        field = fields[number]
        if field.startswith("||"):
            return None
        if field[0] == ":":
            roles[number] = COUNT
            values[number] = parse_count(field[1:])
        else:
            roles[number] = keys.setdefault(modality_key(field[1:]), len(keys))
    if not are_canonical(fields) or not (tokens := tokens_of(indptr, numbers, roles, values)):
        return None

    bags = {}
    by_number = list(keys)
    for modality in tokens.modalities_in(slice(0, len(lines))):
        distinct, own = tokens.of_modality(modality, len(fields))
        numbered = Numbered(
            list(map(fields.__getitem__, distinct.tolist())), own.indptr, own.fields
        )
        bags[by_number[modality]] = Bags(numbered, own.counts)
    snippets = zip(titles, map(str.rstrip, _snippets(tokens, fields)), strict=True)
    documents = [Document(id=title, snippet=snippet) for title, snippet in snippets]
    return Parsed(documents, bags, lambda span: (by_number[m] for m in tokens.modalities_in(span)))


def _snippets(tokens: Tokens, fields: list[str]) -> list[str]:
    """Among each line's first tokens, those in the modality of its very first."""
    starts = tokens.indptr[:-1, None]
    stops = tokens.indptr[1:, None]
    places = starts + np.arange(SNIPPET_WORDS)
    modalities = tokens.modalities.take(places, mode="clip") if len(tokens.fields) else places
    is_shown = (places < stops) & (modalities == modalities[:, :1])
    listed = np.frombuffer(bytearray(" ".join([*fields, "\n"]).encode()), np.uint8)
    indptr = np.concatenate([[0], np.flatnonzero(listed == ord(" ")) + 1, [len(listed)]])
    # Each line's words, with a space after each, are followed by the line feed.
    ends = np.cumsum(is_shown.sum(axis=1))
    shown = np.insert(tokens.fields.take(places[is_shown]), ends, len(fields))
    return taken(indptr, listed, shown).tobytes().decode().split("\n")[:-1]


def _singles(entries: list[tuple[str, str, float]], kind: str) -> list[Edge]:
    return [edge for entry in entries for edge in transaction([entry], kind)]


def transaction(entries: list[tuple[str, str, float]], kind: str) -> list[Edge]:
    """The edge of these tokens, in a list that is empty if there is nothing to count.

    The edge's count is the product of the tokens' counts, so a user may write it on any one token.
    """
    tokens = [(key, token) for key, token, _ in entries if token]
    count = parse_count(prod(count for _, _, count in entries))
    return [Edge(tokens, count, kind)] if tokens and count else []


def token_and_count(field: str) -> tuple[str, float]:
    token, colon, count = field.partition(":")
    if not token:
        raise ValueError(f"{field!r:.40} has no token before its colon")
    token = canonical(token)
    try:
        return token, parse_count(count) if colon else 1
    except ValueError as error:
        raise ValueError(f"{field!r:.40} is read as token:count, and {error}") from error
