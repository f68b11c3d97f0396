"""`--embed`, with a real model from the hub."""

import json
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import ARTM, load
from psartm.storage.model_file import read_model, save_model

pytestmark = [pytest.mark.slow, pytest.mark.needs("sentence-transformers")]

NAME = "sentence-transformers/all-MiniLM-L6-v2"
SUBJECTS = [
    (["chef", "baker", "cook", "waiter"], ["tastes soup", "bakes bread", "fries onions"]),
    (["striker", "keeper", "coach", "referee"], ["wins match", "scores goals", "kicks ball"]),
    (["telescope", "probe", "satellite", "rocket"], ["finds planet", "orbits moon", "sees stars"]),
    (["banker", "broker", "investor", "trader"], ["buys shares", "sells bonds", "lends money"]),
]
TEXTS = [f"The {who} {what}." for subject in SUBJECTS for who, what in product(*subject)]
# None of their words is in the texts above.
NEW = ["A tasty dinner recipe", "Football league final", "Galaxies and comets", "Stock market news"]
TRAIN = "train a.txt -o run --topics 4 --threads 1 --embed"


@pytest.fixture(autouse=True)
def inputs(psartm, monkeypatch, tmp_path):
    from huggingface_hub import constants  # noqa: F401  # It finds its own cache before the move.

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("a.txt").write_text("\n".join(TEXTS))
    Path("new.txt").write_text("\n".join(NEW))


@pytest.fixture
def embedded(monkeypatch):
    """Each text that reaches the model."""
    from sentence_transformers import SentenceTransformer

    texts = []
    encode = SentenceTransformer.encode

    def noting(self, inputs, **options):
        texts.extend(inputs)
        return encode(self, inputs, **options)

    monkeypatch.setattr(SentenceTransformer, "encode", noting)
    return texts


@pytest.fixture
def folder(tmp_path, capsys):
    from huggingface_hub import snapshot_download

    files = snapshot_download(NAME, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    capsys.readouterr()  # The download has shown its progress.
    return shutil.copytree(files, tmp_path / "private" / "mini")


def topics_in(path):
    return pd.read_csv(path).filter(like="topic_").to_numpy().argmax(axis=1).tolist()


def test_texts_are_embedded_once_and_new_ones_in_the_same_way(psartm, embedded):
    psartm(TRAIN, NAME)
    psartm(TRAIN, NAME)
    shutil.rmtree("run/checkpoints")  # So a kill before the first checkpoint leaves the folder.
    Path("run/model.h5").unlink()
    psartm(TRAIN, NAME)
    psartm("evaluate run a.txt")
    psartm("export run -o out")
    assert embedded == TEXTS

    psartm("transform run new.txt -o new.csv")
    thetas = ARTM(4, input_options={"embed": NAME}).fit_transform(TEXTS)

    assert embedded == TEXTS + NEW + TEXTS
    topics = topics_in("out/theta.csv")
    assert topics_in("new.csv") == topics[::12]
    assert sorted(topics[::12]) == [0, 1, 2, 3]
    assert thetas.argmax(axis=1).tolist() == topics
    assert load("run").transform(NEW).argmax(axis=1).tolist() == topics[::12]
    facts = psartm("describe run --json").json
    assert f"--embed {NAME}" in facts["command"]
    assert f"embeddings by {NAME} (revision " in facts["methods"]


def test_a_folder_is_found_again_but_no_file_tells_where_it_is(psartm, refused, folder):
    psartm(TRAIN, folder)
    psartm("transform run new.txt -o first.csv")
    moved = folder.rename("elsewhere")

    assert refused("transform run new.txt -o t.csv").is_refusal("'mini'", "Give --embed")
    psartm("transform run new.txt -o second.csv --embed", moved)

    assert Path("second.csv").read_text() == Path("first.csv").read_text()
    assert not any(b"private" in path.read_bytes() for path in Path("run").glob("*.*"))
    with (moved / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(np.float32(1).tobytes())
    assert refused("transform run new.txt -o t.csv --embed", moved).is_refusal("other weights")


def test_a_stored_name_opens_no_folder_and_downloads_nothing(psartm, refused, folder, monkeypatch):
    psartm(TRAIN, NAME)
    model = read_model(Path("run/model.h5"))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It went online."))

    for name in str(folder), "someone/unheard-of":
        embedder = model.reading["embedder"] | {"name": name}
        save_model(Path("m.h5"), replace(model, reading=model.reading | {"embedder": embedder}))

        assert refused("transform m.h5 new.txt -o t.csv").is_refusal("is not on this machine")


def test_a_model_with_code_or_pickled_weights_is_refused(refused, folder):
    modules = json.loads((folder / "modules.json").read_text())
    modules[1]["type"] = "own.Pooling"
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "own.py").write_text("open('ran', 'w').close()")

    assert refused(TRAIN, folder).is_refusal("runs no code")
    assert not Path("ran").exists()

    (folder / "1_Pooling" / "pytorch_model.bin").touch()
    assert refused(TRAIN, folder).is_refusal("safetensors")
