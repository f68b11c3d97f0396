"""Many strings in one array of bytes, so that no Python object is made to move or compare one."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import prefetch

END = b"\xff"  # This byte follows each string. UTF-8 has no use for it.
MISSING = -1

_AHEAD = 8  # Strings. Those that lie far apart are asked for so early.
_FIXED_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# A table's hash is secret, so that no text can be written to fill one corner of the table.
_SECRET_FACTOR = np.uint64(secrets.randbits(64) | 1)


@dataclass(frozen=True, eq=False)
class Strings(Sequence[str]):
    """N strings in UTF-8. They may hold lone surrogates, as JSON input can."""

    content: np.ndarray  # uint8
    starts: np.ndarray  # (N + 1,) int64

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        if isinstance(texts, cls):
            return texts
        return cls.of_encoded([text.encode("utf-8", "surrogatepass") for text in texts])

    @classmethod
    def of_encoded(cls, texts: Sequence[bytes]) -> Self:
        return cls.of_content(END.join([*texts, b""]))

    @classmethod
    def of_content(cls, content: bytes) -> Self:
        array = np.frombuffer(content, np.uint8)
        return cls(array, np.append(0, np.flatnonzero(array == END[0]) + 1))

    @classmethod
    def of_spans(cls, content: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Self:
        """Some byte of the content must follow each span."""
        own_starts = np.append(0, np.cumsum(stops - starts + 1))
        found = np.empty(own_starts[-1], np.uint8)
        _gather(_fixed(content), np.ascontiguousarray(starts, np.int64), own_starts, found)
        return cls(found, own_starts)

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls(np.full(size, END[0], np.uint8), np.arange(size + 1))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The strings of all parts, of which there is at least one."""
        starts = [np.zeros(1, np.int64)]
        size = 0
        for part in parts:
            starts.append(part.starts[1:] + size)
            size += len(part.content)
        return cls(np.concatenate([part.content for part in parts]), np.concatenate(starts))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_bytes(self) -> int:
        return self.content.nbytes + self.starts.nbytes

    def __iter__(self) -> Iterator[str]:
        return iter(texts_in(self.content.tobytes()))

    def __getitem__(self, index: Any) -> Any:
        """It takes only a number."""
        own = self.content[self.starts[:-1][index] : self.starts[1:][index] - 1]
        return str(own.data, "utf-8", "surrogatepass")

    @property
    def initials(self) -> np.ndarray:
        """The first byte of each string, which is END for an empty one."""
        return self.content[self.starts[:-1]]

    def are_blank(self) -> np.ndarray:
        """For each string, whether it has nothing but ASCII's white space and control codes."""
        are_blank = np.empty(len(self), np.bool_)
        _find_blanks(self.arrays, are_blank)
        return are_blank

    def take(self, chosen: np.ndarray) -> Self:
        return self.of_spans(self.content, self.starts[chosen], self.starts[chosen + 1] - 1)

    def replaced(self, chosen: np.ndarray, others: Self) -> Self:
        if not len(chosen):
            return self
        order = np.arange(len(self))
        order[chosen] = len(self) + np.arange(len(chosen))
        return self.joined([self, others]).take(order)

    def numbered(self) -> tuple[Self, np.ndarray]:
        """The distinct strings as they first appear, and each string's int32 index among them."""
        firsts = StringTable(self).firsts
        is_first = firsts == np.arange(len(firsts), dtype=np.int32)
        numbers = np.cumsum(is_first, dtype=np.int32) - 1
        return self.take(np.flatnonzero(is_first)), numbers.take(firsts)

    def between(self, start: int, stop: int) -> Self:
        starts = self.starts[start : stop + 1]
        return type(self)(self.content[starts[0] : starts[-1]], starts - starts[0])

    def order(self) -> np.ndarray:
        """The indices that sort the strings as Python does. Sorted runs make it faster."""
        order = np.arange(len(self))
        _sort(self.arrays, order, np.empty_like(order))
        return order

    def hashes(self) -> np.ndarray:
        """(N,) int64: the same on every machine."""
        hashes = np.empty(len(self), np.uint64)
        _hash(self.arrays, _FIXED_FACTOR, hashes)
        return hashes.view(np.int64)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The argument for a kernel."""
        return _fixed(self.content), _fixed(self.starts)


class StringTable:
    """A hash table of some strings. `firsts` (N,) has the index of each one's first copy."""

    def __init__(self, strings: Strings) -> None:
        self._strings = strings
        self._factor = _SECRET_FACTOR  # Another process has another one.
        self._slots = np.full(2 ** (2 * len(strings)).bit_length(), MISSING, np.int32)
        self.firsts = self._probed(strings, inserts=True)

    def find(self, strings: Strings) -> np.ndarray:
        """The index of each string in the table, or MISSING."""
        return self._probed(strings, inserts=False)

    def _probed(self, strings: Strings, inserts: bool) -> np.ndarray:
        hashes = np.empty(len(strings), np.uint64)
        _hash(strings.arrays, self._factor, hashes)
        found = np.empty(len(strings), np.int32)
        _probe(strings.arrays, hashes, self._strings.arrays, self._slots, inserts, found)
        return found


