"""Matrices of counts: AnnData, the files of 10x, and Matrix Market."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from psartm import ARTM, InputError, LabeledLDA, PsartmWarning, load
from psartm.ingest.document import ArrayBag
from psartm.ingest.input import Input
from psartm.ingest.matrices import h5ad, layouts, market, reading, transposing
from psartm.storage.chunk import stored_chunks
from psartm.storage.corpus_file import Corpus
from psartm.storage.vocabulary import UNNAMED
from psartm.util.input_options import InputOptions
from tests.ingest.matrix_files import (
    BARCODES,
    COUNTS,
    GENES,
    N_CELLS,
    N_GENES,
    cells,
    market_text,
    write_10x_hdf5,
    write_folder,
    write_text,
)

MM = "%%MatrixMarket matrix coordinate"
WRITERS = {
    "csr.h5ad": lambda path: cells(sparse.csr_matrix(COUNTS, dtype="f4")).write(path),
    "csc.h5ad": lambda path: cells(sparse.csc_matrix(COUNTS)).write(path, compression="gzip"),
    "dense.h5ad": lambda path: cells(COUNTS.astype("u2")).write(path, compression="lzf"),
    "anndata.h5": lambda path: cells().write(path),
    "version2": lambda path: write_folder(path, version=2),
    "version3": write_folder,
    "samples/a_matrix.mtx.gz": lambda _: [write_folder("samples", 3, own) for own in ("a_", "b_")],
    "version2.h5": lambda path: write_10x_hdf5(path, version=2),
    "version3.h5": write_10x_hdf5,
}


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    """The small matrices are then read in many ranges, and sorted with two rounds of merging."""
    monkeypatch.setattr(reading, "GROUP_ENTRIES", 100)
    monkeypatch.setattr(layouts, "PIECE", 150)
    monkeypatch.setattr(layouts, "SAMPLE", 50)
    monkeypatch.setattr(market, "PIECE_BYTES", 500)
    monkeypatch.setattr(transposing, "MOST_PILES", 4)


def documents(*paths, **options):
    return list(Input(list(map(Path, paths)), InputOptions.of(options)).for_import().documents())


def counts_of(found, key=UNNAMED, words=GENES):
    return np.array([[own.bags[key].get(word, 0) for word in words] for own in found])


def stored_counts(path):
    """The ids and the counts of a corpus, in the order of its input."""
    rows = {}
    with Corpus(Path(path)) as corpus:
        for chunk in stored_chunks(corpus):
            table = pd.DataFrame(chunk.counts.toarray(), columns=chunk.tokens[0][1])
            counts = table.reindex(columns=GENES, fill_value=0).to_numpy()
            rows |= {own.position: (own.id, n) for own, n in zip(chunk.cards, counts, strict=True)}
    ids, counts = zip(*(rows[position] for position in sorted(rows)), strict=True)
    return list(ids), np.array(counts)


@pytest.mark.parametrize("name", WRITERS)
def test_every_layout_gives_the_matrix_without_a_dict_for_any_cell(psartm, monkeypatch, name):
    WRITERS[name](name)
    monkeypatch.delattr(ArrayBag, "_by_token")

    psartm(f"import {name} -o c.h5 --threads 1")

    ids, counts = stored_counts("c.h5")
    assert ids == BARCODES
    np.testing.assert_array_equal(counts, COUNTS)
    assert not list(Path().glob(".*"))


def test_several_inputs_follow_each_other(psartm):
    cells(COUNTS[:, ::-1].copy(), GENES[::-1]).write("a.h5ad")
    write_folder("b")
    Path("c.vw").write_text("last g3:7\n")

    psartm("train a.h5ad b c.vw -o run --topics 2 --passes 1 --threads 1")
    psartm("transform run a.h5ad b c.vw -o theta.csv --threads 1")

    expected = np.vstack([COUNTS, COUNTS, 7 * np.eye(N_GENES)[3]])
    np.testing.assert_array_equal(stored_counts("run/corpus.h5")[1], expected)
    shares = pd.read_csv("theta.csv").filter(like="topic").to_numpy()
    assert shares.shape == (len(expected), 2)
    np.testing.assert_array_equal(shares[:N_CELLS], shares[N_CELLS:-1])


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz"])
@pytest.mark.parametrize("matrix", [COUNTS, COUNTS.T], ids=["by row", "by column"])
def test_matrix_market_may_list_its_entries_in_any_order(name, matrix):
    write_text(name, market_text(matrix, seed=0).splitlines())
    write_text("vocab.txt", GENES)

    np.testing.assert_array_equal(counts_of(documents(name)), COUNTS)


@pytest.mark.parametrize(
    "text",
    [
        "real symmetric\n3 3 3\n1 1 0.5\n3 1 2\n3 2 1e2\n",
        "pattern general\n\n2 3 2\n  2\t3\n\n1   1",
        "integer general\n2 3 3\n1 2 1\n2 2 0\n1 2 4\n",
    ],
)
def test_the_kinds_of_matrix_market_are_read_as_scipy_reads_them(text):
    Path("a.mtx").write_text(f"{MM} {text}")
    write_text("vocab.txt", "abc")

    found = counts_of(documents("a.mtx"), words="abc")

    np.testing.assert_array_equal(found, io.mmread("a.mtx", spmatrix=False).toarray())


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1.5 3", "line 901: expected `row column count`, found '1 1.5 3'"),
        ("1 1 1,5", "line 901: expected `row column count`"),
        ("0 1 1", "line 901: rows are numbered from 1 to 130, and this is 0"),
        ("1 41 1", "line 901: columns are numbered from 1 to 40"),
        ("1 1 nan", "line 901: a count is"),
        ("", "cut short"),
    ],
)
def test_a_fault_in_matrix_market_is_named_with_its_line(name, line, cause):
    lines = market_text(COUNTS).splitlines()
    lines[900] = line
    write_text(name, lines)
    write_text("vocab.txt", GENES)

    with pytest.raises(InputError, match=cause):
        documents(name)


@pytest.mark.parametrize("few_categories", [1, 100])
def test_the_columns_of_obs_are_fields(psartm, monkeypatch, few_categories):
    monkeypatch.setattr(h5ad, "_FEW_CATEGORIES", few_categories)
    columns = {
        "id": (["x", "y", "x"], "category"),
        "size": (["small", None, "large"], pd.CategoricalDtype(["small", "large"], ordered=True)),
        "dose": ([10, 2, None], "category"),
        "n": ([1, None, 2**40], "Int64"),
        "ok": ([True, None, False], "boolean"),
        "share": ([0.1, None, 2.5], "float32"),
        "note": (["é", None, "b"], "string"),
    }
    data = cells()[1:4].copy()
    for name, (values, kind) in columns.items():
        data.obs[name] = pd.array(values, kind)
    data.obs["day"] = ["01/02/2020", "02/02/2020", "30/01/2020"]
    data.obs["type"] = ["T cell, CD4", "B", "B"]
    data.write("a.h5ad", convert_strings_to_categoricals=False)
    options = {"date_field": "day", "label_field": "type"}

    found = documents("a.h5ad", **options)
    ARTM(2, passes=1, input_options=options, run_folder="run").fit(data)
    psartm("import a.h5ad -o c.h5 --date-field day --label-field type --threads 1")

    for name, (values, _) in columns.items():
        assert [own.metadata[name] for own in found] == values
    assert [own.id for own in found] == BARCODES[1:4]
    assert [own.date for own in found] == ["2020-02-01", "2020-02-02", "2020-01-30"]
    assert [list(own.bags["type"]) for own in found] == [["T cell, CD4"], ["B"], ["B"]]
    with Corpus(Path("c.h5")) as of_file, Corpus(Path("run/corpus.h5")) as of_object:
        assert of_file.orders == of_object.orders == {"size": ["small", "large"]}
        assert list(of_file.cards(0)) == list(of_object.cards(0))


def test_the_categories_of_anndata_0_7_are_read():
    cells().write("a.h5ad")
    with h5py.File("a.h5ad", "r+") as file:
        obs = file["obs"]
        obs.attrs["column-order"] = ["kind"]
        obs["__categories/kind"] = ["a", "b"]
        obs["kind"] = np.arange(N_CELLS) % 3 - 1
        obs["kind"].attrs["categories"] = obs["__categories/kind"].ref

    assert [own.metadata["kind"] for own in documents("a.h5ad")[:3]] == [None, "a", "b"]


@pytest.mark.filterwarnings("ignore:.*(not unique|Suffix used)")
def test_repeated_genes_are_named_as_anndata_names_them():
    data = cells(genes=["a", "b", "a", "a-1", "a", *GENES[5:]])
    data.var["symbol"] = GENES[::-1]
    data.write("a.h5ad")
    data.var_names_make_unique()

    by_name = counts_of(documents("a.h5ad"), words=data.var_names)
    by_field = counts_of(documents("a.h5ad", word_field="symbol"))

    np.testing.assert_array_equal(by_name, COUNTS)
    np.testing.assert_array_equal(by_field, COUNTS[:, ::-1])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.log1p(COUNTS), "fractions such as .* give --layer counts or --layer raw"),
        (COUNTS - 0.5, "negative values.* give --layer counts or --layer raw"),
        (np.vstack([COUNTS[:-2], COUNTS[-2:] / 3]), "fractions such as"),
        (np.vstack([COUNTS[:-1], np.full(N_GENES, np.nan)]), "a count is .* not nan"),
        (None, "has no matrix X. For the counts, give --layer counts"),
    ],
)
def test_values_that_are_no_counts_are_refused_and_the_counts_are_pointed_out(X, cause):
    data = cells(X, layers={"counts": sparse.csr_matrix(COUNTS), "logs": np.log1p(COUNTS)})
    data.raw = cells(2 * COUNTS)
    data.write("a.h5ad")

    with pytest.raises(InputError, match=cause):
        documents("a.h5ad")
    np.testing.assert_array_equal(counts_of(documents("a.h5ad", layer="counts")), COUNTS)
    np.testing.assert_array_equal(counts_of(documents("a.h5ad", layer="raw")), 2 * COUNTS)
    with pytest.warns(PsartmWarning, match="Is it normalized"):
        documents("a.h5ad", layer="logs")
    with pytest.raises(InputError, match=r"no layer 'cuonts'. It has counts, logs, raw"):
        documents("a.h5ad", layer="cuonts")


def test_a_model_reads_its_own_layer_where_there_is_one():
    data = cells(np.log1p(COUNTS), layers={"counts": COUNTS})
    ARTM(3, passes=2, input_options={"layer": "counts"}).fit(data).save("model.h5")

    model = load("model.h5")

    np.testing.assert_array_equal(model.transform(data), model.transform(cells()))


def test_other_types_of_features_are_read_only_if_named():
    write_folder("a", types=["Antibody Capture"] * 10 + ["Gene Expression"] * 30)

    with pytest.warns(PsartmWarning, match="not 'Antibody Capture'"):
        usual = documents("a")
    both = documents("a", feature_type=["Gene Expression", "Antibody Capture"])

    is_gene = np.arange(N_GENES) >= 10
    np.testing.assert_array_equal(counts_of(usual), COUNTS * is_gene)
    np.testing.assert_array_equal(counts_of(both), COUNTS * is_gene)
    np.testing.assert_array_equal(counts_of(both, "Antibody Capture"), COUNTS * ~is_gene)
    with pytest.raises(InputError, match="no features of the type 'Peaks'"):
        documents("a", feature_type="Peaks")


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("barcodes", ["x", *BARCODES], "is 40 by 130, but .* 40 features and .* 131 cells"),
        ("features", [f"id,{gene}" for gene in GENES], "must have tabs"),
        ("features", [f"1\tid\t{gene}" for gene in GENES], "types 'g0', 'g1'"),
    ],
)
def test_a_folder_with_a_wrong_list_is_refused(name, lines, cause):
    write_folder("a")
    write_text(f"a/{name}.tsv.gz", lines)

    with pytest.raises(InputError, match=cause):
        documents("a")


def test_a_run_notices_that_its_folder_has_changed(psartm, refused):
    write_folder("a")
    command = "train a -o run --topics 2 --passes 1 --threads 1"
    psartm(command)
    write_text("a/matrix.mtx.gz", market_text(COUNTS.T * 2).splitlines())

    assert refused(command).code == 2


@pytest.mark.parametrize(
    ("array", "value", "cause"), [("indices", N_CELLS, "outside"), ("indptr", -5, "out of order")]
)
@pytest.mark.parametrize("name", ["csr.h5ad", "csc.h5ad"])
def test_a_damaged_matrix_is_refused(name, array, value, cause):
    WRITERS[name](name)
    with h5py.File(name, "r+") as file:
        file["X"][array][20] = value

    with pytest.raises(InputError, match=f"{name}: the matrix is damaged.* {cause}"):
        documents(name)


@pytest.mark.parametrize("name", ["csr.h5ad", "csc.h5ad"])
def test_offsets_may_lie_beyond_32_bits(name):
    """The entries stand at the end of arrays whose other chunks take no room on the disk."""
    WRITERS[name](name)
    start = 2**32 - 500
    with h5py.File(name, "r+") as file:
        matrix = file["X"]
        for key in "data", "indices":
            values = matrix.pop(key)[:]
            matrix.create_dataset(key, (start + len(values),), values.dtype, chunks=(256,))
            matrix[key][start:] = values
        matrix["indptr"] = matrix.pop("indptr")[:].astype(np.int64) + start

    np.testing.assert_array_equal(counts_of(documents(name)), COUNTS)


@pytest.mark.parametrize("name", ["csr.h5ad", "csc.h5ad", "dense.h5ad"])
def test_an_anndata_gives_the_model_and_the_topics_of_its_file(name):
    WRITERS[name](name)
    expected = ARTM(3, passes=2, n_threads=1).fit(name)
    thetas = expected.transform(name)
    in_memory = anndata.read_h5ad(name)
    backed = anndata.read_h5ad(name, backed="r")

    for data in in_memory, backed:
        model = ARTM(3, passes=2, n_threads=1).fit(data)
        np.testing.assert_array_equal(model.components_, expected.components_)
        np.testing.assert_array_equal(model.transform(data), thetas)
    np.testing.assert_array_equal(expected.transform(name), thetas)  # AnnData has it open.
    np.testing.assert_array_equal(expected.transform(in_memory[5:9, ::-1]), thetas[5:9])
    np.testing.assert_array_equal(expected.transform(backed[5:9]), thetas[5:9])
    backed.file.close()


def test_labels_are_learned_from_y_or_from_obs():
    data = cells(COUNTS + 9 * np.eye(N_GENES, dtype=int)[np.arange(N_CELLS) % 2])
    data.obs["labels"] = np.where(np.arange(N_CELLS) % 2, "odd", "even")

    for y in None, data.obs["labels"]:
        model = LabeledLDA(passes=5, n_threads=1).fit(data, y)
        assert model.predict(cells(data.X)).tolist() == data.obs["labels"].tolist()
