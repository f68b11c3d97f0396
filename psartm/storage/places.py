"""How a run folder names the places outside it, without saying who made it or where it lies."""

import getpass
import os
import pwd
import re
import socket
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from psartm.storage.stored_settings import NOWHERE, exists

IN_RUN = "model.h5"  # The name of the model file in a run folder.
# In a stored path, these stand for the home folder and the user's name.
HOME = "~"
USER = "$USER"
# The folders of a path that begins at the root or leaves the working folder, within a sentence.
_FOLDERS = re.compile(r"""(?<![^\s'"`(\[=])(?:~|\.\.)?/(?:[^\s/]+/)+""")


class _Person(NamedTuple):
    name: str
    home: Path


def stored_path(path: Path, folder: Path) -> str:
    """The way from the folder to the path. A bare name stays as it is: its place is not known."""
    if not path.is_absolute() or path.parent == NOWHERE:
        return path.name
    # `..` leaves the real folder, and not a link through which the user has reached it.
    folder = folder.resolve()
    path = path.parent.resolve() / path.name
    way = Path(os.path.relpath(path, folder))
    for name, home in _this_user():
        if path.is_relative_to(home) and not folder.is_relative_to(home):
            way = HOME / path.relative_to(home)
        way = Path(*(USER if part == name else part for part in way.parts))
    return str(way)


def present_path(stored: str, folder: Path) -> Path:
    """The path that `stored_path` has stored. A colleague may be reading the folder of its user."""
    way = Path(stored)
    if way.is_absolute() or len(way.parts) < 2:
        return way
    ways = [_for_person(way, person) for person in (*_this_user(), *_owner_of(folder))]
    paths = [Path(os.path.normpath(folder.resolve() / own)) for own in ways or [way]]
    return next(filter(exists, paths), paths[0])


def digest(paths: Iterable[Path | str]) -> str:
    """A short digest of some paths. It shows later whether any of them has become another."""
    joined = "\0".join(map(os.path.realpath, paths))
    return f"{zlib.crc32(os.fsencode(joined)):08x}"


def without_places(message: str, known: Iterable[Path] = ()) -> str:
    """A message that names files without their folders, and this host as localhost.

    A path with spaces can be told from the words around it only if it is `known`.
    """
    folders = {person.home for person in _this_user()}
    folders.update(folder for path in known for folder in (path, *path.parents))
    for folder in sorted(map(str, folders), key=len, reverse=True):
        if re.search(r"\s", folder):
            message = message.replace(f"{folder}/", "/folder/")
    message = _FOLDERS.sub("", message)
    for person in _this_user():
        message = re.sub(rf"(?<=/){re.escape(person.name)}\b", USER, message)
    return re.sub(rf"\bon {re.escape(socket.gethostname())}\b", "on localhost", message)


def _for_person(way: Path, person: _Person) -> Path:
    first, *rest = (person.name if part == USER else part for part in way.parts)
    return Path(person.home if first == HOME else first, *rest)


def _this_user() -> Iterator[_Person]:
    with suppress(KeyError, OSError, RuntimeError):  # A container's user may have no name.
        yield _Person(getpass.getuser(), Path.home().resolve())


def _owner_of(folder: Path) -> Iterator[_Person]:
    with suppress(KeyError, OSError):
        entry = pwd.getpwuid(folder.stat().st_uid)
        yield _Person(entry.pw_name, Path(entry.pw_dir))
