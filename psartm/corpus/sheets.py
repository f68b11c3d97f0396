"""Tables in CSV or TSV, as spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from psartm.corpus.document import MAX_TOKEN, canonical
from psartm.corpus.lines import MAX_LINE, line_error, number_at, read_lines
from psartm.errors import InputError

DELIMITERS = ",;\t"
HEADER_WITHIN = 20  # Lines. Those above the header, such as a title, are left out.


def is_sheet(path: Path) -> bool:
    return not {"csv", "tsv"}.isdisjoint(path.name.lower().split(".")[1:])


def heading(name: str) -> str:
    """One spelling for a column's name."""
    return " ".join(canonical(name[:MAX_TOKEN]).casefold().split())


class Sheet:
    """The header is the first line that names the required columns. It shows the delimiter too."""

    def __init__(self, path: Path, required: Sequence[str], advice: str = "") -> None:
        self.path = path
        csv.field_size_limit(MAX_LINE)
        rest = read_lines(path)  # Only once, since it may be a pipe.
        start = list(islice(rest, HEADER_WITHIN))
        splits = [
            (
                number,
                delimiter,
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []),
            )
            for number, line in start
            for delimiter in DELIMITERS
        ]
        wanted = set(map(heading, required))
        fitting = [split for split in splits if wanted <= set(map(heading, split[2]))]
        if not fitting:
            widest = max(
                (cells for _, _, cells in splits[: 2 * len(DELIMITERS)]), key=len, default=[]
            )
            raise InputError(
                f"{path} needs a header with {' and '.join(map(repr, required))}. "
                f"It begins with {', '.join(map(repr, widest)) or 'nothing':.200}{advice}."
            )
        self._line, self._delimiter, cells = min(fitting, key=lambda s: (s[0], -len(s[2])))
        self._lines = chain(start[self._line :], rest)
        self.names = [cell.strip() for cell in cells]
        self.columns = list(map(heading, cells))
        if len(cells) == 1:  # Whichever delimiter the writer had, it is not in this file.
            self._delimiter = "\0"

    def column(self, name: str) -> int | None:
        if self.columns.count(heading(name)) > 1:
            raise line_error(self.path, self._line, f"two columns are called {name!r}")
        return self.columns.index(heading(name)) if heading(name) in self.columns else None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row and the line on which it starts. Empty rows and repeated headers are none."""
        lines = (f"{line.rstrip(' ')}\n" for _, line in self._lines)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        number = self._line + 1
        width = len(self.columns)
        named = max(column for column, name in enumerate(self.columns, 1) if name)
        try:
            for cells in reader:
                if any(stripped := list(map(str.strip, cells))) and stripped != self.names:
                    if len(cells) < named or any(stripped[width:]):
                        raise csv.Error(f"this row has {len(cells)} cells, and the header {width}")
                    yield number, cells + [""] * (width - len(cells))
                number = self._line + reader.line_num + 1
        except csv.Error as error:
            advice = 'Put a cell that holds a delimiter or a " in quotes, and double its own "'
            raise line_error(self.path, number, f"{error}. {advice}") from error

    def number(self, line: int, cell: str) -> float:
        """Where cells are divided by semicolons, the decimal mark is a comma."""
        return number_at(
            self.path, line, cell.replace(",", ".") if self._delimiter == ";" else cell
        )
