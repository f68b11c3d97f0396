"""Finding the files that a model's steps name. The steps hold no paths, only names and digests."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from psartm.analysis.collection import corpora_of
from psartm.ingest.origin import input_digest
from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import NamedFile, Training
from psartm.storage.model import Model
from psartm.storage.stored_settings import digest_of, exists, value_at
from psartm.training.ancestry import is_run_of
from psartm.util.errors import InputError

MOST_FOLDERS = 2000


class FileFinder:
    """Looks in the working folder, beside the run and its corpora, and one level below those."""

    def __init__(self, model: Model, path: Path | None) -> None:
        """The model's settings may hold the present paths of some files."""
        self._model = model
        self._path = path
        self._named = {key: Path(value_at(model.settings, key)) for key in model.files}
        self._found: dict[NamedFile, Path | None] = {}

    def find(self, file: NamedFile) -> Path | None:
        """A file or a folder with that name and that digest. A name alone proves nothing."""
        name = Path(file.name).name
        if not (file.sha256 and name):
            return None
        if file not in self._found:
            named = [path for path in self._named.values() if path.name == name]
            tops = [folder for folder in self._folders if folder.name == name]
            places = dict.fromkeys([*named, *(folder / name for folder in self._folders), *tops])
            self._found[file] = next((path for path in places if _matches(path, file.sha256)), None)
        return self._found[file]

    def files_of(self, step: Training) -> dict[str, NamedFile]:
        """The file under each key of the settings. Version 1 has a path in place of a digest."""
        files = {}
        for key, sha256 in step.files.items():
            if step.version is None and key in self._named and exists(self._named[key]):
                sha256 = sha256 or digest_of(self._named[key])
            files[key] = NamedFile(name=value_at(step.settings, key), sha256=sha256)
        return files

    def corpus_of(self, step: Training, number: int) -> Path | None:
        """The corpus of a training. `number` counts the trainings that came after it."""
        listed = self._corpora[::-1]
        if step.corpus is None:
            return next((path for path, _ in listed[number:]), None)
        # Two updates on one input have the same fingerprint, so the place in the list counts too.
        candidates = [*listed[number : number + 1], *listed]
        return next((path for path, own in candidates if own == step.corpus.fingerprint), None)

    @cached_property
    def _corpora(self) -> list[tuple[Path, str]]:
        """Each corpus of the run that is at hand, with its fingerprint, the oldest first."""
        found: list[tuple[Path, str]] = []
        if not (self._path and is_run_of(self._path, self._model)):
            return found
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            for path in corpora_of(self._path, repeats=True):
                with Corpus(path) as corpus:
                    found.append((path, corpus.fingerprint))
        return found

    @cached_property
    def _folders(self) -> list[Path]:
        beside = [self._path, *(path for path, _ in self._corpora)]
        parents = [path.absolute().parent for path in beside if path]
        tops = list(dict.fromkeys([Path.cwd(), *parents]))
        below = [folder for top in tops for folder in _subfolders(top)]
        return (tops + below)[:MOST_FOLDERS]


def _subfolders(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from sorted(folder.glob("[!.]*/"))


def _matches(path: Path, sha256: str) -> bool:
    with suppress(OSError, ValueError):
        if path.is_dir() and input_digest(path) == sha256:
            return True
        return digest_of(path) == sha256  # A folder that a setting names has this digest.
    return False
