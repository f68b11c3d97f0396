"""psartm transform and psartm evaluate"""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from psartm import inference
from psartm.cli import parameters as p
from psartm.cli import printable
from psartm.cli.display import counted
from psartm.corpus.document import Document
from psartm.corpus.readers import read_documents
from psartm.storage.model_file import Model
from psartm.storage.theta_csv import write_thetas
from psartm.training.loading import load_model


def transform(
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="THETA.csv")],
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
) -> None:
    """Write each document's topics: one row for each, in the order of the input."""
    model = load_model(run)
    documents = _documents(model, inputs, input_format, vocab, text_field, id_field)
    flags = write_thetas(output, model.n_topics, inference.Inference(model).transform(documents))
    flagged = "".join(f", {n:,} flagged {flag}" for flag, n in sorted(flags.items()) if flag)
    print(printable(f"{output}: {flags.total():,} documents{flagged}"))


def evaluate(
    run: p.Run,
    inputs: p.Inputs,
    input_format: p.Format = None,
    vocab: p.Vocab = None,
    text_field: p.TextField = None,
    id_field: p.IdField = None,
    as_json: p.AsJson = False,
) -> None:
    """Score a model on documents: held-out perplexity, unknown words, and coherence."""
    model = load_model(run)
    documents = _documents(model, inputs, input_format, vocab, text_field, id_field)
    result = inference.evaluate(model, documents)
    if as_json:
        print(json.dumps(asdict(result), indent=1))
        return
    print(f"documents            {result.documents:,}")
    print(f"held-out perplexity  {result.perplexity:.1f}")
    print(f"unknown tokens       {result.unknown_share:.1%}")
    print(f"coherence (NPMI)     {'none' if result.npmi is None else f'{result.npmi:.3f}'}")


def _documents(
    model: Model,
    inputs: list[Path],
    input_format: str | None,
    vocab: Path | None,
    text_field: str | None,
    id_field: str | None,
) -> Iterator[Document]:
    reading = p.reading_for(inputs, model.reading, input_format, vocab, text_field, id_field)
    words = model.vocabulary.unnamed, reading.text_field
    fields = tuple(name for name in model.vocabulary.modalities if name not in words)
    return counted(read_documents(inputs, replace(reading, modality_fields=fields)), "Documents")
