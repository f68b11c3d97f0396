"""Whole texts in the place of tokens, and documents that dwarf the others."""

import errno
import os
from pathlib import Path

import pytest

from psartm import ARTM
from psartm.ingest import chunks, drafts
from psartm.util.errors import InputError, PsartmWarning

TEXTS = ["boats leave the harbour", "roses bloom by the pond", "boats carry roses"]


@pytest.mark.parametrize(
    "documents",
    [
        [(f"d{n}", text) for n, text in enumerate(TEXTS)],
        [(f"d{n}", text) for n, text in enumerate(TEXTS * 20)],
        [[text, "news"] for text in TEXTS],
        [(f"d{n}", "2024", text) for n, text in enumerate(TEXTS)],
        [TEXTS[:2], TEXTS[2:]],
        [["Boats leave.", "Roses bloom by the pond."]] * 20,
        [["船离开了港口。", "玫瑰在池塘边开放。"], ["船上装着玫瑰。"]],
    ],
)
def test_whole_texts_are_no_words(documents):
    with pytest.raises(InputError, match="whole texts"):
        ARTM(2).fit(documents)


@pytest.mark.filterwarnings("ignore::psartm.util.errors.PsartmWarning")
@pytest.mark.parametrize(
    "documents",
    [
        [["new york", "city"], ["san francisco", "bay"]],
        [["Martin Luther King Jr.", "University of Oxford"], ["Acme Holdings Inc.", "J. R. Ewing"]],
        [["topic model", "latent dirichlet allocation", "gibbs sampling"], ["svm", "kernel trick"]],
        [["extra virgin olive oil", "freshly ground black pepper"], ["cream of tartar"]] * 5,
    ],
)
def test_names_and_phrases_are_words(documents):
    model = ARTM(2, passes=1).fit(documents)

    assert set(model.vocabulary_) == {token for own in documents for token in own}


def test_the_import_names_documents_that_dwarf_the_others(psartm, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_DOCUMENTS", 7)
    monkeypatch.setattr(drafts, "STRETCH_DOCUMENTS", 7)
    lines = ["boats harbour"] * 500
    Path("even.txt").write_text("\n".join(["boats " * 9000] * 5 + ["roses " * 4000] * 5))
    lines[40] = "error " * 9000
    lines[333] = "debug " * 40_004
    lines[334] = "notes " * 4000
    Path("a.txt").write_text("\n".join(lines))

    said = psartm("import a.txt -o a.h5 --threads 1 --max-df 1").out

    assert "2 documents are far longer than the rest, with 90.8% of the tokens" in said
    assert "'334' (40,004 tokens), '41' (9,000 tokens). " in said
    assert "longer" not in psartm("import even.txt -o even.h5 --threads 1").out


def test_a_program_is_warned_of_a_huge_document():
    with pytest.warns(PsartmWarning) as caught:
        ARTM(2, passes=1).fit([*TEXTS * 2, {"id": "log", "text": "error " * 9000}])

    assert any("'log' (9,000 tokens)" in str(own.message) for own in caught)


def test_a_subfolder_that_cannot_be_listed_is_an_error(refused, monkeypatch):
    for name in "texts/a.txt", "texts/closed/b.txt":
        Path(name).parent.mkdir()
        Path(name).write_text("cat dog")
    scandir = os.scandir

    def guarded(folder):  # The tests may run as root, whom no permission stops.
        if str(folder).endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied", folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)

    result = refused("import texts -o c.h5")

    assert result.code != 0
    assert "texts/closed: Permission denied" in result.err
