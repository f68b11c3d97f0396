"""The documents that a command's arguments name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import typer

from psartm.analysis.collection import Part, chunks_in, corpora_of, parts_of
from psartm.analysis.search.keeping import index_of_run, temporary_index
from psartm.analysis.search.ranking import Searcher
from psartm.cli.display import counted
from psartm.ingest.chunks import Group
from psartm.ingest.input import Input
from psartm.runtime.parallel import in_processes, in_threads
from psartm.runtime.signals import StopRequests
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.util.errors import RESUMABLE, InputError
from psartm.util.input_options import InputOptions


def input_of(
    paths: Sequence[Path],
    options: InputOptions,
    cores: int | None,
    stop: StopRequests | None = None,
) -> Input:
    """An input that is read in several processes, shows its progress, and obeys a stop signal."""

    def watch(groups: Iterator[Group]) -> Iterator[Group]:
        for group in counted(groups, "Documents", lambda own: len(own.documents)):
            if stop and stop.signal:
                raise typer.Exit(RESUMABLE)
            yield group

    return Input(paths, options, watch=watch, mapper=partial(in_processes, cores))


@dataclass
class Documents:
    """The documents to which a command applies a model."""

    model: Model
    inputs: Sequence[Path] | None
    options: InputOptions
    cores: int | None
    run: Path | None = None  # If no input is named, the documents of this run are read.

    @cached_property
    def source(self) -> Input:
        """The named files, which may be none."""
        named = input_of(self.inputs or (), self.options, self.cores)
        return named.for_model(self.model.reading, self.model.vocabulary)

    @cached_property
    def paths(self) -> Sequence[Path]:
        """The named files, or else every corpus of the run that is at hand."""
        return self.inputs or (corpora_of(self.run) if self.run else ())

    def chunks(self, in_order: bool = True) -> Iterator[Chunk]:
        """If their order does not matter, the batches of a corpus file are used as they are."""
        source = replace(self.source, paths=self.paths)
        if not in_order and source.formats == {"corpus"}:
            yield from counted(chunks_in(source.paths), "Batches")
        else:
            yield from source.chunks()

    def parts(self, in_order: bool = True, *, words_only: bool = False) -> Iterator[Part]:
        """The chunks with their topics. With `words_only`, no other modality enters theta."""
        mapper = partial(in_threads, self.cores)
        found = parts_of(self.model, self.chunks(in_order), mapper, words_only=words_only)
        if (first := next(found, None)) is None:
            raise InputError("The input is empty: there are no documents.")
        yield first
        yield from found

    def searcher(self) -> Searcher:
        """The run's own documents are indexed only once. Named ones are indexed each time."""
        mapper = partial(in_threads, self.cores)
        if self.run and not self.inputs:
            watch = partial(counted, label="Indexing for this and later searches. Batches")
            index = index_of_run(self.run, self.model, mapper, watch)
        else:
            index = temporary_index(self.model, self.chunks(in_order=False), mapper)
        return Searcher(self.model, index, self.source.tokenizer)
