"""The settings that a model or a run record holds, and the files that those settings name.

A model or a run record may come from a stranger, so its settings are not trusted. The named files
may have moved, together with the project's folder.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

# These sections decide a model. No other section is read from a stored file, especially `plugins`.
SECTIONS = "model", "train", "regularizer", "score"

Settings = dict[str, Any]

# A file that was not found gets this folder, if its last known path now leads to another file.
NOWHERE = Path("/changed-or-missing")


def trusted_settings(stored: Mapping[str, Any]) -> Settings:
    """The sections of stored settings that are only data. Every reader must call this first."""
    return {name: stored[name] for name in SECTIONS}


def value_at(settings: Settings, key: str) -> Any:
    """The value of a dotted key, such as `regularizer.0.pairs`."""
    value: Any = settings
    for part in key.split("."):
        value = value[int(part) if isinstance(value, list) else part]
    return value


def with_values(settings: Settings, changes: Mapping[str, object]) -> Settings:
    """A copy with other values for some dotted keys."""
    changed = deepcopy(settings)
    for key, value in changes.items():
        table, _, name = key.rpartition(".")
        value_at(changed, table)[name] = value
    return changed


def without_folders(settings: Settings, keys: Iterable[str]) -> Settings:
    """A copy in which the paths under these keys are only names, and so may be shown to others."""
    return with_values(settings, {key: Path(value_at(settings, key)).name for key in keys})


def keys_of_paths(settings: Settings) -> list[str]:
    """The keys that hold an absolute path, which is how a model of version 1 names its files."""
    tables = {name: settings[name] for name in ("model", "train")}
    for name in "regularizer", "score":
        tables |= {f"{name}.{number}": table for number, table in enumerate(settings[name])}
    return [
        f"{name}.{key}"
        for name, table in tables.items()
        for key, value in table.items()
        if isinstance(value, str) and Path(value).is_absolute()
    ]


def possible_paths(path: Path, near: Path) -> Iterator[Path]:
    """The existing paths where a file may be now, if it has moved together with `near`.

    After the old path itself, each tail of that path is tried under `near`, under every folder
    above it, and in the working folder. Longer tails come first, or a run's own model would pass
    for its parent's.
    """
    folders = [near.resolve(), *near.resolve().parents, *near.absolute().parents, Path()]
    names = path.relative_to(path.anchor).parts
    ends = [Path(*names[start:]) for start in range(len(names))]
    moved = (folder / end for end in ends for folder in folders)
    return filter(exists, dict.fromkeys([path, *moved]))


def digest_of(path: Path) -> str:
    """The SHA-256 of a file or folder. It is "" for a pipe, which can be read only once."""
    if path.is_dir():
        # One file identifies a run folder, a WordNet folder or an embedding model.
        for name in "model.h5", "data.noun", "model.safetensors":
            if (path / name).is_file():
                return digest_of(path / name)
        own = (digest_of(file) for file in sorted(path.rglob("*")) if file.is_file())
        return hashlib.sha256("".join(own).encode()).hexdigest()
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def exists(path: Path) -> bool:
    """Like `Path.exists`, but return False if the user may not enter the path's folder."""
    try:
        return path.exists()
    except OSError:
        return False
