"""BigARTM's Vowpal Wabbit dialect: `title token token:count |modality token`."""

import re
from collections.abc import Iterator
from pathlib import Path

from psartm.corpus.document import UNNAMED, Document, Source, canonical, parse_count, unparsed_lines
from psartm.corpus.reading import Reading

_FIELD = re.compile(r"[^ \t]+")


def read(path: Path, _reading: Reading) -> Iterator[Source]:
    return unparsed_lines(path, _document)


def modality_key(name: str) -> str:
    """The key in a document's bags for a modality as BigARTM names it."""
    return UNNAMED if name == "@default_class" else canonical(name)


def _document(line: str) -> Document:
    fields = _FIELD.findall(line)
    title = None if fields[0].startswith("|") else fields.pop(0)
    if title is not None and not line.startswith(title):
        raise ValueError(
            f"the line starts with a space, so {title!r:.40} may be a title or a word. "
            "Start each line with the document's title"
        )
    bags: dict[str, dict[str, float]] = {}
    modality = UNNAMED
    for field in fields:
        if field.startswith("||"):
            raise ValueError(f"{field!r:.40} marks a transaction, which psartm does not read")
        if field.startswith("|"):
            modality = modality_key(field[1:])
            continue
        token, count = _token_and_count(field)
        if token and count:
            bag = bags.setdefault(modality, {})
            bag[token] = bag.get(token, 0) + count
    return Document(bags, title)


def _token_and_count(field: str) -> tuple[str, float]:
    token, colon, count = field.partition(":")
    if not token:
        raise ValueError(f"{field!r:.40} has no token before its colon")
    try:
        return canonical(token), parse_count(count) if colon else 1
    except ValueError as error:
        raise ValueError(f"{field!r:.40} is read as token:count, and {error}") from error
