"""Compiled kernels must give known bits on a tiny case before anything is computed with them.

A compiler can turn right code into wrong code for some CPU, and nothing else would show it. A case
runs in a process of its own (`training/known_cases.py`), which compiles the kernels into the cache.
So no state of this process can change its result, and a crash becomes an error. A passed case
leaves a certificate beside the kernels, which holds only for the very files that it has run.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from numba.core.registry import cpu_target

from psartm.kernels.cache import COMPILED, SOURCES, VERSIONS, KernelCache, digest, read_kernel
from psartm.util.atomic import atomic_file
from psartm.util.errors import PsartmError
from psartm.util.scratch import remove

KNOWN_PATH = Path(__file__).with_name("known_bits.json")
KNOWN: dict[str, str] = json.loads(KNOWN_PATH.read_text())  # The digest of each case's result.
PROVEN: set[str] = set()  # The cases that this process need not look at again.

_PROGRAM = "psartm.training.known_cases"
_LAUNCHER_VARIABLES = "OMPI_", "PMI_", "PMIX_"  # The other process is no rank.


def prove(case: str) -> None:
    """Wait for the proof of a case. It raises if the kernels are wrong."""
    with Proof(case) as proof:
        proof.has_passed(seconds=None)


class Proof:
    """The run of one case, if it is needed. A user's own family has no known case."""

    def __init__(self, case: str) -> None:
        self._case = case
        self._process: subprocess.Popen[str] | None = None
        if case not in KNOWN or case in PROVEN or _is_certified(case):
            PROVEN.add(case)
            return
        COMPILED.append(case)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", _PROGRAM, case],
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,  # A request to stop the job must not look like a crash.
        )

    def __enter__(self) -> "Proof":
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            with self._process:
                self._process.kill()

    def has_passed(self, seconds: float | None = 0.001) -> bool:
        """False if the case is still running after these seconds. It raises if the case fails."""
        if self._process is None or self._case in PROVEN:
            return True
        try:
            printed, complaint = self._process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            return False
        result = json.loads(printed.splitlines()[-1]) if printed else {"bits": None, "files": {}}
        if result["bits"] == KNOWN[self._case]:
            _certify(self._case, result["files"])
            PROVEN.add(self._case)
            return True
        for path in result["files"]:
            remove(Path(path))
        if (code := self._process.returncode) < 0:
            raise _failure(self._case, f"it died of signal {-code}")
        if code:
            raise _failure(self._case, complaint.strip().rpartition("\n")[2].rstrip("."))
        raise _failure(self._case, "its result is wrong")


def _failure(case: str, cause: str) -> PsartmError:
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
