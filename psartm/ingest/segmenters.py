"""Dividing a run of letters into words, for two languages that are written without spaces."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from psartm.util.errors import InputError

_MODULES = {"chinese": ["rjieba"], "japanese": ["sudachipy", "sudachidict_small"]}
_LONGEST_PIECE = 4000  # Characters. Sudachi refuses an input of more than 49,149 bytes.


def is_installed(language: str) -> bool:
    """Whether the extra that is named after the language is installed."""
    return all(map(find_spec, _MODULES[language]))


def segmented(runs: list[str], language: str) -> list[str]:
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
