"""The command `report`, which writes a model as one HTML page."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from psartm.analysis.effects.question import Question
from psartm.analysis.report import PAGE_START, page_of
from psartm.analysis.report.findings import Findings, findings_in
from psartm.analysis.themes import Themes
from psartm.cli import parameters as p
from psartm.cli.documents import Documents, import_options, model_for
from psartm.cli.running import runner_of
from psartm.models.families import require_probabilities
from psartm.util.atomic import atomic_file
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import say, warnings_copied_to
from psartm.util.spreadsheet import check_replaceable

# A report is passed on to other people, so these notes name no path.
NO_DOCUMENTS = "This report was made without documents, so it has no quotations and no trends."
SOME_DOCUMENTS = (
    "Some documents that the model has learned from were no longer at hand. The quotations, trends "
    "and effects cover only the others."
)


@p.with_input_options(READ_KEYS)
def report(
    context: Context,
    run: p.Run,
    inputs: p.Documents = None,
    output: Annotated[Path, Option("-o", "--output", metavar="REPORT.html")] = Path("report.html"),
    by: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Also show the shares by this field; may be repeated."),
    ] = None,
    cluster: p.Cluster = None,
    n_themes: p.NThemes = None,
    documents: Annotated[
        bool, Option(help="Include quotations from the documents, and their dates.")
    ] = True,
    cores: p.Cores = None,
    *,
    options: InputOptions,
) -> None:
    runner = runner_of(context, cores)
    model = model_for(runner, run)
    require_probabilities(model, "A report")
    check_replaceable(output, PAGE_START.encode())
    themes = Themes(model, n_themes)
    found = Findings(themes=themes)
    note = NO_DOCUMENTS
    if by or (documents and (inputs or run.is_dir())):
        source = Documents(
            model, inputs, import_options(model, inputs, options), runner, cores, run
        )
        gaps: list[str] = []
        with warnings_copied_to(gaps.append):
            note = SOME_DOCUMENTS if source.paths and gaps else ""
        found = findings_in(
            source.collection(distinct_ids=True),
            by or (),
            manner=Question(
                "",
                cluster=cluster,
                date_format=options.date_format,
                earliest_year=options.earliest_year,
            ),
            quotes=documents,
            themes=themes,
        )
    with atomic_file(output) as file:
        file.write(page_of(model, found, run.absolute().name, note).encode())
    covered = f"{found.n_documents:,} documents" if found.n_documents else "no documents"
    say(f"{output}: {model.n_topics:,} topics and {covered}. Open it in a browser.")
