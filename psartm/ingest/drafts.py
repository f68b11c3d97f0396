"""The first step of an import: parsing a stretch of the input, on any process.

Ready-made tokens are counted at once. Texts wait in the spool as a *draft*, because their language
and what they repeat of each other are known only after the last one.

A process that reads one file of several does not know how many documents come before it. So nothing
here depends on a document's position.
"""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from psartm.ingest.chunks import (
    CHUNK_CHARACTERS,
    CHUNK_DOCUMENTS,
    ENTRY_CHARACTERS,
    Group,
    is_ordered,
    parsed_all,
    with_given_tags,
)
from psartm.ingest.cleaning.removals import Removals
from psartm.ingest.cleaning.repeats import StretchKeys
from psartm.ingest.columns import Columns
from psartm.ingest.document import Document, with_texts
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import json_files
from psartm.ingest.stretches import CountedStretch, Draft, StretchCounter, collector_paused
from psartm.ingest.vectors.placing import Vectors
from psartm.ingest.vectors.source import VectorSource
from psartm.storage.spool import Saved, Spool
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

STRETCH_DOCUMENTS = 8 * CHUNK_DOCUMENTS
STRETCH_CHARACTERS = 2 * CHUNK_CHARACTERS


class WaitingStretch(NamedTuple):
    """A stretch with texts, in the spool."""

    draft: Saved[Draft]
    n_documents: int
    n_texts: int  # Those that are not empty.
    n_bytes: int  # Those of the texts as they came.
    removals: Removals
    keys: StretchKeys | None  # None without cleaning.


ReadStretch = WaitingStretch | CountedStretch


@dataclass(frozen=True)
class StretchReader:
    """Call it with a stretch. It can be sent to another process."""

    spool: Spool
    tokenizer: Tokenizer  # It need not be fitted yet.
    options: InputOptions
    vectors: VectorSource

    @property
    def most_documents(self) -> int:
        """Embedding is slow, so it comes in small parts for the ranks and for a stop signal."""
        return 1 if self.vectors.embedding else STRETCH_DOCUMENTS

    def __call__(self, stretch: list[Group]) -> ReadStretch:
        with collector_paused():
            done = self._read(stretch)
            gc.collect(0)
        return done

    def of_columns(self, columns: Columns) -> ReadStretch:
        """Read documents that have no vectors and no transactions, and the same keys each."""
        borders = [*range(0, len(columns.texts), CHUNK_DOCUMENTS), len(columns.texts)]
        groups = list(starmap(slice, pairwise(borders)))
        return self._saved(Draft(columns, groups, [list(columns.bags)] * len(groups)), [])

    def _read(self, stretch: list[Group]) -> ReadStretch:
        raw = [document for group in stretch for document in group.documents]
        if not self.vectors.embedding and (columns := json_files.columns_of(raw)):
            return self.of_columns(columns)
        found = parsed_all(raw)
        documents = with_given_tags(found, self.options)
        ends = accumulate(len(group.documents) for group in stretch)
        groups = list(starmap(slice, pairwise([0, *ends])))
        columns = Columns.of(documents, found.bags)
        n_parts = len(found.bags) + min(columns.n_texts, 1)
        ordered = {
            number: [Document(own.bags, edges=own.edges) for own in documents[group]]
            for number, group in enumerate(groups)
            if is_ordered(documents[group], self.options.word_order)
        }
        draft = Draft(
            columns=columns,
            groups=groups,
            keys=[list(dict.fromkeys(found.keys_in(g))) if n_parts > 1 else [] for g in groups],
            ordered=ordered,
            emptied=Counter(name for own in documents for name in own.emptied),
        )
        return self._saved(draft, documents)

    def _saved(self, draft: Draft, documents: list[Document]) -> ReadStretch:
        columns = draft.columns
        sizes = np.diff(columns.texts.starts) - 1
        n_bytes = int(sizes[~columns.texts.are_blank()].sum())
        removals = Removals()
        keys = None
        if n_bytes and (cleaning := self.tokenizer.cleaning):
            columns = columns._replace(texts=cleaning.without_markup(columns.texts, removals))
            keys = StretchKeys.of(columns.texts, self.spool)
            if self.vectors.embedding:
                documents = with_texts(documents, columns.texts)
        draft = draft._replace(columns=columns, vectors=self._vectors_of(documents, draft.groups))
        if not n_bytes:
            return StretchCounter(self.spool, self.tokenizer).counted(draft)
        return WaitingStretch(
            draft=self.spool.save(draft),
            n_documents=len(columns.texts),
            n_texts=columns.n_texts,
            n_bytes=n_bytes,
            removals=removals,
            keys=keys,
        )

    def _vectors_of(self, documents: list[Document], groups: list[slice]) -> Vectors | None:
        if not (documents and self.vectors.is_wanted):
            return None
        found = [own for group in groups for own in self.vectors.vectors_of(documents[group])]
        if any(own is not None for own in found):
            return Vectors.of(found)
        return None


def stretches_of(groups: Iterable[Group], most_documents: int) -> Iterator[list[Group]]:
    """Join groups into stretches. The groups before an error come first, as in `groups_of`."""
    stretch = list[Group]()
    documents = 0
    characters = 0
    try:
        for group in groups:
            stretch.append(group)
            at_hand = group.documents if isinstance(group.documents, list) else []
            bags = (bag for own in at_hand for bag in getattr(own, "bags", {}).values())
            documents += len(group.documents)
            characters += group.characters + ENTRY_CHARACTERS * sum(map(len, bags))
            if documents >= most_documents or characters >= STRETCH_CHARACTERS:
                yield stretch
                stretch = []
                documents = 0
                characters = 0
    except InputError:
        yield from filter(None, [stretch])
        raise
    yield from filter(None, [stretch])
