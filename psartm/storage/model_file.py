"""A trained model, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from psartm import hdf5
from psartm.atomic import atomic_file
from psartm.corpus.reading import Reading
from psartm.corpus.vocabulary import Vocabulary
from psartm.kernels.lanes import aligned_zeros
from psartm.tables.table import Dense, Table, restored

FORMAT = hdf5.FileFormat("model", version=1, made_by="`psartm train`")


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
    history: list[dict[str, float]]
    modality_weights: np.ndarray
    topics: Topics

    @property
    def n_topics(self) -> int:
        return len(self.topics.dead)

    @property
    def main_modality(self) -> str:
        return list(self.vocabulary.modalities)[np.flatnonzero(self.modality_weights)[0]]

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
            for block in phi:
                for part, array in block.stored().items():
                    hdf5.append(file, f"phi/{part}", array)


@dataclass(frozen=True, eq=False)
class Model(ModelHead):
    phi: Table  # (W, T) float32: p(w | t) within each modality, and zeros for a dead topic.

    def top_rows(self, modality: str, n: int) -> list[np.ndarray]:
        """For each topic, the rows of its likeliest tokens. A dead topic has none."""
        span = self.vocabulary.span(modality)
        return [
            rows[np.argsort(-values, kind="stable")[:n]] + span.start
            for rows, values in self.phi[span].columns()
        ]


def _read_phi(group: h5py.Group, width: int) -> Table:
    if "topics" in group:
        return restored({part: dataset[:] for part, dataset in group.items()}, width)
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
            phi=_read_phi(file["phi"], len(file["topics/dead"])),
        )
