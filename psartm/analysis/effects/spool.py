"""Keeping a sparse matrix on disk, so that the memory does not grow with the documents."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy import sparse

from psartm.util.atomic import errors_naming


class MatrixSpool:
    """Takes the rows of a matrix in blocks, and then gives any of them. Its files have no name."""

    def __init__(self) -> None:
        self._values = tempfile.TemporaryFile()  # noqa: SIM115, since `close` closes it.
        self._columns = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes = [np.zeros(1, np.int64)]
        self._width = 0

    def add(self, block: sparse.csr_array) -> None:
        _append(self._values, block.data.astype(np.float32))
        _append(self._columns, block.indices.astype(np.int32))
        self._sizes.append(np.diff(block.indptr))
        self._width = block.shape[1]

    def matrix(self) -> sparse.csr_array:
        """All rows, mapped from the files. Ask only after the last `add`."""
        starts = np.cumsum(np.concatenate(self._sizes))
        shape = len(starts) - 1, self._width
        if not starts[-1]:
            return sparse.csr_array(shape, dtype=np.float32)
        values = np.memmap(self._values, np.float32, "r")
        columns = np.memmap(self._columns, np.int32, "r")
        # With wider offsets than it needs, SciPy would make a wide copy of the columns.
        starts = starts.astype(sparse.get_index_dtype(maxval=starts[-1]))
        return sparse.csr_array((values, columns, starts), shape)

    def close(self) -> None:
        for file in self._values, self._columns:
            with suppress(OSError):  # A failed write has been reported, and would fail again here.
                file.close()


def _append(file: BinaryIO, values: np.ndarray) -> None:
    with errors_naming(Path(tempfile.gettempdir())):
        file.write(values.tobytes())
        file.flush()
