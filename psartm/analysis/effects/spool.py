"""Keeping sparse matrices on disk, so that the memory does not grow with the documents."""

import tempfile
from collections.abc import Iterator

import numpy as np
from scipy import sparse


class MatrixSpool:
    """Takes matrices, and yields them again as often as needed. Its file has no name."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115, since `close` closes it.
        self._shapes: list[tuple[int, int]] = []

    def add(self, matrix: sparse.csr_array) -> None:
        for array in matrix.data.astype(np.float32), matrix.indices.astype(np.int32), matrix.indptr:
            np.save(self._file, array)
        self._shapes.append(matrix.shape)

    def __iter__(self) -> Iterator[sparse.csr_array]:
        self._file.seek(0)
        for shape in self._shapes:
            yield sparse.csr_array(tuple(np.load(self._file) for _ in range(3)), shape)

    def close(self) -> None:
        self._file.close()
