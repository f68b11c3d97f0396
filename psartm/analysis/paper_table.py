"""A table for a paper, as Markdown or LaTeX, or for other programs as CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from psartm.analysis import latex
from psartm.analysis.latex import Cells
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.iterables import in_groups
from psartm.util.spreadsheet import check_replaceable, csv_bytes


class Layout(NamedTuple):
    """A table as a reader sees it."""

    caption: str
    rows: Iterator[Cells]  # The first is the heading.
    widths: Sequence[float]  # Each column's part of the page.
    are_numbers: bool  # Whether the columns after the first are set to the right.


class TableKind(NamedTuple):
    """The tables of one command. Such a file replaces no other kind of file."""

    command: str
    csv_starts: tuple[bytes, ...]

    def check(self, path: Path) -> None:
        starts = {".csv": self.csv_starts}
        for ending, mark in self._marks.items():
            starts[ending] = (mark.encode(),)
        if path.suffix.lower() not in starts:
            raise InputError(
                f"The name of a table ends in {', '.join(starts)}, and {path} does not."
            )
        check_replaceable(path, *starts[path.suffix.lower()])

    def write(self, path: Path, records: Iterable[Sequence[Any]], layout: Layout) -> None:
        """`records` are the lines of a CSV file. The name's ending decides the format."""
        self.check(path)
        kind = path.suffix.lower()
        with atomic_file(path) as file:
            if kind == ".csv":
                file.writelines(map(csv_bytes, in_groups(records, 1000)))
                return
            if kind == ".md":
                lines = _markdown(layout)
            else:
                rows = list(layout.rows)
                lines = latex.lines_of(rows, layout.caption, layout.widths, layout.are_numbers)
            for line in chain([self._marks[kind]], lines):
                file.write(f"{line}\n".encode(errors="backslashreplace"))

    @property
    def _marks(self) -> dict[str, str]:
        return {".md": f"<!-- psartm {self.command} -->", ".tex": f"% psartm {self.command}"}


def one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown(layout: Layout) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~!@^]", r"\\\g<0>", one_line(text))

    def line(cells: Cells) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    heading = next(layout.rows)
    yield from ("", escaped(layout.caption), "", line(heading))
    rule = "| ---: " if layout.are_numbers else "| --- "
    yield "| --- " + rule * (len(heading) - 1) + "|"
    yield from map(line, layout.rows)
