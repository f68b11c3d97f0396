"""Counts as int64 fixed point, whose sums do not depend on their order."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from psartm.kernels.compiler import kernel

# The states of a row of shared sums.
BLANK, FILLED, LOCKED = 0, 1, 2
MASK_BITS = 8

# Adding 2**52 leaves a smaller number, rounded, in the low bits of a float64. Unlike a cast to
# int64, that has vector instructions before AVX-512.
_SHIFT = 2.0**52
_SHIFT_BITS = np.float64(_SHIFT).view(np.int64)


@intrinsic
def _exchange(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Atomically set array[index] and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.atomic_rmw("xchg", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return array.dtype(array, types.int64, array.dtype), emit


@kernel
def fold(
    rows: np.ndarray, counts: np.ndarray, scales: np.ndarray, sums: np.ndarray, states: np.ndarray
) -> None:
    """Round counts * scales and add that to sums[rows]. Any number of threads may do so at once.

    rows: (R,).  counts: (R, T or wider) float32, not negative.  scales: (W,) float64.
    sums: (W, T) int64, undefined in BLANK rows.  states: (W,) int32, also each row's lock.
    """
    for i, row in enumerate(rows):
        state = LOCKED
        while state == LOCKED:
            state = _exchange(states, row, LOCKED)
        scale = scales[row]
        keep = -np.int64(state == FILLED)
        for t in range(sums.shape[1]):
            fixed = np.float64(counts[i, t] * scale + _SHIFT).view(np.int64) - _SHIFT_BITS
            sums[row, t] = (sums[row, t] & keep) + fixed
        _exchange(states, row, FILLED)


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
