"""Effects as a table: CSV for other programs, and Markdown or LaTeX for a paper."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

from psartm.analysis.effects import latex
from psartm.analysis.effects.latex import Cells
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
# The parts of the width that the columns of a LaTeX table get.
TITLE_WIDTH = 0.25
LONG_WIDTHS = 0.36, 0.22, 0.14, 0.28
SLOPE_WIDTHS = 0.27, 0.23, 0.12, 0.38
JUDGED_SLOPE_WIDTHS = 0.22, 0.21, 0.11, 0.3, 0.16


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
    """For each topic, its title, its slope with the interval, its trend and its course.

    With reruns, their verdict comes last.
    """
    slopes = zip(topics, intervals(effects.slope_rows(topics)), strict=True)
    rows = []
    for topic, slope in slopes:
        rows.append([_title(topic, captions), slope, effects.trends[topic], effects.course(topic)])
        if effects.survival:
            rows[-1].append(effects.survival.verdict(topic))
    return rows


def legend(effects: Effects, slopes: bool = False) -> str:
    """What the numbers are, as the caption of a table or a figure."""
    question = effects.question
    whole = "the mean document" if question.per_document else "the words"
    what = f"Share of each topic in {whole} (%), by {effects.field}"
    if slopes:
        unit = "a year" if effects.kind == "date" else f"for each unit of {effects.field}"
        span = (
            f"from {effects.levels[0].split(' to ')[0]} to {effects.levels[-1].split(' to ')[-1]}"
        )
        what = f"Change in each topic's share of {whole} {span}, in percentage points {unit}"
    if effects.controls:
        what += f", adjusted for {' and '.join(effects.controls)}"
    if question.weight:
        what += f", weighted by {question.weight}"
    text = f"{what}, with 95% intervals. {basis(effects)}"
    if effects.survival:
        text += (
            " The intervals include the spread among reruns of the training "
            f"({effects.survival.n_reruns}), each on 80% of the documents and with another seed."
        )
    return text


def basis(effects: Effects) -> str:
    """Which documents the numbers rest on, and what is taken as independent."""
    text = f"{effects.n_used:,} documents, taken as independent."
    if effects.source:
        text = (
            f"{effects.n_used:,} documents in {effects.n_clusters:,} clusters by {effects.source}. "
            "The clusters are taken as independent."
        )
    if effects.n_capped:
        text += f" Very long documents ({effects.n_capped:,}) have a capped weight."
    if effects.is_circular:
        text += f" The topics were trained with {effects.field}, which exaggerates its effects."
    return text


def check_table(path: Path) -> None:
    """Refuse a table of an unknown kind, or one that would replace another kind of file."""
    if (starts := _STARTS.get(path.suffix.lower())) is None:
        raise InputError(f"The name of a table ends in {', '.join(_STARTS)}, and {path} does not.")
    check_replaceable(path, *starts)


def write_table(
    path: Path, effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> None:
    """Write the shares of some topics, or their slopes. The name's ending decides the format."""
    check_table(path)
    kind = path.suffix.lower()
    slopes = effects.question.slopes
    with atomic_file(path) as file:
        if kind == ".csv":
            rows = effects.slope_rows(topics) if slopes else effects.rows(topics)
            file.writelines(map(csv_bytes, in_groups(_with_names(rows, captions), 1000)))
            return
        cells, widths = _cells(effects, topics, captions)
        if kind == ".md":
            lines = _markdown(cells, legend(effects, slopes))
        else:
            lines = latex.lines_of(list(cells), legend(effects, slopes), widths)
        for line in chain([_STARTS[kind][0].decode()], lines):
            file.write(f"{line}\n".encode(errors="backslashreplace"))


def with_name(row: Mapping[str, Any], captions: Sequence[str]) -> dict[str, Any]:
    """A row with its topic's name. It follows the numbers, and comes before the course."""
    first = {key: value for key, value in row.items() if key != "course"}
    return first | {"name": captions[row["topic"]]} | dict(row)


def _with_names(rows: Iterator[Mapping[str, Any]], captions: Sequence[str]) -> Iterator[list[Any]]:
    for number, row in enumerate(rows):
        named = with_name(row, captions)
        if not number:
            yield list(named)
        yield list(named.values())


def _cells(
    effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> tuple[Iterator[Cells], Sequence[float]]:
    """The heading and the rows, and the columns' widths. A few levels are columns."""
    if effects.question.slopes:
        heading = ["Topic", "Slope", "Trend", "Course"]
        rows = slope_cells(effects, topics, captions)
        if effects.survival:
            return iter([[*heading, "Reruns"], *rows]), JUDGED_SLOPE_WIDTHS
        return iter([heading, *rows]), SLOPE_WIDTHS
    n_levels = len(effects.levels)
    if n_levels > MOST_ACROSS:
        return _long_cells(effects, topics, captions), LONG_WIDTHS
    width = min((1 - TITLE_WIDTH) / n_levels, TITLE_WIDTH)
    return _wide_cells(effects, topics, captions), [1 - n_levels * width, *[width] * n_levels]


def _wide_cells(
    effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> Iterator[Cells]:
    yield ["Topic", *map(_one_line, effects.levels)]
    for topic in topics:
        shares = intervals(effects.rows([topic]))
        title = _judged_title(effects, topic, captions)
        yield [title, *(share.replace(" ", "\n", 1) for share in shares)]
    yield ["Documents", *(f"{n:,}" for n in effects.documents.tolist())]


def _long_cells(
    effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> Iterator[Cells]:
    levels = list(map(_one_line, effects.levels))
    sizes = [f"{n:,}" for n in effects.documents.tolist()]
    yield ["Topic", _one_line(effects.field), "Documents", "Share"]
    for topic in topics:
        rows = zip(levels, sizes, intervals(effects.rows([topic])), strict=True)
        for number, cells in enumerate(rows):
            yield ["" if number else _judged_title(effects, topic, captions), *cells]


def _markdown(rows: Iterator[Cells], caption: str) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~!@^]", r"\\\g<0>", _one_line(text))

    def line(cells: Cells) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    heading = next(rows)
    yield from ("", escaped(caption), "", line(heading))
    yield "| --- " + "| ---: " * (len(heading) - 1) + "|"
    yield from map(line, rows)


def _title(topic: int, captions: Sequence[str]) -> str:
    return f"{topic}: {_one_line(captions[topic])}"


def _judged_title(effects: Effects, topic: int, captions: Sequence[str]) -> str:
    if effects.survival and (statement := effects.survival.statement(topic)):
        return f"{_title(topic, captions)};\n{_one_line(statement)}"
    return _title(topic, captions)


def _one_line(text: str) -> str:
    return " ".join(text.split())
