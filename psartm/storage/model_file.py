"""A trained model, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psartm import hdf5
from psartm.atomic import atomic_file
from psartm.corpus.reading import Reading
from psartm.corpus.vocabulary import Vocabulary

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

    def write(self, path: Path, phi: Iterable[np.ndarray]) -> None:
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
                hdf5.append(file, "phi", block)


@dataclass(frozen=True, eq=False)
class Model(ModelHead):
    phi: np.ndarray  # (W, T) float32: p(w | t) within each modality.

    def top_rows(self, modality: str, n: int) -> list[np.ndarray]:
        """For each topic, the rows of its likeliest tokens. A dead topic has none."""
        span = self.vocabulary.span(modality)
        tops = []
        for column, dead in zip(self.phi[span].T, self.topics.dead, strict=True):
            order = np.argsort(-column, kind="stable")[: 0 if dead else n]
            tops.append(order[column[order] > 0] + span.start)
        return tops


def read_model(path: Path) -> Model:
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        return Model(
            vocabulary=Vocabulary.read(file),
            reading=Reading.from_json(hdf5.from_json(file["reading"][:])),
            settings=hdf5.from_json(file["settings"][:]),
            history=hdf5.from_json(file["history"][:]),
            modality_weights=file["modality_weights"][:],
            topics=Topics(*(file[f"topics/{name}"][:] for name in Topics._fields)),
            phi=file["phi"][:],
        )
