"""Turning the numbered fields of Vowpal Wabbit lines into tokens with modalities and counts."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import kernel

# These are roles of a field. A role from 0 on is the number of a modality.
TOKEN = -1
COUNT = -2


class Tokens(NamedTuple):
    """The N tokens of D lines."""

    indptr: np.ndarray  # (D + 1,) int64: line d holds the tokens indptr[d] : indptr[d + 1].
    fields: np.ndarray  # (N,) int32: each token's number among the distinct fields.
    modalities: np.ndarray  # (N,) int32
    counts: np.ndarray  # (N,) float64

    def modalities_in(self, lines: slice) -> list[int]:
        """The modalities that have a count in these lines, in the order that they appear."""
        own = slice(self.indptr[lines.start], self.indptr[lines.stop])
        modalities = self.modalities[own]
        counts = self.counts[own]
        modalities = modalities if counts.all() else modalities[counts > 0]
        changes = modalities[1:][modalities[1:] != modalities[:-1]]
        return list(dict.fromkeys([*modalities[:1].tolist(), *changes.tolist()]))

    def of_modality(self, modality: int, n_fields: int) -> tuple[np.ndarray, "Tokens"]:
        """The fields that count in a modality, in the order that they appear, and its tokens.

        Those tokens are numbered by their places in the first array.
        """
        own = Tokens._make(map(np.empty_like, self))
        distinct = np.empty(n_fields, np.int32)
        n = _select(tuple(self), modality, np.full(n_fields, -1, np.int32), distinct, tuple(own))
        return distinct[:n], own._trimmed()

    def _trimmed(self) -> "Tokens":
        return Tokens(self.indptr, *(array[: self.indptr[-1]] for array in self[1:]))


def tokens_of(
    indptr: np.ndarray, fields: np.ndarray, roles: np.ndarray, values: np.ndarray
) -> Tokens | None:
    """Each line begins in modality 0. The result is None if some count does not follow a token.

    roles (F,) int32 and values (F,) float64 describe the distinct fields. A token has the value 1.
    """
    arrays = np.empty_like(fields), np.empty_like(fields), np.empty(len(fields))
    found = Tokens(np.zeros_like(indptr), *arrays)
    return found._trimmed() if _read(indptr, fields, roles, values, tuple(found)) else None


@kernel
def _read(
    indptr: np.ndarray,
    fields: np.ndarray,
    roles: np.ndarray,
    values: np.ndarray,
    found: tuple[np.ndarray, ...],
) -> bool:
    starts, tokens, modalities, counts = found
    n = np.uint64(0)
    is_valid = True
    for d in range(len(indptr) - 1):
        modality = 0
        follows_token = False
        for field in fields[indptr[d] : indptr[d + 1]]:
            role = roles[np.uint32(field)]
            is_token = role == TOKEN
            is_count = role == COUNT
            is_valid &= follows_token | (not is_count)
            modality = role if role >= 0 else modality
            # Each field is written at n, but only a token moves n on. So no branch is needed.
            tokens[n] = field
            modalities[n] = modality
            counts[n - np.uint64(is_count & follows_token)] = values[np.uint32(field)]
            n = n + np.uint64(is_token)
            follows_token = is_token
        starts[d + 1] = n
    return is_valid


@kernel
def _select(
    tokens: tuple[np.ndarray, ...],
    modality: int,
    places: np.ndarray,
    distinct: np.ndarray,
    found: tuple[np.ndarray, ...],
) -> int:
    """Fill `found` and `distinct`, and return how many fields that holds. `places` starts as -1."""
    indptr, fields, modalities, counts = tokens
    starts, own_fields, own_modalities, own_counts = found
    n = np.uint64(0)
    n_distinct = 0
    starts[0] = 0
    for d in range(len(indptr) - 1):
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            if modalities[i] == modality and counts[i]:
                field = np.uint32(fields[i])
                if places[field] < 0:
                    places[field] = n_distinct
                    distinct[n_distinct] = field
                    n_distinct += 1
                own_fields[n] = places[field]
                own_modalities[n] = modality
                own_counts[n] = counts[i]
                n += np.uint64(1)
        starts[d + 1] = n
    return n_distinct
