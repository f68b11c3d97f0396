"""Dividing a plain file with a document on each line into sections, for any process to read."""

import codecs
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from psartm.ingest import readers
from psartm.ingest.document import Document, RawDocument, Unparsed, parsed, unparsed_lines
from psartm.ingest.readers import text
from psartm.storage.portions import Portion
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.lines import FIRST_LINE, MAX_LINE, Line, is_compressed, lines_between

SECTION_BYTES = 7 * 2**20  # The characters of a section make one stretch.
_LINE_FORMATS = {"text", "json", "jsonl", "vw"}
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

    def first_line(self, section: int) -> int:
        return 1 + sum(self._content(earlier).count(b"\n") for earlier in range(section))

    def portion(self) -> Portion:
        """The same that `read_documents` finds. Most sections need not be decoded for it."""
        digest = hashlib.sha256()
        n_documents = 0
        for section in self.sections:
            contents = _plain_lines(self._content(section))
            if contents is None:
                contents = list(map(readers.digested_bytes, self.documents(section, 1)))
            digest.update(b"".join(contents))
            n_documents += len(contents)
        return Portion(digest.hexdigest(), n_documents, self.has_ids)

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


def _plain_lines(content: bytes) -> list[bytes] | None:
    """The lines, unless one may be blank or may be changed by the reading."""
    lines = content.split(b"\n")
    if not lines[-1]:
        lines.pop()
    if b"\r" in content or (lines and not b"!" <= min(lines) <= max(lines) < b"\x7f"):
        return None
    return lines
