"""Compiled kernels on disk, for any number of CPU types and processes at once.

Numba's own cache misses an edit to a helper in another file. It also numbers its files through one
index, so two CPU types that compile at the same time can swap their machine code. Here the name of
each file is a digest of all that its code depends on, and there is no index.
"""

import hashlib
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from psartm.util.atomic import atomic_file
from psartm.util.scratch import remove

SUFFIX = ".kernel"
# This file is left out, because no machine code depends on it.
SOURCES = sorted(set(Path(__file__).parent.rglob("*.py")) - {Path(__file__)})
VERSIONS = {"numba": numba.__version__, "llvmlite": llvmlite.__version__, "numpy": np.__version__}
IMPORT = re.compile(rb"^from psartm\.kernels\S* import (?:\([^)]*\)|.*)", re.MULTILINE)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


@cache
def _imported_by(path: Path) -> list[Path]:
    """The files of this package whose names stand in the imports of the file at `path`."""
    names = set(re.findall(rb"\w+", b" ".join(IMPORT.findall(path.read_bytes()))))
    return [other for other in SOURCES if other.stem.encode() in names]


@cache
def _build_digest(path: Path) -> str:
    """A digest of a file of kernels, of all that it imports, and of the compiler's version."""
    needed = [path]
    for reached in needed:
        needed += [other for other in _imported_by(reached) if other not in needed]
    versions = tuple(VERSIONS.values())
    return digest(b"\0".join([*map(Path.read_bytes, needed), repr(versions).encode()]))


COMPILED: list[str] = []  # The kernels that this process has had to compile, or is compiling.
USED: dict[str, str] = {}  # The path and the digest of each file that it has loaded or compiled.


def read_kernel(path: Path) -> tuple[str, bytes] | None:
    """The digest and the content of a kernel's file, unless that is missing or damaged."""
    with suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == digest(content).encode():
            return checksum.decode(), content
    return None


class KernelCache(FunctionCache):
    """Numba's cache of one function, in the folder that Numba chooses, with psartm's files."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        build = _build_digest(Path(function.__code__.co_filename))
        self._cache_file = _KernelFiles(Path(self.cache_path), name, build)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own method first loads the whole compiler, which takes a quarter of a second.

        Machine code needs only Numba's runtime. If a kernel is missing, the compiler loads itself.
        """
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # On a full disk the kernel is compiled again next time.
            super().save_overload(signature, compiled)


class _KernelFiles:
    """One file for each of Numba's keys. A key holds the signature and the CPU's features."""

    def __init__(self, folder: Path, name: str, build: str) -> None:
        self._folder = folder
        self._name = name
        self._build = build

    def load(self, key: Any) -> Any:
        """Return None if the file is missing or damaged. Numba then compiles the kernel."""
        if stored := read_kernel(self._path(key)):
            USED[str(self._path(key))], content = stored
            return pickle.loads(content)
        COMPILED.append(self._name)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        content = dumps(compiled)
        checksum = digest(content)
        USED[str(self._path(key))] = checksum
        with atomic_file(self._path(key)) as file:
            file.write(checksum.encode() + b"\n" + content)
        for path in self._folder.glob(f"{self._name}.*{SUFFIX}"):
            if self._build not in path.name:
                remove(path)

    def _path(self, key: Any) -> Path:
        variant = digest(repr((key, sys.implementation.cache_tag)).encode())
        return self._folder / f"{self._name}.{self._build}.{variant}{SUFFIX}"
