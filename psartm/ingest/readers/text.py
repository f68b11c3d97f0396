"""Plain text: line n is document n, so a blank line is an empty document, except at the end."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

from psartm.ingest.document import Document
from psartm.ingest.lines import read_lines
from psartm.ingest.reading import Reading


def read(path: Path, reading: Reading) -> Iterator[Document]:
    last = 0
    for number, line in read_lines(path, reading.encoding):
        if line.strip():
            yield from repeat(Document(), number - last - 1)
            yield Document(text=line)
            last = number
