"""Scripts that are written without spaces: detecting them, and dividing Chinese and Japanese."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import regex

from psartm.util.errors import InputError

# A script with less than this share of the letters is only a few names or quotations.
LEAST_SHARE = 0.02
# A tenth of that share is enough if the script occurs this many times, as in many short documents.
MANY_RUNS = 50

_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")

# If a script's runs of letters have this mean length or more, they are clauses and not words. Text
# that was divided before the import stays below it. Tibetan marks every syllable, and no words.
_UNSPACED = {
    "chinese": (_HAN, 4),
    "japanese": (regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]"), 4),
    "thai": (regex.compile(r"\p{Thai}"), 7),
    "lao": (regex.compile(r"\p{Lao}"), 7),
    "khmer": (regex.compile(r"\p{Khmer}"), 7),
    "burmese": (regex.compile(r"\p{Myanmar}"), 7),
    "tibetan": (regex.compile(r"\p{Tibetan}"), 1),
}

_MODULES = {"chinese": ["rjieba"], "japanese": ["sudachipy", "sudachidict_small"]}
_LONGEST_PIECE = 4000  # Characters. Sudachi refuses an input of more than 49,149 bytes.


def splitter_for(text: str) -> str:
    """The built-in splitter that suits a text."""
    if text.isascii():
        return "words"
    han = len(_HAN.findall(text))
    kana = len(_KANA.findall(text))
    if _han_language(text) == "chinese":
        return "chinese" if han > len(text) / 4 else "words"
    return "japanese" if han + kana > len(text) / 4 and is_installed("japanese") else "words"


def undivided_scripts(words: Counter[str]) -> dict[str, str]:
    """A warning for each script in which these words are not real words, but whole clauses."""
    letters = sum(len(word) * count for word, count in words.items())
    others = [word for word in words if not word.isascii()]
    absent = SEGMENTERS.keys() - {_han_language("".join(others))}
    messages = {}
    for name, (script, clause_length) in _UNSPACED.items():
        own = [] if name in absent else list(filter(script.search, others))
        n_runs = sum(words[w] for w in own)
        length = sum(len(w) * words[w] for w in own)
        least = LEAST_SHARE * letters / (10 if n_runs >= MANY_RUNS else 1)
        if length > least and length >= clause_length * n_runs:
            messages[name] = (
                f"{name.title()} is written without spaces, so {max(own, key=len)[:30]!r} and the "
                f"like are taken for words. {_advice(name)}"
            )
    return messages


def _han_language(text: str) -> str:
    return "japanese" if 10 * len(_KANA.findall(text)) >= len(_HAN.findall(text)) else "chinese"


def _advice(name: str) -> str:
    if name not in SEGMENTERS:
        return (
            "Give a function that divides it as --tokenizer FILE.py:FUNCTION, or put spaces "
            "between the words and give --tokenizer spaces."
        )
    if is_installed(name):
        return f"Give --tokenizer {name}."
    return f"Install psartm's extra `{name}`, and give --tokenizer {name}."


def is_installed(language: str) -> bool:
    """Whether the extra that is named after the language is installed."""
    return all(map(find_spec, _MODULES[language]))


def segmented(runs: list[str], language: str) -> list[str]:
    """Divide runs of Chinese or Japanese letters into words. ASCII runs stay as they are."""
    try:
        cut = SEGMENTERS[language]()
    except ImportError:
        raise InputError(
            f"{language.title()} text needs psartm's extra `{language}`. Install that."
        ) from None
    return [word for run in runs for word in ([run] if run.isascii() else cut(run))]


def _chinese() -> Callable[[str], list[str]]:
    from rjieba import cut

    return cut


def _japanese() -> Callable[[str], list[str]]:
    """Words are given in their dictionary form, so all inflections of a verb count as one."""
    # Threads may share a dictionary but not a tokenizer, and a new tokenizer costs very little.
    sudachi = _sudachi_dictionary().tokenizer()
    return lambda run: [
        morpheme.dictionary_form().lower()
        for start in range(0, len(run), _LONGEST_PIECE)
        for morpheme in sudachi.tokenize(run[start : start + _LONGEST_PIECE])
    ]


@cache
def _sudachi_dictionary() -> Any:
    from sudachipy import Dictionary

    return Dictionary(dict="small")


SEGMENTERS = {"chinese": _chinese, "japanese": _japanese}
