"""Cutting UTF-8 texts into pieces, and numbering the distinct pieces through a hash table."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import address_in, lowest_bit, pick
from psartm.kernels.strings import Strings

SPACE, _A, _ZERO = b" a0"
# The kinds of characters. A mark belongs to the letter before it.
OTHER = 0
LETTER = 1
MARK = 2
# Within a word, a control character stands for each of these marks until the runs are found.
JOINTS = "'.-+#"
FIRST_JOINT = 0x10

# For each distinct piece, the table keeps its first 16 bytes, its start and its length.
_FIRST, _SECOND, _START, _LENGTH = range(4)
_MASKS = np.array([2 ** (8 * n) - 1 for n in range(9)], np.uint64)
# The hash is secret, so that no text can be written to fill one corner of the table.
_FACTORS = np.array([secrets.randbits(64) | 1 for _ in range(2)], np.uint64)


class Numbered(NamedTuple):
    """D documents as sequences of numbers. Tokens are numbered in the order that they appear."""

    tokens: Sequence[str]
    indptr: np.ndarray  # (D + 1,) int64: document d holds numbers[indptr[d] : indptr[d + 1]].
    numbers: np.ndarray  # (N,) int32


class Texts(NamedTuple):
    """Texts in one array of bytes, with a space after each. Kernels change them in place."""

    content: np.ndarray  # uint8. It has 64 more bytes at its end, which a kernel may read.
    starts: np.ndarray  # (D + 1,) int64

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "Texts":
        starts = np.zeros(len(texts) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, out=starts[1:])
        return cls(np.frombuffer(bytearray(b" ").join([*texts, bytes(64)]), np.uint8), starts)

    @classmethod
    def for_words(cls, texts: Strings) -> "Texts":
        """A copy in which `keep_words` has yet to put the spaces after the texts."""
        return cls(np.concatenate([texts.content, np.zeros(64, np.uint8)]), texts.starts.copy())

    def keep_words(self, documents: np.ndarray, kinds: np.ndarray, has_joints: bool) -> None:
        """Overwrite all but letters, digits and their marks with spaces, and lower ASCII letters.

        Only `documents` may hold more than ASCII. `kinds` has the kinds of their code points.
        """
        _keep_words(*self, documents, kinds, len(JOINTS) if has_joints else 0)

    def pieces(self, opener: str = " ") -> Numbered:
        """Cut the texts at the spaces, and before each `opener`."""
        size = int(self.starts[-1])
        indptr = np.zeros_like(self.starts)
        numbers = np.empty(size, np.int32)
        borders = np.empty((2, np.diff(self.starts).max(initial=0)), np.uint64)
        # The table begins small enough for the cache, and grows if it must.
        bits = min(max(8, size.bit_length() - 4), 18)
        n_pieces = -1
        while n_pieces < 0:
            slots = np.zeros(2**bits, np.int32)
            known = np.empty((2**bits // 2, 4), np.uint64)
            table = slots, known, np.uint64(64 - bits), _FACTORS
            n_pieces = _number(*self, ord(opener), borders, table, indptr, numbers)
            bits = bits + 2
        known = known[:n_pieces]
        listed = np.empty(int(known[:, _LENGTH].sum()) + n_pieces, np.uint8)
        _list(self.content, known, listed)
        tokens = Strings(listed, np.append(0, np.cumsum(known[:, _LENGTH].astype(np.int64) + 1)))
        return Numbered(tokens, indptr, numbers[: indptr[-1]])


@intrinsic
def eight_bytes(_: Any, content: Any, start: Any) -> Any:
    """The bytes from any start as one number. The first byte is the lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_in(context, builder, signature, args, ir.IntType(64)), align=1)

    return types.uint64(content, types.uint64), emit


