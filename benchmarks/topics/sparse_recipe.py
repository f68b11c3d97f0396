"""The quality of configs/sparse.toml and of the default model, at 100 topics."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common.data import Data
from benchmarks.common.report import Row, Table
from psartm.training.config import Config, read_tables
from psartm.training.start import train

RECIPE = Path(__file__).parents[2] / "configs" / "sparse.toml"
TABLE = Table("sparse recipe", "measure | sparse recipe | default | change", keys=1)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus:
        configs = (
            Config.of(tables, {"model.n_topics": 100}) for tables in ({}, read_tables(RECIPE))
        )
        usual, sparse = (train(corpus, config).model() for config in configs)
    zeros = (sparse.phi.array()[:, ~sparse.topics.background] == 0).mean()
    yield TABLE.row("zeros in the subject topics", f"{zeros:.1%}", "", "")
    old, new = (data.perplexity(model.phi.array()) for model in (usual, sparse))
    yield TABLE.row("held-out perplexity", f"{new:.0f}", f"{old:.0f}", f"{new / old - 1:+.1%}")
    old, new = (data.npmi(model.phi.array()) for model in (usual, sparse))
    yield TABLE.row("NPMI", f"{new:.3f}", f"{old:.3f}", f"{new - old:+.3f}")
