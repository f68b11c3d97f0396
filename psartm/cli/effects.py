"""The command `effects`, which compares the topics' shares between groups of documents."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from psartm.analysis.effects import checked_topics, effects_of
from psartm.analysis.effects.figure import check_figure, write_figure
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.table import (
    captions_of,
    check_table,
    intervals,
    legend,
    slope_cells,
    write_table,
)
from psartm.analysis.effects.trends import FALLING, RISING, TRENDS
from psartm.cli import parameters as p
from psartm.cli.documents import Documents, import_options
from psartm.runtime.parallel import in_threads
from psartm.training.loading import load_model
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import say
from psartm.util.periods import Period

LISTED = 10  # A summary lists this many topics of each trend, or twice as many without trends.


@p.with_input_options(READ_KEYS)
def effects(
    run: p.Run,
    by: Annotated[str, Option(metavar="FIELD", help="A field of categories, numbers or dates.")],
    inputs: p.Documents = None,
    control: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Hold this field equal; may be repeated.")
    ] = None,
    cluster: p.Cluster = None,
    weight: Annotated[
        str | None, Option(metavar="FIELD", help="Multiply each document's weight by this number.")
    ] = None,
    per_document: Annotated[
        bool, Option("--per-document", help="Give short and long documents the same weight.")
    ] = False,
    categorical: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Read this field as codes; may be repeated.")
    ] = None,
    continuous: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Read this field as a quantity; may be repeated."),
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="TABLE", help="A .csv, .md or .tex file.")
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="A .pdf, .svg or .png file.")
    ] = None,
    topic: Annotated[
        list[int] | None, Option(metavar="N", help="Only this topic; may be repeated.")
    ] = None,
    slopes: Annotated[
        bool, Option("--slopes", help="Give each topic's slope, in place of its shares.")
    ] = False,
    period: Annotated[Period | None, Option(help="By default the dates' range decides.")] = None,
    min_documents: Annotated[
        int | None, Option(metavar="N", min=1, help="Pool thinner periods or numbers.")
    ] = None,
    as_json: p.AsJson = False,
    cores: p.Cores = None,
    *,
    options: InputOptions,
) -> None:
    """Give each topic's share by a field, with 95% intervals, and the topics that rise or fall."""
    question = Question(
        by=by,
        controls=control or (),
        cluster=cluster,
        weight=weight,
        per_document=per_document,
        slopes=slopes,
        period=period,
        min_documents=min_documents,
        categorical=categorical or (),
        continuous=continuous or (),
        date_format=options.date_format,
        earliest_year=options.earliest_year,
    )
    model = load_model(run)
    topics = checked_topics(model, topic)
    for check, path in (check_table, output), (check_figure, figure):
        if path:
            check(path)
    documents = Documents(model, inputs, import_options(model, inputs, options), cores, run)
    found = effects_of(
        model,
        documents.chunks(in_order=False),
        question,
        date_field=documents.source.options.date_field,
        mapper=partial(in_threads, cores),
    )
    rows = found.slope_rows(topics) if slopes else found.rows(topics)
    captions = captions_of(model)
    if figure:
        write_figure(figure, found, topic, captions)
    if output:
        write_table(output, found, topics, captions)
    if as_json:
        _print_json(rows)
    elif slopes:
        say(legend(found, slopes), *_aligned(slope_cells(found, topics, captions)))
    else:
        say(*(_levels(found, topics, captions) if topic else _summary(found, captions)))


def _print_json(rows: Iterable[dict[str, Any]]) -> None:
    """Print a list, row by row, because there may be millions."""
    print("[", end="")
    for number, row in enumerate(rows):
        print("," * bool(number), json.dumps(row), sep="\n ", end="")
    print("\n]")


def _levels(found: Effects, topics: Sequence[int], captions: Sequence[str]) -> Iterator[str]:
    yield legend(found)
    sizes = [f"{n:,} documents" for n in found.documents.tolist()]
    for topic in topics:
        yield f"\n{topic}: {captions[topic]}"
        if course := found.course(topic):
            yield f"  It {course}."
        yield from _aligned(zip(found.levels, sizes, intervals(found.rows([topic])), strict=True))


def _summary(found: Effects, captions: Sequence[str]) -> Iterator[str]:
    """The topics that rise and fall most, or else those that differ most between the levels."""
    trending = {trend: found.clearest(trend) for trend in TRENDS if trend in found.trends}
    if trending:
        yield legend(found, slopes=True)
        for trend, topics in trending.items():
            yield f"\n{trend.capitalize()}: {len(topics):,} of {len(captions):,} topics"
            cells = slope_cells(found, topics[:LISTED], captions)
            if trend in (RISING, FALLING):
                yield from _aligned([title, slope, course] for title, slope, _, course in cells)
            else:  # A straight line does not describe these.
                yield from _aligned([title, course] for title, _, _, course in cells)
    else:
        yield legend(found)
        if found.slopes is not None:
            yield "No topic clearly rises or falls."
        yield "\nThe topics that differ most, each with its clearest high and low:"
        yield from _aligned(
            _extremes(found, t, captions) for t in found.most_varied()[: 2 * LISTED]
        )
    yield f"\n{len(found.levels):,} levels. --topic N lists a topic's, and -o TABLE writes all."


def _extremes(found: Effects, topic: int, captions: Sequence[str]) -> list[str]:
    """A thin level may be extreme by chance, so the ends of the intervals decide."""
    rows = list(found.rows([topic]))
    ends = max(rows, key=lambda row: row["low"]), min(rows, key=lambda row: row["high"])
    return [
        f"{topic}: {captions[topic]}",
        *(f"{row['level']}: {intervals([row])[0]}" for row in ends),
    ]


def _aligned(cells: Iterable[Sequence[str]]) -> list[str]:
    rows = [[" ".join(cell.split()) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
