"""The table of a page in docs/. A new row replaces the one with its measure and corpus."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from llvmlite.binding import get_host_cpu_name

HEADER = "| measure | corpus | result | aim | from | CPU |", "| --- " * 6 + "|"


class Row(NamedTuple):
    measure: str
    result: str
    aim: str = ""
    detail: str = ""

    def line(self, corpus: str) -> str:
        cells = self.measure, corpus, f"**{self.result}**", self.aim, self.detail
        return f"| {' | '.join(cells)} | {get_host_cpu_name()} |"


def ratio(measure: str, value: float, aim: float | None, detail: str) -> Row:
    return Row(measure, f"{value:.1f}x", judged(f"{aim:g}x", value >= aim) if aim else "", detail)


def judged(aim: str, is_met: bool) -> str:
    return aim if is_met else f"{aim}, missed"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--name", default="mine", help="of the corpus, for the table and the plots")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="`docs` updates the manual")


def update(arguments: Namespace, rows: Iterable[Row], name: str = "performance.md") -> None:
    page, corpus = arguments.out / name, arguments.name
    page.parent.mkdir(parents=True, exist_ok=True)
    for row in rows:
        print(new := row.line(corpus), flush=True)
        lines = page.read_text().splitlines() if page.exists() else list(HEADER)
        start = lines.index(HEADER[0]) + len(HEADER)
        end = next(
            (i for i in range(start, len(lines)) if not lines[i].startswith("|")), len(lines)
        )
        alike = [i for i in range(start, end) if lines[i].startswith(f"| {row.measure} |")]
        same = [i for i in alike if lines[i].startswith(f"| {row.measure} | {corpus} |")]
        if same:
            lines[same[0]] = new
        else:
            lines.insert(alike[-1] + 1 if alike else end, new)
        page.write_text("\n".join(lines) + "\n")
