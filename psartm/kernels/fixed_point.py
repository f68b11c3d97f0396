"""Counts as int64 fixed point, whose sums do not depend on their order."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from psartm.kernels.compiler import helper, kernel

# The states of a row of shared sums.
BLANK, FILLED, LOCKED = 0, 1, 2
MASK_BITS = 8

# Adding 2**52 leaves a smaller number, rounded, in the low bits of a float64. Unlike a cast to
# int64, that has vector instructions before AVX-512.
_SHIFT = 2.0**52
_SHIFT_BITS = np.float64(_SHIFT).view(np.int64)


class Sums(NamedTuple):
    values: np.ndarray  # (W, T) int64, undefined in BLANK rows.
    scales: np.ndarray  # (W,) float64, the power of two that turns a row's counts into integers.
    states: np.ndarray  # (W,) int32, which is also each row's lock.


@intrinsic
def _exchange(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Atomically set array[index] and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.atomic_rmw("xchg", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return array.dtype(array, types.int64, array.dtype), emit


@intrinsic
def _release(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set array[index], after every earlier store of this thread."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        builder.store_atomic(args[2], builder.gep(data, [args[1]]), "release", 4)
        return context.get_dummy_value()

    return types.none(array, types.int64, array.dtype), emit


@helper
def fold_row(row: int, counts: np.ndarray, sums: Sums) -> None:
    """Round counts (T or wider, not negative) and add them. Many threads may do so at once."""
    state = LOCKED
    while state == LOCKED:
        state = _exchange(sums.states, row, LOCKED)
    values, scale, keep = sums.values[row], sums.scales[row], -np.int64(state == FILLED)
    for t in range(len(values)):
        fixed = np.float64(counts[t] * scale + _SHIFT).view(np.int64) - _SHIFT_BITS
        values[t] = (values[t] & keep) + fixed
    _release(sums.states, row, FILLED)


@kernel
def fold(rows: np.ndarray, counts: np.ndarray, sums: Sums) -> None:
    for i, row in enumerate(rows):
        fold_row(row, counts[i], sums)


@kernel
def count_nonzero(sums: np.ndarray, rows: np.ndarray) -> int:
    nonzero = 0
    for row in rows:
        for t in range(sums.shape[1]):
            nonzero += sums[row, t] != 0
    return nonzero


@kernel
def pack(sums: np.ndarray, rows: np.ndarray, mask: np.ndarray, values: np.ndarray) -> None:
    """Write the nonzeros of sums[rows] to values, which has one spare place, and mark them in mask.

    mask: (R, ceil(T / 8)) uint8, lowest bit first.
    """
    n = np.uint64(0)
    for i, row in enumerate(rows):
        for byte in range(mask.shape[1]):
            bits = 0
            for bit in range(min(MASK_BITS, sums.shape[1] - byte * MASK_BITS)):
                value = sums[row, np.uint64(byte * MASK_BITS + bit)]
                values[n] = value  # Storing always and advancing sometimes avoids a branch.
                n += np.uint64(value != 0)
                bits |= (value != 0) << bit
            mask[i, byte] = bits


@kernel
def add_packed(sums: np.ndarray, rows: np.ndarray, mask: np.ndarray, values: np.ndarray) -> None:
    """Add what `pack` wrote to sums[rows]."""
    n = np.uint64(0)
    for i, row in enumerate(rows):
        for byte in range(mask.shape[1]):
            bits = np.int64(mask[i, byte])
            if bits:
                for bit in range(min(MASK_BITS, sums.shape[1] - byte * MASK_BITS)):
                    present = (bits >> bit) & 1
                    sums[row, np.uint64(byte * MASK_BITS + bit)] += values[n] & -present
                    n += np.uint64(present)


@kernel
def add_rows(sums: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """sums[rows] += values"""
    for i, row in enumerate(rows):
        for t in range(sums.shape[1]):
            sums[row, t] += values[i, t]
