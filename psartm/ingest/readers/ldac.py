"""LDA-C: `M word:count word:count` on each line, where M counts the pairs and words start at 0."""

from collections.abc import Iterator
from pathlib import Path

from psartm.ingest.document import Document, parse_count
from psartm.ingest.readers.numbered import Word, words_for
from psartm.storage.vocabulary import UNNAMED
from psartm.util.input_options import InputOptions
from psartm.util.lines import line_error, read_lines


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    words = words_for(path, options)
    for number, line in read_lines(path, options.encoding):
        try:
            if fields := line.split():
                yield Document({UNNAMED: _bag(fields[0], fields[1:], words)})
        except ValueError as error:
            raise line_error(path, number, error) from error


def _bag(promised: str, pairs: list[str], words: list[Word]) -> dict[str, float]:
    if promised != str(len(pairs)):
        raise ValueError(f"the line starts with {promised!r:.20}, and {len(pairs)} pairs follow")
    bag: dict[str, float] = {}
    for pair in pairs:
        word, colon, text = pair.partition(":")
        if not (colon and word.isdecimal() and len(word) < 19):
            raise ValueError(f"expected `word:count`, found {pair!r:.40}")
        if int(word) >= len(words):
            raise ValueError(f"word {word} is past the vocabulary's {len(words)}, numbered from 0")
        if count := parse_count(text):
            token = words[int(word)][1]
            bag[token] = bag.get(token, 0) + count
    return bag
