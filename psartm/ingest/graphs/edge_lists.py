"""Reading a word graph that a user gives as a list of edges."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from psartm.ingest.readers.numbered import read_vocab
from psartm.ingest.side_files import read_pairs
from psartm.storage.vocabulary import UNKNOWN, UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.lines import line_error, number_at, read_lines, without_filler
from psartm.util.spreadsheet import is_sheet

Links = list[tuple[int, int, float]]  # Two rows of the vocabulary, and a weight.


def listed_links(path: Path, vocab: Path | None, vocabulary: Vocabulary) -> Links:
    numbered = {str(n): word for n, (_, word) in enumerate(read_vocab(vocab))} if vocab else None

    @cache
    def row_of(name: str) -> int:
        if numbered is not None and name.strip() not in numbered:
            raise InputError(
                f"{path} names the word {name!r:.40}, and {vocab} has {len(numbered)}."
            )
        return vocabulary.find(name if numbered is None else numbered[name.strip()], [UNNAMED])

    links = [(row_of(first), row_of(second), weight) for first, second, weight in _edges(path)]
    if any(weight < 0 for _, _, weight in links):
        raise InputError(f"{path} has a negative weight.")
    return [link for link in links if UNKNOWN not in link[:2]]


def _edges(path: Path) -> Iterator[tuple[str, str, float]]:
    if is_sheet(path):
        yield from ((u.token, v.token, weight) for (u, v), weight in read_pairs(path))
        return
    for number, line in without_filler(path, read_lines(path), _is_comment):
        fields = line.split()
        if len(fields) not in (2, 3):
            raise line_error(path, number, f"expected `word word weight`, found {line!r:.60}")
        yield fields[0], fields[1], number_at(path, number, fields[2]) if fields[2:] else 1


def _is_comment(line: str) -> bool:
    return not line.strip() or line.startswith("# ")
