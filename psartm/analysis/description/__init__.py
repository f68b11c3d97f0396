"""How a model was made: as facts, as a paragraph for a paper, and as a command."""

from pathlib import Path
from typing import Any

from psartm.analysis.description.command import Command
from psartm.analysis.description.files import FileFinder
from psartm.analysis.description.paragraph import paragraph
from psartm.storage.hdf5.contents import ContentDigest
from psartm.storage.lineage import Training, steps_to_json
from psartm.storage.model import Model


def description(model: Model, path: Path | None) -> dict[str, Any]:
    """The facts as JSON. One that the files do not hold is None, and a note says why.

    `path` is the model's run folder or file, near which its inputs are looked for.
    """
    trainings = [step for step in model.steps if isinstance(step, Training)]
    origins = [step.origin for step in trainings if step.origin]
    inputs = [file.model_dump() for origin in origins for file in origin.inputs]
    first = trainings[0].origin
    command = Command(model, FileFinder(model, path))
    return {
        "methods": paragraph(model),
        "command": command.text,
        "output": command.output,
        "checksum": checksum(model),
        "notes": [*_unknown(trainings), *command.notes],
        "version": model.steps[-1].version,
        "inputs": inputs if origins else None,
        "tokenizer": model.reading["tokenizer"],
        "filters": first and first.model_dump()["filters"],
        "settings": model.steps[-1].settings,
        "steps": steps_to_json(model.steps),
    }


def checksum(model: Model) -> str:
    """A SHA-256 of phi alone, by which two models can be compared whatever their files' names."""
    digest = ContentDigest()
    table = model.phi.table
    for first in range(0, len(table), 1024):
        for name, values in table[first : first + 1024].stored().items():
            digest.add(name, values)
    if model.phi.smoothing is not None:
        digest.add("floor", model.phi.smoothing)
    return digest.hexdigest()


def _unknown(trainings: list[Training]) -> list[str]:
    notes = []
    if trainings[0].version is None:
        updates = ", or the trainings before its last update" if trainings[0].is_update else ""
        notes.append(f"A model of format version 1 does not record the version of psartm{updates}.")
    if not all(step.origin for step in trainings):
        notes.append(
            "The input files and the filters are not known: "
            "a corpus of format version 1 does not record them."
        )
    return notes
