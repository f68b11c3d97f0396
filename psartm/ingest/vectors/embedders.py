"""Finding the files of an embedding model: in a folder, or on the Hugging Face Hub.

A topic model may come from a stranger. So the name that it stores is never taken for a path, and
downloads nothing. It leads only to files that this user has asked for before.
"""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from pydantic import Field

from psartm.storage.stored_settings import digest_of
from psartm.util.errors import ConfigError, InputError
from psartm.util.options import Options

# Only these are downloaded: the weights, the configuration and the tokenizer.
PLAIN_FILES = ["*.safetensors", "*.json", "*.txt", "*.model"]


class Embedder(Options):
    """Which model has embedded the texts. A corpus and its models store this."""

    name: str  # Its name on the hub, or the last part of its folder's path.
    revision: str = Field(pattern="^([0-9a-f]{40})?$")  # Its commit on the hub. A folder has none.
    sha256: str = Field(pattern="^[0-9a-f]{64}$")  # The digest of its weights.

    @classmethod
    def named(cls, name: str, stored: Self | None = None) -> tuple[Self, Path]:
        """The model that the user has named, and its folder. It must equal any `stored` one."""
        check_installed()
        folder = Path(name).expanduser()
        if folder.is_dir():
            folder = folder.resolve()
            found = cls(name=folder.name, revision="", sha256=_weights_digest(folder))
            _remember(folder, found.sha256)
        else:
            revision = stored.revision if stored and stored.name == name else ""
            folder = _in_hub_cache(name, revision) or _downloaded(name, revision)
            found = cls(name=name, revision=folder.name, sha256=_weights_digest(folder))
        if stored:
            stored.check_same(found)
        return stored or found, folder

    def folder(self) -> Path:
        """Where the model is on this machine already."""
        check_installed()
        for folder in _link(self.sha256), _in_hub_cache(self.name, self.revision):
            if folder and folder.is_dir() and _weights_digest(folder.resolve()) == self.sha256:
                return folder
        remedy = "with that name to download it" if self.revision else "with its folder"
        raise InputError(
            f"The model embeds texts with {self.name!r:.100}, which is not on this machine. Give "
            f"--embed {remedy}, or give the vectors."
        )

    def check_same(self, other: Self) -> None:
        if other.sha256 != self.sha256:
            raise InputError(
                f"The vectors of {other.name!r:.100} cannot be mixed with those of "
                f"{self.name!r:.100}, which has other weights."
            )


def check_installed() -> None:
    if not find_spec("sentence_transformers"):
        raise ConfigError("Embedding texts needs psartm's extra `embed`. Or give --vector-field.")


@cache
def _downloaded(name: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=PLAIN_FILES))
    except Exception as error:  # The errors of the network differ between versions of the library.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"--embed names {name!r}, which is neither a folder nor a model that the Hugging Face "
            f"Hub gives, such as sentence-transformers/all-MiniLM-L6-v2. {cause}"
        ) from error


def _in_hub_cache(name: str, revision: str) -> Path | None:
    from huggingface_hub import snapshot_download

    if revision:
        with suppress(OSError, ValueError):
            return Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=PLAIN_FILES, local_files_only=True
                )
            )
    return None


def _weights_digest(folder: Path) -> str:
    """Refuse weights that are pickled. A model's later layers have folders of their own."""
    weights = sorted(folder.rglob("*.safetensors"))
    safe = {path.parent for path in weights}
    if not weights or any(path.parent not in safe for path in folder.rglob("pytorch_model*.bin")):
        raise InputError(
            f"{folder} lacks an embedding model's weights as safetensors. Other formats, such as "
            "that of pytorch_model.bin, can run code, so psartm does not open them."
        )
    digests = (_file_digest(path, path.stat().st_mtime_ns) for path in weights)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def _file_digest(path: Path, _changed: int) -> str:
    """A program may ask for the model once for each text."""
    return digest_of(path)


def _link(sha256: str) -> Path:
    """This link leads to the folder from which the user has last loaded these weights."""
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(caches, "psartm", "embedders", sha256)


def _remember(folder: Path, sha256: str) -> None:
    link = _link(sha256)
    with suppress(OSError):  # The user is then asked for the folder again.
        if link.resolve() != folder:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(folder)
