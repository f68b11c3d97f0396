"""Small matrices of counts, and the files that users have of them."""

import gzip
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse

N_CELLS = 130
N_GENES = 40
GENES = [f"g{n}" for n in range(N_GENES)]
BARCODES = [f"cell-{n}" for n in range(N_CELLS)]
COUNTS = np.random.default_rng(0).poisson(0.4, (N_CELLS, N_GENES))
COUNTS[[0, 17, -1]] = 0
anndata.settings.allow_write_nullable_strings = True


def cells(X=COUNTS, genes=GENES, **more):
    # The two types of names are stored in the earlier and the later way.
    obs = pd.DataFrame(index=pd.Index(BARCODES, dtype=object))
    return anndata.AnnData(X, obs=obs, var=pd.DataFrame(index=genes), **more)


def market_text(counts, seed=None):
    """With a seed, the entries are shuffled."""
    lines = [f"{r + 1} {c + 1} {counts[r, c]}\n" for r, c in np.argwhere(counts)]
    if seed is not None:
        np.random.default_rng(seed).shuffle(lines)
    rows, columns = counts.shape
    banner = "%%MatrixMarket matrix coordinate integer general"
    return f"{banner}\n%\n{rows} {columns} {len(lines)}\n{''.join(lines)}"


def write_text(path, lines):
    content = "".join(f"{line}\n" for line in lines).encode()
    Path(path).write_bytes(gzip.compress(content) if str(path).endswith(".gz") else content)


def write_folder(folder, version=3, sample="", types=("Gene Expression",) * N_GENES):
    Path(folder).mkdir(exist_ok=True)
    start = f"{folder}/{sample}"
    rows = [f"id{n}\t{gene}" for n, gene in enumerate(GENES)]
    if version == 2:
        io.mmwrite(f"{start}matrix.mtx", sparse.coo_array(COUNTS.T))
        write_text(f"{start}genes.tsv", rows)
        write_text(f"{start}barcodes.tsv", BARCODES)
    else:
        write_text(f"{start}matrix.mtx.gz", market_text(COUNTS.T, seed=1).splitlines())
        write_text(f"{start}features.tsv.gz", map("\t".join, zip(rows, types, strict=True)))
        write_text(f"{start}barcodes.tsv.gz", BARCODES)


def write_10x_hdf5(path, version=3):
    by_cell = sparse.csc_array(COUNTS.T)
    ids = [f"id{n}" for n in range(N_GENES)]
    texts = {"genes": ids, "gene_names": GENES}
    if version == 3:
        types = ["Gene Expression"] * N_GENES
        texts = {"features/id": ids, "features/name": GENES, "features/feature_type": types}
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group["shape"] = np.array(by_cell.shape, np.int32)
        for name in "data", "indices", "indptr":
            group.create_dataset(name, data=getattr(by_cell, name), compression="gzip")
        for name, own in {**texts, "barcodes": BARCODES}.items():
            group[name] = np.array(own, "S")
