"""psartm transform and psartm evaluate"""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from psartm import inference
from psartm.cli import parameters as p
from psartm.cli import printable
from psartm.cli.display import counted
from psartm.corpus.chunks import Chunk, Group, encode, groups_of
from psartm.corpus.readers import read_documents
from psartm.inference import Inference
from psartm.runtime.pools import in_processes, in_threads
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


def evaluate(
    run: p.Run,
    inputs: p.Inputs,
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
    cores: p.Cores = None,
    as_json: p.AsJson = False,
) -> None:
    """Score a model on documents: held-out perplexity, unknown words, and coherence."""
    model = load_model(run)
    groups = _groups(model, inputs, input_format, vocab, text_field, id_field)
    result = inference.evaluate(model, _chunks(model, groups, cores), partial(in_threads, cores))
    if as_json:
        print(json.dumps(asdict(result), indent=1))
        return
    print(f"documents            {result.documents:,}")
    print(f"held-out perplexity  {result.perplexity:.1f}")
    print(f"unknown tokens       {result.unknown_share:.1%}")
    print(f"coherence (NPMI)     {'none' if result.npmi is None else f'{result.npmi:.3f}'}")


def _chunks(model: Model, groups: Iterator[Group], cores: int | None) -> Iterator[Chunk]:
    yield from in_processes(cores, partial(encode, model.reading.tokenizer), groups)


def _lines(work: Inference, chunk: Chunk) -> Lines:
    return theta_lines([label.id for label in chunk.labels], *work.of_chunk(chunk))


def _lines_of_group(work: Inference, group: Group) -> Lines:
    return _lines(work, encode(work.model.reading.tokenizer, group))


def _groups(
    model: Model,
    inputs: list[Path],
    input_format: str | None,
    vocab: Path | None,
    text_field: str | None,
    id_field: str | None,
) -> Iterator[Group]:
    reading = p.reading_for(inputs, model.reading, input_format, vocab, text_field, id_field)
    words = model.vocabulary.unnamed, reading.text_field
    fields = tuple(name for name in model.vocabulary.modalities if name not in words)
    documents = read_documents(inputs, replace(reading, modality_fields=fields))
    return groups_of(counted(documents, "Documents"))
