"""Word vectors from the folder of an embedding model, such as one of sentence-transformers.

A word's vector is the sum of the input embeddings of its pieces. Only `tokenizer.json` and
safetensors files are opened. They are plain data, so none of the model's code runs.
"""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from psartm.kernels.products import sparse_matmul
from psartm.util.errors import ConfigError, InputError
from psartm.util.text import JOINER

LIBRARIES = "ml_dtypes", "safetensors", "tokenizers"
# What the table of input embeddings is called, after the name of the model's part that holds it.
TABLES = (
    "embeddings",  # model2vec
    "embedding.weight",  # The static models of sentence-transformers.
    "word_embeddings.weight",  # BERT and its kin.
    "tok_embeddings.weight",
    "embed_tokens.weight",
    "shared.weight",
    "wte.weight",
)
# A model spells out the words of a language that it does not know, and letters have no meaning.
MOST_PIECES = 4


def embedded(folder: Path, words: Sequence[str]) -> np.ndarray:
    """Return (words, F): a vector for each word, or zeros if the model does not know it."""
    if not all(map(find_spec, LIBRARIES)):
        raise ConfigError(f"Reading the model in {folder} needs psartm's extra `embeddings`.")
    # sentence-transformers may keep its first module in a folder of its own.
    tokenizer = next(
        iter([*folder.glob("tokenizer.json"), *folder.glob("0_*/tokenizer.json")]), None
    )
    if not tokenizer:
        raise ConfigError(f"{folder} has no tokenizer.json, so it is not an embedding model.")
    table = _table(tokenizer.parent)
    pieces = _pieces(tokenizer, words)
    rows = np.repeat(np.arange(len(words)), list(map(len, pieces)))
    columns = np.array([piece for own in pieces for piece in own], int)
    if columns.max(initial=0) >= len(table):
        raise InputError(f"{tokenizer} has more tokens than the model's {len(table):,}.")
    shape = len(words), len(table)
    vectors = sparse_matmul(
        sparse.csr_array((np.ones(len(rows), "f"), (rows, columns)), shape), table
    )
    if not np.isfinite(vectors).all():
        raise InputError(f"The model in {folder} has embeddings that are not numbers.")
    return vectors.astype(np.float64)


def _pieces(path: Path, words: Sequence[str]) -> list[list[int]]:
    """The numbers of each word's pieces. A word that the tokenizer does not know has none."""
    from tokenizers import Tokenizer

    # Some tokenizers mark the start of a word by the space before it.
    texts = [" " + word.replace(JOINER, " ") for word in words]
    try:
        tokenizer: Any = Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):
            tokenizer = tokenizer.compile()
            added = tokenizer.added_tokens
        else:  # This is version 0, which Transformers requires.
            added = tokenizer.get_added_tokens_decoder()
        encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    except Exception as error:  # Version 0 raises no narrower class.
        raise InputError(f"{path} is not a usable tokenizer: {error}.") from error
    found = [list(compress(own.ids, own.attention_mask)) for own in encodings]  # Without padding.
    unknown = {number for number, token in added.items() if token.special}
    return [
        own if unknown.isdisjoint(own) and len(own) <= MOST_PIECES * text.count(" ") else []
        for text, own in zip(texts, found, strict=True)
    ]


def _table(folder: Path) -> np.ndarray:
    """The input embeddings, (tokens, F). No other weights are read."""
    import ml_dtypes  # noqa: F401  # It teaches NumPy bfloat16.
    from safetensors import SafetensorError, safe_open

    for path in sorted(folder.glob("*.safetensors")):
        try:
            with safe_open(path, "numpy") as file:
                names = file.keys()
                for name in (n for n in names for end in TABLES if f".{n}".endswith(f".{end}")):
                    table = file.get_tensor(name).astype(np.float32)
                    if table.ndim != 2:
                        continue
                    # model2vec may let tokens share a row, and give each token a weight.
                    if "mapping" in names:
                        table = table[file.get_tensor("mapping")]
                    if "weights" in names:
                        table *= file.get_tensor("weights").astype(np.float32)[:, None]
                    return table
        except (SafetensorError, OSError, ValueError, TypeError, IndexError) as error:
            raise InputError(f"{path} is damaged, or is not a model: {error}.") from error
    raise ConfigError(
        f"{folder} has no safetensors file with input embeddings. Other formats, such as that of "
        "pytorch_model.bin, can run code, so psartm does not open them."
    )
