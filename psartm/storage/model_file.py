"""Writing and reading the model file. docs/formats.md describes its layout."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from psartm.storage import hdf5
from psartm.storage.lineage import Training, edits_that_split, steps_from_json, steps_to_json
from psartm.storage.model import Model, ModelHead, Topics
from psartm.storage.model_checks import checked_blocks
from psartm.storage.places import IN_RUN
from psartm.storage.stored_settings import keys_of_paths, trusted_settings, without_folders
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.table import Table, restored
from psartm.util.atomic import atomic_file
from psartm.util.errors import DamageError, InputError, PsartmError

FORMAT = hdf5.FileFormat("model", version=3, made_by="`psartm train`", has_digest=True)


def write_model(path: Path, head: ModelHead, phi: Iterable[Table]) -> None:
    """Write a model, with phi in blocks. The file appears only after it has been read back."""

    def read_back(draft: Path) -> None:
        try:
            verify_model(draft)
        except InputError as error:
            raise PsartmError(f"{path} did not read back as it was written. {error}") from error

    # A reader of version 2 would overlook a split, and misreport how the model was made.
    version = 3 if edits_that_split(head.steps) else head.vocabulary.file_version
    with atomic_file(path, read_back) as stream, FORMAT.create(stream, version) as file:
        head.vocabulary.write(file)
        file.json("reading", head.reading)
        file.json("settings", without_folders(head.settings, head.files))
        file.json("files", head.files)
        file.json("history", head.history)
        file.json("steps", steps_to_json(head.steps))
        file.append("modality_weights", head.modality_weights)
        for name, values in head.topics._asdict().items():
            file.append(f"topics/{name}", values)
        file.json("topics/names", head.names)
        for name, values in head.arrays.items():
            file.append(f"arrays/{name}", values)
        if head.phi_smoothing is not None:
            file.append("arrays/floor", head.phi_smoothing)
        for block in phi:
            for part, array in block.stored().items():
                file.append(f"phi/{part}", array)


def save_model(path: Path, model: Model) -> None:
    write_model(path, model, [model.phi.table])


def file_of(path: Path) -> Path:
    """The model file that a path stands for. The path may be a run folder."""
    return path / IN_RUN if path.is_dir() else path


def finished_model(path: Path) -> Model:
    """Read the model from a model file, or from the folder of a finished run."""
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
        head, blocks = contents_of(hdf5.Reader(file))
        return Model.of(head, blocks)


def verify_model(path: Path) -> None:
    """Raise the errors that `read_model` would, but do not hold all of a dense phi in memory."""
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        for _ in contents_of(hdf5.Reader(file))[1]:
            pass


def contents_of(reader: hdf5.Reader) -> tuple[ModelHead, Iterator[Table]]:
    """The head, and the blocks of phi. The file is verified only after the last block is read."""
    is_first_version = reader.file.attrs["version"] == 1
    settings = trusted_settings(reader.json("settings"))
    files = dict.fromkeys(keys_of_paths(settings), "") if is_first_version else reader.json("files")
    history = reader.json("history")
    if "steps" in reader.file:
        steps = steps_from_json(reader.json("steps"))
    else:
        shown = without_folders(settings, files)
        steps = [Training(version=None, settings=shown, files=files, passes=len(history))]
    head = ModelHead(
        vocabulary=Vocabulary.read(reader),
        reading=reader.json("reading"),
        settings=settings,
        files=files,
        history=history,
        steps=steps,
        modality_weights=reader.array("modality_weights"),
        topics=Topics._make(reader.array(f"topics/{name}") for name in Topics._fields),
        names=reader.json("topics/names"),
        arrays=(arrays := reader.group("arrays")),
        phi_smoothing=arrays.pop("floor", None),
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
