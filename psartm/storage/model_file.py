"""A trained model, and its file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from scipy import sparse

from psartm import hdf5
from psartm.atomic import atomic_file
from psartm.corpus.reading import Reading
from psartm.corpus.vocabulary import Vocabulary
from psartm.errors import InputError
from psartm.kernels.lanes import aligned_zeros
from psartm.tables.table import Dense, Table, restored

FORMAT = hdf5.FileFormat("model", version=1, made_by="`psartm train`")
IN_RUN = "model.h5"


class Topics(NamedTuple):
    """Each field has one value per topic."""

    shares: np.ndarray  # Of the main modality's tokens in training.
    dead: np.ndarray
    background: np.ndarray
    prior: np.ndarray  # r_td, as it was in the last pass.


@dataclass(frozen=True, eq=False)
class ModelHead:
    """All of a model but phi, which may be too large to hold."""

    vocabulary: Vocabulary
    reading: Reading
    settings: dict[str, Any]
    history: list[dict[str, Any]]
    modality_weights: np.ndarray
    topics: Topics
    names: list[str]  # Of the topics. "" where one has none.
    # "sizes" (M, T) is each topic's tokens in each modality, and "smoothing" (M,) is beta.
    # Where there is a "floor" (M, T), it is added to every row of phi, which can then be sparse.
    arrays: dict[str, np.ndarray]

    @property
    def n_topics(self) -> int:
        return len(self.topics.dead)

    @property
    def family(self) -> str:
        return self.settings["model"]["family"]

    @property
    def titles(self) -> list[str]:
        """Of the topics, for the columns of a table. No two are alike."""
        return [f"topic_{t}" + f" {name}" * bool(name) for t, name in enumerate(self.names)]

    def require_probabilities(self, asker: str) -> None:
        if self.family == "lsa":
            raise InputError(f"{asker} needs topics that are probabilities, and LSA's are not.")

    @property
    def main_modality(self) -> str:
        return self.trained_modalities[0]

    @property
    def trained_modalities(self) -> list[str]:
        return list(compress(self.vocabulary.modalities, self.modality_weights))

    def parents(self) -> np.ndarray | None:
        """In a hierarchy, p(parent topic | topic), (T, A)."""
        if "psi" not in self.arrays:
            return None
        joint = self.arrays["psi"].T * self.arrays["parent_sizes"]
        return joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)

    def trained_modality(self, name: str | None) -> str:
        """By default the main one."""
        present = self.trained_modalities
        if name is not None and name not in present:
            raise InputError(f"The model has no modality {name!r}. It has: {', '.join(present)}.")
        return name or self.main_modality

    def write(self, path: Path, phi: Iterable[Table]) -> None:
        """phi: its rows, in blocks."""
        with atomic_file(path) as stream, FORMAT.create(stream) as file:
            self.vocabulary.write(file)
            hdf5.append(file, "reading", hdf5.to_json(self.reading.to_json()))
            hdf5.append(file, "settings", hdf5.to_json(self.settings))
            hdf5.append(file, "history", hdf5.to_json(self.history))
            hdf5.append(file, "modality_weights", self.modality_weights)
            for name, values in self.topics._asdict().items():
                hdf5.append(file, f"topics/{name}", values)
            hdf5.append(file, "topics/names", hdf5.to_json(self.names))
            for name, values in self.arrays.items():
                hdf5.append(file, f"arrays/{name}", values)
            for block in phi:
                for part, array in block.stored().items():
                    hdf5.append(file, f"phi/{part}", array)


@dataclass(frozen=True, eq=False)
class Model(ModelHead):
    phi: Table  # (W, T) float32: p(w | t) within each modality, and zeros for a dead topic.

    def rows(self, rows: np.ndarray) -> Table:
        """Of phi, with its floor."""
        table = self.phi.take(rows)
        if "floor" in self.arrays:
            table = Dense(table.padded(), table.width)
            floor = self.arrays["floor"].astype(np.float32)
            for modality in np.unique(modalities := self.vocabulary.modality_of_row[rows]):
                np.add(
                    table.array(),
                    floor[modality],
                    table.array(),
                    where=(modalities == modality)[:, None],
                )
        return table

    def matrix(self, modality: str) -> np.ndarray:
        """(tokens, T)"""
        return self.rows(np.array(self.vocabulary.modalities[modality])).array()

    def blocks(self, modality: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some rows at a time, and their values, so that a sparse model is never dense."""
        rows = np.array(self.vocabulary.modalities[modality])
        for own in np.array_split(rows, min(len(rows), 1 + len(rows) * self.n_topics // 2**22)):
            yield own, self.rows(own).array()

    def top_rows(self, modality: str, n: int) -> list[np.ndarray]:
        """For each topic, the rows of its likeliest tokens. A dead topic has none."""
        span = self.vocabulary.span(modality)
        return [
            rows[np.argsort(-values, kind="stable")[:n]] + span.start
            for rows, values in self.phi[span].columns()
        ]

    def counts(self, rows: slice = slice(None)) -> sparse.csr_array:
        """About n_wt (W, T), without the modalities' weights and the smoothing."""
        counts = self.phi[rows].packed().matrix().astype(np.float64)
        modalities = np.repeat(self.vocabulary.modality_of_row[rows], np.diff(counts.indptr))
        beta = self.arrays["smoothing"]
        added = beta * [len(own) for own in self.vocabulary.modalities.values()]
        counts.data *= (self.arrays["sizes"] + added[:, None])[modalities, counts.indices]
        if "floor" not in self.arrays:
            counts.data = np.maximum(counts.data - beta[modalities], 0)
        return counts


def file_of(path: Path) -> Path:
    return path / IN_RUN if path.is_dir() else path


def finished_model(path: Path) -> Model:
    """From a model file, or the folder of a finished run."""
    if path.is_dir() and not file_of(path).exists():
        raise InputError(f"{path} holds no finished model.")
    return read_model(file_of(path))


def _read_phi(group: h5py.Group, width: int) -> Table:
    if "topics" in group:
        return restored(hdf5.read_all(group), width)
    values = aligned_zeros(len(group["values"]), width)
    group["values"].read_direct(values, dest_sel=np.s_[:, :width])
    return Dense(values, width)


def read_model(path: Path) -> Model:
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        return Model(
            vocabulary=Vocabulary.read(file),
            reading=Reading.from_json(hdf5.from_json(file["reading"][:])),
            settings=hdf5.from_json(file["settings"][:]),
            history=hdf5.from_json(file["history"][:]),
            modality_weights=file["modality_weights"][:],
            topics=Topics(*(file[f"topics/{name}"][:] for name in Topics._fields)),
            names=hdf5.from_json(file["topics/names"][:]),
            arrays=hdf5.read_all(file["arrays"]),
            phi=_read_phi(file["phi"], len(file["topics/dead"])),
        )
