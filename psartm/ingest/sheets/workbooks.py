"""Finding and reading the one sheet of a workbook that holds the table."""

import pickle
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from psartm.ingest.sheets.table import (
    HEADER_WITHIN,
    Header,
    Row,
    Table,
    filled_columns,
    find_header,
    numbered_header,
)
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

SUFFIXES = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
# Reading may use MEMORY bytes, and MEMORY_PER_BYTE more for each byte of the file.
MEMORY = 512 * 2**20
MEMORY_PER_BYTE = 50

_CHILD = Path(__file__).with_name("workbook_child.py")


class Worksheet(Table):
    """A table in a workbook. Cells to the right of its header are notes, and are left out."""

    def __init__(self, path: Path, name: str, header: Header, rows: Iterator[Row]) -> None:
        width = len(header.names)
        own = ((line, cells[:width]) for line, cells in rows)
        body = ((line, cells + [""] * (width - len(cells))) for line, cells in own if any(cells))
        super().__init__(path, header, body)
        self._name = name

    def error(self, line: int, cause: object) -> InputError:
        return InputError(f"{self.path}, sheet {self._name!r}, row {line}: {cause}.")

    def is_text(self, mark: str) -> bool:
        """A workbook has real empty cells, so only an error, which arrives as #N/A, is no text."""
        return not mark.startswith("#")


@contextmanager
def open_worksheet(
    path: Path, required: Sequence[str], advice: str, options: InputOptions
) -> Iterator[Worksheet]:
    """Open the sheet that the options name, or else the one visible sheet that has the columns."""
    name = options.sheet
    with _child(path, name) as (send, receive):
        names, starts = receive()
        if name and not starts:
            raise InputError(f"{path} has no sheet {name!r}. It has {_listed(names)}.")
        tried = ((own, _header(rows, required, options.no_header)) for own, rows in starts.items())
        headers = {own: header for own, header in tried if header}
        if len(headers) > 1:
            raise InputError(f"{path} has the tables {_listed(headers)}. Choose one with --sheet.")
        if not headers:
            wanted = " and ".join(map(repr, required)) or "a row"
            found = (
                f"{own!r} begins with {_listed(rows[0][1])}" for own, rows in starts.items() if rows
            )
            seen = ", and ".join(found) or "It shows no filled cell"
            raise InputError(f"{path} has no sheet with {wanted}. {seen:.400}{advice}.")
        [(chosen, header)] = headers.items()
        send((chosen, header.line))
        rows = (row for some in iter(receive, []) for row in some)
        yield Worksheet(path, chosen, header, rows)


def _header(start: list[Row], required: Sequence[str], no_header: bool) -> Header | None:
    width = max(filled_columns(start), default=-1) + 1
    if no_header:
        return numbered_header(width, required)
    header = find_header([(n, cells + [""] * (width - len(cells))) for n, cells in start], required)
    return header and header._replace(names=dict(start)[header.line])


def _listed(names: Any) -> str:
    return f"{', '.join(map(repr, names)):.200}"


@contextmanager
def _child(
    path: Path, sheet: str | None
) -> Iterator[tuple[Callable[[Any], None], Callable[[], Any]]]:
    """Start `workbook_child.py`, and give the functions that send to it and receive from it."""
    size = path.stat().st_size
    memory = MEMORY + MEMORY_PER_BYTE * size
    seconds = 10 + 5 * size // 2**20
    too_large = InputError(
        f"{path} is damaged, or needs more than the {memory >> 20:,} MiB that its size allows. "
        "Delete any cells that lie far from the table, or save the table as CSV."
    )
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > memory:
            raise too_large
    pipe = subprocess.PIPE
    command = [sys.executable, "-P", str(_CHILD)]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:

        def send(message: object) -> None:
            assert child.stdin
            pickle.dump(message, child.stdin)
            child.stdin.flush()

        def receive() -> Any:
            assert child.stdout
            try:
                answer = pickle.load(child.stdout)
            except (EOFError, pickle.UnpicklingError):
                raise too_large from None
            if not isinstance(answer, str):
                return answer
            if "limit exceeded" in answer:
                raise too_large
            advice = "If it is text, give --format csv or --format tsv"
            raise InputError(f"Cannot read {path} as a workbook: {answer}. {advice}.")

        try:
            send((str(path), memory, seconds, sheet, HEADER_WITHIN))
            yield send, receive
        finally:
            child.kill()
