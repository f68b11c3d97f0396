from itertools import pairwise

import numpy as np
import pytest

from psartm.kernels.numerals import lines_of, numerals
from psartm.kernels.strings import Strings


def cells_of(values, digits):
    text, starts = numerals(values, digits)
    return [bytes(text[start:stop]).decode().split(",")[1:] for start, stop in pairwise(starts)]


@pytest.mark.parametrize("digits", [7, 9])
def test_numbers_are_written_as_python_writes_them(digits):
    random = np.random.default_rng(0)
    any_bits = random.integers(1, 0x7F800000, 20_000, np.int32).view(np.float32)
    powers = np.float32(10.0 ** np.arange(-44, 38))
    edges = [powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), [0, 0, 0.5, 0.5]]
    values = np.concatenate([any_bits, -any_bits, random.random(5000), np.arange(5000), *edges])
    values = values.astype(np.float32).reshape(-1, 2)

    assert cells_of(values, digits) == [[f"{v:.{digits}g}" for v in row] for row in values.tolist()]


def test_a_missing_number_is_an_empty_cell():
    assert cells_of(np.array([[np.nan, np.nan, 3]]), 7) == [["", "", "3"]]


def test_each_line_has_the_head_and_the_tail_of_its_owner():
    heads = Strings.of(["a", "", "é"])
    tails = Strings.of([",x\n", "\n", ",yz\n"])
    numbers = numerals(np.array([[1, 0.5], [2, 0.25], [3, 0]]), 7)

    lines = lines_of(heads, numbers, tails, np.array([2, 2, 0]))

    assert lines.decode() == "é,1,0.5,yz\né,2,0.25,yz\na,3,0,x\n"
