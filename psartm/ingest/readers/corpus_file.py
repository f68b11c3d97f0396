"""A corpus file, read back as documents in their original order."""

from collections.abc import Iterator
from pathlib import Path

from psartm.ingest.document import Document, Edge
from psartm.storage.corpus_file import Corpus
from psartm.storage.edges import CONTINUES, DEFAULT_TYPE
from psartm.storage.spool import entries_of, open_spool
from psartm.util.input_options import InputOptions


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    with Corpus(path) as corpus, open_spool() as spool:
        vocabulary = corpus.vocabulary
        with_edges = corpus.has_edges and (options.word_order or bool(vocabulary.types))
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
