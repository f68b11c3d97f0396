"""The documents that a command's arguments name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import typer

from psartm.analysis.collection import Part, chunks_in, corpora_of, parts_of
from psartm.analysis.corpora import Corpora
from psartm.analysis.ids import with_distinct_ids
from psartm.analysis.search.keeping import index_of_run, temporary_index
from psartm.analysis.search.ranking import Searcher
from psartm.cli.display import counted, note
from psartm.ingest.chunks import Group
from psartm.ingest.input import Input
from psartm.runtime.parallel import in_processes, in_threads
from psartm.runtime.signals import StopRequests
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.util.errors import RESUMABLE, InputError
from psartm.util.input_options import READ_KEYS, InputOptions

DATE_KEYS = {"date_field", "date_format", "earliest_year"}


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

    return Input(paths, options, watch=watch, mapper=partial(in_processes, cores), cores=cores)


def import_options(
    model: Model, inputs: Sequence[Path] | None, given: InputOptions
) -> InputOptions:
    """If no dates are being imported, the options for dates are meant for a compared field."""
    if inputs and (given.date_field or model.reading.get("date_field")):
        return given
    return InputOptions.of(given.given(set(READ_KEYS) - DATE_KEYS))


@dataclass
class Documents:
    """The documents to which a command applies a model."""

    model: Model
    inputs: Sequence[Path] | None
    options: InputOptions
    cores: int | None
    run: Path | None = None  # If no input is named, the documents of this run are read.
    embeds: bool = True  # A command that reads the words alone need not wait for vectors.

    @cached_property
    def source(self) -> Input:
        """The named files, which may be none."""
        named = input_of(self.inputs or (), self.options, self.cores)
        model = self.model
        source = named.for_model(model.reading, model.vocabulary, uses_vectors=model.uses_vectors)
        return source if self.embeds else source.without_embedding()

    @cached_property
    def paths(self) -> Sequence[Path]:
        """The named files, or else every corpus of the run that is at hand."""
        return self._corpora.paths if self._corpora else self.source.paths

    def chunks(self, in_order: bool = True) -> Iterator[Chunk]:
        """If their order does not matter, the batches of a corpus file are used as they are."""
        if self._corpora is None:
            yield from self.source.chunks()
        elif in_order or self.source.vectors.places_anew:
            source = replace(self.source, paths=self.paths)
            yield from self._corpora.without_repeats(source.chunks())
        else:
            yield from counted(chunks_in(self._corpora), "Batches")

    def named_chunks(self, in_order: bool = True) -> Iterator[Chunk]:
        """The chunks, in which documents of different inputs never have the same id."""
        chunks = self.chunks(in_order)
        if self._corpora:
            return self._corpora.with_distinct_ids(chunks)
        return with_distinct_ids(chunks) if len(self.paths) > 1 else chunks

    def parts(self, in_order: bool = True, *, words_only: bool = False) -> Iterator[Part]:
        """The chunks with their topics. With `words_only`, no label or other tag enters theta."""
        mapper = partial(in_threads, self.cores)
        found = parts_of(self.model, self.named_chunks(in_order), mapper, words_only=words_only)
        if (first := next(found, None)) is None:
            raise InputError("The input is empty: there are no documents.")
        yield first
        yield from found

    def searcher(self) -> Searcher:
        """The run's own documents are indexed only once. Named ones are indexed each time."""
        mapper = partial(in_threads, self.cores)
        if self.run and not self.inputs:
            watch = partial(counted, label="Indexing for this and later searches. Batches")
            index = index_of_run(self.run, self.model, mapper, watch, _note_index)
        else:
            index = temporary_index(self.model, self.named_chunks(in_order=False), mapper)
        return Searcher(self.model, index, self.source.tokenizer)

    @cached_property
    def _corpora(self) -> Corpora | None:
        """The corpus files that hold the documents, if no other kind of input is named."""
        if self.run and not self.inputs:
            return corpora_of(self.run)
        return Corpora(self.source.paths) if self.source.formats == {"corpus"} else None


def _note_index(path: Path) -> None:
    note(f"The index is kept in {path} for later searches. It quotes no text.")