def texts_in(content: bytes) -> list[str]:
    return [text.decode("utf-8", "surrogatepass") for text in content.split(END)[:-1]]


def _fixed(array: np.ndarray) -> np.ndarray:
    """Numba would compile each kernel a second time for an array that may be written."""
    view = array.view()
    view.flags.writeable = False
    return view


@helper
def copy_bytes(content: np.ndarray, start: int, stop: int, found: np.ndarray, n: int) -> int:
    """Copy a span after the first n bytes of `found`, and return their new number."""
    source = np.uint64(start)
    target = np.uint64(n)
    for i in range(np.uint64(stop - start)):
        found[target + i] = content[source + i]
    return n + stop - start


@kernel
def _gather(
    content: np.ndarray, starts: np.ndarray, found_starts: np.ndarray, found: np.ndarray
) -> None:
    for n, start in enumerate(starts):
        prefetch(content, starts[min(n + _AHEAD, len(starts) - 1)])
        size = found_starts[n + 1] - found_starts[n] - 1
        found[copy_bytes(content, start, start + size, found, found_starts[n])] = 0xFF


@kernel
def _find_blanks(strings: tuple[np.ndarray, np.ndarray], are_blank: np.ndarray) -> None:
    content, starts = strings
    for n in range(len(are_blank)):
        place = starts[n]
        while content[place] <= ord(" "):
            place += 1
        are_blank[n] = content[place] == 0xFF


@helper
def precedes(content: np.ndarray, start: int, other_start: int) -> bool:
    """Whether a string is less than another. UTF-8 keeps the order of the code points."""
    i = np.uint64(start)
    j = np.uint64(other_start)
    while content[i] == content[j] != 0xFF:
        i += np.uint64(1)
        j += np.uint64(1)
    # With 1 added, the byte at the end of a string is the lowest.
    return np.uint8(content[i] + 1) < np.uint8(content[j] + 1)


@kernel
def _sort(strings: tuple[np.ndarray, np.ndarray], order: np.ndarray, spare: np.ndarray) -> None:
    """A merge sort of the indices in `order`."""
    content, starts = strings
    width = 1
    while width < len(order):
        for middle in range(width, len(order), 2 * width):
            if not precedes(content, starts[order[middle]], starts[order[middle - 1]]):
                continue
            first = middle - width
            for i in range(width):
                spare[i] = order[first + i]
            end = min(middle + width, len(order))
            left = 0
            right = middle
            while left < width:
                place = first + left + right - middle
                if right < end and precedes(content, starts[order[right]], starts[spare[left]]):
                    order[place] = order[right]
                    right += 1
                else:
                    order[place] = spare[left]
                    left += 1
        width *= 2


@kernel
def _hash(strings: tuple[np.ndarray, np.ndarray], factor: int, hashes: np.ndarray) -> None:
    content, starts = strings
    for n in range(len(hashes)):
        mixed = factor
        for i in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
            mixed = (mixed ^ content[i]) * factor
            mixed ^= mixed >> np.uint64(32)
        hashes[n] = mixed


@helper
def _are_equal(content: np.ndarray, start: int, other: np.ndarray, other_start: int) -> bool:
    i = np.uint64(start)
    j = np.uint64(other_start)
    while content[i] == other[j]:
        if content[i] == 0xFF:
            return True
        i += np.uint64(1)
        j += np.uint64(1)
    return False


@kernel
def _probe(
    strings: tuple[np.ndarray, np.ndarray],
    hashes: np.ndarray,
    known: tuple[np.ndarray, np.ndarray],
    slots: np.ndarray,
    inserts: bool,
    found: np.ndarray,
) -> None:
    """A slot holds an index into `known`. With `inserts`, the strings must be the known ones."""
    content, starts = strings
    known_content, known_starts = known
    last_slot = np.uint64(len(slots) - 1)
    last = len(found) - 1
    for n in range(len(found)):
        # A slot leads to a start, and that to the bytes. Each of the three may miss the cache.
        prefetch(slots, np.int64(hashes[min(n + 3 * _AHEAD, last)] & last_slot))
        prefetch(known_starts, max(slots[hashes[min(n + 2 * _AHEAD, last)] & last_slot], 0))
        soon = max(slots[hashes[min(n + _AHEAD, last)] & last_slot], 0)
        prefetch(known_content, known_starts[soon])
        slot = hashes[n] & last_slot
        while slots[slot] != MISSING:
            if _are_equal(content, starts[n], known_content, known_starts[np.uint64(slots[slot])]):
                break
            slot = (slot + np.uint64(1)) & last_slot
        if inserts and slots[slot] == MISSING:
            slots[slot] = n
        found[n] = slots[slot]
