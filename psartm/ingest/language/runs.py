"""Finding the runs of letters and digits: in one text as strings, or in many texts as numbers.

With `has_joints`, the texts are those of `with_joints`, and a run goes on over the marks in a word.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count

import numpy as np
import regex

from psartm.kernels.spelling import ASCII, UNSETTLED, spellings_of
from psartm.kernels.splitting import FIRST_JOINT, JOINTS, LETTER, MARK, OTHER, Numbered, Texts
from psartm.kernels.strings import Strings
from psartm.util.text import characters_in, folded, settled_characters

# Marks belong to a word: many scripts write vowels with them.
_LETTER = r"\p{L}\p{Nd}"
_MARK = r"\p{M}"
_RUN = regex.compile(f"[{_LETTER}][{_LETTER}{_MARK}]*")
_ASCII = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
_STAND_INS = "".join(chr(FIRST_JOINT + n) for n in range(len(JOINTS)))
_JOINED_RUN = regex.compile(f"[{_LETTER}{_STAND_INS}][{_LETTER}{_MARK}{_STAND_INS}]*")
_JOINED_ASCII = _ASCII[:FIRST_JOINT] + JOINTS + _ASCII[FIRST_JOINT + len(JOINTS) :]
_AS_MARKS = bytes.maketrans(_STAND_INS.encode(), JOINTS.encode())
# UTF-8 takes three bytes at most for the first plane.
_PLANE = 0x10000
_ALL_CODES = 0x110000


def runs_of(text: str, language: str | None, has_joints: bool = False) -> list[str]:
    """The runs of a text, in lower case by the rules of the language."""
    if _is_plain(text, language):
        return text.translate(_JOINED_ASCII if has_joints else _ASCII).split()
    if not has_joints:
        return _RUN.findall(folded(text, language))
    runs = " ".join(_JOINED_RUN.findall(folded(text, language)))
    return runs.encode().translate(_AS_MARKS).decode().split()


def numbered_runs(texts: Sequence[str], language: str | None, has_joints: bool = False) -> Numbered:
    """The same runs as `runs_of` gives for each text."""
    strings = Strings.of(texts)
    spellings = spellings_of(strings, settled_characters())
    if language == "turkish":
        spellings[:] = UNSETTLED
    unsettled = np.flatnonzero(spellings == UNSETTLED)
    changed = Strings.of([folded(text, language) for text in strings.take(unsettled)])
    joined = Texts.for_words(strings.replaced(unsettled, changed))
    has_other_planes = np.count_nonzero(changed.content >= 0xF0) > len(changed)
    kinds = _kinds(_ALL_CODES if has_other_planes else _PLANE)
    joined.keep_words(np.flatnonzero(spellings != ASCII), kinds, has_joints)
    runs = joined.pieces()
    marked = Strings.of(runs.tokens).content.tobytes().translate(_AS_MARKS)
    return runs._replace(tokens=Strings.of_content(marked))


def numbered(documents: Iterable[Iterable[str]]) -> Numbered:
    """Number tokens that are strings already."""
    known: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = list[int]()
    indptr = [0]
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
    kinds = np.full(n_codes, OTHER, np.uint8)
    kinds[characters_in(_LETTER, n_codes)] = LETTER
    kinds[characters_in(_MARK, n_codes)] = MARK
    return kinds
