"""Rows by address, so that a kernel can read them where they arrived, without a copy.

`refs` is an (R, 3) int64 array that locates R rows. Its holder must keep their memory alive.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

# The columns of refs. VALUES is the address of a row's values, and LENGTH is their number. TOPICS
# is the address of a packed row's uint16 topics, or 0 for a dense row.
VALUES = 0
TOPICS = 1
LENGTH = 2


def _pointing_to(pointee: Any, *more: Any) -> Any:
    kind = types.CPointer(pointee)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    return kind(types.int64, *more), emit


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    return _pointing_to(types.float32)


@intrinsic
def topics_at(_: Any, address: Any) -> Any:
    return _pointing_to(types.uint16)


@intrinsic
def values_at(_: Any, address: Any, like: Any) -> Any:
    """A pointer to values of the type of the array `like`."""
    return _pointing_to(like.dtype, like)
