"""The command `effects`, which compares the topics' shares between groups of documents."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from psartm.analysis.effects import captions_of, checked_topics, effects_of
from psartm.analysis.effects.figure import check_figure, write_figure
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.table import (
    TABLE,
    intervals,
    legend,
    slope_cells,
    write_table,
)
from psartm.analysis.effects.trends import FALLING, RISING, TRENDS
from psartm.analysis.themes import Themes
from psartm.cli import parameters as p
from psartm.cli.documents import Documents, import_options, model_for
from psartm.cli.rerunning import reruns_of
from psartm.cli.running import runner_of
from psartm.storage.model_file import finished_model
from psartm.util.errors import InputError
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import say
from psartm.util.periods import Period

LISTED = 10  # A summary lists this many topics of each trend, or twice as many without trends.


@p.with_input_options(READ_KEYS)
def effects(
    context: Context,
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
        list[int] | None,
        Option(
            "--topic", "--theme", metavar="N", help="Only this topic or theme; may be repeated."
        ),
    ] = None,
    n_themes: p.NThemes = None,
    slopes: Annotated[
        bool, Option("--slopes", help="Give each topic's slope, in place of its shares.")
    ] = False,
    period: Annotated[Period | None, Option(help="By default the dates' range decides.")] = None,
    min_documents: Annotated[
        int | None, Option(metavar="N", min=1, help="Pool thinner periods or numbers.")
    ] = None,
    reruns: Annotated[
        int,
        Option(metavar="N", min=0, help="Train again N times, and say which findings survive."),
    ] = 0,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting for the reruns, such as plugins."),
    ] = None,
    as_json: p.AsJson = False,
    cores: p.Cores = None,
    *,
    options: InputOptions,
) -> None:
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
    if assignments and not reruns:
        raise InputError("--set is for the trainings of --reruns. Give that too, or leave it out.")
    runner = runner_of(context, cores)
    model = finished_model(run) if reruns else model_for(runner, run)
    themes = Themes(model, n_themes) if n_themes else None
    topics = checked_topics(model, themes, topic)
    for check, path in (TABLE.check, output), (check_figure, figure):
        if path:
            check(path)
    documents = Documents(model, inputs, import_options(model, inputs, options), runner, cores, run)
    others = None
    if reruns:
        others = reruns_of(model, run, reruns, context.obj.world, cores, assignments, as_json)
    found = effects_of(documents.collection(), question, themes=themes, reruns=others)
    rows = found.slope_rows(topics) if slopes else found.rows(topics)
    captions = captions_of(model, themes)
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
        print("," if number else "", json.dumps(row), sep="\n ", end="")
    print("\n]")


def _levels(found: Effects, topics: Sequence[int], captions: Sequence[str]) -> Iterator[str]:
    yield legend(found)
    sizes = [f"{n:,} documents" for n in found.documents.tolist()]
    for topic in topics:
        yield f"\n{topic}: {captions[topic]}"
        if course := found.course(topic):
            yield f"  It {course}."
        if found.survival:
            yield f"  Finding: {found.survival.statement(topic) or 'none is clear'}."
        yield from _aligned(zip(found.levels, sizes, intervals(found.rows([topic])), strict=True))


def _summary(found: Effects, captions: Sequence[str]) -> Iterator[str]:
    """The topics that rise and fall most, or else those that differ most between the levels."""
    trending = {trend: found.clearest(trend) for trend in TRENDS if trend in found.trends}
    if trending:
        yield legend(found, slopes=True)
        for trend, topics in trending.items():
            yield f"\n{trend.capitalize()}: {len(topics):,} of {len(captions):,} {found.noun}s"
            cells = slope_cells(found, topics[:LISTED], captions)
            shown = []
            for title, slope, _, course, *verdict in cells:
                if trend in (RISING, FALLING):
                    shown.append([title, slope, *verdict, course])
                else:  # A straight line does not describe these.
                    shown.append([title, *verdict, course])
            yield from _aligned(shown)
    else:
        yield legend(found)
        if found.slopes is not None:
            yield f"No {found.noun} clearly rises or falls."
        yield f"\nThe {found.noun}s that differ most, each with its clearest high and low:"
        yield from _aligned(
            _extremes(found, t, captions) for t in found.most_varied()[: 2 * LISTED]
        )
    if survival := found.survival:
        n_findings = sum(map(bool, survival.findings))
        n_surviving = sum(map(survival.survives, range(len(captions))))
        yield f"\n{n_surviving:,} of {n_findings:,} findings survive the reruns."
    noun = found.noun
    yield f"\n{len(found.levels):,} levels. --{noun} N lists a {noun}'s, and -o TABLE writes all."


def _extremes(found: Effects, topic: int, captions: Sequence[str]) -> list[str]:
    rows = list(found.rows([topic]))
    ends = (rows[level] for level in found.extremes(topic))
    cells = [f"{topic}: {captions[topic]}"]
    cells += (f"{row['level']}: {intervals([row])[0]}" for row in ends)
    if found.survival:
        cells.append(found.survival.verdict(topic) or "not clear")
    return cells


def _aligned(cells: Iterable[Sequence[str]]) -> list[str]:
    rows = [[" ".join(cell.split()) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
