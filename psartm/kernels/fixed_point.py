"""Counts as integers, whose sums do not depend on their order."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, topics_at, values_at
from psartm.kernels.compiler import helper
from psartm.kernels.lanes import LANES, add_rounded, load, multiply, splat


class Sums(NamedTuple):
    """Where a batch adds its counts. Each row is laid out like the row of phi that it reads."""

    refs: np.ndarray  # (R, 3): for each row of the batch, the address of its sums.
    scales: np.ndarray  # (R,): the power of two that turns each row's counts into integers.
    lock_index: np.ndarray  # (R,): for each row of the batch, its index into locks.
    locks: np.ndarray  # (W,) int32: a spin lock for each row of the whole table.
    kind: np.ndarray  # An empty array. Its dtype tells numba the type of the integers.


def _lock_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


@intrinsic
def _try_lock(_: Any, locks: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _lock_address(context, builder, signature, args)
        one = context.get_constant(types.int32, 1)
        return builder.icmp_signed("!=", builder.atomic_rmw("xchg", address, one, "acquire"), one)

    return types.boolean(locks, types.int64), emit


@intrinsic
def _unlock(_: Any, locks: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _lock_address(context, builder, signature, args)
        builder.store_atomic(context.get_constant(types.int32, 0), address, "release", 4)
        return context.get_dummy_value()

    return types.none(locks, types.int64), emit


@helper
def fold_row(row: int, counts: np.ndarray, sums: Sums) -> None:
    """Round counts (P,), which are not negative, and add them to one row of the sums.

    Many threads may call it at once. A packed row takes only the topics that it lists.
    """
    values = values_at(sums.refs[row, VALUES], sums.kind)
    scale = sums.scales[row]
    topics = topics_at(sums.refs[row, TOPICS])
    while not _try_lock(sums.locks, sums.lock_index[row]):
        pass
    if sums.refs[row, TOPICS]:
        for j in range(sums.refs[row, LENGTH]):
            values[j] += np.int64(np.rint(counts[topics[j]] * scale))
    else:
        for k in range(0, len(counts), LANES):
            add_rounded(values, k, multiply(load(counts, k), splat(scale)))
    _unlock(sums.locks, sums.lock_index[row])
