"""A folder that holds one table in several files, as Spark and the Hugging Face Hub keep them."""

from pathlib import Path

from psartm.ingest.readers import text
from psartm.util.lines import COMPRESSIONS

# The first kind that a folder has counts. It may describe itself in files of the later ones.
_SUFFIXES = (".parquet", ".pq"), (".arrow", ".feather"), (".jsonl",), (".csv",), (".tsv",)
_ABOUT_THE_DATA = "readme", "license", "licence", "_"
_NO_SHARDS = "_", "cache-"


def files_in(folder: Path) -> list[Path]:
    """The shards in the order of their names. A folder with documents in text files has none."""
    if not all(name.name.lower().startswith(_ABOUT_THE_DATA) for name in text.files_in(folder)):
        return []
    names = [name for name in text.visible_files(folder) if not _is_bookkeeping(name)]
    for suffixes in _SUFFIXES:
        if shards := [folder / name for name in names if _suffix(name) in suffixes]:
            return shards
    return []


def _is_bookkeeping(name: Path) -> bool:
    return any(part.startswith(_NO_SHARDS) and "=" not in part for part in name.parts)


def _suffix(name: Path) -> str:
    return (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix.lower()
