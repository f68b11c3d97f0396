"""Plain text: line n is document n, so a blank line is an empty document."""

from collections.abc import Iterator
from pathlib import Path

from psartm.corpus.document import UNNAMED, Document
from psartm.corpus.lines import read_lines
from psartm.corpus.reading import Reading


def read(path: Path, reading: Reading) -> Iterator[Document]:
    for _, line in read_lines(path):
        yield Document({UNNAMED: reading.tokenizer(line)})
