"""Telling a user's matrix from a corpus file, since both may be named `.h5`."""

from contextlib import suppress
from pathlib import Path


def matrix_format(path: Path) -> str | None:
    """The format of a file of AnnData or of 10x, and None for any other or unreadable file."""
    import h5py

    with suppress(OSError, KeyError, RuntimeError), h5py.File(path, "r", locking=False) as file:
        if "format" in file.attrs:  # All of psartm's own files have this mark.
            return None
        if "obs" in file:
            return "h5ad"
        if any(f"{name}/barcodes" in file for name in file):
            return "10x"
    return None
