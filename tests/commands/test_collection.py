import json
import shutil
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import ARTM, load
from psartm.analysis.collection import corpora_of, stored
from psartm.analysis.parts import Lens
from psartm.models.inference import dense_thetas
from psartm.util.errors import InputError, PsartmWarning

MONTHS = {"jan": ["cat dog", "tax law", "dog pet"], "feb": ["cat ferret"], "mar": ["law court"] * 2}
IDS = ["jan0", "jan1", "jan2", "feb0", "mar0", "mar1"]


@pytest.fixture
def runs(psartm):
    Path("project").mkdir()
    for month, texts in MONTHS.items():
        records = (json.dumps({"id": f"{month}{n}", "text": text}) for n, text in enumerate(texts))
        Path(f"{month}.jsonl").write_text("\n".join(records))
    psartm("train jan.jsonl -o project/jan --topics 2 --passes 2")
    psartm("update project/jan feb.jsonl -o project/feb --passes 2")
    psartm("update project/feb mar.jsonl -o project/mar --passes 2")


def ids_of(run):
    documents = stored(Lens(load(run).model_), corpora_of(Path(run)))
    parts = documents.each(lambda part: zip(part.positions, part.ids, strict=True))
    positions, ids = zip(*sorted(chain.from_iterable(parts)), strict=True)
    assert positions == tuple(range(len(ids)))
    return list(ids)


def test_an_updated_run_covers_old_and_new_documents_even_after_a_move(psartm, runs):
    Path("project").rename("moved")

    said = psartm("export moved/mar -o out")

    assert list(pd.read_csv("out/theta.csv")["id"]) == ids_of("moved/mar") == IDS
    assert not said.err


def test_an_earlier_run_is_known_after_more_passes_and_a_repeat_counts_once(psartm, runs):
    psartm("train jan.jsonl -o project/jan --topics 2 --passes 4")
    psartm("update project/mar feb.jsonl -o project/again --again --passes 2")

    assert ids_of("project/again") == IDS


def test_documents_that_are_gone_are_named(psartm, runs):
    Path("project/feb/corpus.h5").unlink()
    with pytest.warns(PsartmWarning, match="only 5 .* corpus of .*feb is gone"):
        assert ids_of("project/mar") == IDS[:3] + IDS[4:]

    shutil.rmtree("project/jan")
    psartm("train feb.jsonl -o project/jan --topics 2 --passes 2")  # Another run takes its name.
    with pytest.warns(PsartmWarning, match="only 2 .*jan/model.h5 is gone"):
        assert ids_of("project/mar") == IDS[4:]

    Path("project/mar/corpus.h5").unlink()
    with pytest.raises(InputError, match="No documents"):
        ids_of("project/mar")


def test_theta_from_the_words_alone_ignores_the_labels(tmp_path):
    texts = ["cat dog pet", "tax law court", "cat law"] * 4
    records = [{"text": text, "venue": [f"v{n % 3}"]} for n, text in enumerate(texts)]
    model = ARTM(2, passes=5, run_folder=tmp_path / "run").fit(records)

    def thetas(estimator, **options):
        rows = {}
        for part in estimator._collection().each(lambda part: part):
            values = dense_thetas(part.thetas(**options), estimator.model_.topics)
            rows |= zip(part.positions.tolist(), values, strict=True)
        return np.array([rows[position] for position in sorted(rows)])

    for estimator in model, load(tmp_path / "run"):
        np.testing.assert_array_equal(thetas(estimator, words_only=True), model.transform(texts))
    assert not np.allclose(thetas(model), model.transform(texts), atol=0.01)
    with pytest.raises(InputError, match="Give them as X"):
        thetas(load(tmp_path / "run/model.h5"))
