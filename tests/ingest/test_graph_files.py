from pathlib import Path

import numpy as np

from psartm.ingest.graphs.vectors import read_vectors
from psartm.ingest.graphs.wordnet import PARTS, wordnet_links
from psartm.storage.vocabulary import Vocabulary


def test_a_word_of_glove_may_be_a_kind_of_white_space():
    Path("glove.txt").write_text("\x85 1 1\ncat 3 4\n\xa0 1 1\n.\xa0. 1 1\ndog 0 2\n")
    vocabulary = Vocabulary.of({"text": ["cat", "dog"]}, "text", np.ones(2), np.ones(2))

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
