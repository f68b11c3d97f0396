"""Writing commands for a user to run, in which any text stays text."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

_BARE_WORD = re.compile(r"(?!(true|false|inf|nan)$)[A-Za-z][\w./-]*")


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def option_words(flag: str, value: Any) -> list[str]:
    """An option with its value. A list repeats the option, and True is the flag alone."""
    if isinstance(value, list | tuple):
        return [word for item in value for word in option_words(flag, item)]
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def as_assignment(key: str, value: Any) -> str:
    """KEY=VALUE, as `--set` takes it."""
    is_bare = isinstance(value, str) and _BARE_WORD.fullmatch(value)
    return f"{key}={value if is_bare else _toml(value)}"


def _toml(value: Any) -> str:
    """TOML has no null, so a table leaves out the keys that hold None."""
    if isinstance(value, dict):
        pairs = (f"{_key(key)}={_toml(own)}" for key, own in value.items() if own is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _key(key: str) -> str:
    return key if re.fullmatch(r"\w+", key, re.ASCII) else _toml(key)


def _quoted(word: str) -> str:
    """A character that a terminal would not show is written as its bytes, in $'...' quotes."""
    if word.isprintable():
        return shlex.quote(word)
    parts = (c if c.isprintable() and c not in "\\'!" else _escaped(c) for c in word)
    return f"$'{''.join(parts)}'"


def _escaped(character: str) -> str:
    is_byte = "\udc80" <= character <= "\udcff"  # Python keeps an undecodable byte of a name so.
    data = os.fsencode(character) if is_byte else character.encode(errors="surrogatepass")
    return "".join(f"\\{byte:03o}" for byte in data)
