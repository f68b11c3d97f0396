"""How much of a process's CPU time holds the GIL, which its threads cannot share.

A sampler in Python would need the GIL itself. So this one is a compiled signal handler, and counts
in semaphores, which a handler may safely raise.
"""

import ctypes
import signal
from typing import NamedTuple

from numba import cfunc

INTERVAL = 0.001
_LIBC = ctypes.CDLL(None)
_has_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", _LIBC))
_count = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t)(("sem_post", _LIBC))


class Samples(NamedTuple):
    all: int
    locked: int


class GilSampler:
    def __init__(self) -> None:
        self._counters = [ctypes.create_string_buffer(64) for _ in Samples._fields]
        for counter in self._counters:
            _LIBC.sem_init(counter, 0, 0)
        every, locked = map(ctypes.addressof, self._counters)

        def sample(_signal: int) -> None:
            _count(every)
            if _has_gil():
                _count(locked)

        self._handler = cfunc("void(intc)")(sample)
        _LIBC.signal(int(signal.SIGPROF), ctypes.c_void_p(self._handler.address))
        signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)

    def counts(self) -> Samples:
        values = [ctypes.c_int() for _ in self._counters]
        for counter, value in zip(self._counters, values, strict=True):
            _LIBC.sem_getvalue(counter, ctypes.byref(value))
        return Samples._make(value.value for value in values)

    def stop(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
