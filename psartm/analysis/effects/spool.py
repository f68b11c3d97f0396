"""Keeping a sparse matrix on disk, so that the memory does not grow with the documents."""

import tempfile

import numpy as np
from scipy import sparse


class MatrixSpool:
    """Takes the rows of a matrix in blocks, and then gives any of them. Its files have no name."""

    def __init__(self) -> None:
        self._values = tempfile.TemporaryFile()  # noqa: SIM115, since `close` closes it.
        self._columns = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes = [np.zeros(1, np.int64)]
        self._width = 0

    def add(self, block: sparse.csr_array) -> None:
        self._values.write(block.data.astype(np.float32).tobytes())
        self._columns.write(block.indices.astype(np.int32).tobytes())
        self._sizes.append(np.diff(block.indptr))
        self._width = block.shape[1]

    def matrix(self) -> sparse.csr_array:
        """All rows, mapped from the files. Ask only after the last `add`."""
        starts = np.cumsum(np.concatenate(self._sizes))
        shape = len(starts) - 1, self._width
        if not starts[-1]:
            return sparse.csr_array(shape, dtype=np.float32)
        self._values.flush()
        self._columns.flush()
        values = np.memmap(self._values, np.float32, "r")
        columns = np.memmap(self._columns, np.int32, "r")
        # With wider offsets than it needs, SciPy would make a wide copy of the columns.
        starts = starts.astype(sparse.get_index_dtype(maxval=starts[-1]))
        return sparse.csr_array((values, columns, starts), shape)

    def close(self) -> None:
        self._values.close()
        self._columns.close()
