"""The formats that hold word numbers, with the words in a second file.

They are UCI bag of words and LDA-C. Matrix Market shares their files of words.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

from psartm.ingest.document import Document, parse_count
from psartm.ingest.matrices.market import MAX_EMPTY_DOCUMENTS
from psartm.ingest.readers.vowpal import modality_key
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import (
    COMPRESSIONS,
    STDIN,
    line_error,
    read_lines,
    without_filler,
)
from psartm.util.text import canonical

Word = tuple[str, str]  # A key of `Document.bags`, and a token.

_WITH_ID = re.compile(r"\s*\d+\s+(\S+)\s+\d+\s*")  # gensim's and BigARTM's `id token count`.
Lines = Iterator[tuple[int, list[str]]]
Triple = tuple[int, int, int, float]  # The line's number, the document, the word and the count.


def vocab_beside(path: Path) -> Path:
    """Find the file of words. One that is named after `path` wins over a plain `vocab.txt`."""
    name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
    stem = Path(name).stem
    names = [name.replace("docword", "vocab", 1)] if "docword" in name else []
    names += f"{name}.vocab", f"{stem}.vocab", f"vocab.{stem}.txt", f"vocab.{stem}"
    for own, ending in product([*names, "vocab.txt", "vocab.dat"], ["", *COMPRESSIONS]):
        if path != STDIN and (candidate := path.with_name(own + ending)).exists():
            return candidate
    raise InputError(f"{path} holds word numbers only. Name the file of its words with --vocab.")


def with_modality(line: str) -> Word:
    fields = line.split()
    if len(fields) > 2:
        raise ValueError(f"expected `word` or `word modality`, found {line!r:.60}")
    return modality_key(fields[1]) if fields[1:] else UNNAMED, canonical(fields[0])


def whole_line(line: str) -> Word:
    if _WITH_ID.fullmatch(line) or line.count("\t") > 1:
        raise ValueError(f"expected a word, found {line!r:.60}. List the words in order of id")
    return UNNAMED, canonical(line)


def words_for(
    path: Path, options: InputOptions, parse: Callable[[str], Word] = whole_line
) -> list[Word]:
    return read_vocab(options.vocab or vocab_beside(path), parse, options.encoding)


def read_vocab(
    path: Path, parse: Callable[[str], Word] = whole_line, encoding: str | None = None
) -> list[Word]:
    """Read the words. Line n is word n, unless every line is `id token count`."""
    lines = [(number, line) for number, line in read_lines(path, encoding) if line.strip()]
    if words := _by_id([line for _, line in lines]):
        return words
    found: dict[Word, int] = {}
    for number, line in lines:
        if number > len(found) + 1:
            raise line_error(path, len(found) + 1, "a blank line would shift every later word's id")
        try:
            word = parse(line)
        except ValueError as error:
            raise line_error(path, number, error) from error
        if word in found:
            raise line_error(path, number, f"{word[1]!r} already stands on line {found[word]}")
        found[word] = number
    return list(found)


def _by_id(lines: list[str]) -> list[Word]:
    rows = [line.split() for line in lines[bool(lines) and lines[0].strip().isdecimal() :]]
    if not all(len(row) == 3 and row[0].isdecimal() and len(row[0]) < 19 for row in rows):
        return []
    tokens = {int(row[0]): canonical(row[1]) for row in rows}
    first = min(tokens, default=0)
    ids = range(first, first + len(rows))
    return [(UNNAMED, tokens[i]) for i in ids] if set(ids) == tokens.keys() else []


class UciSizes(NamedTuple):
    """The three numbers in the header of a UCI file."""

    documents: int
    words: int
    triples: int

    def __str__(self) -> str:
        return f"{self.documents} documents, {self.words} words and {self.triples} triples"


def read_uci(path: Path, options: InputOptions) -> Iterator[Document]:
    """Read a docword file, whose lines are `document word count`. Numbers start at 1."""
    words = words_for(path, options, with_modality)
    lines = _uci_fields(path, options.encoding)
    header = _uci_header(path, lines)
    current = 1
    seen = 0
    triples = _triples(path, lines)
    bags: dict[str, dict[str, float]] = {}
    for number, document, word, count in triples:
        seen += 1
        if document > header.documents or seen > header.triples or header.words != len(words):
            raise _disagreement(path, header, UciSizes(document, len(words), seen), triples)
        if word > len(words):
            raise line_error(path, number, f"word {word} is past the vocabulary's {len(words)}")
        if document < current:
            cause = f"document {document} follows {current}. Sort the triples by document"
            raise line_error(path, number, cause)
        while current < document:
            yield Document(bags, str(current))
            current = current + 1
            bags = {}
        if count:
            modality, token = words[word - 1]
            bag = bags.setdefault(modality, {})
            bag[token] = bag.get(token, 0) + count
    if seen < header.triples:
        raise _disagreement(path, header, UciSizes(current, len(words), seen), triples)
    for document in range(current, header.documents + 1):
        yield Document(bags if document == current else {}, str(document))


def _uci_fields(path: Path, encoding: str | None) -> Lines:
    lines = without_filler(path, read_lines(path, encoding), lambda line: line.lstrip()[:1] in "%")
    return ((number, line.split()) for number, line in lines)


def _uci_header(path: Path, lines: Lines) -> UciSizes:
    number, fields = next(lines, (1, []))
    if len(fields) == 1:
        fields = list(chain(fields, *(more for _, more in islice(lines, 2))))
    if len(fields) != 3 or not all(field.isdecimal() and len(field) < 19 for field in fields):
        cause = "expected a header of 3 whole numbers (documents, words, triples)"
        raise line_error(path, number, f"{cause}, found {' '.join(fields)!r:.60}")
    header = UciSizes(*map(int, fields))
    if header.documents > header.triples + MAX_EMPTY_DOCUMENTS:
        cause = f"{header} would leave more than {MAX_EMPTY_DOCUMENTS:,} documents empty"
        raise line_error(path, number, cause)
    return header


def _triples(path: Path, lines: Lines) -> Iterator[Triple]:
    for number, fields in lines:
        try:
            if len(fields) != 3 or not (fields[0] + fields[1]).isdecimal():
                raise ValueError(f"expected `document word count`, found {' '.join(fields)!r:.60}")
            document = int(fields[0])
            word = int(fields[1])
            if not document or not word:
                raise ValueError("document and word ids start at 1, not 0")
            yield number, document, word, parse_count(fields[2])
        except ValueError as error:
            raise line_error(path, number, error) from error


def _disagreement(
    path: Path, header: UciSizes, found: UciSizes, rest: Iterator[Triple]
) -> InputError:
    for _, document, _, _ in rest:
        found = UciSizes(max(found.documents, document), found.words, found.triples + 1)
    return InputError(
        f"{path}: the header promises {header}, but there are {found}. "
        "Is the header missing, the file cut short, or the vocab file another one's?"
    )


def read_ldac(path: Path, options: InputOptions) -> Iterator[Document]:
    """Read lines like `M word:count word:count`, where M counts the pairs. Words start at 0."""
    words = words_for(path, options)
    for number, line in read_lines(path, options.encoding):
        try:
            if fields := line.split():
                yield Document({UNNAMED: _ldac_bag(fields[0], fields[1:], words)})
        except ValueError as error:
            raise line_error(path, number, error) from error


def _ldac_bag(promised: str, pairs: list[str], words: list[Word]) -> dict[str, float]:
    if promised != str(len(pairs)):
        raise ValueError(f"the line starts with {promised!r:.20}, and {len(pairs)} pairs follow")
    bag: dict[str, float] = {}
    for pair in pairs:
        word, colon, text = pair.partition(":")
        if not (colon and word.isdecimal() and len(word) < 19):
            raise ValueError(f"expected `word:count`, found {pair!r:.40}")
        if int(word) >= len(words):
            raise ValueError(f"word {word} is past the vocabulary's {len(words)}, numbered from 0")
        if count := parse_count(text):
            token = words[int(word)][1]
            bag[token] = bag.get(token, 0) + count
    return bag
