"""What a program gives as `stop_words`: the names of lists, the words themselves, or both."""

import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from psartm.ingest.stop_words import LANGUAGES

_FILE_NAME = re.compile(r"(?i)^(\.\.?|~)?/\w|.\.(txt|text|csv|tsv|dat|lst|list|gz)$")


class ListName(str):
    """An entry that names a language or a file, and is an error if there is no such list."""


def entries_of(value: object) -> list[str]:
    """A path names a list, and so does a string that stands alone, as in scikit-learn."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [ListName(value)]
    items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    return [
        ListName(item) if isinstance(item, PathLike | ListName) else str(item) for item in items
    ]


def lists_and_words(entries: Sequence[str]) -> tuple[list[str], list[str]]:
    """Beside other words, `none` is a word too, and so is one that a file happens to be called."""
    words = [entry for entry in entries if not _names_a_list(entry)]
    if all(word.lower() == "none" or Path(word).is_file() for word in words):
        return list(entries), []
    return list(filter(_names_a_list, entries)), words


def _names_a_list(entry: str) -> bool:
    is_file = bool(_FILE_NAME.search(entry))
    return isinstance(entry, ListName) or entry.lower() in LANGUAGES or is_file
