"""Noticing the scripts that are written without spaces between words."""

from collections import Counter

import regex

from psartm.ingest.segmenters import SEGMENTERS, is_installed

# A script with less than this share of the letters is only a few names or quotations.
LEAST_SHARE = 0.02
# A tenth of that share is enough if it comes in so many runs, as from many short documents.
MANY_RUNS = 50

_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")

# Each script has the mean length from which its runs are clauses. Text that was divided into words
# before the import stays below it. Tibetan marks every syllable, so its runs are never words.
_UNSPACED = {
    "chinese": (_HAN, 4),
    "japanese": (regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]"), 4),
    "thai": (regex.compile(r"\p{Thai}"), 7),
    "lao": (regex.compile(r"\p{Lao}"), 7),
    "khmer": (regex.compile(r"\p{Khmer}"), 7),
    "burmese": (regex.compile(r"\p{Myanmar}"), 7),
    "tibetan": (regex.compile(r"\p{Tibetan}"), 1),
}


def splitter_for(text: str) -> str:
    """The built-in splitter that suits a text."""
    if text.isascii():
        return "words"
    han, kana = len(_HAN.findall(text)), len(_KANA.findall(text))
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
        n_runs, length = sum(words[w] for w in own), sum(len(w) * words[w] for w in own)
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
