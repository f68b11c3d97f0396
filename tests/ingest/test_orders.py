from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from psartm import ARTM
from psartm.estimators.fields import given_fields
from psartm.ingest.input import Input
from psartm.storage.chunk import stored_chunks
from psartm.storage.corpus_file import Corpus
from psartm.storage.orders import joined_orders

LEVELS = ["low", "middle", "high", "extreme"]


def frame_of(levels):
    level = pd.Categorical(levels[::-1], levels, ordered=True)
    return pd.DataFrame({"text": "boats roses", "level": level, "kind": pd.Categorical(levels)})


def stored_orders(path):
    with Corpus(Path(path)) as corpus:
        return next(stored_chunks(corpus)).orders


@pytest.mark.parametrize("option", ["", "--label-field level"])
def test_the_order_of_levels_is_joined_over_row_groups_and_files(psartm, option):
    parts = [pa.Table.from_pandas(frame_of(own)) for own in (LEVELS[1:3], LEVELS[:2])]
    with pq.ParquetWriter("a.parquet", parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    frame_of(LEVELS[2:]).to_parquet("b.parquet")

    psartm(f"import b.parquet a.parquet -o c.h5 {option}")
    psartm("import c.h5 -o again.h5")

    assert stored_orders("c.h5") == stored_orders("again.h5") == {"level": LEVELS}
    for names in ["b.parquet", "a.parquet"], ["c.h5"]:
        assert next(Input(list(map(Path, names))).chunks()).orders == {"level": LEVELS}


def test_parts_that_contradict_each_other_give_no_order():
    parts = [{"a": ["x", "y"], "b": ["x"]}, {"a": ["y", "x"]}]

    assert joined_orders(parts) == {"b": ["x"]}


@pytest.mark.filterwarnings("ignore::psartm.util.errors.PsartmWarning")
def test_a_frames_order_reaches_the_chunks_and_stays_out_of_the_model():
    frame = frame_of(LEVELS)
    ranks = {"rank": pd.Categorical([1.0, 3.0, 1.0, 1.0], [3.0, 1.0], ordered=True)}

    model = ARTM(2, run_folder="run").fit(frame)

    assert stored_orders("run/corpus.h5") == {"level": LEVELS}
    [chunk] = model._documents(frame).chunks()
    assert chunk.orders == {"level": LEVELS}
    assert given_fields(ranks).orders == {"rank": ["3", "1"]}
    assert b"extreme" not in Path("run/model.h5").read_bytes()
