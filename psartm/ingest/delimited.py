"""Lines of CSV or TSV as rows of cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from psartm.ingest.header import Row
from psartm.ingest.lines import MAX_LINE, Line, line_error

DELIMITERS = ",;\t"
NO_DELIMITER = "\0"  # No text holds it, so each row is one cell.
MAX_ROW_PARTS = 1_000_000
QUOTING_ADVICE = 'Put a cell that holds a delimiter or a " in quotes, and double its own "'


class _EndlessRowError(csv.Error):
    """A quoted row has passed its limit."""


def rough_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Rows for a first look at a file. No misplaced quote is an error here."""
    csv.field_size_limit(2 * MAX_LINE)
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield list(map(str.strip, cells))


def layout_of(lines: Sequence[str], delimiters: str) -> tuple[str, int]:
    """The delimiter and the width of a table without a header: those that most rows agree on."""
    layouts = []
    for delimiter in delimiters:
        widths = Counter(len(row) for row in rough_rows(lines, delimiter) if any(row))
        if delimiter == "\t":  # A lone quote is common in TSV, and would hide the rows after it.
            widths |= Counter(line.count("\t") + 1 for line in lines if "\t" in line)
        for width, rows in widths.items():
            if width > 1 and 2 * rows > widths.total():
                # A comma or a semicolon that a space follows is more likely punctuation.
                tight = sum(line.count(delimiter) - line.count(f"{delimiter} ") for line in lines)
                layouts.append((rows / widths.total(), delimiter == "\t", tight, delimiter, width))
    return max(layouts)[-2:] if layouts else (NO_DELIMITER, 1)


def split_rows(
    path: Path, lines: Iterator[Line], delimiter: str, width: int, is_tsv: bool
) -> Iterator[Row]:
    """Most programs write TSV without quoting, so there a quote may be a part of the text.

    A blank line has no cells, which tells it from a line that holds only `""`.
    """
    csv.field_size_limit(2 * MAX_LINE)
    for number, line in lines:
        while '"' in line:
            taken = [line]
            try:
                cells = _quoted_row(taken, lines, delimiter)
                if not (is_tsv and _reads_literally(taken, cells, width)):
                    break
            except csv.Error as error:
                # Any line fits a lone column, which is no reason to go on past the limit.
                may_be_literal = is_tsv and (width > 1 or not isinstance(error, _EndlessRowError))
                if not (may_be_literal and all(_fits(own, width) for own in taken[:-1] or taken)):
                    raise line_error(path, number, f"{error}. {QUOTING_ADVICE}") from error
            # The last of several lines is tried again, since it may open a quoted row of its own.
            *literal, line = taken
            if not literal:
                cells = _literal_row(line, delimiter)
                break
            yield from enumerate((_literal_row(own, delimiter) for own in literal), number)
            number += len(literal)
        else:
            cells = _literal_row(line, delimiter)
        yield number, cells


def _literal_row(line: str, delimiter: str) -> list[str]:
    return list(map(str.strip, line.split(delimiter))) if line.strip() else []


def _quoted_row(taken: list[str], lines: Iterator[Line], delimiter: str) -> list[str]:
    """The row that starts with the one line in `taken`. Any other lines that it needs are added."""

    def feed() -> Iterator[str]:
        size, n_cells = len(taken[0]), 1
        yield f"{taken[0].rstrip(' ')}\n"
        for _, line in lines:
            taken.append(line)
            size += len(line) + 1
            if size > MAX_ROW_PARTS:  # The line starts inside quotes, so its odd parts are outside.
                n_cells += "".join(line.split('"')[1::2]).count(delimiter)
            if size > MAX_LINE or max(len(taken), n_cells) > MAX_ROW_PARTS:
                limits = f"{MAX_LINE:,} characters and {MAX_ROW_PARTS:,} lines or cells"
                raise _EndlessRowError(f"a row holds {limits} at most, so a quote may be left open")
            yield f"{line.rstrip(' ')}\n"

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
    return list(map(str.strip, next(reader)))


def _reads_literally(lines: list[str], cells: list[str], width: int) -> bool:
    """Whether each line is a row by itself, although their quotes happen to pair up."""
    if width == 1 or not all(_fits(line, width) for line in lines):
        return False
    # Lines that all start with a tab are the indented lines of one text.
    return len(cells) != width or any(line[:1].strip() for line in lines[1:])


def _fits(line: str, width: int) -> bool:
    """Whether a line of TSV is blank, or has so many cells when its quotes mean nothing."""
    has_enough = line.count("\t") >= width - 1
    return not line.strip() or (has_enough and line.rstrip().count("\t") < width)
