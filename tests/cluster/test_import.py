"""`psartm import` under a real mpirun."""

import csv
import gzip
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from psartm.runtime.launcher import Launcher
from psartm.storage.corpus_file import Corpus
from tests.cluster.conftest import on_both
from tests.ingest import matrix_files
from tests.ingest.test_repeats import plain_texts, with_boilerplate, write
from tests.tiers import drill, slow

# This tokenizer notes which ranks load it. One rank does a deed when it counts or when it sorts.
PLUGIN = """
import os, signal
from pathlib import Path
from psartm.ingest.readers import sections
from psartm.runtime import rank_runner
from psartm.storage import spool

rank_runner.BEAT_SECONDS, rank_runner.SILENT_SECONDS = 0.2, {silent}
spool.LEAST_BYTES = spool.MOST_BYTES = sections.SECTION_BYTES = 200_000
RANK = os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("PMI_RANK")
Path("traces", f"reader.{{RANK}}").touch()

def at(step):
    if (step, RANK) == ("{step}", "{rank}"):
        {deed}

def split(text):
    at("counting")
    return text.split()

def sorted_range(self, original=spool.Range.sorted):
    at("sorting")
    return original(self)

spool.Range.sorted = sorted_range
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
FREEZE = "os.kill(os.getpid(), signal.SIGSTOP)"


def texts(n, seed=0):
    words = np.random.default_rng(seed).zipf(1.5, (n, 5)) % 3000
    return [" ".join(f"wörd{w}" for w in own) for own in words]


def write_plugin(step="", rank=2, deed="pass", silent=100):
    Path("own.py").write_text(PLUGIN.format(step=step, rank=rank, deed=deed, silent=silent))


def mpirun(cluster, arguments, ranks=3, ulfm=False):
    program = [sys.executable, "-m", "psartm", "import", *arguments.split(), "-o", "ranks.h5"]
    return cluster.execute(Launcher.find(cluster.program, ulfm).command(ranks, [], program))


def leftovers():
    return [path.name for path in Path().iterdir() if path.name[0] == "." or path.suffix == ".h5"]


@on_both
def test_ranks_share_the_files_and_make_the_corpus_of_one_process(cluster, psartm):
    lines = [json.dumps({"text": text, "tag": n % 3}) for n, text in enumerate(texts(26_000))]
    Path("a.jsonl").write_text("\n".join(lines[:20_000]))
    Path("b.jsonl.gz").write_bytes(gzip.compress("\n".join(lines[20_000:]).encode()))
    write_plugin()
    arguments = "a.jsonl b.jsonl.gz --modality tag --tokenizer own.py:split"

    result = mpirun(cluster, arguments)

    assert (result.code, result.err) == (0, "")
    assert sorted(cluster.traces("reader")) == [["0"], ["1"], ["2"]]
    Path("own.py").write_text("split = str.split")  # The plugin would change this process too.
    said = psartm(f"import {arguments} -o alone.h5 --threads 1").out
    assert result.out.replace("ranks.h5", "alone.h5") == said
    with Corpus(Path("alone.h5")) as alone, Corpus(Path("ranks.h5")) as ranks:
        assert (ranks.fingerprint, ranks.n_documents) == (alone.fingerprint, 26_000)
        assert ranks.cards(3) == alone.cards(3)


def test_ranks_find_the_repeated_text_that_one_process_finds(cluster, psartm):
    posts = with_boilerplate(plain_texts(900))
    for part in range(5):
        write(posts[part::5], f"part{part}.jsonl.gz")
    arguments = " ".join(f"part{part}.jsonl.gz" for part in range(5))

    result = mpirun(cluster, arguments)

    said = psartm(f"import {arguments} -o alone.h5 --threads 1").out
    assert "copies of other documents: 40," in said
    assert result.out.replace("ranks.h5", "alone.h5") == said
    assert Path("ranks.h5").read_bytes() == Path("alone.h5").read_bytes()


@pytest.mark.parametrize(
    "arguments",
    [
        "import - -o new.h5",
        slow("import /dev/stdin -o new.h5"),
        slow("train - -o new --topics 2"),
        slow("transform run - -o new.csv"),
    ],
)
def test_standard_input_is_refused_under_open_mpi(cluster, psartm, arguments):
    Path("a.txt").write_text("boats harbour\nroses pond\n")
    psartm("train a.txt -o run --topics 2 --passes 1")
    program = [sys.executable, "-m", "psartm", *arguments.split(), "--format", "text"]
    command = Launcher.find(cluster.program, False).command(2, [], program)

    result = cluster.execute(["sh", "-c", '"$@" < a.txt', "sh", *command])

    assert (result.code, result.err.count("psartm:")) == (2, 1)
    assert "standard input" in result.err


@pytest.mark.slow
def test_many_files_give_the_bytes_and_the_warnings_of_one_process(cluster, psartm):
    with Path("a.csv").open("w", newline="") as file:
        rows = [[f'{text}\n"more"', n] for n, text in enumerate(texts(17_000))]
        csv.writer(file).writerows([["a title", "row"], ["text", "n"], *rows])
    Path("b.txt").write_text("\n".join(texts(1500, 1)))
    Path("c.txt").touch()
    Path("d.vw").write_text("a x:0.1 |tag t ||buy y z:3 || x\n" + "b |tag u:0.3 | y:0.7 x\n" * 1200)
    arguments = "a.csv b.txt c.txt d.vw b.txt --batch-size 700"

    result = mpirun(cluster, arguments, ranks=4)

    alone = psartm(f"import {arguments} -o alone.h5 --threads 1")
    assert (result.code, result.err) == (0, alone.err)
    assert alone.err.count("is taken for the header") == 1
    assert Path("ranks.h5").read_bytes() == Path("alone.h5").read_bytes()


@pytest.mark.parametrize("cluster", [slow("openmpi"), slow("mpich")], indirect=True)
def test_the_first_bad_line_is_named_as_in_one_process(cluster, refused):
    lines = [f"d{n} {text}" for n, text in enumerate(texts(30_000))]
    lines[15_990] = "d x:-1"
    lines[16_005] = "d x:y"
    lines[25_000] = "d \0"
    Path("a.vw").write_text("\n".join(lines))
    Path("b.vw").write_text("d x:z")

    result = mpirun(cluster, "a.vw b.vw")

    alone = refused("import a.vw b.vw -o alone.h5 --threads 1")
    assert alone.is_refusal("a.vw, line 15991")
    assert (result.code, result.err.count("psartm:"), leftovers()) == (2, 1, [])
    assert alone.err in result.err


@pytest.mark.parametrize(
    ("ulfm", "plan", "message"),
    [
        (True, {"step": "sorting", "deed": KILL}, "Rank 2 died"),
        drill(True, {"step": "counting", "deed": KILL}, "Rank 2 died"),
        slow(False, {"step": "sorting", "deed": FREEZE, "silent": 5}, "Rank 2 has been silent"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_others_finish_the_import_of_a_lost_rank(cluster, psartm, ulfm, plan, message):
    Path("a.txt").write_text("\n".join(texts(26_000)))
    write_plugin(**plan)

    result = mpirun(cluster, "a.txt --tokenizer own.py:split", ulfm=ulfm)

    assert message in result.err
    Path("own.py").write_text("split = str.split")
    psartm("import a.txt --tokenizer own.py:split -o alone.h5 --threads 1")
    assert sorted(leftovers()) == ["alone.h5", "ranks.h5"]
    with Corpus(Path("alone.h5")) as alone, Corpus(Path("ranks.h5")) as ranks:
        assert ranks.fingerprint == alone.fingerprint
        assert all(ranks.cards(i) == alone.cards(i) for i in range(alone.n_batches))


@pytest.mark.parametrize(
    ("cluster", "ulfm", "plan", "message"),
    [
        slow("openmpi", False, {"step": "counting", "deed": KILL}, ""),
        slow("openmpi", True, {"step": "counting", "deed": KILL, "rank": 0}, "Rank 0 died"),
        slow("mpich", False, {"step": "counting", "deed": "1 / 0"}, "ZeroDivisionError"),
    ],
    indirect=["cluster"],
    ids=lambda value: str(value)[:20],
)
def test_a_failed_job_leaves_no_corpus(cluster, psartm, ulfm, plan, message):
    Path("a.txt").write_text("\n".join(texts(26_000)))
    write_plugin(**plan)

    result = mpirun(cluster, "a.txt --tokenizer own.py:split", ulfm=ulfm)

    assert (result.code != 0, message in result.err) == (True, True), result.err
    assert not Path("ranks.h5").exists()
    psartm("import a.txt -o again.h5 --threads 1")  # It sweeps up after a killed rank 0.
    assert leftovers() == ["again.h5"]


def test_ranks_read_matrices_and_make_the_corpus_of_one_process(cluster, psartm):
    counts = sparse.csc_matrix(matrix_files.COUNTS)
    matrix_files.cells(counts).write("a.h5ad")
    matrix_files.write_folder("b", version=2)
    matrix_files.write_folder("c")

    result = mpirun(cluster, "a.h5ad b c")  # All ranks share the first, which is far larger.

    assert (result.code, result.err) == (0, "")
    assert leftovers() == ["ranks.h5"]
    psartm("import a.h5ad b c -o alone.h5 --threads 1")
    assert Path("ranks.h5").read_bytes() == Path("alone.h5").read_bytes()
