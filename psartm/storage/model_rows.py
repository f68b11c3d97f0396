"""Reading some rows of a stored phi, so that a server needs no memory for the others."""

from pathlib import Path

import h5py
import numpy as np

from psartm.storage import hdf5
from psartm.storage.model_file import FORMAT, contents_of
from psartm.tables.table import Table, joined, restored
from psartm.util.iterables import starts_of

LONGEST_GAP = 64  # So many unwanted rows are faster to read than to skip.


class StoredPhi:
    """A model file whose head is in memory. Only `verify_model` proves that the rest is whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with FORMAT.open(path) as file, hdf5.damage_reported(path):
            self.head = contents_of(hdf5.Reader(file))[0]
            self._lengths = file["phi/lengths"][:] if "phi/topics" in file else None
        self.width = self.head.n_topics
        if self._lengths is not None:
            self._starts = starts_of(self._lengths)

    def take(self, rows: np.ndarray) -> Table:
        wanted = np.unique(rows)
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > LONGEST_GAP) + 1)
        with FORMAT.open(self.path) as file, hdf5.damage_reported(self.path):
            parts = [self._run(file["phi"], run) for run in runs]
        return joined(parts, len(wanted), parts[0]).take(np.searchsorted(wanted, rows))

    def _run(self, phi: h5py.Group, rows: np.ndarray) -> Table:
        first, end = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        if self._lengths is None:
            stored = {"values": phi["values"][first:end]}
        else:
            entries = slice(self._starts[first], self._starts[end])
            stored = {name: phi[name][entries] for name in ("values", "topics")}
            stored["lengths"] = self._lengths[first:end]
        return restored(stored, self.width).take(rows - first)
