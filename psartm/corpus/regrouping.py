"""A corpus file again, with other documents in each batch."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from psartm.corpus.batch import Label, in_groups
from psartm.corpus.file import Corpus, Stored, write_corpus
from psartm.corpus.importing import stored_of
from psartm.corpus.readers.corpus_file import entries_of
from psartm.corpus.spool import Spool


def split(corpus: Corpus, is_held: Callable[[Label], bool], kept: Path, held: Path) -> None:
    """Both have the whole vocabulary, and their own frequencies."""
    size, n_rows = max(corpus.batch_sizes), len(corpus.vocabulary)
    with ExitStack() as stack:
        spools = [stack.enter_context(Spool(kept.parent)) for _ in range(2)]
        frequencies, documents = np.zeros((2, n_rows)), np.zeros((2, n_rows), np.int64)
        for index in range(corpus.n_batches):
            for entry in entries_of(corpus, index, corpus.has_edges):
                side = int(is_held(entry.label))
                spools[side].add(0, entry)
                frequencies[side, entry.rows] += entry.counts
                documents[side, entry.rows] += 1
        for side, path in enumerate([kept, held]):
            own = replace(
                corpus.vocabulary, frequency=frequencies[side], document_frequency=documents[side]
            )
            with path.open("wb+") as stream:
                write_corpus(stream, own, corpus.reading, _batches(corpus, spools[side], size))


def _batches(corpus: Corpus, spool: Spool, size: int) -> Iterator[Stored]:
    rows = np.arange(len(corpus.vocabulary), dtype=np.int32)
    return (stored_of(entries, rows, corpus.has_edges) for entries in in_groups(spool, size))
