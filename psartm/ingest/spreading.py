"""Dividing the reading of an input into tasks, each of which parses some stretches.

The stretches are the same with any runner. They come in the order of the input, and so does the
first error.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from socket import gethostname
from typing import Any, NamedTuple

from psartm.ingest import readers
from psartm.ingest.chunks import Group, groups_of
from psartm.ingest.drafts import ReadStretch, StretchReader, stretches_of
from psartm.ingest.input import Input
from psartm.ingest.origin import named_input
from psartm.ingest.readers import sections
from psartm.ingest.readers.sections import LineFile
from psartm.ingest.steps import Steps
from psartm.storage.lineage import NamedFile
from psartm.storage.portions import Portion
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper

# A file that cannot be divided is one task, unless it is over this many times one core's share.
MOST_SHARES = 1.5
# A section is one stretch, unless it has over this many times a stretch's usual documents.
STRETCHES_IN_SECTION = 4
MOSTLY = 0.9  # Threads read an input of which this share is plain.


class Inputs(NamedTuple):
    """What the reading finds out about the files. It is complete after the last stretch."""

    portions: list[Portion]
    named: list[NamedFile]


class _Read(NamedTuple):
    """The result of a task."""

    stretches: list[ReadStretch]
    portions: Mapping[int, list[Portion]] = {}  # By the number of each file that it has read whole.
    file: int | None = None  # The number of the file, if the task has read a section.


_Task = Callable[[StretchReader], Any]


def read_stretches(source: Input, inputs: Inputs, reader: StretchReader) -> Iterator[ReadStretch]:
    is_for_any_process = not (source.given or source.has_pipe or source.vectors.embedding)
    if is_for_any_process and source.formats <= readers.STREAMED:
        return _read_by_file(source, inputs, reader)
    return _read_in_turn(source, inputs, reader)


def _read_in_turn(source: Input, inputs: Inputs, reader: StretchReader) -> Iterator[ReadStretch]:
    """This process reads, and the tasks parse."""
    groups = source.groups_by_file(inputs.portions)
    for done in _results(_sent(groups, reader), source.counting_mapper, reader):
        yield from done.stretches
    inputs.named.extend(source.runner.map(named_input, source.paths))


def _read_by_file(source: Input, inputs: Inputs, reader: StretchReader) -> Iterator[ReadStretch]:
    """The tasks read the files themselves, wherever that shares out the work."""
    plan = _Plan(source, reader)
    mapper = partial(source.runner.map, label="Reading", holds_gil=plan.holds_gil)
    results = _results(plan.tasks(), mapper, reader)
    if plan.is_large:
        inputs.named.extend(islice(results, len(source.paths)))
    digested = {number: next(results) for number in plan.divided}
    n_read = dict.fromkeys(plan.divided, 0)
    for done in results:
        plan.portions.update(done.portions)
        if done.file is not None:
            n_read[done.file] += sum(own.n_documents for own in done.stretches)
        yield from done.stretches
    for number, portion in digested.items():
        if portion is None or portion.n_documents != n_read[number]:
            path = source.files[number]
            raise InputError(
                f"{path} is not the same on all ranks, or has changed while it was read."
            )
        plan.portions[number] = [portion]
    if not plan.is_large:
        inputs.named.extend(map(named_input, source.paths))
    for number in range(len(source.files)):
        inputs.portions.extend(plan.portions[number])


class _Plan:
    """The tasks of an input's files. The digests come first, since each takes a whole file."""

    def __init__(self, source: Input, reader: StretchReader) -> None:
        self._source = source
        self._reader = reader
        self._sizes = [path.stat().st_size for path in source.files]
        self.is_large = sum(self._sizes) > sections.SECTION_BYTES
        files = (sections.divided(path, source.options) for path in source.files)
        self.divided = {number: file for number, file in enumerate(files) if file}
        self.portions: dict[int, list[Portion]] = {}

    @property
    def holds_gil(self) -> bool:
        """Threads start at once, but help only if kernels do most of the work."""
        if self._reader.options.word_order:
            return True
        if Steps(self._source.runner, self._total).need_processes:
            return True
        plain = sum(file.size for file in self.divided.values() if file.is_plain)
        return plain < MOSTLY * self._total

    def tasks(self) -> Iterable[_Task]:
        """It is a list where possible, so that the progress has an end."""
        numbers = range(len(self._sizes))
        if self.is_large and not any(map(self._is_sent, numbers)):
            return list(self._tasks())
        return self._tasks()

    def _tasks(self) -> Iterator[_Task]:
        if self.is_large:
            yield from (partial(_name, path) for path in self._source.paths)
        yield from (partial(_digest, file) for file in self.divided.values())
        waiting: dict[int, Path] = {}
        for number, path in enumerate(self._source.files):
            is_whole = number not in self.divided and not self._is_sent(number)
            n_bytes = sum(map(self._sizes.__getitem__, [*waiting, number]))
            if waiting and (not is_whole or n_bytes > sections.SECTION_BYTES):
                yield partial(_read_files, waiting)
                waiting = {}
            if is_whole:
                waiting[number] = path
            elif file := self.divided.get(number):
                yield from (partial(_read_section, number, file, n) for n in file.sections)
            else:
                portions = self.portions.setdefault(number, [])
                documents = readers.read_documents([path], self._source.options, portions)
                yield from _sent(groups_of(documents), self._reader)
        if waiting:
            yield partial(_read_files, waiting)

    def _is_sent(self, number: int) -> bool:
        """Whether this process reads a file, and sends its documents to the tasks."""
        n_cores = self._source.runner.size
        if number in self.divided:
            return False
        if n_cores == 1:  # The progress then moves with each stretch.
            return True
        return self._sizes[number] * n_cores > MOST_SHARES * self._total

    @cached_property
    def _total(self) -> int:
        return sum(self._sizes)


