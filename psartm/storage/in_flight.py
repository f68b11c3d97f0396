"""Which batches are under way, a byte each, so that a job's sudden death leaves suspects."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self


class InFlightFile:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def mark(self, batch: int, under_way: bool) -> None:
        with suppress(OSError):  # It is only a clue, and not worth failing for.
            os.pwrite(self._file.fileno(), bytes([under_way]), batch)


def read_in_flight(path: Path) -> set[int]:
    marks = path.read_bytes() if path.exists() else b""
    return {batch for batch, under_way in enumerate(marks) if under_way}
