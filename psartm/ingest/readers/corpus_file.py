"""A corpus file, read back as documents in their original order."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from psartm.ingest.document import Document, Edge, Placed, Vector
from psartm.ingest.vectors.placing import likely_vector
from psartm.storage.corpus_file import Corpus
from psartm.storage.edges import CONTINUES, DEFAULT_TYPE
from psartm.storage.regrouping import sorted_documents
from psartm.storage.vocabulary import Vocabulary
from psartm.util.input_options import InputOptions


def read(path: Path, options: InputOptions) -> Iterator[Document]:
    with Corpus(path) as corpus:
        vocabulary = corpus.vocabulary
        with_edges = corpus.has_edges and (options.word_order or bool(vocabulary.types))
        keys = vocabulary.keys
        tokens = [
            (keys[m], token)
            for m, token in zip(vocabulary.modality_of_row, vocabulary.tokens, strict=True)
        ]
        types = vocabulary.types or [DEFAULT_TYPE]
        parts = sorted_documents(corpus, with_edges)
        marked = (zip(part.documents(), part.is_copy.tolist(), strict=True) for part in parts)
        for (label, rows, counts, items), is_copy in chain.from_iterable(marked):
            vector = None
            if vocabulary.landmarks:
                first = vocabulary.n_input_rows
                vector = _vector(rows, counts, vocabulary, options)
                counts = counts[rows < first]
                rows = rows[rows < first]
                items = items[items["word"] < first]
            bags: dict[str, dict[str, float]] = {}
            for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
                key, token = tokens[row]
                bags.setdefault(key, {})[token] = count
            for field in filter(bags.__contains__, options.tag_fields):
                # Tags that stood in another order are also in the metadata.
                bags[field] = dict(sorted(bags[field].items()))
            edges = []
            for row, count, kind in items.tolist():
                if kind != CONTINUES:
                    members: list[tuple[str, str]] = []
                    edges.append(Edge(members, count, types[kind]))
                members.append(tokens[row])
            yield Document(
                bags=bags,
                id=label.id,
                metadata=label.metadata,
                edges=edges,
                date=label.date,
                snippet=label.snippet,
                vector=vector,
                is_copy=is_copy,
            )


def _vector(
    rows: np.ndarray, counts: np.ndarray, vocabulary: Vocabulary, options: InputOptions
) -> Vector:
    """A document's landmarks, or a vector if it is to be placed among other landmarks."""
    is_landmark = rows >= vocabulary.n_input_rows
    if not (vocabulary.landmarks and is_landmark.any()):
        return None
    placed = Placed(rows[is_landmark] - vocabulary.n_input_rows, counts[is_landmark])
    if vocabulary.landmarks.digest == options.landmarks:
        return placed
    return likely_vector(placed, vocabulary.landmarks)
