"""Dividing the reading of an input into tasks, each of which counts some stretches.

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
from psartm.ingest.input import Input
from psartm.ingest.origin import named_input
from psartm.ingest.readers import sections
from psartm.ingest.readers.sections import LineFile
from psartm.ingest.steps import Steps
from psartm.ingest.stretches import CountedStretch, StretchCounter, stretches_of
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


class _Counted(NamedTuple):
    """The result of a task."""

    stretches: list[CountedStretch]
    portions: Mapping[int, list[Portion]] = {}  # By the number of each file that it has read whole.
    file: int | None = None  # The number of the file, if the task has read a section.


_Task = Callable[[StretchCounter], Any]


def can_be_spread(source: Input) -> bool:
    """Whether any process can read the input, and reading its start a second time is cheap."""
    if source.given or source.has_pipe or source.vectors.embedding:
        return False
    return source.formats <= readers.STREAMED


def counted_in_turn(
    groups: Iterable[Group], source: Input, inputs: Inputs, counter: StretchCounter
) -> Iterator[CountedStretch]:
    """This process reads, and the tasks count."""
    for counted in _results(_sent(groups, counter), source.counting_mapper, counter):
        yield from counted.stretches
    inputs.named.extend(source.runner.map(named_input, source.paths))


def counted_by_file(
    source: Input, inputs: Inputs, counter: StretchCounter
) -> Iterator[CountedStretch]:
    """The tasks read the files themselves, wherever that shares out the work."""
    plan = _Plan(source, counter)
    mapper = partial(source.runner.map, label="Reading", holds_gil=plan.holds_gil)
    results = _results(plan.tasks(), mapper, counter)
    if plan.is_large:
        inputs.named.extend(islice(results, len(source.paths)))
    digested = {number: next(results) for number in plan.divided}
    n_counted = dict.fromkeys(plan.divided, 0)
    for counted in results:
        plan.portions.update(counted.portions)
        if counted.file is not None:
            n_counted[counted.file] += sum(own.tally.n_documents for own in counted.stretches)
        yield from counted.stretches
    for number, portion in digested.items():
        if portion is None or portion.n_documents != n_counted[number]:
            path = source.paths[number]
            raise InputError(
                f"{path} is not the same on all ranks, or has changed while it was read."
            )
        plan.portions[number] = [portion]
    if not plan.is_large:
        inputs.named.extend(map(named_input, source.paths))
    for number in range(len(source.paths)):
        inputs.portions.extend(plan.portions[number])


class _Plan:
    """The tasks of an input's files. The digests come first, since each takes a whole file."""

    def __init__(self, source: Input, counter: StretchCounter) -> None:
        self._source = source
        self._counter = counter
        self._sizes = [path.stat().st_size for path in source.paths]
        self.is_large = sum(self._sizes) > sections.SECTION_BYTES
        files = (sections.divided(path, source.options) for path in source.paths)
        self.divided = {number: file for number, file in enumerate(files) if file}
        self.portions: dict[int, list[Portion]] = {}

    @property
    def holds_gil(self) -> bool:
        """Threads start at once, but help only if kernels do most of the work."""
        if self._counter.options.word_order or not self._counter.tokenizer.is_compiled:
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
        paths = self._source.paths
        if self.is_large:
            yield from (partial(_name, path) for path in paths)
        yield from (partial(_digest, file) for file in self.divided.values())
        waiting: dict[int, Path] = {}
        for number, path in enumerate(paths):
            is_whole = number not in self.divided and not self._is_sent(number)
            n_bytes = sum(map(self._sizes.__getitem__, [*waiting, number]))
            if waiting and (not is_whole or n_bytes > sections.SECTION_BYTES):
                yield partial(_count_files, waiting)
                waiting = {}
            if is_whole:
                waiting[number] = path
            elif file := self.divided.get(number):
                yield from (partial(_count_section, number, file, n) for n in file.sections)
            else:
                portions = self.portions.setdefault(number, [])
                documents = readers.read_documents([path], self._source.options, portions)
                yield from _sent(groups_of(documents), self._counter)
        if waiting:
            yield partial(_count_files, waiting)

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


def _results(tasks: Iterable[_Task], mapper: Mapper, counter: StretchCounter) -> Iterator[Any]:
    errors: list[InputError] = []

    def until_error() -> Iterator[_Task]:
        try:
            yield from tasks
        except InputError as error:  # The runner reads ahead, and may yet find an earlier one.
            errors.append(error)

    items = tasks if isinstance(tasks, Sequence) else until_error()
    yield from mapper(partial(_run, counter), items)
    if errors:
        raise errors[0]


def _run(counter: StretchCounter, task: _Task) -> Any:
    return task(counter)


def _sent(groups: Iterable[Group], counter: StretchCounter) -> Iterator[_Task]:
    return (partial(_count_groups, own) for own in stretches_of(groups, counter.most_documents))


def _count_groups(stretch: list[Group], counter: StretchCounter) -> _Counted:
    return _Counted([counter(stretch)])


def _count_files(paths: dict[int, Path], counter: StretchCounter) -> _Counted:
    stretches: list[CountedStretch] = []
    portions: dict[int, list[Portion]] = {number: [] for number in paths}
    for number, path in paths.items():
        _check_visible(path)
        groups = groups_of(readers.read_documents([path], counter.options, portions[number]))
        stretches += map(counter, stretches_of(groups, counter.most_documents))
    return _Counted(stretches, portions)


def _count_section(number: int, file: LineFile, section: int, counter: StretchCounter) -> _Counted:
    def counted(first_line: int) -> _Counted:
        groups = groups_of(file.documents(section, first_line))
        stretches = stretches_of(groups, STRETCHES_IN_SECTION * counter.most_documents)
        return _Counted(list(map(counter, stretches)), file=number)

    _check_visible(file.path)
    if not counter.options.word_order and (columns := file.columns(section)):
        return _Counted([counter.of_columns(columns)], file=number)
    # Only an error needs the true number of its line, and that takes reading all earlier lines.
    with suppress(InputError):
        return counted(1)
    return counted(file.first_line(section))


def _name(path: Path, _counter: StretchCounter) -> NamedFile:
    _check_visible(path)
    return named_input(path)


def _digest(file: LineFile, _counter: StretchCounter) -> Portion | None:
    """It is None after an error, which is left to the sections, so that they name the first."""
    with suppress(InputError, OSError):
        return file.portion()
    return None


def _check_visible(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} is missing on {gethostname()}. All hosts must see it.")
