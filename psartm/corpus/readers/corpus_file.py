"""A corpus file, read back as documents in their original order."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from psartm.corpus.chunks import Chunk
from psartm.corpus.document import Document, Edge
from psartm.corpus.edges import CONTINUES, DEFAULT_TYPE, ITEM
from psartm.corpus.file import Corpus
from psartm.corpus.reading import Reading
from psartm.corpus.spool import Entry, open_spool


def read(path: Path, reading: Reading) -> Iterator[Document]:
    with Corpus(path) as corpus, open_spool() as spool:
        vocabulary = corpus.vocabulary
        with_edges = corpus.has_edges and (reading.word_order or bool(vocabulary.types))
        for index in range(corpus.n_batches):
            for entry in entries_of(corpus, index, with_edges):
                spool.add(entry.label.position, entry)

        keys = vocabulary.keys
        tokens = [
            (keys[m], token)
            for m, token in zip(vocabulary.modality_of_row, vocabulary.tokens, strict=True)
        ]
        types = vocabulary.types or [DEFAULT_TYPE]
        for label, rows, counts, items in spool:
            bags: dict[str, dict[str, float]] = {}
            for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
                key, token = tokens[row]
                bags.setdefault(key, {})[token] = count
            edges = []
            for row, count, kind in items.tolist():
                if kind != CONTINUES:
                    members: list[tuple[str, str]] = []
                    edges.append(Edge(members, count, types[kind]))
                members.append(tokens[row])
            yield Document(bags, label.id, label.metadata, None, edges, label.date, label.snippet)


def entries_of(corpus: Corpus, index: int, with_edges: bool) -> Iterator[Entry]:
    batch = corpus.batch(index)
    edges = corpus.edges(index).renumbered(batch.rows) if with_edges else None
    items = edges.documents() if edges else repeat(np.empty(0, ITEM))
    for label, bag, own in zip(corpus.labels(index), batch.documents(), items, strict=False):
        yield Entry(label, *bag, own)


def stored_chunks(corpus: Corpus) -> Iterator[Chunk]:
    """Its batches as they lie, which is much the faster where the order does not matter."""
    vocabulary = corpus.vocabulary
    for index in range(corpus.n_batches):
        batch, tokens = corpus.batch(index), []
        for modality, key in enumerate(vocabulary.keys):
            own = batch.rows[vocabulary.modality_of_row[batch.rows] == modality]
            tokens.append((key, [vocabulary.tokens[row] for row in own.tolist()]))
        edges = corpus.edges(index) if vocabulary.types else None
        yield Chunk(corpus.labels(index), tokens, batch.matrix(), edges, vocabulary.types)
