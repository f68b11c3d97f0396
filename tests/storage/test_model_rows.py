import numpy as np
import pytest

from psartm.storage import model_rows
from psartm.storage.model_file import save_model
from psartm.training.config import Config
from tests.planted import fit


@pytest.mark.parametrize("e_step", ["collapsed", "sparse"])
def test_any_rows_of_a_file_are_those_of_the_model(corpus, tmp_path, monkeypatch, e_step):
    monkeypatch.setattr(model_rows, "LONGEST_GAP", 3)
    model = fit(corpus, Config.of({}, {"model.n_topics": 3, "train.e_step": e_step}))
    save_model(tmp_path / "m.h5", model)
    stored = model_rows.StoredPhi(tmp_path / "m.h5")
    random = np.random.default_rng(0)

    for size in 0, 1, 5, 20, 200:
        rows = random.integers(len(corpus.vocabulary), size=size)
        np.testing.assert_array_equal(stored.take(rows).array(), model.phi.table.array()[rows])
