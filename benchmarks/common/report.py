"""The page of measurements, and how a benchmark writes its rows into it.

A table follows the line `<!-- table: NAME -->`. All tables come from the CPU that the page names.
"""

import re
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from llvmlite.binding import get_host_cpu_name

PAGE = "benchmarks.md"


class Table(NamedTuple):
    """A table of the page. Its first column is always the corpus."""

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
    page = folder / PAGE
    cpu = f"CPU `{get_host_cpu_name()}`"
    if not page.exists():
        page.write_text(f"# Benchmarks\n\nAll figures come from the {cpu}.\n")
    if cpu not in page.read_text():
        raise SystemExit(f"{page} is not for the {cpu}. Give another --out, or rewrite all of it.")
    for table, cells in rows:
        print(f"{table.name}: {' | '.join(cells)}", flush=True)
        page.write_text(with_row(page.read_text(), table, [corpus, *cells]))


def with_row(text: str, table: Table, cells: list[str]) -> str:
    """The page's text with this row, which replaces any row that measured the same thing."""
    marker = f"<!-- table: {table.name} -->\n"
    header = [f"| corpus | {table.columns} |", "| --- " * len(cells) + "|"]
    old = re.search(re.escape(marker) + r"(?:\n((?:\|.*\n)+))?", text)
    lines = old[1].splitlines() if old and old[1] else []
    rows = [line[2:-2].split(" | ") for line in lines[2:]] if lines[:2] == header else []
    by_key = {tuple(row[: 1 + table.keys]): row for row in [*rows, cells]}
    body = [f"| {' | '.join(row)} |" for row in by_key.values()]
    block = "\n".join([marker, *header, *body, ""])
    return text.replace(old[0], block) if old else f"{text}\n{block}"
