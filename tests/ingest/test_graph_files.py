import json
import sys
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from psartm import ConfigError, InputError
from psartm.ingest.graphs.vectors import nearest_links, read_vectors
from psartm.ingest.graphs.wordnet import PARTS, wordnet_links
from psartm.storage.vocabulary import Vocabulary

BERT = "embeddings.word_embeddings.weight"


def vocabulary_of(words):
    return Vocabulary.of({"text": words.split()}, "text", *np.ones((2, len(words.split()))))


def test_a_word_of_glove_may_be_a_kind_of_white_space():
    Path("glove.txt").write_text("\x85 1 1\ncat 3 4\n\xa0 1 1\n.\xa0. 1 1\ndog 0 2\n")
    vocabulary = vocabulary_of("cat dog")

    np.testing.assert_allclose(read_vectors(Path("glove.txt"), vocabulary), [[0.6, 0.8], [0, 1]])


def test_a_cycle_of_hypernyms_is_cut():
    for part in PARTS.values():
        Path(f"data.{part}").touch()
        Path(f"{part}.exc").touch()
    Path("data.verb").write_text(
        "1 0 v 01 restrain 0 002 @ 2 v 0000 ! 3 v 0101 | its parent is its child\n"
        "2 0 v 01 inhibit 0 001 @ 1 v 0000 | its parent is its child\n"
        "3 0 v 01 free 0 000 | it has no parent\n"
    )

    # Under the root, inhibit and free have the depth 2, and restrain 3.
    assert wordnet_links(Path(), ["restrain", "free"]) == [(0, 1, 2 / (3 + 2))]


@pytest.mark.parametrize(("n_words", "n"), [(2, 5), (70, 69), (2200, 7)])
def test_the_nearest_words_are_those_that_a_sort_finds_and_ties_go_to_the_first(n_words, n):
    vectors = np.random.default_rng(0).integers(1, 9, (n_words, 3)).astype("f")

    links = nearest_links(np.vstack([np.zeros((1, 3), "f"), vectors]), n)

    products = vectors @ vectors.T - 1000 * np.eye(n_words)
    wanted = np.argsort(-products, kind="stable")[:, : min(n, n_words - 1)]
    assert links[:, 1].tolist() == (1 + wanted).ravel().tolist()
    assert links[:, 2].tolist() == np.take_along_axis(products, wanted, 1).ravel().tolist()


PIECES = ["[UNK]", "cat", "dog", "##s", "tax"]
TABLE = np.array([[9, 9], [3, 4], [4, 3], [1, -1], [-2, 0]], "f")
PADDING = {
    "strategy": "BatchLongest",
    "direction": "Right",
    "pad_to_multiple_of": None,
    "pad_id": 0,
    "pad_type_id": 0,
    "pad_token": "[UNK]",
}


def model_folder(tensors, name="model"):
    folder = Path(name)
    folder.mkdir(parents=True)
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(PIECES)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["[UNK]"])
    content = json.loads(tokenizer.to_str()) | {"padding": PADDING}
    (folder / "tokenizer.json").write_text(json.dumps(content))
    save_file(tensors, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(
    ("name", "tensors"),
    [
        ("model", {"embeddings.position_embeddings.weight": -TABLE, BERT: TABLE}),
        ("model", {"model.embed_tokens.weight": TABLE.astype(bfloat16)}),
        ("model/0_StaticEmbedding", {"embedding.weight": TABLE.astype(np.float16)}),
        (
            "model",
            {
                "embeddings": np.array([[-1, 0], [1, -1], [4, 3], [3, 4], [1, 1]], np.int8),
                "mapping": np.array([4, 3, 2, 1, 0]),
                "weights": np.array([9.0, 1, 1, 1, 2]),
            },
        ),
    ],
)
def test_a_model_gives_each_word_the_direction_of_its_pieces(name, tensors):
    model_folder(tensors, name)
    words = vocabulary_of("cat cats dog_tax eel cat_eel catssss")

    found = read_vectors(Path("model"), words)

    np.testing.assert_allclose(found[:3], [[0.6, 0.8], [0.8, 0.6], np.array([2, 3]) / 13**0.5])
    assert not found[3:].any()  # Two have an unknown piece, and one has too many pieces.


def test_one_option_builds_the_graph_from_a_model_and_runs_none_of_its_code(psartm):
    folder = model_folder({BERT: TABLE})
    (folder / "config.json").write_text('{"auto_map": {"AutoModel": "modeling.Model"}}')
    (folder / "modeling.py").write_text("open('ran', 'w')")
    Path("texts.txt").write_text("cat dog eel\ntax cats\n" * 5)

    said = psartm("train texts.txt -o run --family gctm --topics 2 --set model.vectors=model")

    assert "model has 3 edges among 3 of 5 words" in said.out + said.err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("tensors", "name", "content", "cause"),
    [
        ({BERT: TABLE}, "tokenizer.json", None, "no tokenizer.json"),
        ({BERT: TABLE}, "tokenizer.json", "{}", "not a usable tokenizer"),
        ({BERT: TABLE}, "model.safetensors", None, "pytorch_model.bin"),
        ({BERT: TABLE}, "model.safetensors", "version https://git-lfs", "damaged"),
        ({"pooler.weight": TABLE}, "notes", "", "no safetensors file with input embeddings"),
        ({BERT: TABLE[:2]}, "notes", "", "more tokens than the model's 2"),
        ({BERT: TABLE * np.nan}, "notes", "", "not numbers"),
        ({"embeddings": TABLE, "mapping": np.arange(9)}, "notes", "", "damaged"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(tensors, name, content, cause):
    path = model_folder(tensors) / name
    path.unlink() if content is None else path.write_text(content)

    with pytest.raises((ConfigError, InputError), match=cause):
        read_vectors(path.parent, vocabulary_of("cat dog"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)

    with pytest.raises(ConfigError, match="extra `embeddings`"):
        read_vectors(Path(), vocabulary_of("cat dog"))
