"""Counting all stretches of an input: in this process, in its children, or on many MPI ranks.

Each way gives the stretches in the order of the input, and raises the input's first error.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from socket import gethostname
from typing import NamedTuple

from psartm.ingest import readers
from psartm.ingest.chunks import Group, groups_of
from psartm.ingest.stretches import CountedStretch, StretchCounter, stretches_of
from psartm.storage.portions import Portion
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.iterables import Mapper
from psartm.util.runner import Runner

# Each rank that has a share of a file reads all of it. With more ranks than this, the reading would
# take longer than the counting.
MOST_SHARES = 16


class Share(NamedTuple):
    """Every nth stretch of one file.

    The rank passes over the other stretches without parsing them. So it needs no guess at where a
    record starts in a compressed or quoted file, and it knows the number of each line.
    """

    path: Path
    options: InputOptions
    number: int
    n_shares: int
    counter: StretchCounter

    def counted(self) -> Iterator[CountedStretch | list[Portion]]:
        """The share's stretches, and then the file's portions."""
        if not self.path.exists():
            raise InputError(f"{self.path} is missing on {gethostname()}. All hosts must see it.")
        portions: list[Portion] = []
        groups = groups_of(readers.read_documents([self.path], self.options, portions))
        for number, stretch in enumerate(stretches_of(groups, self.counter.most_documents)):
            if number % self.n_shares == self.number:
                yield self.counter(stretch)
        yield portions


def _until_error(share: Share) -> list[CountedStretch | list[Portion] | InputError]:
    """Another share of the file may have an earlier error."""
    found: list[CountedStretch | list[Portion] | InputError] = []
    try:
        found.extend(share.counted())
    except InputError as error:
        found.append(error)
    return found


def _raising(
    found: Iterable[CountedStretch | list[Portion] | InputError],
) -> Iterator[CountedStretch | list[Portion]]:
    for own in found:
        if isinstance(own, InputError):
            raise own
        yield own


def counted_in_turn(
    groups: Iterable[Group], mapper: Mapper, counter: StretchCounter
) -> Iterator[CountedStretch]:
    """This process reads, and the mapper counts."""
    errors: list[InputError] = []

    def stretches() -> Iterator[list[Group]]:
        try:
            yield from stretches_of(groups, counter.most_documents)
        except InputError as error:  # The mapper reads ahead, and may yet find an earlier one.
            errors.append(error)

    yield from mapper(counter, stretches())
    if errors:
        raise errors[0]


def counted_on_ranks(
    paths: Sequence[Path],
    options: InputOptions,
    runner: Runner,
    portions: list[Portion],
    counter: StretchCounter,
) -> Iterator[CountedStretch]:
    """The ranks read the files themselves. Each file's portions are added to `portions`."""
    sizes = [path.stat().st_size for path in paths]
    wanted = [round(runner.size * size / max(sum(sizes), 1)) for size in sizes]
    n_shares = [
        min(max(n, 1), MOST_SHARES) if readers.format_of(path, options) in readers.SHARED else 1
        for path, n in zip(paths, wanted, strict=True)
    ]
    shares = [
        Share(path, options, number, n, counter)
        for path, n in zip(paths, n_shares, strict=True)
        for number in range(n)
    ]
    results = map(_raising, runner.map(_until_error, shares, "Reading", holds_gil=True))
    for path, n in zip(paths, n_shares, strict=True):
        turns = cycle([next(results) for _ in range(n)])
        while isinstance(found := next(next(turns)), CountedStretch):
            yield found
        if any(next(next(turns)) != found for _ in range(n - 1)):
            raise InputError(
                f"{path} is not the same on all ranks, or has changed while it was read."
            )
        portions += found
