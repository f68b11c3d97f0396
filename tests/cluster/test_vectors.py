"""Vectors under a real mpirun."""

from pathlib import Path

import pytest

from tests.cluster.test_import import mpirun
from tests.vectors.conftest import fingerprint, notes_of, stored_landmarks


@pytest.mark.slow
def test_ranks_find_the_landmarks_of_one_process(cluster, psartm):
    """The large file has two stretches, and more vectors than the sample takes."""
    notes_of(9000).write("a.jsonl")
    notes_of(200, seed=1).write("b.jsonl")
    arguments = "a.jsonl b.jsonl --vector-field emb"

    result = mpirun(cluster, arguments)

    assert (result.code, result.err) == (0, "")
    psartm(f"import {arguments} -o alone.h5 --threads 1")
    assert fingerprint(Path("ranks.h5")) == fingerprint(Path("alone.h5"))
    assert stored_landmarks("ranks.h5").any(axis=1).all()
