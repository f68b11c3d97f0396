"""The words of the formats that hold only their numbers."""

import re
from collections.abc import Callable
from itertools import product
from pathlib import Path

from psartm.ingest.readers.vowpal import modality_key
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import COMPRESSIONS, STDIN, line_error, read_lines
from psartm.util.text import canonical

Word = tuple[str, str]  # A key of bags, and a token.

# Documents without an entry still count, so a wild header could ask for billions of them.
MAX_EMPTY_DOCUMENTS = 1_000_000

_WITH_ID = re.compile(r"\s*\d+\s+(\S+)\s+\d+\s*")  # gensim's and BigARTM's `id token count`.


def vocab_beside(path: Path) -> Path:
    """A file that is named for this one comes before a plain `vocab.txt`."""
    name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
    stem = Path(name).stem
    names = [name.replace("docword", "vocab", 1)] * ("docword" in name)
    names += f"{name}.vocab", f"{stem}.vocab", f"vocab.{stem}.txt", f"vocab.{stem}"
    for own, ending in product([*names, "vocab.txt", "vocab.dat"], ["", *COMPRESSIONS]):
        if path != STDIN and (candidate := path.with_name(own + ending)).exists():
            return candidate
    raise InputError(f"{path} holds word numbers only. Name the file of its words with --vocab.")


def with_modality(line: str) -> Word:
    if len(fields := line.split()) > 2:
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
    """Line n is word n, unless every line is `id token count`."""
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
    ids = range(first := min(tokens, default=0), first + len(rows))
    return [(UNNAMED, tokens[i]) for i in ids] if set(ids) == tokens.keys() else []
