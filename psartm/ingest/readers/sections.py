"""Dividing a plain file with a document on each line into sections, for any process to read."""

import codecs
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from psartm.ingest import readers
from psartm.ingest.columns import Columns
from psartm.ingest.document import Document, RawDocument, Unparsed, parsed, unparsed_lines
from psartm.ingest.readers import text
from psartm.ingest.readers.json_files import LineParser
from psartm.kernels.spelling import UNSETTLED, spellings_of
from psartm.kernels.strings import END, Strings
from psartm.storage.portions import Portion
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import FIRST_LINE, MAX_LINE, Line, is_compressed, lines_between
from psartm.util.text import settled_characters

SECTION_BYTES = 7 * 2**20  # The characters of a section make one stretch.
_LINE_FORMATS = {"text", "json", "jsonl", "vw"}
_PROBE_BYTES = 2**16
_LONGEST = 4 * MAX_LINE + 4  # A line with more bytes has too many characters.


@dataclass(frozen=True)
class LineFile:
    """A file in UTF-8. A section ends after a line that is not blank, or with the file.

    So no blank line of a text file loses its document by standing at the end of a section.
    """

    path: Path
    size: int
    section_bytes: int
    parse: Callable[[str], Document] | None  # It is None for plain text.
    has_ids: bool

    @property
    def sections(self) -> range:
        return range(-(-self.size // self.section_bytes))

    def documents(self, section: int, first_line: int) -> Iterator[RawDocument]:
        """Errors count the section's lines from `first_line`."""
        lines = lines_between(self.path, *self._span(section), first_line)
        return self._documents_in(lines, first_line)

    def columns(self, section: int) -> Columns | None:
        """The same documents without a Python object for each, unless some line is unusual."""
        return self._columns_in(self._content(section))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the file's first lines need next to no Python."""
        with self.path.open("rb") as file:
            columns = self._columns_in(b"".join(file.readlines(_PROBE_BYTES)))
        if not columns:
            return False
        return bool((spellings_of(columns.texts, settled_characters()) == UNSETTLED).mean() < 0.5)

    def first_line(self, section: int) -> int:
        return 1 + sum(self._content(earlier).count(b"\n") for earlier in range(section))

    def portion(self) -> Portion:
        """The same that `read_documents` finds. Most sections need not be decoded for it."""
        digest = hashlib.sha256()
        n_documents = 0
        for section in self.sections:
            if lines := _plain_lines(self._content(section)):
                content = np.frombuffer(lines, np.uint8)
                ends = np.flatnonzero(content == ord("\n"))
                initials = content[np.append(0, ends[:-1] + 1)]
                if initials.min() > ord(" ") and initials.max() < 0x80:  # So no line is blank.
                    digest.update(lines.replace(b"\n", b""))
                    n_documents += len(ends)
                    continue
            for document in self.documents(section, 1):
                digest.update(readers.digested_bytes(document))
                n_documents += 1
        return Portion(digest.hexdigest(), n_documents, self.has_ids)

    def _columns_in(self, content: bytes) -> Columns | None:
        lines = _plain_lines(content)
        if not lines or len(lines) > MAX_LINE or not _is_text(lines):
            return None
        if self.parse:
            return self.parse.columns(lines) if isinstance(self.parse, LineParser) else None
        texts = Strings.of_content(lines.replace(b"\n", END))
        return Columns.of_texts(texts) if texts[-1].strip() else None

    def _documents_in(self, lines: Iterable[Line], first_line: int) -> Iterator[RawDocument]:
        if self.parse:
            return unparsed_lines(self.path, lines, self.parse)
        return text.documents_in(lines, first_line)

    def _content(self, section: int) -> bytes:
        start, stop = self._span(section)
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(min(stop - start, self.section_bytes + _LONGEST))

    def _span(self, section: int) -> tuple[int, int]:
        with self.path.open("rb") as file:
            return self._border(file, section), self._border(file, section + 1)

    def _border(self, file: BinaryIO, section: int) -> int:
        if not section:
            return 0
        file.seek(min(section * self.section_bytes, self.size))
        file.readline(_LONGEST)
        while (line := file.readline(_LONGEST)) and not line.decode(errors="replace").strip():
            pass
        return file.tell()


def divided(path: Path, options: InputOptions) -> LineFile | None:
    """None for a file that is small, or that must be read from its start."""
    size = path.stat().st_size
    name = readers.format_of(path, options)
    if size <= SECTION_BYTES or name not in _LINE_FORMATS:
        return None
    if codecs.lookup(options.encoding or "utf-8").name != "utf-8":
        return None
    # The reading in turn words any error, and does so after those of the earlier files.
    with suppress(InputError, OSError):
        if is_compressed(path) or not _has_line_feeds(path):
            return None
        if name == "text":
            return LineFile(path, size, SECTION_BYTES, None, has_ids=False)
        with closing(readers.read_documents([path], options)) as documents:
            first = next(documents, None)
        if isinstance(first, Unparsed):
            has_ids = parsed(first).id is not None
            return LineFile(path, size, SECTION_BYTES, first.parse, has_ids)
    return None


def _has_line_feeds(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(FIRST_LINE).endswith(b"\n")


def _plain_lines(content: bytes) -> bytes | None:
    """The lines as the reading would leave them, with a line feed after each."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    if not content or b"\r" in content or content.startswith(codecs.BOM_UTF8):
        return None
    return content if content.endswith(b"\n") else content + b"\n"


def _is_text(content: bytes) -> bool:
    """Decoding it in small blocks keeps the strings in the cache, and most of them narrow."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(content), _PROBE_BYTES):
            decoder.decode(content[start : start + _PROBE_BYTES])
    except UnicodeDecodeError:
        return False
    return b"\0" not in content
