"""RIS, PubMed, Web of Science and BibTeX: a document for each reference.

Its text is the title and the abstract. The libraries load slowly, so the functions import them.
"""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from psartm.ingest.document import Document
from psartm.ingest.records import documents_from
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import line_error, read_blocks, read_lines

Reference = dict[str, Any]

_YEAR = re.compile(r"\d{4}")
_SPECIAL_IN_TEX = re.compile(r"(?<!\\)[%&#]")  # Exports write these for themselves.
_DASH = "[-\N{EN DASH}\N{EM DASH}]"  # A word processor may have changed it, and the spaces too.
_LISTS = "authors", "keywords"


class _Dialect(NamedTuple):
    """A format in which each line begins with a tag, unless it continues the one before."""

    line: re.Pattern[str]
    first_tag: str
    tags: dict[str, str]  # For each field, its tags. The first one that a reference has counts.


_DIALECTS = {
    "ris": _Dialect(
        line=re.compile(rf"([A-Z][A-Z\d])\s\s?{_DASH}(?:\s|$)(.*)"),
        first_tag="TY",
        tags={
            "id": "ID AN DO",
            "title": "TI T1",
            "abstract": "AB N2",
            "authors": "AU A1",
            "year": "PY Y1 DA",
            "journal": "T2 JF JO JA",
            "keywords": "KW",
            "doi": "DO",
        },
    ),
    "pubmed": _Dialect(
        line=re.compile(rf"([A-Z]{{2,4}})\s*{_DASH}(?:\s|$)(.*)"),
        first_tag="PMID",
        tags={
            "id": "PMID",
            "title": "TI BTI",
            "abstract": "AB",
            "authors": "FAU AU CN",
            "year": "DP",
            "journal": "JT TA",
            "keywords": "OT MH",
        },
    ),
    "wos": _Dialect(
        line=re.compile(r"([A-Z][A-Z\d])(?:\s|$)(.*)"),
        first_tag="PT",
        tags={
            "id": "UT",
            "title": "TI",
            "abstract": "AB",
            "authors": "AF AU",
            "year": "PY EA",
            "journal": "SO",
            "keywords": "DE ID",
            "doi": "DI",
        },
    ),
}


def read(name: str, path: Path, options: InputOptions) -> Iterator[Document]:
    references = _of_bibtex(path, options) if name == "bibtex" else _tagged(name, path, options)
    records = ((line, _record(reference)) for line, reference in references)
    is_empty = True
    for document in documents_from(records, options, lambda *where: line_error(path, *where)):
        is_empty = False
        yield document._replace(date=document.date or str(document.metadata.get("year") or ""))
    if is_empty:
        raise InputError(f"{path} holds no reference in the format {name}.")


def _record(reference: Reference) -> Reference:
    year = _YEAR.search(reference["year"])
    text = "\n\n".join(filter(None, [reference["title"], reference["abstract"]]))
    return reference | {"text": text, "year": int(year[0]) if year else None}


def _tagged(name: str, path: Path, options: InputOptions) -> Iterator[tuple[int, Reference]]:
    dialect = _DIALECTS[name]
    parser = _parser(dialect)
    for number, lines in _lines_by_reference(dialect, path, options):
        [found] = parser.parse_lines(iter([*lines, "ER  -"]))
        reference: Reference = {}
        for field, tags in dialect.tags.items():
            values: str | list[str] = next(filter(None, map(found.get, tags.split())), [])
            reference[field] = _value(name, field, values)
        yield number, reference


def _parser(dialect: _Dialect) -> Any:
    """It gives each tag's lines as a list. A line that continues another one has a space first."""
    from rispy import RisParser

    class Parser(RisParser):
        START_TAG = dialect.first_tag

        def parse_line(self, line: str) -> tuple[Any, str]:
            found = dialect.line.fullmatch(line)
            return (found[1], found[2].strip()) if found else (None, f" {line.strip()}")

    tags = [tag for own in dialect.tags.values() for tag in own.split()]
    return Parser(
        mapping={tag: tag for tag in [dialect.first_tag, *tags]},
        list_tags=tags,
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )


def _lines_by_reference(
    dialect: _Dialect, path: Path, options: InputOptions
) -> Iterator[tuple[int, list[str]]]:
    """The library would hold the whole file, and would lose a reference that lacks its end."""
    first = 0
    lines: list[str] = []
    for number, line in read_lines(path, options.encoding):
        line = line.lstrip("\N{BOM}")  # Joined files keep their marks.
        found = dialect.line.fullmatch(line)
        if found and found[1] == dialect.first_tag:
            if lines:
                yield first, lines
            first = number
            lines = [line]
        elif lines and line.strip():
            lines.append(line)
    if lines:
        yield first, lines


def _value(name: str, field: str, lines: str | list[str]) -> str | list[str]:
    """Only PubMed wraps an item of a list. The others put a further item on such a line."""
    lines = [lines] if isinstance(lines, str) else lines
    if field not in _LISTS:
        return " ".join(" ".join(lines).split())
    if name == "pubmed":
        lines = "\n".join(lines).replace("\n ", " ").split("\n")
    elif name == "wos" and field == "keywords":
        lines = "".join(lines).split(";")
    return list(filter(None, map(str.strip, lines)))


def _of_bibtex(path: Path, options: InputOptions) -> Iterator[tuple[int, Reference]]:
    import bibtexparser
    from bibtexparser.middlewares import RemoveEnclosingMiddleware
    from bibtexparser.middlewares.names import split_multiple_persons_names
    from bibtexparser.model import Entry, ParsingFailedBlock

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
    for block in bibtexparser.parse_string("".join(read_blocks(path, options.encoding))).blocks:
        line = (block.start_line or 0) + 1
        entry = block
        while isinstance(entry, ParsingFailedBlock):
            if not entry.ignore_error_block:  # It has one if only some name comes twice.
                raise line_error(path, line, "this entry has a brace or a quote that is not closed")
            entry = entry.ignore_error_block
        if not isinstance(entry, Entry):
            continue
        if entry is not block:
            RemoveEnclosingMiddleware().transform(bibtexparser.Library([entry]))
        fields = {own.key.lower(): " ".join(str(own.value).split()) for own in entry.fields}
        authors = split_multiple_persons_names(fields.get("author", ""))
        keywords = re.split("[;,]", _without_tex(fields.get("keywords", "")))
        yield line, {
            "id": entry.key,
            "title": _without_tex(fields.get("title", "")),
            "abstract": _without_tex(fields.get("abstract", "")),
            "authors": [_without_tex(name) for name in authors if name != "others"],
            "year": fields.get("year") or fields.get("date", ""),
            "journal": _without_tex(fields.get("journal") or fields.get("booktitle", "")),
            "keywords": list(filter(None, map(str.strip, keywords))),
            "doi": _without_tex(fields.get("doi", "")),
        }  # fmt: skip


def _without_tex(text: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    if "\\" not in text:  # The library takes a millisecond even then.
        return text.replace("{", "").replace("}", "").replace("~", " ")
    decoded = LatexNodes2Text().latex_to_text(_SPECIAL_IN_TEX.sub(r"\\\g<0>", text))
    return " ".join(decoded.split())
