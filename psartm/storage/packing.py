"""A batch as the corpus file holds it: a block of counts, a block of edges and one of cards."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psartm.kernels.entries import totals_by_kind
from psartm.storage.batch import Batch, Card
from psartm.storage.blocks import Block, block_of, numbers_in, planes_of
from psartm.storage.card_arrays import CardArrays
from psartm.storage.cards import cards_block
from psartm.storage.edges import ITEM, Edges
from psartm.util.iterables import starts_of

COUNTS, EDGES, CARDS = BLOCKS = range(3)

# The sections of a block of counts. One kind of counts is empty. The last is often absent.
_N_ROWS, _ROWS, _LENGTHS, _WORDS, _WHOLE_COUNTS, _FLOAT_COUNTS, _IS_COPY = range(7)
_LARGEST_WHOLE = 2**24  # Up to here, float32 has every whole number.


class StoredBatch(NamedTuple):
    """A batch with everything that the corpus file stores about it."""

    batch: Batch
    cards: Sequence[Card]
    edges: Edges | None = None  # Its words are indices into the batch's rows.
    minibatch: str | None = None  # In a stream, the name of the batch's minibatch.
    is_copy: np.ndarray | None = None  # (D,): whether each document repeats another one.


class Listing(NamedTuple):
    """What the corpus file lists about a batch."""

    n_documents: int
    n_empty: int
    n_copies: int
    sizes: list[int]  # The bytes of each block.
    totals: list[float]  # The tokens of each modality, without those of copies.
    digest: bytes  # A SHA-256 of the counts and the edges, before their compression.
    minibatch: str | None


def packed(stored: StoredBatch, modality_ends: Sequence[int]) -> tuple[Listing, bytes]:
    """A batch's listing, and its blocks. Each modality's rows stop at one of `modality_ends`."""
    batch, cards, edges, minibatch, is_copy = stored
    of_counts = _count_sections(batch)
    counted = batch
    if is_copy is not None and is_copy.any():
        of_counts.append(is_copy.astype(np.uint8))
        counted = batch.emptied(is_copy)
    of_edges = _edge_sections(edges) if edges else []
    digest = hashlib.sha256()
    for section in *of_counts, *of_edges:
        digest.update(b"%d " % len(section))
        digest.update(section.data)
    blocks = [
        block_of(of_counts, quick=[_WORDS]),
        block_of(of_edges) if edges else b"",
        cards_block(CardArrays.of(cards)),
    ]
    modalities = np.searchsorted(modality_ends, batch.rows, side="right").astype(np.int32)
    totals = totals_by_kind(counted.words, counted.counts, modalities, len(modality_ends))
    listing = Listing(
        n_documents=batch.n_documents,
        n_empty=int(np.count_nonzero(np.diff(batch.indptr) == 0)),
        n_copies=0 if is_copy is None else int(is_copy.sum()),
        sizes=list(map(len, blocks)),
        totals=totals.tolist(),
        digest=digest.digest(),
        minibatch=minibatch,
    )
    return listing, b"".join(blocks)


def _count_sections(batch: Batch) -> list[np.ndarray]:
    whole = np.minimum(batch.counts, _LARGEST_WHOLE).astype(np.int32)
    are_whole = np.array_equal(whole.astype(np.float32), batch.counts)
    nothing = np.empty(0, np.uint8)
    return [
        planes_of(np.array([len(batch.rows)])),
        planes_of(np.diff(batch.rows, prepend=np.int32(0))),
        planes_of(np.diff(batch.indptr)),
        planes_of(batch.words),
        planes_of(whole) if are_whole else nothing,
        nothing if are_whole else planes_of(batch.counts.view(np.uint32)),
    ]


def batch_in(block: Block, n_documents: int) -> Batch:
    [n_rows] = numbers_in(block[_N_ROWS], 1).tolist()
    indptr = starts_of(numbers_in(block[_LENGTHS], n_documents))
    n_entries = int(indptr[-1])
    if whole := block[_WHOLE_COUNTS]:
        counts = numbers_in(whole, n_entries, np.int32).astype(np.float32)
    else:
        counts = numbers_in(block[_FLOAT_COUNTS], n_entries, np.uint32).view(np.float32)
    return Batch(
        indptr=indptr,
        words=numbers_in(block[_WORDS], n_entries, np.int32),
        counts=counts,
        rows=np.cumsum(numbers_in(block[_ROWS], n_rows, np.int32), dtype=np.int32),
    )


def copies_in(block: Block, n_documents: int) -> np.ndarray:
    """(D,): whether each document of a block of counts is a copy."""
    if len(block) <= _IS_COPY:
        return np.zeros(n_documents, bool)
    return numbers_in(block[_IS_COPY], n_documents).astype(bool)


def _edge_sections(edges: Edges) -> list[np.ndarray]:
    members = (edges.items[name].view(np.uint32) for name in ITEM.names or ())
    return [planes_of(np.diff(edges.indptr)), *map(planes_of, members)]


def edges_in(block: Block, n_documents: int) -> Edges:
    indptr = starts_of(numbers_in(block[0], n_documents, np.uint32))
    items = np.empty(indptr[-1], ITEM)
    for section, name in enumerate(ITEM.names or (), 1):
        items[name] = numbers_in(block[section], len(items), np.uint32).view(ITEM[name])
    return Edges(indptr, items)
