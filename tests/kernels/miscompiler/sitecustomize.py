"""Makes the compiler wrong. Python loads this at start-up, from PYTHONPATH.

With MISCOMPILE=all, every process divides where it should multiply. With the number of a rank,
only that rank does, in the cache FAULTY_CACHE. With MISCOMPILE=crash, compiling is fatal.
With MISCOMPILE=own, only the code for this very CPU is wrong, and that for the plainest is right.
"""

import os
import signal

from llvmlite import ir

if os.environ.get("OMPI_COMM_WORLD_RANK") == os.environ["MISCOMPILE"]:
    os.environ.update(MISCOMPILE="all", NUMBA_CACHE_DIR=os.environ["FAULTY_CACHE"])
is_own = os.environ["MISCOMPILE"] == "own" and os.environ.get("NUMBA_CPU_NAME") != "generic"
if os.environ["MISCOMPILE"] == "all" or is_own:
    ir.IRBuilder.fmul = ir.IRBuilder.fdiv
if os.environ["MISCOMPILE"] == "crash":
    ir.IRBuilder.fmul = lambda *_, **__: os.kill(os.getpid(), signal.SIGSEGV)
