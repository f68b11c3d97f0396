"""UCI bag of words: a docword file of `document word count` triples, and a vocab file."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from psartm.corpus.document import UNNAMED, Document, canonical, parse_count
from psartm.corpus.lines import line_error, read_lines
from psartm.corpus.readers.vowpal import modality_key
from psartm.corpus.reading import Reading
from psartm.errors import InputError

Lines = Iterator[tuple[int, list[str]]]

# Documents without a triple still count, so a wild header could ask for billions of them.
MAX_EMPTY_DOCUMENTS = 1_000_000


class Sizes(NamedTuple):
    documents: int
    words: int
    triples: int

    def __str__(self) -> str:
        return f"{self.documents} documents, {self.words} words and {self.triples} triples"


def read(path: Path, reading: Reading) -> Iterator[Document]:
    words = _read_vocab(reading.vocab or _vocab_beside(path))
    lines = _fields(path)
    header = _read_header(path, lines)
    current, seen = 1, 0
    bags: dict[str, dict[str, float]] = {}
    for number, document, word, count in _triples(path, lines):
        seen += 1
        if document > header.documents or seen > header.triples or header.words != len(words):
            raise _disagreement(path, header, len(words))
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
        raise _disagreement(path, header, len(words))
    for document in range(current, header.documents + 1):
        yield Document(bags if document == current else {}, str(document))


def _fields(path: Path) -> Lines:
    split = ((number, line.split()) for number, line in read_lines(path))
    return ((number, fields) for number, fields in split if fields and fields[0][0] != "%")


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


def _triples(path: Path, lines: Lines) -> Iterator[tuple[int, int, int, float]]:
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


def _disagreement(path: Path, header: Sizes, n_words: int) -> InputError:
    lines = _fields(path)
    _read_header(path, lines)
    documents = triples = 0
    for _, document, _, _ in _triples(path, lines):
        documents, triples = max(documents, document), triples + 1
    return InputError(
        f"{path}: the header promises {header}, but there are "
        f"{Sizes(documents, n_words, triples)}. Is the header missing, the file cut short, "
        "or the vocab file another one's?"
    )


def _vocab_beside(path: Path) -> Path:
    name = path.name.replace("docword", "vocab", 1).removesuffix(".gz")
    for candidate in path.with_name(name), path.with_name(f"{name}.gz"):
        if "docword" in path.name and candidate.exists():
            return candidate
    raise InputError(f"{path} holds word numbers only. Name the file of its words with --vocab.")


def _read_vocab(path: Path) -> list[tuple[str, str]]:
    lines: dict[tuple[str, str], int] = {}
    for number, line in read_lines(path):
        if not (fields := line.split()):
            continue
        if number > len(lines) + 1:
            raise line_error(path, len(lines) + 1, "a blank line would shift every later word's id")
        if len(fields) > 2:
            raise line_error(
                path, number, f"expected `word` or `word modality`, found {line!r:.60}"
            )
        word = modality_key(fields[1]) if fields[1:] else UNNAMED, canonical(fields[0])
        if word in lines:
            raise line_error(path, number, f"{fields[0]!r} already stands on line {lines[word]}")
        lines[word] = number
    return list(lines)
