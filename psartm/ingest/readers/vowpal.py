"""BigARTM's Vowpal Wabbit dialect: `title token token:count |modality token`, and `||`."""

import re
from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path

from psartm.ingest.document import (
    Document,
    Edge,
    RawDocument,
    document_of,
    parse_count,
    unparsed_lines,
)
from psartm.storage.edges import DEFAULT_TYPE
from psartm.storage.vocabulary import UNNAMED
from psartm.util.input_options import InputOptions
from psartm.util.lines import read_lines
from psartm.util.text import canonical

SNIPPET_WORDS = 40

_FIELD = re.compile(r"[^ \t]+")


def read(path: Path, options: InputOptions) -> Iterator[RawDocument]:
    lines = read_lines(path, options.encoding)
    return unparsed_lines(path, lines, partial(_document, options.word_order))


def modality_key(name: str) -> str:
    """The key in a document's bags for a modality as BigARTM names it."""
    return UNNAMED if name == "@default_class" else canonical(name)


def type_name(name: str) -> str:
    return canonical(name).replace("@default_transaction", DEFAULT_TYPE)


def _document(word_order: bool, line: str) -> Document:
    fields = _FIELD.findall(line)
    title = None if fields[0].startswith("|") else fields.pop(0)
    if title is not None and not line.startswith(title):
        raise ValueError(
            f"the line starts with a space, so {title!r:.40} may be a title or a word. "
            "Start each line with the document's title"
        )
    edges: list[Edge] = []
    pending: list[tuple[str, str, float]] = []
    modality, kind = UNNAMED, DEFAULT_TYPE
    for field in fields:
        if not field.startswith("|"):
            pending.append((modality, *token_and_count(field)))
        elif not field.startswith("||"):
            modality = modality_key(field[1:])
        else:
            edges += _singles(pending, kind) if field[2:] else transaction(pending, kind)
            pending, modality = [], UNNAMED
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
