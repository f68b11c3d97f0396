"""The commands that apply a model to documents: `transform`, `predict` and `evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from psartm.analysis import evaluation
from psartm.analysis.prediction import Predictor
from psartm.analysis.prediction_table import write_guesses
from psartm.analysis.table_files import write_csv
from psartm.analysis.theta_table import theta_table
from psartm.cli import parameters as p
from psartm.cli.documents import Documents, model_for
from psartm.cli.running import runner_of
from psartm.models.labels.inference import Classifying
from psartm.training.config import parse_assignment
from psartm.training.loading import for_predicting
from psartm.util.atomic import atomic_file
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import say, warn
from psartm.util.spreadsheet import check_replaceable


@p.with_input_options(READ_KEYS)
def transform(
    context: Context,
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="THETA.csv")],
    *,
    options: InputOptions,
    top: p.Top = None,
    cores: p.Cores = None,
) -> None:
    runner = runner_of(context, cores)
    documents = Documents(model_for(runner, run), inputs, options, runner, cores).collection()
    check_replaceable(output, b"id,topic_0", b'id,"topic_0', b"id,topic,share,length,flags")
    with atomic_file(output) as file, theta_table(documents, output.parent, top=top) as found:
        write_csv(file, found.table, runner)
    flags = found.flags
    flagged = "".join(f", {n:,} flagged {flag}" for flag, n in sorted(flags.items()) if flag)
    say(f"{output}: {flags.total():,} documents{flagged}")


@p.with_input_options(READ_KEYS)
def predict(
    context: Context,
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="LABELS.csv")],
    modality: Annotated[
        str | None,
        Option(metavar="NAME", help="The modality to predict. The default is the labels."),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Guesses per document.")] = 3,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of prediction.")
    ] = None,
    *,
    options: InputOptions,
    cores: p.Cores = None,
) -> None:
    changes = dict(map(parse_assignment, assignments or ()))
    runner = runner_of(context, cores)
    model = for_predicting(model_for(runner, run), changes)
    predictor = Predictor(model, modality)
    if isinstance(predictor.inference, Classifying):
        for key in sorted(changes.keys() - {"model.prediction"}):
            warn(f"{key} has no effect: model.prediction is classifier.")
    documents = Documents(model, inputs, options, runner, cores)
    check_replaceable(output, b"id,token_1,")
    with atomic_file(output) as file:
        n_documents = write_guesses(file, documents.collection(), predictor, top)
    say(f"{output}: {n_documents:,} documents")


@p.with_input_options(READ_KEYS)
def evaluate(
    context: Context,
    run: p.Run,
    inputs: p.Inputs,
    *,
    options: InputOptions,
    cores: p.Cores = None,
    modality: p.Modality = None,
    as_json: p.AsJson = False,
) -> None:
    runner = runner_of(context, cores)
    model = model_for(runner, run)
    documents = Documents(model, inputs, options, runner, cores, embeds=modality is not None)
    result = evaluation.evaluate(documents.collection(), modality)
    if as_json:
        say(json.dumps(asdict(result), indent=1))
        return
    say(f"documents            {result.documents:,}")
    say(f"held-out perplexity  {result.perplexity:.1f}")
    say(f"unknown tokens       {result.unknown_share:.1%}")
    for name, value in [
        ("gain per document", result.gain),
        ("given the authors", result.author_perplexity),
        ("log predictive", result.lpp),
        ("coherence (NPMI)", result.npmi),
        ("coherence (UMass)", result.umass),
        ("diversity", result.diversity),
        ("precision at 1", result.precision),
    ]:
        if value is not None:
            say(f"{name:20} {value:.3f}")
