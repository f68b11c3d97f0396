"""The commands for exploring a model: `search` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from psartm.analysis import export as exporting
from psartm.analysis.field_choice import FieldChoice, named_fields
from psartm.analysis.search.tokens import nearest_tokens
from psartm.analysis.themes import Themes
from psartm.cli import parameters as p
from psartm.cli.display import note, show
from psartm.cli.documents import Documents, model_for
from psartm.cli.running import runner_of
from psartm.util.errors import InputError
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import listed, say


@p.with_input_options(READ_KEYS)
def search(
    context: Context,
    run: p.Run,
    query: Annotated[list[str] | None, Argument(metavar="[TEXT...]", help="A query.")] = None,
    like: Annotated[str | None, Option(metavar="ID", help="Documents near this one.")] = None,
    word: Annotated[str | None, Option(metavar="TOKEN", help="Words near this one.")] = None,
    inputs: Annotated[
        list[Path] | None, Option("--in", metavar="INPUT", help="By default the run's own corpus.")
    ] = None,
    modality: Annotated[str | None, Option(metavar="NAME", help="The modality to list.")] = None,
    top: Annotated[int, Option(metavar="N", min=1)] = 10,
    as_json: p.AsJson = False,
    cores: p.Cores = None,
    *,
    options: InputOptions,
) -> None:
    if [bool(query), like is not None, word is not None].count(True) != 1:
        raise InputError("Give one of: a text, --like ID, or --word TOKEN.")
    runner = runner_of(context, cores)
    model = model_for(runner, run)
    if word is not None:
        found = nearest_tokens(model, word, model.trained_modality(modality), top)
        show([{"similarity": value, "token": token} for token, value in found], as_json)
        return
    searcher = Documents(model, inputs, options, runner, cores, run).searcher()
    if like is None:
        text = " ".join(query or ())
        searcher.note_absent(text)
        hits = searcher.documents(text, top)
    else:
        hits = searcher.documents_like(like, top)
    show([hit._asdict() for hit in hits], as_json)


@p.with_input_options(READ_KEYS)
def export(
    context: Context,
    run: p.Run,
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER")],
    inputs: p.Documents = None,
    to: Annotated[Literal["csv", "parquet", "npz", "pyldavis"], Option("--to")] = "csv",
    fields: Annotated[
        list[str] | None,
        Option("--field", metavar="NAME", help="Write this column with theta; may be repeated."),
    ] = None,
    metadata: Annotated[
        bool, Option(help="Write the dates, labels and tags that the import named with theta.")
    ] = True,
    words_only: Annotated[
        bool, Option("--words-only", help="Keep labels, authors and other tags out of theta.")
    ] = False,
    top: p.Top = None,
    n_themes: p.NThemes = None,
    cores: p.Cores = None,
    *,
    options: InputOptions,
) -> None:
    runner = runner_of(context, cores)
    model = model_for(runner, run)
    documents = Documents(model, inputs, options, runner, cores, run)
    has_documents = bool(inputs) or run.is_dir()
    for flag, is_given in ("--field", fields), ("--top", top):
        if is_given and to == "pyldavis":
            raise InputError(
                f"{flag} changes the table of theta, and pyLDAvis has no place for it."
            )
        if is_given and not has_documents:
            raise InputError(f"{flag} needs documents, and {run} holds none. Name them after it.")
    if n_themes and to == "pyldavis":
        raise InputError("For themes in pyLDAvis, export the run that `edit --reduce` makes.")
    themes = Themes(model, n_themes) if n_themes else None
    dates = documents.source.options.date_field
    choice = FieldChoice(named_fields(model, dates) if metadata else (), fields or ())
    collection = documents.collection(distinct_ids=True) if has_documents else None
    paths = exporting.export(
        model,
        collection,
        to,
        output,
        runner,
        fields=choice,
        top=top,
        words_only=words_only,
        themes=themes,
    )
    say(*map(str, paths))
    if metadata and choice.left_out:
        note(f"Left out of theta: {listed(choice.left_out)}. --field NAME adds a column.")
