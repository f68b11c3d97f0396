"""Files that give a value or topics to each word, or a value to each pair of words.

Regularizers, scores and `--dictionary` take such files. BigARTM's formats are read too.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import starmap
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.ingest.readers.bigartm import decoded
from psartm.ingest.readers.vowpal import modality_key
from psartm.ingest.sheets.delimited import DelimitedTable
from psartm.util.errors import InputError
from psartm.util.lines import line_error, number_at, read_lines
from psartm.util.spreadsheet import from_cell, is_sheet

_PAIR_FIELD = re.compile(r"[^\s:]+")


class Word(NamedTuple):
    """A token as a user's file names it."""

    token: str
    modality: str | None = None  # None stands for whichever modality has the token.


def read_values(path: Path) -> Iterator[tuple[Word, float]]:
    """Read a value for each word from a table, a BigARTM dictionary, or a list of words."""
    if is_sheet(path):
        return ((word, value) for [word], value in _table(path, ["token"]))
    if _is_binary(path):
        return iter(_binary_dictionary(path)[0])
    with closing(read_lines(path)) as lines:
        _, first = next(lines, (1, ""))
    if first.startswith("name:"):
        return _text_dictionary(path)
    return ((Word(line), 1) for _, line in read_lines(path) if line.strip())


def read_pairs(path: Path) -> Iterator[tuple[list[Word], float]]:
    """Read a value for each pair of words from a table or from a file of BigARTM's.

    BigARTM's are its binary dictionary, and lines like `|modality token other:value other:value`.
    """
    if is_sheet(path):
        return _table(path, ["first", "second"])
    return iter(_binary_dictionary(path)[1]) if _is_binary(path) else _cooccurrences(path)


def _is_binary(path: Path) -> bool:
    """A file that cannot be opened counts as text, because the text reader reports the error."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(1) == b"\0"
    return False


def _binary_dictionary(
    path: Path,
) -> tuple[list[tuple[Word, float]], list[tuple[list[Word], float]]]:
    """Read the words and the pairs of BigARTM's binary dictionary.

    The file is a zero byte and then protobuf messages, each with its length in front.
    """
    content = path.read_bytes()
    start = 1
    merged = []
    while start < len(content):
        end = start + 4 + int.from_bytes(content[start : start + 4], "little")
        merged.append(content[start + 4 : end])
        start = end
    found = decoded("Dictionary", b"".join(merged), path)
    with suppress(ValueError, KeyError):
        listed = zip(found.token, map(modality_key, found.class_id), strict=True)
        words = dict(enumerate(starmap(Word, listed)))
        pairs = zip(found.first, found.second, found.pair_value, strict=True)
        if start == len(content) and all(map(isfinite, [*found.value, *found.pair_value])):
            values = list(zip(words.values(), found.value, strict=True))
            return values, [([words[u], words[v]], value) for u, v, value in pairs]
    raise InputError(f"{path} is damaged, or is not a BigARTM dictionary.")


def _table(path: Path, names: list[str]) -> Iterator[tuple[list[Word], float]]:
    sheet = DelimitedTable(path, names)
    tokens = [column for column in map(sheet.column, names) if column is not None]
    modality = sheet.column("modality")
    value = sheet.column("value")
    others = sorted(set(sheet.columns) - {*names, "modality", "value", ""})
    if others and value is None:
        raise line_error(path, 1, f"there is no column 'value'. Rename or remove {others[0]!r}")
    for line, cells in sheet.rows():
        key = None if modality is None else modality_key(from_cell(cells[modality])) or None
        words = [Word(from_cell(cells[column]), key) for column in tokens]
        yield words, 1 if value is None else sheet.number(line, cells[value])


def _text_dictionary(path: Path) -> Iterator[tuple[Word, float]]:
    """Read BigARTM's text dictionary. It quotes nothing, although a token may hold commas."""
    for number, line in read_lines(path):
        if number > 2 and line.strip():
            fields = line.strip().rsplit(", ", 4)
            if len(fields) != 5:
                raise line_error(path, number, "expected `token, class_id, value, tf, df`")
            yield Word(fields[0], modality_key(fields[1])), number_at(path, number, fields[2])


def _cooccurrences(path: Path) -> Iterator[tuple[list[Word], float]]:
    for number, line in read_lines(path):
        fields = iter(_PAIR_FIELD.findall(line))
        first = None
        key = None
        for field in fields:
            if field.startswith("|"):
                key = modality_key(field[1:])
            elif first is None:
                first = Word(field, key)
            else:
                yield [first, Word(field, key)], number_at(path, number, next(fields, ""))
                key = first.modality


class TopicSheet(NamedTuple):
    """A user's table with a column for each topic, and a row for each word or document."""

    keys: list[tuple[str, ...]]  # The key cells of each row. An absent column gives "".
    names: list[str]  # The names of the topics.
    values: np.ndarray  # (rows, topics) float32, none negative.


def read_topic_sheet(path: Path, keys: Sequence[str], ignored: Sequence[str] = ()) -> TopicSheet:
    """Only the first of the `keys` columns is required. Every other column is a topic."""
    sheet = DelimitedTable(path, keys[:1])
    named = list(map(sheet.column, keys))
    topics = [i for i, name in enumerate(sheet.columns) if name not in (*keys, *ignored, "")]
    rows: dict[tuple[str, ...], np.ndarray] = {}
    for line, cells in sheet.rows():
        key = tuple("" if column is None else from_cell(cells[column]).strip() for column in named)
        if key in rows:
            raise line_error(path, line, f"{key[0]!r} has a row already")
        values = [sheet.number(line, cells[t].strip() or "0") for t in topics]
        rows[key] = np.array(values, np.float32)
        if (rows[key] < 0).any():
            raise line_error(path, line, "a value is negative")
    if not rows or not topics:
        raise InputError(f"{path} needs a row for each {keys[0]}, and a column for each topic.")
    return TopicSheet(list(rows), [sheet.names[t] for t in topics], np.stack(list(rows.values())))
