"""Kernels read memory by address, so values of another type must be refused before they do."""

from dataclasses import replace

import numpy as np
import pytest
from numba.core.errors import TypingError
from scipy import sparse

from psartm import ARTM
from psartm.kernels.products import _graph_matmul
from psartm.tables.cache import RowStore
from psartm.tables.phi import Phi
from psartm.tables.sums import DenseSums, PackedSums
from psartm.tables.table import Dense, dense

ROWS = np.arange(3, dtype=np.int32)


def table_of(dtype):
    return dense(np.eye(3, dtype=dtype))


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_table_of_doubles_has_no_addresses_and_is_no_phi(is_packed):
    table = table_of(np.float32).packed() if is_packed else table_of(np.float32)
    doubles = replace(table, values=table.values.astype(np.float64))

    with pytest.raises(TypeError, match="float64"):
        doubles.refs()
    with pytest.raises(TypeError, match="float64"):
        Phi(doubles, {"text": range(3)})


def test_wide_topic_numbers_and_gaps_have_no_addresses():
    packed = table_of(np.float32).packed()

    with pytest.raises(TypeError, match="int32"):
        replace(packed, topics=packed.topics.astype(np.int32)).refs()
    with pytest.raises(TypeError, match="gaps"):
        Dense(np.zeros((3, 32), np.float32)[:, ::2], 16).refs()


def test_tables_of_different_types_are_not_mixed():
    store = RowStore(3)
    store.put(ROWS, table_of(np.int32))
    sums = DenseSums(3, 3, np.dtype(np.int32)), PackedSums(3, 3, np.dtype(np.int32))

    for add in store.put, *(own.add for own in sums):
        with pytest.raises(TypeError, match="int64 in place of int32"):
            add(ROWS, table_of(np.int64))


def test_a_vector_instruction_does_not_compile_for_doubles():
    indptr = np.arange(4)
    values = np.ones(3, np.float32)

    with pytest.raises(TypingError, match="float64 in place of float32"):
        _graph_matmul(indptr, ROWS, values, np.ones((3, 16)), np.empty((3, 16), np.float32))


def test_merged_topics_are_right_if_scipy_widens_a_maximum(corpus_path, monkeypatch):
    """SciPy 1.15 returns float64 for the maximum of a float32 matrix and a number."""
    documents = [["w1", "w2", "w3", "w5"], ["w7", "w8", "w40", "w41"]]
    model = ARTM(n_topics=4, passes=3).fit(corpus_path)
    expected = model.edit(merge=[[0, 1]]).transform(documents)
    maximum = sparse.csr_array.maximum
    monkeypatch.setattr(sparse.csr_array, "maximum", lambda *given: maximum(*given).astype(float))

    merged = model.edit(merge=[[0, 1]])

    assert merged.components_.dtype == np.float32
    np.testing.assert_array_equal(merged.transform(documents), expected)
