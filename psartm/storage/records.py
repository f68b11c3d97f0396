"""Small JSON files that carry a format version and a checksum."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psartm.util.atomic import atomic_file
from psartm.util.errors import DamageError, NewerFormatError


@dataclass(frozen=True)
class RecordFormat:
    """One kind of JSON record, and its newest version."""

    kind: str
    version: int

    def write(self, path: Path, content: dict[str, Any]) -> None:
        record = {"format": f"psartm {self.kind}", "version": self.version, **content}
        with atomic_file(path) as file:
            file.write(json.dumps(record | {"sha256": _checksum(record)}, indent=1).encode())

    def read(self, path: Path) -> dict[str, Any]:
        try:
            record = dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise DamageError(path, error) from error
        if record.get("format") != f"psartm {self.kind}":
            raise DamageError(path, f"it is not the record of a psartm {self.kind}")
        if record.pop("sha256", None) != _checksum(record):
            raise DamageError(path, "its checksum is wrong")
        if record["version"] > self.version:
            raise NewerFormatError(path, self.kind, record["version"], self.version)
        return {key: value for key, value in record.items() if key not in ("format", "version")}


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
