"""A trained model, and its file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.storage import hdf5
from psartm.storage.corpus_file import StoredReading
from psartm.storage.model_checks import checked_blocks
from psartm.storage.stored_settings import (
    Settings,
    keys_of_paths,
    trusted_settings,
    value_at,
    with_values,
)
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.table import Dense, Table, joined, restored
from psartm.util.atomic import atomic_file
from psartm.util.errors import DamageError, InputError, PsartmError

FORMAT = hdf5.FileFormat("model", version=2, made_by="`psartm train`", has_digest=True)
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
    reading: StoredReading
    settings: Settings
    files: dict[str, str]  # For each key of the settings that names a file, the file's SHA-256.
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
        """phi: its rows, in blocks. The file appears only after it has been read back whole."""
        # A model is made to be shared, and a path would tell about its maker's machine.
        names = {key: Path(value_at(self.settings, key)).name for key in self.files}

        def read_back(draft: Path) -> None:
            try:
                verify_model(draft)
            except InputError as error:
                raise PsartmError(f"{path} did not read back as it was written. {error}") from error

        with atomic_file(path, read_back) as stream, FORMAT.create(stream) as file:
            self.vocabulary.write(file)
            file.json("reading", self.reading)
            file.json("settings", with_values(self.settings, names))
            file.json("files", self.files)
            file.json("history", self.history)
            file.append("modality_weights", self.modality_weights)
            for name, values in self.topics._asdict().items():
                file.append(f"topics/{name}", values)
            file.json("topics/names", self.names)
            for name, values in self.arrays.items():
                file.append(f"arrays/{name}", values)
            for block in phi:
                for part, array in block.stored().items():
                    file.append(f"phi/{part}", array)


@dataclass(frozen=True, eq=False)
class Model(ModelHead):
    phi: Table  # (W, T) float32: p(w | t) within each modality, and zeros for a dead topic.

    @classmethod
    def of(cls, head: ModelHead, blocks: Iterator[Table]) -> Self:
        first = next(blocks)
        return cls(**vars(head), phi=joined(chain([first], blocks), len(head.vocabulary), first))

    def save(self, path: Path) -> None:
        self.write(path, [self.phi])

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
    try:
        return read_model(file_of(path))
    except DamageError as error:
        if not any(file_of(path).parent.glob("checkpoints/*")):
            raise
        raise InputError(f"{error} Repeat the command that trained it, to rebuild it.") from error


def read_model(path: Path) -> Model:
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        head, blocks = _contents(hdf5.Reader(file))
        return Model.of(head, blocks)


def verify_model(path: Path) -> None:
    """Raise as `read_model` would, without holding a dense phi whole."""
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        for _ in _contents(hdf5.Reader(file))[1]:
            pass


def _contents(reader: hdf5.Reader) -> tuple[ModelHead, Iterator[Table]]:
    """The head, and phi in blocks. The file has proved whole only when the blocks have ended."""
    is_first_version = reader.file.attrs["version"] == 1
    settings = trusted_settings(reader.json("settings"))
    files = dict.fromkeys(keys_of_paths(settings), "") if is_first_version else reader.json("files")
    head = ModelHead(
        vocabulary=Vocabulary.read(reader),
        reading=reader.json("reading"),
        settings=settings,
        files=files,
        history=reader.json("history"),
        modality_weights=reader.array("modality_weights"),
        topics=Topics._make(reader.array(f"topics/{name}") for name in Topics._fields),
        names=reader.json("topics/names"),
        arrays=reader.group("arrays"),
    )

    def blocks() -> Iterator[Table]:
        if "phi/topics" in reader.file:
            yield restored(reader.group("phi"), head.n_topics)
        else:
            for values in reader.blocks("phi/values"):
                yield restored({"values": values}, head.n_topics)
        if not is_first_version:
            reader.check_digest()

    return head, checked_blocks(head, blocks(), check_sums=is_first_version)
