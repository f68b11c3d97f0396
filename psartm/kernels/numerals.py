"""Writing a table of numbers as text. Python would take longer for that than for fitting them."""

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.strings import Strings, copy_bytes

WIDEST = 16  # A comma, a sign, nine digits, a point and an exponent.
_LOWEST = -60
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(_LOWEST, -_LOWEST)])
_COMMA, _MINUS, _PLUS, _POINT, _ZERO, _E = b",-+.0e"


def numerals(values: np.ndarray, digits: int) -> tuple[np.ndarray, np.ndarray]:
    """Each of the values (R, C) as a comma and then as `%.{digits}g` gives it. NaN is left empty.

    Return the text, and where each row starts in it and the last one ends.
    """
    text = np.empty((values.size + 1) * WIDEST, np.uint8)
    starts = np.zeros(len(values) + 1, np.int64)
    cell = np.zeros(WIDEST, np.uint8)
    _write_rows(np.ascontiguousarray(values, np.float32), digits, _POWERS, cell, text, starts)
    return text, starts


def lines_of(
    heads: Strings, numbers: tuple[np.ndarray, np.ndarray], tails: Strings, owners: np.ndarray
) -> bytes:
    """Each row of the `numerals`, between the head and the tail that `owners` names for it."""
    around = np.diff(heads.starts) + np.diff(tails.starts) - 2
    lines = np.empty(numbers[1][-1] + around[owners].sum(), np.uint8)
    _join(heads.arrays, numbers, tails.arrays, owners, lines)
    return lines.tobytes()


@kernel
def _join(
    heads: tuple[np.ndarray, np.ndarray],
    numbers: tuple[np.ndarray, np.ndarray],
    tails: tuple[np.ndarray, np.ndarray],
    owners: np.ndarray,
    lines: np.ndarray,
) -> None:
    end = 0
    for row, owner in enumerate(owners):
        end = copy_bytes(heads[0], heads[1][owner], heads[1][owner + 1] - 1, lines, end)
        end = copy_bytes(numbers[0], numbers[1][row], numbers[1][row + 1], lines, end)
        end = copy_bytes(tails[0], tails[1][owner], tails[1][owner + 1] - 1, lines, end)


@kernel
def _write_rows(
    values: np.ndarray,
    digits: int,
    powers: np.ndarray,
    cell: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
) -> None:
    """`cell` keeps the text of the last value, because a sparse row repeats one many times."""
    end = np.uint64(0)
    length = np.uint64(0)
    last = np.float32(np.nan)
    for r in range(len(values)):
        for value in values[r]:
            if value != last:
                last = value
                length = np.uint64(_write_cell(np.float64(value), digits, powers, cell))
            for i in range(np.uint64(WIDEST)):
                text[end + i] = cell[i]
            end += length
        starts[r + 1] = end


@helper
def _write_cell(value: float, digits: int, powers: np.ndarray, cell: np.ndarray) -> int:
    """Return the length of the text."""
    cell[0] = _COMMA
    if not np.isfinite(value):
        return 1
    if value == 0:
        cell[1] = _ZERO
        return 2
    at = 1
    if value < 0:
        cell[at] = _MINUS
        at += 1
    size = abs(value)
    # 1233 / 4096 is just below log10(2), so this is the decimal exponent or one less.
    exponent = ((np.float64(size).view(np.int64) >> 52) - 1023) * 1233 >> 12
    while size < powers[exponent - _LOWEST]:
        exponent -= 1
    if size >= powers[exponent + 1 - _LOWEST]:
        exponent += 1
    whole = np.int64(np.rint(size * powers[digits - 1 - exponent - _LOWEST]))
    if whole == np.int64(powers[digits - _LOWEST]):
        whole //= 10
        exponent += 1
    if -4 <= exponent < digits:
        return _write_decimal(whole, digits - 1 - exponent, max(exponent + 1, 1), cell, at)
    at = _write_decimal(whole, digits - 1, 1, cell, at)
    cell[at] = _E
    cell[at + 1] = _MINUS if exponent < 0 else _PLUS
    return _write_decimal(abs(exponent), 0, 2, cell, at + 2)


@helper
def _write_decimal(whole: int, n_after: int, n_before: int, cell: np.ndarray, at: int) -> int:
    """Write whole / 10 ** n_after without zeros at its end, and return where it ends."""
    ten = np.uint64(10)
    rest = np.uint64(whole)
    while n_after and rest % ten == 0:
        rest //= ten
        n_after -= 1
    point = at + n_before
    end = point + 1 + n_after if n_after else point
    for i in range(end - 1, at - 1, -1):
        if i == point:
            cell[np.uint64(i)] = _POINT
        else:
            cell[np.uint64(i)] = np.uint64(_ZERO) + rest % ten
            rest //= ten
    return end
