"""Compiled kernels must give known bits on a tiny case before anything is computed with them.

A compiler can turn right code into wrong code for some CPU, and nothing else would show it. A case
runs in a process of its own (`training/known_cases.py`), which compiles the kernels into the cache.
So no state of this process can change its result, and a crash becomes an error. A passed case
leaves a certificate beside the kernels, which holds only for the very files that it has run.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import scipy
from numba.core.registry import cpu_target
from numpy.lib import NumpyVersion

from psartm.kernels.cache import COMPILED, SOURCES, VERSIONS, KernelCache, digest, read_kernel
from psartm.kernels.lanes import padded
from psartm.kernels.shares import unrolled
from psartm.util.atomic import atomic_file
from psartm.util.errors import PsartmError
from psartm.util.scratch import remove

KNOWN_PATH = Path(__file__).with_name("known_bits.json")
_RECORD = json.loads(KNOWN_PATH.read_text())
KNOWN: dict[str, str] = _RECORD["bits"]  # The digest of each case's result.
PROVEN: set[str] = set()  # The cases that this process need not look at again.
LIBRARIES = {"numpy": np.__version__, "scipy": scipy.__version__}

_PROGRAM = "psartm.training.known_cases"
_LAUNCHER_VARIABLES = "OMPI_", "PMI_", "PMIX_"  # The other process is no rank.
_PLAINEST_CPU = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
_CRASHES = signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE


class Result(NamedTuple):
    """What the process of a case prints."""

    bits: str | None  # None if the case has raised an exception.
    files: dict[str, str]  # The path and the digest of each kernel that it has run.


def of_width(case: str, n_topics: int) -> str:
    """The variant of a case for so many topics, if its kernels are compiled for each width."""
    variant = f"{case}, {width_name(n_topics)}"
    return variant if variant in KNOWN else case


def width_name(n_topics: int) -> str:
    return f"width {padded(n_topics)}" if unrolled(n_topics) else "wide"


def prove(case: str) -> None:
    """Wait for the proof of a case. It raises if the kernels are wrong."""
    with Proof(case) as proof:
        while not proof.has_passed(seconds=None):
            pass


class Proof:
    """The run of one case, if it is needed. A user's own family has no known case.

    A later NumPy or SciPy may round in another way, which is no fault of the compiler. With such a
    library, other bits are right too if the code for the plainest CPU gives the same ones.
    """

    def __init__(self, case: str) -> None:
        self._case = case
        self._process: subprocess.Popen[str] | None = None
        self._doubted: Result | None = None  # The first result, while the plainest code runs.
        if case in KNOWN and case not in PROVEN and not _is_certified(case):
            COMPILED.append(case)
            self._start({})
        else:
            PROVEN.add(case)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            with self._process:
                self._process.kill()

    def has_passed(self, seconds: float | None = 0.001) -> bool:
        """False if the case is still running after these seconds. It raises if the case fails."""
        if self._case in PROVEN:
            return True
        try:
            result = self._result(seconds)
        except subprocess.TimeoutExpired:
            return False
        expected: str | None = KNOWN[self._case]
        if self._doubted:
            expected = result.bits
            result = self._doubted
        elif result.bits != expected and _has_later_library():
            self._doubted = result
            self._start(_PLAINEST_CPU)
            return False
        if result.bits != expected:
            _discard(result.files)
            raise _compiler_fault(self._case, "its result is wrong")
        _certify(self._case, result.files)
        PROVEN.add(self._case)
        return True

    def _start(self, variables: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", _PROGRAM, self._case],
            env=_environment() | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,  # A request to stop the job must not look like a crash.
        )

    def _result(self, seconds: float | None) -> Result:
        assert self._process
        printed, complaint = self._process.communicate(timeout=seconds)
        code = self._process.returncode
        if -code in _CRASHES:
            raise _compiler_fault(self._case, f"it crashed with {signal.Signals(-code).name}")
        result = Result(*json.loads(printed.splitlines()[-1])) if printed else Result(None, {})
        if not code:
            return result
        _discard(result.files)  # Wrong code may have caused the exception.
        cause = f"it got the signal {-code}" if code < 0 else complaint.strip().rpartition("\n")[2]
        raise PsartmError(
            "psartm tests newly compiled code in a process of its own, and the test "
            f"{self._case!r} did not finish: {cause.rstrip('.')}."
        )


def _has_later_library() -> bool:
    """Whether a library is later than the one with which the known bits were recorded."""
    return any(NumpyVersion(LIBRARIES[name]) > known for name, known in _RECORD["with"].items())


def _discard(files: Iterable[str]) -> None:
    for path in files:
        remove(Path(path))


def _compiler_fault(case: str, cause: str) -> PsartmError:
    cpu = cpu_target.target_context.codegen().magic_tuple()[1]
    versions = ", ".join(f"{name} {version}" for name, version in VERSIONS.items())
    return PsartmError(
        f"The code that was compiled for this CPU ({cpu}; {versions}) has failed the test "
        f"{case!r}: {cause}. So psartm does not use it. If that happens again, install another "
        "version of numba, or set NUMBA_CPU_NAME=generic, which is slower."
    )


def _environment() -> dict[str, str]:
    """The variables with which another process imports the same code as this one."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(_LAUNCHER_VARIABLES)}
    return own | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def _is_certified(case: str) -> bool:
    with suppress(OSError, RuntimeError, ValueError):
        files = json.loads(_certificate(case).read_text())
        return files == {path: stored[0] for path in files if (stored := read_kernel(Path(path)))}
    return False


def _certify(case: str, files: dict[str, str]) -> None:
    """Where the cache cannot be written, every start compiles and proves the kernels again."""
    with suppress(OSError, RuntimeError), atomic_file(_certificate(case)) as file:
        file.write(json.dumps(files).encode())


def _certificate(case: str) -> Path:
    """Raise RuntimeError if Numba finds no folder to write in."""
    folder, build = _cache_and_build()
    return folder / f"{digest(repr((case, KNOWN[case], build)).encode())}.proven"


@cache
def _cache_and_build() -> tuple[Path, str]:
    """The folder of the kernels, and a digest of their source, the compiler and the CPU."""
    folder = Path(KernelCache(prove).cache_path)
    cpu = cpu_target.target_context.codegen().magic_tuple()
    setting = repr((str(folder), VERSIONS, cpu, sys.implementation.cache_tag)).encode()
    return folder, digest(b"\0".join([*map(Path.read_bytes, SOURCES), setting]))
