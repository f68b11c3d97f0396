"""Effects as a table: CSV for other programs, and Markdown or LaTeX for a paper."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from psartm.analysis.effects.result import Effects
from psartm.analysis.latex import Cells
from psartm.analysis.paper_table import Layout, TableKind, one_line

MOST_ACROSS = 5  # With more levels, they do not fit side by side on a page.
_CSV_HEADERS = b"level,documents,share,low,high,", b"slope,low,high,trend,"
TABLE = TableKind(
    "effects", tuple(b"%s,%s" % (n, h) for n in (b"topic", b"theme") for h in _CSV_HEADERS)
)
# The parts of the width that the columns of a LaTeX table get.
TITLE_WIDTH = 0.25
LONG_WIDTHS = 0.36, 0.22, 0.14, 0.28
SLOPE_WIDTHS = 0.27, 0.23, 0.12, 0.38
JUDGED_SLOPE_WIDTHS = 0.22, 0.21, 0.11, 0.3, 0.16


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
        sign = "+" if is_signed else ""
        return f"{100 * value:{sign}z.{decimals}f}"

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
    what = f"Share of each {effects.noun} in {whole} (%), by {effects.field}"
    if slopes:
        unit = "a year" if effects.kind == "date" else f"for each unit of {effects.field}"
        span = (
            f"from {effects.levels[0].split(' to ')[0]} to {effects.levels[-1].split(' to ')[-1]}"
        )
        what = (
            f"Change in each {effects.noun}'s share of {whole} {span}, in percentage points {unit}"
        )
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


def write_table(
    path: Path, effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> None:
    """Write the shares of some topics, or their slopes."""
    slopes = effects.question.slopes
    rows = effects.slope_rows(topics) if slopes else effects.rows(topics)
    layout = Layout(legend(effects, slopes), *_cells(effects, topics, captions), are_numbers=True)
    TABLE.write(path, _with_names(rows, captions), layout)


def with_name(row: Mapping[str, Any], captions: Sequence[str]) -> dict[str, Any]:
    """A row with its topic's name. It follows the numbers, and comes before the course."""
    first = {key: value for key, value in row.items() if key != "course"}
    return first | {"name": captions[next(iter(row.values()))]} | dict(row)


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
        heading = [effects.noun.capitalize(), "Slope", "Trend", "Course"]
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
    yield [effects.noun.capitalize(), *map(one_line, effects.levels)]
    for topic in topics:
        shares = intervals(effects.rows([topic]))
        title = _judged_title(effects, topic, captions)
        yield [title, *(share.replace(" ", "\n", 1) for share in shares)]
    yield ["Documents", *(f"{n:,}" for n in effects.documents.tolist())]


def _long_cells(
    effects: Effects, topics: Sequence[int], captions: Sequence[str]
) -> Iterator[Cells]:
    levels = list(map(one_line, effects.levels))
    sizes = [f"{n:,}" for n in effects.documents.tolist()]
    yield [effects.noun.capitalize(), one_line(effects.field), "Documents", "Share"]
    for topic in topics:
        rows = zip(levels, sizes, intervals(effects.rows([topic])), strict=True)
        for number, cells in enumerate(rows):
            yield ["" if number else _judged_title(effects, topic, captions), *cells]


def _title(topic: int, captions: Sequence[str]) -> str:
    return f"{topic}: {one_line(captions[topic])}"


def _judged_title(effects: Effects, topic: int, captions: Sequence[str]) -> str:
    if effects.survival and (statement := effects.survival.statement(topic)):
        return f"{_title(topic, captions)};\n{one_line(statement)}"
    return _title(topic, captions)
