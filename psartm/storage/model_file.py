"""Writing and reading the model file. docs/formats.md describes its layout."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from psartm.storage import hdf5, stripes
from psartm.storage.lineage import Training, steps_from_json, steps_to_json
from psartm.storage.model import Model, ModelHead, Topics
from psartm.storage.model_checks import check_head, checked_blocks
from psartm.storage.stored_settings import keys_of_paths, trusted_settings, without_folders
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.table import Table, restored
from psartm.util.atomic import atomic_file
from psartm.util.errors import DamageError, InputError, PsartmError
from psartm.util.runner import IN_TURN, Runner
from psartm.util.splicing import splice

R = TypeVar("R")

FORMAT = hdf5.FileFormat("model", version=3, made_by="`psartm train`", has_digest=True)
IN_RUN = "model.h5"
TASKS_FOR_A_CORE = 4  # The rows of frequent words are far longer than the others.

RowsOf = Callable[[range], Iterable[Table]]  # It gives some rows of phi, in blocks.


def write_model(path: Path, head: ModelHead, phi: Iterable[Table]) -> None:
    """Write a model, with phi in blocks. The file appears only after it has been read back."""
    _write(path, head, lambda _: phi, [range(len(head.vocabulary))], IN_TURN)


def write_spread(path: Path, head: ModelHead, rows_of: RowsOf, runner: Runner) -> None:
    """Write the same file as `write_model`. Only the runner's tasks touch phi."""
    _write(path, head, rows_of, row_ranges(len(head.vocabulary), runner), runner)


def row_ranges(n_rows: int, runner: Runner) -> list[range]:
    """The rows of each task of a step over phi, which are whole stripes."""
    size = stripes.ROWS * -(-n_rows // (stripes.ROWS * TASKS_FOR_A_CORE * runner.size))
    return [range(first, min(first + size, n_rows)) for first in range(0, n_rows, size)]


def map_stripes(
    function: Callable[[Table], R], path: Path, head: ModelHead, rows: range, runner: Runner
) -> Iterator[R]:
    """Check each stripe that has some of these rows, and call the function with those."""
    path = path.absolute()
    width = head.n_topics
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        found = stripes.stripes_in(file, len(head.vocabulary))
    found = found[rows.start // stripes.ROWS : -(-rows.stop // stripes.ROWS)]

    def of_some(some: Sequence[stripes.Stripe]) -> list[R]:
        results = []
        with FORMAT.open(path) as file:
            for stripe in some:
                with hdf5.damage_reported(path):
                    table = stripe.read(file["phi"], width)
                first = stripe.rows.start
                results.append(function(table[max(rows.start - first, 0) : rows.stop - first]))
        return results

    size = len(found) // (TASKS_FOR_A_CORE * runner.size) + 1
    tasks = [found[first : first + size] for first in range(0, len(found), size)]
    return chain.from_iterable(runner.map(of_some, tasks))


def _write(
    path: Path, head: ModelHead, rows_of: RowsOf, tasks: list[range], runner: Runner
) -> None:
    """A stripe's place is known only when all are made, so they wait in a scratch folder."""

    def read_back(draft: Path) -> None:
        try:
            verify_model(draft, runner)
        except InputError as error:
            raise PsartmError(f"{path} did not read back as it was written. {error}") from error

    with atomic_file(path, read_back) as stream, runner.scratch(path.parent) as folder:
        made = runner.map(lambda rows: stripes.saved_stripes(folder, rows_of(rows)), tasks)
        saved = list(chain.from_iterable(made))
        arrays = {name: [stripe.parts[name] for stripe in saved] for name in saved[0].parts}
        offsets = {}
        with FORMAT.create(stream) as file:
            _write_head(file, head)
            file.append(stripes.DIGESTS, stripes.digests_of(saved))
            for name, parts in arrays.items():
                shape = sum(part.shape[0] for part in parts), *parts[0].shape[1:]
                offsets[name] = file.reserve(f"phi/{name}", shape, parts[0].dtype)
        for name, parts in arrays.items():
            stream.seek(offsets[name])
            splice([part.piece for part in parts], stream, runner)


def _write_head(file: hdf5.Writer, head: ModelHead) -> None:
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


def verify_model(path: Path, runner: Runner = IN_TURN) -> None:
    """Raise the errors that `read_model` would, but do not hold all of a dense phi in memory."""
    with FORMAT.open(path) as file, hdf5.damage_reported(path):
        reader = hdf5.Reader(file)
        head, blocks = contents_of(reader)
        if stripes.DIGESTS not in file:
            for _ in blocks:
                pass
            return
        reader.check_digest(stripes.DATASETS)
        check_head(head)
    for _ in map_stripes(len, path, head, range(len(head.vocabulary)), runner):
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
    arrays = reader.group("arrays")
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
        arrays=arrays,
        phi_smoothing=arrays.pop("floor", None),
    )

    def striped() -> Iterator[Table]:
        reader.check_digest(stripes.DATASETS)
        phi = reader.file["phi"]
        for stripe in stripes.stripes_in(reader.file, len(head.vocabulary)):
            yield stripe.read(phi, head.n_topics)

    def whole() -> Iterator[Table]:
        if "phi/topics" in reader.file:
            yield restored(reader.group("phi"), head.n_topics)
        else:
            for values in reader.blocks("phi/values"):
                yield restored({"values": values}, head.n_topics)
        if not is_first_version:
            reader.check_digest()

    blocks = striped() if stripes.DIGESTS in reader.file else whole()  # The latter up to version 2.
    return head, checked_blocks(head, blocks, check_sums=is_first_version)
