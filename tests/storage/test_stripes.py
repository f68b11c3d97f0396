from contextlib import closing
from itertools import pairwise

import h5py
import numpy as np
import pytest

import psartm
from psartm.runtime.local_runner import LocalRunner
from psartm.storage import stripes
from psartm.storage.model_file import verify_model, write_model, write_spread
from psartm.training.concluding import FinalRows


@pytest.mark.parametrize("form", ["packed", "dense"])
def test_the_file_does_not_depend_on_blocks_or_tasks(tmp_path, monkeypatch, form):
    monkeypatch.setattr(stripes, "ROWS", 16)
    counts = np.random.default_rng(0).poisson(0.3, (60, 200))
    model = psartm.ARTM(3, passes=1).fit(counts).model_
    table = model.phi.table.packed() if form == "packed" else model.phi.table
    starts = np.array([0, 7, 50, 51, 130])  # The rows after the last are empty.
    blocks = [table[first:end] for first, end in pairwise(starts)]
    rows_of = FinalRows(lambda numbers: (blocks[n] for n in numbers), starts)

    write_model(tmp_path / "alone.h5", model, rows_of(range(len(table))))
    with closing(LocalRunner(3)) as runner:
        write_spread(tmp_path / "spread.h5", model, rows_of, runner)

    assert (tmp_path / "alone.h5").read_bytes() == (tmp_path / "spread.h5").read_bytes()
    wanted = table.array().copy()
    wanted[130:] = 0
    found = psartm.load(tmp_path / "spread.h5").model_.phi.table
    np.testing.assert_array_equal(found.array(), wanted)
    with h5py.File(tmp_path / "spread.h5", "r+") as file:
        file["phi/values"][-1] += 1
    with pytest.raises(psartm.InputError, match="damaged"):
        verify_model(tmp_path / "spread.h5")
