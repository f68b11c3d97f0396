"""Effects as a table: CSV for other programs, and Markdown or LaTeX for a paper."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

from psartm.analysis.effects.result import Effects
from psartm.storage.model import Model
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.iterables import in_groups
from psartm.util.spreadsheet import check_replaceable, csv_bytes
from psartm.util.text import encodable

CAPTION_WORDS = 3
MOST_ACROSS = 5  # With more levels, they do not fit side by side on a page.
# Each kind of table begins in this way. No other file is replaced by one.
_STARTS = {
    ".csv": (b"topic,level,documents,share,low,high,", b"topic,slope,low,high,trend,"),
    ".md": (b"<!-- psartm effects -->",),
    ".tex": (b"% psartm effects",),
}
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # After the end of a row, these would be read as its options.
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)

Cells = list[str]


def captions_of(model: Model) -> list[str]:
    """For each topic, its name, or else its first words."""
    top, tokens = model.phi.top_rows(model.main_modality, CAPTION_WORDS), model.vocabulary.tokens
    words = (", ".join(tokens[row] for row in rows) for rows in top)
    return [encodable(name or own) for name, own in zip(model.names, words, strict=True)]


def intervals(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Each row's share or slope, such as "12.3 (11.0 to 13.6)", in percent.

    All get the same decimals, enough for an interval of the median width.
    """
    triples = [
        (row.get("slope", row.get("share")), row["low"], row["high"], "slope" in row)
        for row in rows
    ]
    width = median([high - low for _, low, high, _ in triples] or [0])
    decimals = next((n for n in range(1, 9) if width >= 0.03 / 10**n), 1)

    def shown(value: float, is_signed: bool) -> str:
        return f"{100 * value:{'+' * is_signed}z.{decimals}f}"

    return [
        f"{shown(v, sign)} ({shown(low, sign)} to {shown(high, sign)})"
        for v, low, high, sign in triples
    ]


def slope_cells(effects: Effects, topics: Sequence[int], captions: Sequence[str]) -> list[Cells]:
    """For each topic, its title, its slope with the interval, and its trend."""
    slopes = zip(topics, intervals(effects.slope_rows(topics)), strict=True)
    return [[f"{t}: {captions[t]}", slope, str(effects.trends[t])] for t, slope in slopes]


def legend(effects: Effects, slopes: bool = False) -> str:
    """What the numbers are, as the caption of a table or a figure."""
    what = f"Share of each topic in the words (%), by {effects.field}"
    if slopes:
        unit = "a year" if effects.kind == "date" else f"for each unit of {effects.field}"
        what = f"Change in each topic's share of the words, in percentage points {unit}"
    adjusted = f", adjusted for {' and '.join(effects.controls)}" if effects.controls else ""
    return f"{what}{adjusted}, with 95% intervals. {effects.n_used:,} documents."


def check_table(path: Path) -> None:
    """Refuse a table of an unknown kind, or one that would replace another kind of file."""
    if (starts := _STARTS.get(path.suffix.lower())) is None:
        raise InputError(f"The name of a table ends in {', '.join(_STARTS)}, and {path} does not.")
    check_replaceable(path, *starts)


def write_table(
    path: Path, effects: Effects, topics: Sequence[int], captions: Sequence[str], slopes: bool
) -> None:
    """Write the shares of some topics, or their slopes. The name's ending decides the format."""
    check_table(path)
    with atomic_file(path) as file:
        if (kind := path.suffix.lower()) == ".csv":
            rows = effects.slope_rows(topics) if slopes else effects.rows(topics)
            file.writelines(map(csv_bytes, in_groups(_with_names(rows, captions), 1000)))
            return
        cells = _share_cells(effects, topics, captions)
        if slopes:
            cells = iter([["Topic", "Slope", "Trend"], *slope_cells(effects, topics, captions)])
        lines = (_markdown if kind == ".md" else _latex)(cells, legend(effects, slopes))
        for line in chain([_STARTS[kind][0].decode()], lines):
            file.write(f"{line}\n".encode(errors="backslashreplace"))


def _with_names(rows: Iterator[Mapping[str, Any]], captions: Sequence[str]) -> Iterator[list[Any]]:
    for number, row in enumerate(rows):
        if not number:
            yield [*row, "name"]
        yield [*row.values(), captions[row["topic"]]]


def _share_cells(
    effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> Iterator[Cells]:
    """The heading and the rows. A few levels are columns, and many are rows under each topic."""
    sizes = [f"{n:,}" for n in effects.documents.tolist()]
    is_wide = len(effects.levels) <= MOST_ACROSS
    yield ["Topic", *(effects.levels if is_wide else [effects.field, "Documents", "Share"])]
    for topic in topics:
        title = f"{topic}: {captions[topic]}"
        shares = intervals(effects.rows([topic]))
        if is_wide:
            yield [title, *shares]
        else:
            for number, cells in enumerate(zip(effects.levels, sizes, shares, strict=True)):
                yield ["" if number else title, *cells]
    if is_wide:
        yield ["Documents", *sizes]


def _markdown(rows: Iterator[Cells], caption: str) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~!@^]", r"\\\g<0>", text)

    heading = next(rows)
    yield from (
        "",
        escaped(" ".join(caption.split())),
        "",
        f"| {_joined(heading, ' | ', escaped)} |",
    )
    yield "| --- " + "| ---: " * (len(heading) - 1) + "|"
    yield from (f"| {_joined(row, ' | ', escaped)} |" for row in rows)


def _latex(rows: Iterator[Cells], caption: str) -> Iterator[str]:
    def line(cells: Cells) -> str:
        return _joined(cells, " & ", lambda text: text.translate(_LATEX))

    heading = next(rows)
    yield r"% It needs \usepackage{booktabs,longtable}."
    yield rf"\begin{{longtable}}{{l{'r' * (len(heading) - 1)}}}"
    yield rf"\caption{{{line([caption])}}} \\"
    yield from (r"\toprule", rf"{line(heading)} \\", r"\midrule", r"\endhead")
    yield from (rf"{line(row)} \\" for row in rows)
    yield from (r"\bottomrule", r"\end{longtable}")


def _joined(cells: Cells, separator: str, escaped: Callable[[str], str]) -> str:
    return separator.join(escaped(" ".join(cell.split())) for cell in cells)
