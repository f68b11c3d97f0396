"""Finding the runs of letters and digits: in one text as strings, or in many texts as numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count

import numpy as np
import regex

from psartm.kernels.splitting import LETTER, MARK, OTHER, Numbered, Texts
from psartm.util.text import folded

# Marks belong to a word: many scripts write vowels with them.
_LETTER, _MARK = r"\p{L}\p{Nd}", r"\p{M}"
_RUN = regex.compile(f"[{_LETTER}][{_LETTER}{_MARK}]*")
_ASCII = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
_PLANE, _ALL_CODES = 0x10000, 0x110000  # UTF-8 takes three bytes at most for the first plane.


def runs_of(text: str, language: str | None) -> list[str]:
    """The runs of a text, in lower case by the rules of the language."""
    if _is_plain(text, language):
        return text.translate(_ASCII).split()
    return _RUN.findall(folded(text, language))


def numbered_runs(texts: Sequence[str], language: str | None) -> Numbered:
    """The same runs as `runs_of` gives for each text."""
    texts, others = list(texts), [d for d, own in enumerate(texts) if not _is_plain(own, language)]
    for d in others:
        texts[d] = folded(texts[d], language)
    joined = Texts.of([text.encode("utf-8", "surrogatepass") for text in texts])
    n_codes = 0 if not others else _PLANE if joined.content.max() < 0xF0 else _ALL_CODES
    joined.keep_words(others, _kinds(n_codes))
    return joined.pieces()


def numbered(documents: Iterable[Iterable[str]]) -> Numbered:
    """Number tokens that are strings already."""
    known: defaultdict[str, int] = defaultdict(count().__next__)
    numbers, indptr = list[int](), [0]
    for tokens in documents:
        numbers += map(known.__getitem__, tokens)
        indptr.append(len(numbers))
    return Numbered(list(known), np.array(indptr), np.fromiter(numbers, np.int32, len(numbers)))


def _is_plain(text: str, language: str | None) -> bool:
    """Whether a table of the ASCII characters is enough, which is much faster."""
    return text.isascii() and language != "turkish"


@cache
def _kinds(n_codes: int) -> np.ndarray:
    """The kind of each of the first code points."""
    characters = np.arange(n_codes, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.full(n_codes, OTHER, np.uint8)
    for kind, members in (LETTER, _LETTER), (MARK, _MARK):
        for match in regex.finditer(f"[{members}]+", characters):
            kinds[match.start() : match.end()] = kind
    return kinds
