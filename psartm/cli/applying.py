"""psartm transform, psartm predict and psartm evaluate"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from psartm import evaluation
from psartm.atomic import atomic_file
from psartm.cli import parameters as p
from psartm.cli import printable
from psartm.cli.display import counted
from psartm.corpus.chunks import Chunk, Group, encode, groups_of
from psartm.corpus.readers import read_documents
from psartm.inference import Inference, Predictor
from psartm.runtime.pools import in_processes, in_threads
from psartm.spreadsheet import check_replaceable, csv_bytes
from psartm.storage.model_file import Model
from psartm.storage.theta_csv import Lines, theta_lines, write_thetas
from psartm.training.loading import load_model


def transform(
    context: typer.Context,
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="THETA.csv")],
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
    cores: p.Cores = None,
) -> None:
    """Write each document's topics: one row for each, in input order. It also runs under mpirun."""
    model = load_model(run)
    groups = _groups(model, inputs, input_format, vocab, text_field, id_field)
    work, world = Inference(model), context.obj.world
    if world.network:
        from psartm.runtime.farm import on_ranks

        parts = on_ranks(world, partial(_lines_of_group, work), groups)
    else:
        parts = in_threads(cores, partial(_lines, work), _chunks(model, groups, cores))
    flags = write_thetas(output, model.n_topics, parts)
    flagged = "".join(f", {n:,} flagged {flag}" for flag, n in sorted(flags.items()) if flag)
    print(printable(f"{output}: {flags.total():,} documents{flagged}"))


def predict(
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="LABELS.csv")],
    modality: Annotated[str, Option(metavar="NAME", help="The one to predict.")],
    top: Annotated[int, Option(metavar="N", min=1, help="Guesses per document.")] = 3,
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
    cores: p.Cores = None,
) -> None:
    """Write each document's likeliest tokens of one modality, such as labels, from its others."""
    model = load_model(run)
    predictor = Predictor(model, modality)
    groups = _groups(model, inputs, input_format, vocab, text_field, id_field)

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
        file.write(
            csv_bytes(
                [
                    [
                        "id",
                        *(f"{kind}_{n}" for n in ranks for kind in ("token", "probability")),
                        "flags",
                    ]
                ]
            )
        )
        for n, content in in_threads(cores, lines, _chunks(model, groups, cores)):
            file.write(content)
            n_documents += n
    print(printable(f"{output}: {n_documents:,} documents"))


def evaluate(
    run: p.Run,
    inputs: p.Inputs,
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
    cores: p.Cores = None,
    modality: p.Modality = None,
    as_json: p.AsJson = False,
) -> None:
    """Score a model on documents: held-out perplexity, unknown words, and coherence."""
    model = load_model(run)
    groups = _groups(model, inputs, input_format, vocab, text_field, id_field)
    result = evaluation.evaluate(
        model, _chunks(model, groups, cores), partial(in_threads, cores), modality
    )
    if as_json:
        print(json.dumps(asdict(result), indent=1))
        return
    print(f"documents            {result.documents:,}")
    print(f"held-out perplexity  {result.perplexity:.1f}")
    print(f"unknown tokens       {result.unknown_share:.1%}")
    for name, value in [
        ("coherence (NPMI)", result.npmi),
        ("coherence (UMass)", result.umass),
        ("diversity", result.diversity),
        ("precision at 1", result.precision),
    ]:
        if value is not None:
            print(f"{name:20} {value:.3f}")


def _chunks(model: Model, groups: Iterator[Group], cores: int | None) -> Iterator[Chunk]:
    yield from in_processes(cores, partial(encode, model.reading), groups)


def _lines(work: Inference, chunk: Chunk) -> Lines:
    return theta_lines([label.id for label in chunk.labels], *work.of_chunk(chunk))


def _lines_of_group(work: Inference, group: Group) -> Lines:
    return _lines(work, encode(work.model.reading, group))


def _groups(
    model: Model,
    inputs: list[Path],
    input_format: str | None,
    vocab: Path | None,
    text_field: str | None,
    id_field: str | None,
) -> Iterator[Group]:
    reading = p.reading_for(inputs, model.reading, input_format, vocab, text_field, id_field)
    documents = read_documents(inputs, reading.with_modalities(model.vocabulary))
    return groups_of(counted(documents, "Documents"))
