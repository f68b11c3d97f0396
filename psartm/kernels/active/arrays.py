"""The arrays that the kernels of the sparse E-step pass to each other."""

from typing import NamedTuple

import numpy as np


class Entries(NamedTuple):
    """D documents of a batch that has R rows."""

    indptr: np.ndarray  # (D + 1,) int64: document d holds the entries indptr[d] : indptr[d + 1].
    words: np.ndarray  # (N,) int32: each entry's row of the batch.
    counts: np.ndarray  # (N,) float32: n_dw.
    weights: np.ndarray  # (R,) float32: the weight of each row's modality.
    modalities: np.ndarray  # (R,) int32
    phi: np.ndarray  # (R, 3): the refs of the rows, in the form that `rows.ranked` gives them.


class Columns(NamedTuple):
    """What the step knows of each topic. All arrays are float32, and end with the prior column."""

    smoothing: np.ndarray  # (M, T + 1): what phi has in addition to its stored values.
    prior: np.ndarray  # (T + 1,): the positive part of r_td, times the factor.
    sparsing: np.ndarray  # (T + 1,): the negative part of r_td.
    factors: np.ndarray  # (T + 1,): topic selection multiplies n_td + r_td by these.


class Slots(NamedTuple):
    """Each document's active topics. Its first slot is the prior column, as are unused slots."""

    starts: np.ndarray  # (D + 1,) int64. A document's number of slots is a multiple of 16.
    topics: np.ndarray  # uint16
    counts: np.ndarray  # float32: n_td, or 0 once the topic has left the document.
    terms: np.ndarray  # float32: the regularizers' additions to n_td.


class Cells(NamedTuple):
    """A value for each entry and each slot of its document: first phi_wt, later the pushed count.

    Each document has room for a multiple of 16 entries.
    """

    starts: np.ndarray  # (D + 1,) int64
    values: np.ndarray  # float32
    # The entries are also listed word by word, because a row is unpacked once for all its entries.
    word_ends: np.ndarray  # (R + 1,) int64: where each row's entries end in the next two arrays.
    places: np.ndarray  # (N,) int64: an entry's first cell.
    documents: np.ndarray  # (N,) uint32
