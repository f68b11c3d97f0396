"""The commands that apply a model to documents: `transform`, `predict` and `evaluate`."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from psartm.analysis import evaluation
from psartm.analysis.prediction import Predictor
from psartm.analysis.theta_csv import ThetaLines, theta_lines, write_thetas
from psartm.cli import parameters as p
from psartm.cli.documents import Documents
from psartm.ingest.chunks import Group
from psartm.models.families import inference_for
from psartm.models.inference import Inference
from psartm.models.labels.inference import Classifying
from psartm.runtime.parallel import in_threads
from psartm.storage.chunk import Chunk
from psartm.training.config import parse_assignment
from psartm.training.loading import for_predicting, load_model
from psartm.util.atomic import atomic_file
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import say, warn
from psartm.util.spreadsheet import check_replaceable, csv_bytes


@p.with_input_options(READ_KEYS)
def transform(
    context: typer.Context,
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="THETA.csv")],
    *,
    options: InputOptions,
    cores: p.Cores = None,
) -> None:
    """Write each document's topics: one row for each, in input order. It also runs under mpirun."""
    model = load_model(run)
    work, world = inference_for(model), context.obj.world
    # A rank does not know its share of the cores when it embeds, so it takes one unless told.
    documents = Documents(model, inputs, options, (cores or 1) if world.network else cores)
    if world.network:
        from psartm.runtime.rank_map import on_ranks

        lines_of_group = partial(_lines_of_group, work, documents.source.encode)
        parts = on_ranks(world, lines_of_group, documents.source.groups(), cores)
    else:
        parts = in_threads(cores, partial(_lines, work), documents.chunks())
    flags = write_thetas(output, model.titles, parts)
    flagged = "".join(f", {n:,} flagged {flag}" for flag, n in sorted(flags.items()) if flag)
    say(f"{output}: {flags.total():,} documents{flagged}")


@p.with_input_options(READ_KEYS)
def predict(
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
    """Write each document's likeliest tokens of one modality, such as labels, from its others."""
    changes = dict(map(parse_assignment, assignments or ()))
    predictor = Predictor(model := for_predicting(load_model(run), changes), modality)
    if isinstance(predictor.inference, Classifying):
        for key in sorted(changes.keys() - {"model.prediction"}):
            warn(f"{key} has no effect: model.prediction is classifier.")
    documents = Documents(model, inputs, options, cores)

    def lines(chunk: Chunk) -> tuple[int, bytes]:
        thetas, flags = predictor.inference.of_chunk(chunk)
        guesses = (
            [cell for token, p in best for cell in (token, round(p, 6))]
            for best in predictor.ranked(thetas, top)
        )
        rows = zip(chunk.labels, guesses, flags.tolist(), strict=True)
        return len(flags), csv_bytes([label.id, *cells, flag] for label, cells, flag in rows)

    ranks, n_documents = range(1, min(top, len(predictor.tokens)) + 1), 0
    check_replaceable(output, b"id,token_1,")
    with atomic_file(output) as file:
        guesses = [f"{kind}_{n}" for n in ranks for kind in ("token", "probability")]
        file.write(csv_bytes([["id", *guesses, "flags"]]))
        for n, content in in_threads(cores, lines, documents.chunks()):
            file.write(content)
            n_documents += n
    say(f"{output}: {n_documents:,} documents")


@p.with_input_options(READ_KEYS)
def evaluate(
    run: p.Run,
    inputs: p.Inputs,
    *,
    options: InputOptions,
    cores: p.Cores = None,
    modality: p.Modality = None,
    as_json: p.AsJson = False,
) -> None:
    """Score a model on documents: held-out perplexity, unknown words, and coherence."""
    model = load_model(run)
    documents = Documents(model, inputs, options, cores, embeds=modality is not None)
    result = evaluation.evaluate(model, documents.chunks(), partial(in_threads, cores), modality)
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


def _lines(work: Inference, chunk: Chunk) -> ThetaLines:
    return theta_lines([label.id for label in chunk.labels], *work.of_chunk(chunk))


def _lines_of_group(work: Inference, encode: Callable[[Group], Chunk], group: Group) -> ThetaLines:
    return _lines(work, encode(group))
