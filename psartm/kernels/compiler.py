"""The compiler settings that all kernels share."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from numba import njit

from psartm.kernels.cache import KernelCache

F = TypeVar("F", bound=Callable[..., object])


# Reference counting is off, because its atomic updates of a shared array would stall every thread.
# As a result, no kernel can allocate.
_SETTINGS = {"error_model": "numpy", "_nrt": False}


def kernel(function: F) -> F:
    """Compile an entry point. It is cached on disk, and it releases the GIL."""
    compiled = njit(nogil=True, **_SETTINGS)(function)
    with suppress(RuntimeError):  # Numba has found no folder to write in.
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def helper(function: F) -> F:
    """Compile a function that only kernels call. It is inlined into them."""
    return cast(F, njit(forceinline=True, **_SETTINGS)(function))
