"""The documents that a command's arguments name."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from psartm.analysis.collection import Collection, corpora_of, stored, streamed
from psartm.analysis.corpora import Corpora
from psartm.analysis.ids import with_distinct_ids
from psartm.analysis.parts import Lens
from psartm.analysis.search.keeping import index_of_run, temporary_index
from psartm.analysis.search.ranking import Searcher
from psartm.cli.display import note
from psartm.ingest.input import Input
from psartm.storage.model import Model
from psartm.storage.model_file import file_of, read_model
from psartm.training.loading import load_model
from psartm.util.errors import InputError
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import warnings_copied_to
from psartm.util.runner import Runner

DATE_KEYS = {"date_field", "date_format", "earliest_year"}


def model_for(runner: Runner, path: Path) -> Model:
    """Load a model. The other ranks read its file themselves, so rank 0 need not send it."""
    file = file_of(path).absolute()
    stamp = _stamp(file)
    doubts: list[str] = []
    with warnings_copied_to(doubts.append):
        model = load_model(path)
    if not doubts:  # Otherwise the model is that of a checkpoint.
        runner.share(model.phi, lambda: _read_again(file, stamp).phi)
        runner.share(model.vocabulary, lambda: _read_again(file, stamp).vocabulary)
    return model


@cache
def _read_again(file: Path, stamp: tuple[int, int] | None) -> Model:
    model = read_model(file)
    if _stamp(file) != stamp:
        raise InputError(f"{file} has changed, or is not the same file on all hosts.")
    return model


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        facts = file.stat()
        return facts.st_size, facts.st_mtime_ns
    return None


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
    runner: Runner
    cores: int | None
    run: Path | None = None  # If no input is named, the documents of this run are read.
    embeds: bool = True  # A command that reads the words alone need not wait for vectors.

    @cached_property
    def source(self) -> Input:
        """The named files, which may be none."""
        # A rank does not know its share of the cores when it embeds, so it takes one unless told.
        cores = (self.cores or 1) if self.runner.has_ranks else self.cores
        named = Input(self.inputs or (), self.options, runner=self.runner, cores=cores)
        model = self.model
        source = named.for_model(model.reading, model.vocabulary, uses_vectors=model.uses_vectors)
        return source if self.embeds else source.without_embedding()

    @cached_property
    def paths(self) -> Sequence[Path]:
        """The named files, or else every corpus of the run that is at hand."""
        return self._corpora.paths if self._corpora else self.source.paths

    def collection(self, *, distinct_ids: bool = False) -> Collection:
        """With `distinct_ids`, documents of different inputs never have the same id."""
        source = self.source
        corpora = self._corpora
        lens = Lens(self.model, source.options.date_field)
        if corpora and not source.vectors.places_anew:
            run = None if self.inputs else self.run
            return stored(lens, corpora, self.runner, run=run, distinct_ids=distinct_ids)
        if corpora:
            chunks = corpora.without_repeats(replace(source, paths=self.paths).chunks())
            chunks = corpora.with_distinct_ids(chunks) if distinct_ids else chunks
        elif distinct_ids and len(self.paths) > 1:
            chunks = with_distinct_ids(source.chunks())
        elif self.runner.has_ranks:  # So the counts need not travel to rank 0 and back.
            source = self.runner.held.enter_context(source.opened())
            return streamed(lens, source.groups(), self.runner, source.encode)
        else:
            chunks = source.chunks()
        return streamed(lens, chunks, self.runner)

    def searcher(self) -> Searcher:
        """The run's own documents are indexed only once. Named ones are indexed each time."""
        if self.run and not self.inputs:
            index = index_of_run(self.run, self.model, self.runner, _note_index)
        else:
            index = temporary_index(self.collection(distinct_ids=True))
        return Searcher(self.model, index, self.source.tokenizer)

    @cached_property
    def _corpora(self) -> Corpora | None:
        """The corpus files that hold the documents, if no other kind of input is named."""
        if self.run and not self.inputs:
            return corpora_of(self.run)
        return Corpora(self.source.paths) if self.source.formats == {"corpus"} else None


def _note_index(path: Path) -> None:
    note(f"The index is kept in {path} for later searches. It quotes no text.")
