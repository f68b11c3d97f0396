"""Giving a text one spelling, however its letters were typed."""

import unicodedata
from functools import cache

import numpy as np
import regex

from psartm.util.errors import InputError

MAX_TOKEN = 10_000  # The most characters that a token may have.
JOINER = "_"  # This character stands between the words of a phrase.
DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"

# Invisible characters are dropped, and so are more than 30 marks in a row. No script uses so many
# marks, and normalizing them takes quadratic time.
_INVISIBLE = "\N{SOFT HYPHEN}\N{ZWNJ}\N{ZWJ}\N{WORD JOINER}"
_MOST_MARKS = 30
_IGNORED = regex.compile(rf"[{_INVISIBLE}]|\p{{M}}{{{_MOST_MARKS + 1},}}")


def folded(text: str, language: str | None = "english") -> str:
    """The text in NFKC and in lower case, without the invisible characters inside words."""
    n_others = len(text) - len(text.encode("ascii", "ignore"))
    if n_others > _MOST_MARKS or any(map(text.__contains__, _INVISIBLE)):  # The search is slow.
        text = _IGNORED.sub("", text)
    return lowered(unicodedata.normalize("NFKC", text), language)


@cache
def settled_characters() -> np.ndarray:
    """For the first 2^16 characters: whether no normalizing, lowering or stripping can touch it."""
    changing = r"\p{NFKC_QC=No}\p{NFKC_QC=Maybe}\p{Changes_When_Lowercased}\p{M}\p{Cn}\p{Cs}\s"
    return ~characters_in(changing + _INVISIBLE, 2**16)


def characters_in(members: str, n_codes: int) -> np.ndarray:
    """For each of the first code points, whether it is in a class of a regular expression."""
    characters = np.arange(n_codes, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    is_member = np.zeros(n_codes, bool)
    for match in regex.finditer(f"[{members}]+", characters):
        is_member[match.start() : match.end()] = True
    return is_member


def lowered(text: str, language: str | None) -> str:
    """The text in lower case. In Turkish, the capital I belongs to the dotless letter.

    Python lowers İ to an i with a second dot, which nobody types. That dot is kept only if the
    language is None, as it is for the tokenizers that version 0.1 stored.
    """
    if language == "turkish":
        text = text.replace("I", DOTLESS_I)
    return text.lower().replace("i\N{COMBINING DOT ABOVE}", "i") if language else text.lower()


def foldings(text: str) -> list[str]:
    """Every spelling that some tokenizer gives the text, for looking up what a user has typed.

    The Turkish one is first, because only a vocabulary from Turkish text is likely to hold it.
    """
    return [folded(text, language) for language in ("turkish", "english", None)]


def are_canonical(tokens: list[str]) -> bool:
    """Whether `canonical` leaves all tokens as they are. This is faster than trying each."""
    joined = " ".join(tokens)
    is_short = len(joined) <= MAX_TOKEN or max(map(len, tokens)) <= MAX_TOKEN
    is_stripped = tokens == list(map(str.strip, tokens))
    return is_short and is_stripped and unicodedata.is_normalized("NFC", joined)


def canonical(token: str) -> str:
    """One spelling for a ready-made token, however its accents were typed."""
    if len(token) > MAX_TOKEN:
        raise InputError(f"a token holds {MAX_TOKEN:,} characters at most")
    return unicodedata.normalize("NFC", token.strip())


def encodable(text: str) -> str:
    """Escape lone surrogates, which JSON input can hold but UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
