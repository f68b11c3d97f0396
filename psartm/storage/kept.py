"""Results for each document, kept on disk so that they are worked out only once.

One file holds one kind of result for the documents of one task. A file that is missing, damaged or
for other documents is made again. So none needs to be synced, and a killed step loses only the
tasks that were under way.
"""

import errno
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

from psartm.tables.table import PACKED_PARTS, Packed, restored
from psartm.util.errors import error_message
from psartm.util.messages import warn
from psartm.util.scratch import remove, temporary_path

# A named tuple, of which each field is an array (D,) or a packed table (D, T) of float32.
K = TypeVar("K", bound=Any)

KEY_DIGITS = 24
_FORBIDDEN = errno.EACCES, errno.EPERM, errno.EROFS
_DAMAGE = OSError, EOFError, BadZipFile, LookupError, RuntimeError, ValueError


def place_for(parent: Path, key: str) -> Path:
    """The folder for the results that have this digest. Those of any other are removed."""
    folder = parent / key[:KEY_DIGITS]
    with suppress(OSError):
        for other in parent.iterdir():
            if other != folder and re.fullmatch(f"[0-9a-f]{{{KEY_DIGITS}}}", other.name):
                remove(other)
    return folder


class Kept:
    """The results of one task. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None, task: int, n_topics: int) -> None:
        self._folder = folder
        self._task = task
        self._n_topics = n_topics
        self._arrays: dict[str, dict[str, np.ndarray]] = {}  # Those of each kind's file.
        self._changed: set[str] = set()

    def get(
        self, name: str, kind: type[K], part: int, positions: np.ndarray, make: Callable[[], K]
    ) -> K:
        """The result for one part of the task, whose documents have these positions."""
        if self._folder is None:
            return make()
        if name not in self._arrays:
            self._arrays[name] = _read(self._path(name))
        arrays = self._arrays[name]
        with suppress(LookupError, TypeError, ValueError):
            if np.array_equal(arrays[f"{part}.positions"], positions):
                names = (f"{part}.{field}" for field in kind._fields)
                return kind._make(self._field(arrays, own, len(positions)) for own in names)
        result = make()
        arrays[f"{part}.positions"] = positions
        for field, value in result._asdict().items():
            arrays |= _stored(f"{part}.{field}", value)
        self._changed.add(name)
        return result

    def save(self) -> None:
        """The step's own result does not depend on this, so a failure is no error."""
        for name in self._changed:
            try:
                _write(self._path(name), self._arrays[name])
            except OSError as error:
                if error.errno not in _FORBIDDEN:
                    error.filename = str(self._path(name).parents[1])
                    warn(f"The documents' topics cannot be kept. {error_message(error)}")

    def _path(self, name: str) -> Path:
        assert self._folder
        return self._folder / f"{name}-{self._task}.npz"

    def _field(self, arrays: Mapping[str, np.ndarray], name: str, n_documents: int) -> Any:
        value: Any = arrays.get(name)
        if value is None:
            value = restored({own: arrays[f"{name}.{own}"] for own in PACKED_PARTS}, self._n_topics)
            if value.values.dtype != np.float32:
                raise ValueError("a table has the wrong type")
        if len(value) != n_documents:
            raise ValueError("an array has the wrong length")
        return value


@contextmanager
def keeping(folder: Path | None, task: int, n_topics: int) -> Iterator[Kept]:
    kept = Kept(folder, task, n_topics)
    yield kept
    kept.save()


def _stored(name: str, value: np.ndarray | Packed) -> dict[str, np.ndarray]:
    if isinstance(value, Packed):
        return {f"{name}.{own}": array for own, array in value.stored().items()}
    return {name: value}


def _read(path: Path) -> dict[str, np.ndarray]:
    """The archive's checksums show any damage."""
    with suppress(*_DAMAGE), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return dict(archive)
    return {}


def _write(path: Path, arrays: Mapping[str, Any]) -> None:
    path.parent.parent.mkdir(exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    # The folder of the drafts stays short, and so is quick to search for those of killed tasks.
    draft = temporary_path(path.parent.with_name(path.name))
    try:
        with draft.open("xb") as file:
            np.savez(file, **arrays)
        draft.replace(path)
    finally:
        remove(draft)