def _results(tasks: Iterable[_Task], mapper: Mapper, reader: StretchReader) -> Iterator[Any]:
    errors: list[InputError] = []

    def until_error() -> Iterator[_Task]:
        try:
            yield from tasks
        except InputError as error:  # The runner reads ahead, and may yet find an earlier one.
            errors.append(error)

    items = tasks if isinstance(tasks, Sequence) else until_error()
    yield from mapper(partial(_run, reader), items)
    if errors:
        raise errors[0]


def _run(reader: StretchReader, task: _Task) -> Any:
    return task(reader)


def _sent(groups: Iterable[Group], reader: StretchReader) -> Iterator[_Task]:
    return (partial(_read_groups, own) for own in stretches_of(groups, reader.most_documents))


def _read_groups(stretch: list[Group], reader: StretchReader) -> _Read:
    return _Read([reader(stretch)])


def _read_files(paths: dict[int, Path], reader: StretchReader) -> _Read:
    stretches: list[ReadStretch] = []
    portions: dict[int, list[Portion]] = {number: [] for number in paths}
    for number, path in paths.items():
        _check_visible(path)
        groups = groups_of(readers.read_documents([path], reader.options, portions[number]))
        stretches += map(reader, stretches_of(groups, reader.most_documents))
    return _Read(stretches, portions)


def _read_section(number: int, file: LineFile, section: int, reader: StretchReader) -> _Read:
    def parsed(first_line: int) -> _Read:
        groups = groups_of(file.documents(section, first_line))
        stretches = stretches_of(groups, STRETCHES_IN_SECTION * reader.most_documents)
        return _Read(list(map(reader, stretches)), file=number)

    _check_visible(file.path)
    if not reader.options.word_order and (columns := file.columns(section)):
        return _Read([reader.of_columns(columns)], file=number)
    # Only an error needs the true number of its line, and that takes reading all earlier lines.
    with suppress(InputError):
        return parsed(1)
    return parsed(file.first_line(section))


def _name(path: Path, _reader: StretchReader) -> NamedFile:
    _check_visible(path)
    return named_input(path)


def _digest(file: LineFile, _reader: StretchReader) -> Portion | None:
    """It is None after an error, which is left to the sections, so that they name the first."""
    with suppress(InputError, OSError):
        return file.portion()
    return None


def _check_visible(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} is missing on {gethostname()}. All hosts must see it.")
