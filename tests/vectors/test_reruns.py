"""The reruns of a model that has learned from vectors."""

import numpy as np
import pytest

from psartm import ARTM, InputError


def test_reruns_learn_from_the_vectors_too_whether_in_a_run_or_on_x(notes, tmp_path):
    fields = {"first": np.where(notes.subjects == 0, "yes", "no")}
    given = {"fields": fields, "reruns": 2}
    in_run = ARTM(4, run_folder=tmp_path / "run").fit(notes.texts, vectors=notes.vectors)
    alone = ARTM(4).fit(notes.texts, vectors=notes.vectors)

    found = alone.effects("first", notes.texts, vectors=notes.vectors, **given)

    assert found.survives.all()
    np.testing.assert_allclose(found.high, in_run.effects("first", **given).high, atol=0.01)
    assert alone.stability(notes.texts, vectors=notes.vectors, seeds=2).equals(
        in_run.stability(seeds=2)
    )
    with pytest.raises(InputError, match="vectors="):
        alone.stability(notes.texts)
    with pytest.raises(InputError, match="Give X too"):
        in_run.stability(vectors=notes.vectors)
