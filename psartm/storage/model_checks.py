"""Checks that the arrays of a model file form a complete model."""

from collections.abc import Iterable, Iterator

import numpy as np

from psartm.storage.model import ModelHead
from psartm.tables.table import Dense, Table

TOLERANCE = 1e-5  # Rounding to float32 moves the sum of a topic by far less.


def check_head(head: ModelHead) -> None:
    """Raise ValueError if its arrays do not fit together."""
    if {len(head.names), *map(len, head.topics)} != {head.n_topics}:
        raise ValueError("its lists of topics differ in length")
    if not (head.modality_weights.any() and head.arrays["sizes"].any()):
        raise ValueError("the sizes of its topics are missing")
    passive = head.arrays.get("passive", np.empty(0, int))
    if passive.dtype.kind != "i" or set(passive) - set(np.flatnonzero(head.modality_weights == 0)):
        raise ValueError("its list of passive modalities is wrong")


def checked_blocks(head: ModelHead, phi: Iterable[Table], check_sums: bool) -> Iterator[Table]:
    """Yield the blocks of phi, and raise ValueError at the end if they are not a complete phi.

    `check_sums` is for version 1, which has no digest. In such a file, a block that never reached
    the disk reads as zeros. The only sign of that is that the topics no longer sum to 1.
    """
    check_head(head)
    # LSA's topics are directions, so their squares sum to 1.
    power = 2 if _holds_directions(head) else 1
    spans = list(head.vocabulary.modalities.values())
    sums = np.zeros((len(spans), head.n_topics))
    n_rows = 0
    has_gap = False
    for block in phi:
        if block.values.dtype != np.float32:
            raise ValueError("phi is not of float32")
        for modality, span in enumerate(spans if check_sums else ()):
            own = block[max(0, span.start - n_rows) : max(0, span.stop - n_rows)]
            sums[modality] += _column_sums(own, power)
        if check_sums and power == 2:
            is_seen = head.vocabulary.frequency[spans[0]][n_rows : n_rows + len(block)] > 0
            has_gap |= bool((is_seen & ~block.filled_rows()[: len(is_seen)]).any())
        n_rows += len(block)
        yield block
    if n_rows != len(head.vocabulary):
        raise ValueError(f"phi has {n_rows:,} rows for {len(head.vocabulary):,} words")
    if check_sums:
        _check_sums(head, sums, has_gap)


def _holds_directions(head: ModelHead) -> bool:
    """In version 1, the models whose topics are directions are those that weigh words by idf."""
    return "idf" in head.arrays


def _column_sums(block: Table, power: int) -> np.ndarray:
    if isinstance(block, Dense):
        return (block.array() ** power).sum(axis=0, dtype=np.float64)
    return np.bincount(block.topics, block.values**power, block.width)


def _check_sums(head: ModelHead, sums: np.ndarray, has_gap: bool) -> None:
    """Raise ValueError unless every topic sums to 1. `sums` has the shape (modalities, topics).

    A topic may also be empty in any modality but the main one. `has_gap` says that a word of an LSA
    model has a row of zeros.
    """
    sizes = [len(rows) for rows in head.vocabulary.modalities.values()]
    if head.phi_smoothing is not None:
        sums = sums + head.phi_smoothing * np.c_[sizes]
    is_whole = np.abs(sums - 1) <= TOLERANCE
    main = np.flatnonzero(head.modality_weights)[0]
    if _holds_directions(head):  # A corpus of low rank leaves the last directions arbitrary.
        is_sound = is_whole[main].all() or not has_gap
    else:
        is_empty = sums == 0
        is_sound = (is_whole | is_empty).all() and (is_whole[main] | head.topics.dead).all()
    if not is_sound:
        raise ValueError("a part of phi is zeros. The disk may have been full when it was written")
