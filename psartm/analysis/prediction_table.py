"""Writing each document's likeliest tokens as CSV, in the order of the input."""

from functools import partial
from pathlib import Path
from typing import BinaryIO

from psartm.analysis.collection import Collection
from psartm.analysis.ordering import Columns, in_input_order
from psartm.analysis.parts import Part
from psartm.analysis.prediction import Predictor
from psartm.util.splicing import write_in_order
from psartm.util.spreadsheet import csv_bytes

BLOCK_LINES = 2**14


def write_guesses(file: BinaryIO, documents: Collection, predictor: Predictor, top: int) -> int:
    """Return the number of documents."""
    ranks = range(1, min(top, len(predictor.tokens)) + 1)
    guesses = [f"{kind}_{n}" for n in ranks for kind in ("token", "probability")]
    file.write(csv_bytes([["id", *guesses, "flags"]]))
    with in_input_order(
        documents,
        partial(_lines, predictor, top),
        lambda _, columns: columns.n_documents,
        block_size=BLOCK_LINES,
        near=Path(file.name).parent,
    ) as (blocks, sizes):
        write_in_order(file, lambda block: block.load()["line"], blocks, documents.runner)
    return sum(sizes)


def _lines(predictor: Predictor, top: int, part: Part) -> Columns:
    thetas, flags = part.inferred(predictor.inference)
    guesses = (
        [cell for token, probability in best for cell in (token, round(probability, 6))]
        for best in predictor.ranked(thetas, top)
    )
    rows = zip(part.ids, guesses, flags.tolist(), strict=True)
    lines = [csv_bytes([[name, *cells, flag]]) for name, cells, flag in rows]
    return Columns(len(part), {"line": lines})
