"""A block: some sections of bytes, each compressed by itself, under one checksum.

Whole numbers are stored as planes: first the lowest byte of each, then the next, as far as any
number has one. The higher planes are nearly all zeros, and so take next to no room.
"""

import sys
import zlib
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_THOROUGH: dict[int, int] = {zstd.CompressionParameter.compression_level: 1}
# With these, Zstandard hardly looks for repeats. Prose then takes half the time and a fifth more
# room.
_QUICK = _THOROUGH | {zstd.CompressionParameter.hash_log: 6, zstd.CompressionParameter.min_match: 7}
_WORD = np.dtype("<u8")
_CHECKSUM_BYTES = 4


def block_of(sections: Iterable[bytes | np.ndarray], quick: Container[int] = ()) -> bytes:
    """The number of sections, where each one ends, their Zstandard frames, and a CRC-32.

    `quick` has the numbers of the sections that are large and seldom repeat themselves.
    """
    thorough = zstd.ZstdCompressor(options=_THOROUGH)
    frames = []
    for number, section in enumerate(sections):
        compressor = zstd.ZstdCompressor(options=_QUICK) if number in quick else thorough
        frames.append(compressor.compress(_bytes_of(section), compressor.FLUSH_FRAME))
    header = np.append(len(frames), np.cumsum([len(frame) for frame in frames]))
    content = b"".join([header.astype(_WORD).tobytes(), *frames])
    return content + zlib.crc32(content).to_bytes(_CHECKSUM_BYTES, "little")


def _bytes_of(section: bytes | np.ndarray) -> Any:
    return section if isinstance(section, bytes) else np.ascontiguousarray(section).view(np.uint8)


class Block:
    """A stored block, whose sections are unpacked on demand. Damage raises a ValueError."""

    def __init__(self, stored: np.ndarray) -> None:
        content = stored[:-_CHECKSUM_BYTES]
        checksum = int.from_bytes(stored[-_CHECKSUM_BYTES:].tobytes(), "little")
        if len(content) < _WORD.itemsize or zlib.crc32(content.data) != checksum:
            raise ValueError("its checksum is wrong")
        n_sections = int(np.frombuffer(content, _WORD, 1)[0])
        header = content[: (1 + n_sections) * _WORD.itemsize].view(_WORD)
        self._frames = content[header.nbytes :]
        self._starts = [0, *header[1:].tolist()]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, section: int) -> bytes:
        frame = self._frames[self._starts[section] : self._starts[section + 1]]
        try:
            return zstd.decompress(frame.data)
        except zstd.ZstdError as error:
            raise ValueError(error) from error


def planes_of(numbers: np.ndarray) -> np.ndarray:
    """The planes of numbers that are not negative, end to end."""
    n_planes = max(1, (int(numbers.max(initial=0)).bit_length() + 7) // 8)
    planes = np.empty((n_planes, len(numbers)), np.uint8)
    for number, plane in enumerate(planes):
        plane[:] = numbers >> 8 * number
    return planes.ravel()


def numbers_in(section: bytes, size: int, dtype: Any = np.int64) -> np.ndarray:
    """The `size` numbers whose planes a section holds."""
    if not size:
        return np.empty(0, dtype)
    planes = np.frombuffer(section, np.uint8).reshape(-1, size)
    numbers = planes[-1].astype(dtype)
    for plane in planes[-2::-1]:
        numbers <<= 8
        numbers |= plane
    return numbers
