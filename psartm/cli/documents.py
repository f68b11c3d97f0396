"""The documents that a command names, as its model reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from psartm.analysis.collection import Part, parts_of
from psartm.cli.display import counted
from psartm.ingest.chunks import Group, encode, groups_of
from psartm.ingest.intake import Intake
from psartm.ingest.intake_options import ReadOptions
from psartm.ingest.readers import format_of
from psartm.ingest.reading import Reading
from psartm.runtime.parallel import in_processes, in_threads
from psartm.storage.chunk import Chunk, stored_chunks
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.storage.run_folder import RunFolder
from psartm.training.resuming import corpus_of
from psartm.util.errors import InputError


def intake_of(inputs: Sequence[Path], cores: int | None) -> Intake:
    return Intake(
        inputs, watch=partial(counted, label="Documents"), mapper=partial(in_processes, cores)
    )


@dataclass
class Documents:
    model: Model
    inputs: Sequence[Path] | None
    options: ReadOptions
    cores: int | None
    run: Path | None = None  # Its corpus stands in for missing inputs.

    @cached_property
    def reading(self) -> Reading:
        base = Reading.from_json(self.model.reading).with_modalities(self.model.vocabulary)
        return Intake(self.inputs or ()).reading(self.options, base)

    @cached_property
    def paths(self) -> Sequence[Path]:
        if self.inputs or not self.run:
            return self.inputs or ()
        if not self.run.is_dir():
            raise InputError(f"{self.run} is a model without documents. Name some.")
        return [corpus_of(RunFolder(self.run))]

    def groups(self) -> Iterator[Group]:
        return groups_of(intake_of(self.paths, self.cores).documents(self.reading))

    def chunks(self, in_order: bool = True) -> Iterator[Chunk]:
        path, *others = self.paths
        if not in_order and not others and format_of(path, self.reading) == "corpus":
            with Corpus(path) as corpus:
                yield from counted(stored_chunks(corpus), "Batches")
        else:
            yield from in_processes(self.cores, partial(encode, self.reading), self.groups())

    def parts(self, in_order: bool = True) -> Iterator[Part]:
        found = parts_of(self.model, self.chunks(in_order), partial(in_threads, self.cores))
        if (first := next(found, None)) is None:
            raise InputError("The input is empty: there are no documents.")
        yield first
        yield from found
