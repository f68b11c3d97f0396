"""The tables of measurements in docs/, and how a benchmark writes its rows into them.

On a page, a table stands between the line `<!-- table: NAME -->` and a caption that names the CPU.
All its rows come from that CPU, so a result from another CPU starts the table again.
"""

import re
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from llvmlite.binding import get_host_cpu_name


class Table(NamedTuple):
    """A table of the manual. Its first column is always the corpus."""

    page: str
    name: str
    columns: str  # The headings after the corpus, divided by " | ".
    keys: int = 0  # How many of these columns say what was measured, and so identify a row.

    def row(self, *cells: object) -> "Row":
        return Row(self, [str(cell) for cell in cells])


class Row(NamedTuple):
    """One result: its table, and its cells after the corpus."""

    table: Table
    cells: list[str]


def speed_up(ours: float, theirs: float) -> str:
    return f"**{theirs / ours:.1f}x**"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", default="mine", help="the corpus's name in tables and plots")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="`docs` updates the manual")


def update(folder: Path, corpus: str, rows: Iterable[Row]) -> None:
    """Print and write each row as soon as it is measured."""
    folder.mkdir(parents=True, exist_ok=True)
    for table, cells in rows:
        page = folder / table.page
        text = page.read_text() if page.exists() else ""
        print(f"{table.name}: {' | '.join(cells)}", flush=True)
        page.write_text(with_row(text, table, [corpus, *cells], get_host_cpu_name()))


def with_row(text: str, table: Table, cells: list[str], cpu: str) -> str:
    """The page's text with this row, which replaces any row that measured the same thing."""
    marker = f"<!-- table: {table.name} -->"
    caption = f"Measured on the CPU `{cpu}`."
    header = [f"| corpus | {table.columns} |", "| --- " * len(cells) + "|"]
    pattern = re.escape(marker) + r"\n\n((?:\|.*\n)+)\n(Measured on the CPU .*)"
    old = re.search(pattern, text)
    lines = old[1].splitlines() if old else []
    if old and (old[2] != caption or lines[:2] != header):
        print(f"These rows had another CPU or other columns, and are removed:\n{old[1]}")
        lines = []
    rows = [line[2:-2].split(" | ") for line in lines[2:]]
    by_key = {tuple(row[: 1 + table.keys]): row for row in [*rows, cells]}
    body = [f"| {' | '.join(row)} |" for row in by_key.values()]
    block = "\n".join([marker, "", *header, *body, "", caption])
    place = old[0] if old else marker  # A marker alone shows where a new table belongs.
    return text.replace(place, block) if place in text else f"{text}\n{block}\n"
