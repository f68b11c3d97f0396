"""A corpus file, read back as documents in their original order."""

from collections.abc import Iterator
from pathlib import Path

from psartm.corpus.document import UNNAMED, Document
from psartm.corpus.file import Corpus
from psartm.corpus.reading import Reading
from psartm.corpus.spool import Entry, Spool


def read(path: Path, _reading: Reading) -> Iterator[Document]:
    with Corpus(path) as corpus, Spool() as spool:
        for index in range(corpus.n_batches):
            entries = zip(corpus.labels(index), corpus.batch(index).documents(), strict=True)
            for label, (rows, counts) in entries:
                spool.add(label.position, Entry(label, rows, counts))

        vocabulary = corpus.vocabulary
        keys = [UNNAMED if name == vocabulary.unnamed else name for name in vocabulary.modalities]
        key_of_row = [keys[modality] for modality in vocabulary.modality_of_row]
        for label, rows, counts in spool:
            bags: dict[str, dict[str, float]] = {}
            for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
                bags.setdefault(key_of_row[row], {})[vocabulary.tokens[row]] = count
            yield Document(bags, label.id, label.metadata)