@intrinsic
def matches(_: Any, content: Any, start: Any, byte: Any) -> Any:
    """A mask with a bit for each of the 64 bytes from `start` that equals the given one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), 64)
        own = builder.insert_element(
            kind(None), builder.trunc(args[2], kind.element), args[1].type(0)
        )
        wanted = pick(builder, own, own, [0] * 64)
        found = builder.load(address_in(context, builder, signature, args, kind), align=1)
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), ir.IntType(64))

    return types.uint64(content, types.uint64, types.int64), emit


@helper
def _find_borders(
    content: np.ndarray, start: int, stop: int, opener: int, borders: np.ndarray
) -> int:
    """Write the starts and the stops of a text's pieces into two rows, and return their number.

    Masks of 64 bytes avoid a branch at the end of each word, which would be mispredicted.
    """
    one = np.uint64(1)
    carry = np.uint64(0)
    n_starts = n_stops = np.uint64(0)
    for at in range(np.uint64(start), np.uint64(stop), np.uint64(64)):
        own = ~np.uint64(0) >> np.uint64(max(np.int64(at) + 64 - stop, 0))
        inside = ~matches(content, at, SPACE) & own
        opens = matches(content, at, opener)
        follows = inside << one | carry
        carry = inside >> np.uint64(63)
        n_starts = _list_bits(inside & (~follows | opens), at, borders[0], n_starts)
        n_stops = _list_bits(follows & (~inside | opens), at, borders[1], n_stops)
    return n_starts


@helper
def _list_bits(mask: int, offset: int, places: np.ndarray, n: int) -> int:
    while mask:
        places[n] = offset + lowest_bit(mask)
        n = n + np.uint64(1)
        mask = mask & (mask - np.uint64(1))
    return n


@helper
def _part(content: np.ndarray, start: int, length: int, offset: int) -> int:
    """Eight bytes of a piece from an offset, with zeros in place of those after its end."""
    left = min(max(np.int64(length) - offset, 0), 8)
    return eight_bytes(content, start + np.uint64(offset)) & _MASKS[np.uint64(left)]


@helper
def _ends_alike(content: np.ndarray, start: int, other: int, length: int) -> bool:
    for offset in range(16, np.int64(length), 8):
        if _part(content, start, length, offset) != _part(content, other, length, offset):
            return False
    return True


@kernel
def _number(
    content: np.ndarray,
    starts: np.ndarray,
    opener: int,
    borders: np.ndarray,
    table: tuple[np.ndarray, np.ndarray, int, np.ndarray],
    indptr: np.ndarray,
    numbers: np.ndarray,
) -> int:
    """Fill indptr and numbers. Return the number of distinct pieces, or -1 if the table is full.

    A slot of the table holds 0, or a piece's number plus 1.
    """
    slots, known, shift, factors = table
    one = np.uint64(1)
    last_slot = np.uint64(len(slots) - 1)
    n = np.uint64(0)
    n_known = 0
    for d in range(len(starts) - 1):
        for b in range(_find_borders(content, starts[d], starts[d + 1], opener, borders)):
            start = borders[0, b]
            length = borders[1, b] - start
            first = _part(content, start, length, 0)
            second = _part(content, start, length, 8)
            mixed = first * factors[0] + second * factors[1]
            for offset in range(16, np.int64(length), 8):
                mixed ^= mixed >> np.uint64(32)
                mixed = mixed * factors[0] + _part(content, start, length, offset) * factors[1]
            slot = ((mixed ^ (mixed >> np.uint64(32))) * factors[0]) >> shift
            while slots[slot]:
                k = np.uint64(slots[slot] - 1)
                differences = (known[k, _FIRST] ^ first) | (known[k, _SECOND] ^ second)
                begins_alike = not differences | (known[k, _LENGTH] ^ length)
                if begins_alike and _ends_alike(content, start, known[k, _START], length):
                    break
                slot = (slot + one) & last_slot
            if not slots[slot]:
                if n_known == len(known):
                    return -1
                known[n_known, _FIRST] = first
                known[n_known, _SECOND] = second
                known[n_known, _START] = start
                known[n_known, _LENGTH] = length
                n_known = n_known + 1
                slots[slot] = n_known
            numbers[n] = slots[slot] - 1
            n = n + one
        indptr[d + 1] = n
    return n_known


@kernel
def _list(content: np.ndarray, known: np.ndarray, listed: np.ndarray) -> None:
    """Overwrite `listed` with the distinct pieces, as the content of `Strings`."""
    n = np.uint64(0)
    one = np.uint64(1)
    for k in range(len(known)):
        for i in range(known[k, _START], known[k, _START] + known[k, _LENGTH]):
            listed[n] = content[i]
            n = n + one
        listed[n] = 0xFF
        n = n + one


@kernel
def _keep_words(
    content: np.ndarray, starts: np.ndarray, documents: np.ndarray, kinds: np.ndarray, n_joints: int
) -> None:
    for i in range(np.uint64(starts[-1])):
        byte = content[i]
        is_letter = np.uint8((byte | 32) - _A) < 26
        is_kept = (np.uint8(byte - _ZERO) < 10) | (np.uint8(byte - 128) < 127)
        is_kept |= np.uint8(byte - FIRST_JOINT) < np.uint8(n_joints)
        content[i] = np.uint8(byte | 32) if is_letter else byte if is_kept else np.uint8(SPACE)
    for d in documents:
        i = starts[d]
        while i < starts[d + 1]:
            code = np.int64(content[i])
            size = 1 + (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0)
            if size > 1:
                code &= 0x7F >> size
                for j in range(i + 1, i + size):
                    code = code << 6 | content[j] & 0x3F
                follows_letter = i > 0 and content[i - 1] != SPACE
                if kinds[code] == OTHER or (kinds[code] == MARK and not follows_letter):
                    for j in range(i, i + size):
                        content[j] = SPACE
            i += size
