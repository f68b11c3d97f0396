"""Decoding a JSON file one value at a time, because it may be too large for the memory."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from psartm.util.errors import InputError
from psartm.util.lines import MAX_LINE, line_error

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()
_MARGIN = 20  # A number or a keyword that ends this near the end of the text may be cut short.


def syntax_message(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 20].strip()
    where = f"at {found!r}" if found else "at the end"
    return f"this is not valid JSON. {error.msg.removesuffix(' at')} {where}"


class TooLongError(InputError):
    """A value is too long to decode at once. The items of a list inside it may still fit."""


class JsonStream:
    """A cursor in a JSON file. It holds the text since the last `forget`, within a limit."""

    def __init__(self, path: Path, blocks: Iterator[str]) -> None:
        self._path = path
        self._blocks = blocks
        self._text = ""
        self._kept_from = 0
        self._lines_dropped = 0
        self.at = 0  # The cursor, counted from the last `forget`. It may be set back.

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._text, self._index)
            self.at += space.end() - space.start() if space else 0
            if self._index < len(self._text) or not self._read_more():
                return self._text[self._index : self._index + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._index)
            except json.JSONDecodeError as error:
                is_cut = error.pos + _MARGIN > len(self._text) or "Unterminated" in error.msg
                if not (is_cut and self._read_more()):
                    self.at = error.pos - self._kept_from
                    raise self.error(syntax_message(error)) from error
            except (ValueError, RecursionError) as error:
                raise self.error(error) from error
            else:
                start = self.at
                self.at = end - self._kept_from
                if end + _MARGIN < len(self._text) or not self._read_more():
                    return value
                self.at = start

    def items(self) -> Iterator[Any]:
        """The values of the array at the cursor."""
        for _ in self._entries("[", "]"):
            yield self.value()
            self.forget()

    def members(self) -> Iterator[Any]:
        """The keys of the object at the cursor. After each, the caller must read its value."""
        for _ in self._entries("{", "}"):
            key = self.value()
            self.expect(":")
            yield key

    def expect(self, mark: str) -> None:
        """Pass over a character, or check that the file ends if the mark is ""."""
        found = self.peek()
        if found != mark:
            names = [repr(own) if own else "the end of the file" for own in (mark, found)]
            raise self.error(f"this is not valid JSON: expected {names[0]}, found {names[1]}")
        self.at += len(mark)

    def forget(self) -> None:
        if self.at > MAX_LINE:
            raise self._too_long()
        self._kept_from = self._index
        self.at = 0

    def kept(self) -> str:
        """The text from the last `forget` to the cursor."""
        return self._text[self._kept_from : self._index]

    def rest(self) -> Iterator[str]:
        """The text since the last `forget`, in blocks. The stream cannot be used afterwards."""
        return chain([self._text[self._kept_from :]], self._blocks)

    def error(self, cause: object) -> InputError:
        line = self._lines_dropped + self._text.count("\n", 0, self._index) + 1
        return line_error(self._path, line, cause)

    @property
    def _index(self) -> int:
        return self._kept_from + self.at

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self.expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self.at += 1
                yield
        self.expect(closing)

    def _read_more(self) -> bool:
        """Read on, and return whether the file had more text.

        The text doubles each time, so that a long value is decoded only a few times.
        """
        parts = [self._text[self._kept_from :]]
        size = len(parts[0])
        if size > MAX_LINE + 2 * _MARGIN:
            raise self._too_long()
        enough = min(2 * size, MAX_LINE + 2 * _MARGIN)
        for block in self._blocks:
            parts.append(block)
            size = size + len(block)
            if size > enough:
                break
        if len(parts) > 1:
            self._lines_dropped += self._text.count("\n", 0, self._kept_from)
            self._text = "".join(parts)
            self._kept_from = 0
        return len(parts) > 1

    def _too_long(self) -> TooLongError:
        most = f"{MAX_LINE:,} characters at most"
        cause = f"a JSON object, with the blank lines around it, holds {most}"
        advice = 'Save a large table as a list of records, in pandas with orient="records"'
        return TooLongError(str(self.error(f"{cause}. {advice}")))
