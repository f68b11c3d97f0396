"""UCI bag of words: a docword file of `document word count` triples, and a vocab file."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from psartm.ingest.document import Document, parse_count
from psartm.ingest.readers.numbered import MAX_EMPTY_DOCUMENTS, with_modality, words_for
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import line_error, read_lines, without_filler

Lines = Iterator[tuple[int, list[str]]]
Triple = tuple[int, int, int, float]  # With its line in front.


class Sizes(NamedTuple):
    documents: int
    words: int
    triples: int

    def __str__(self) -> str:
        return f"{self.documents} documents, {self.words} words and {self.triples} triples"


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    words = words_for(path, options, with_modality)
    lines = _fields(path, options.encoding)
    header = _read_header(path, lines)
    current, seen, triples = 1, 0, _triples(path, lines)
    bags: dict[str, dict[str, float]] = {}
    for number, document, word, count in triples:
        seen += 1
        if document > header.documents or seen > header.triples or header.words != len(words):
            raise _disagreement(path, header, Sizes(document, len(words), seen), triples)
        if word > len(words):
            raise line_error(path, number, f"word {word} is past the vocabulary's {len(words)}")
        if document < current:
            cause = f"document {document} follows {current}. Sort the triples by document"
            raise line_error(path, number, cause)
        while current < document:
            yield Document(bags, str(current))
            current, bags = current + 1, {}
        if count:
            modality, token = words[word - 1]
            bag = bags.setdefault(modality, {})
            bag[token] = bag.get(token, 0) + count
    if seen < header.triples:
        raise _disagreement(path, header, Sizes(current, len(words), seen), triples)
    for document in range(current, header.documents + 1):
        yield Document(bags if document == current else {}, str(document))


def _fields(path: Path, encoding: str | None) -> Lines:
    lines = without_filler(path, read_lines(path, encoding), lambda line: line.lstrip()[:1] in "%")
    return ((number, line.split()) for number, line in lines)


def _read_header(path: Path, lines: Lines) -> Sizes:
    number, fields = next(lines, (1, []))
    if len(fields) == 1:
        fields = list(chain(fields, *(more for _, more in islice(lines, 2))))
    if len(fields) != 3 or not all(field.isdecimal() and len(field) < 19 for field in fields):
        raise line_error(
            path,
            number,
            "expected a header of 3 whole numbers (documents, words, triples), "
            f"found {' '.join(fields)!r:.60}",
        )
    header = Sizes(*map(int, fields))
    if header.documents > header.triples + MAX_EMPTY_DOCUMENTS:
        cause = f"{header} would leave more than {MAX_EMPTY_DOCUMENTS:,} documents empty"
        raise line_error(path, number, cause)
    return header


def _triples(path: Path, lines: Lines) -> Iterator[Triple]:
    for number, fields in lines:
        try:
            if len(fields) != 3 or not (fields[0] + fields[1]).isdecimal():
                raise ValueError(f"expected `document word count`, found {' '.join(fields)!r:.60}")
            document, word = int(fields[0]), int(fields[1])
            if not document or not word:
                raise ValueError("document and word ids start at 1, not 0")
            yield number, document, word, parse_count(fields[2])
        except ValueError as error:
            raise line_error(path, number, error) from error


def _disagreement(path: Path, header: Sizes, found: Sizes, rest: Iterator[Triple]) -> InputError:
    for _, document, _, _ in rest:
        found = Sizes(max(found.documents, document), found.words, found.triples + 1)
    return InputError(
        f"{path}: the header promises {header}, but there are {found}. "
        "Is the header missing, the file cut short, or the vocab file another one's?"
    )
