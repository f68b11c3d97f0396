"""Sparse products must round in the same way on x86 and on ARM, where SciPy fuses multiply-add."""

import traceback

import numpy as np
import pytest
from numba import njit
from scipy import sparse

from psartm.kernels import products
from psartm.kernels.compiler import _SETTINGS
from psartm.kernels.products import sparse_matmul
from psartm.models.families import inference_for
from tests.families.cases import METHODS, config_of
from tests.hooks.conftest import configure, world  # noqa: F401
from tests.hooks.formulas import CASES
from tests.planted import fit


def rounded_twice(left, right):
    """The product, with NumPy's multiplication and addition as separate steps."""
    product = np.zeros((len(left), right.shape[1]), np.result_type(left, right))
    for column, row in zip(left.T, right, strict=True):
        product += column[:, None] * row
    return product


@pytest.mark.parametrize("dtypes", ["ff", "fd", "dd"])
def test_a_sparse_product_rounds_each_term_and_adds_in_order(dtypes):
    random = np.random.default_rng(0)
    left, right = (
        (random.normal(size=shape) * (random.random(shape) < 0.4)).astype(dtype)
        for shape, dtype in zip([(9, 60), (60, 37)], dtypes, strict=True)
    )
    wanted = rounded_twice(left, right)

    for found in [
        sparse_matmul(sparse.csr_array(left), right),
        sparse_matmul(sparse.csc_array(left), right),
        sparse_matmul(left, sparse.csr_array(right)),
        sparse_matmul(sparse.csr_array(left), sparse.csr_array(right)).toarray(),
        np.stack([sparse_matmul(sparse.csr_array(left), column) for column in right.T], axis=1),
    ]:
        np.testing.assert_array_equal(found, wanted, strict=True)
    assert (wanted != (left.astype(np.longdouble) @ right).astype(wanted.dtype)).any()


def test_the_compiler_is_not_allowed_to_fuse_on_any_cpu():
    kernel = njit(**_SETTINGS)(products._sparse_matmul.py_func)
    places = np.zeros(2, np.int64)
    rows = np.zeros((1, 1))
    kernel(places, places, rows[0], rows, rows)
    code = next(iter(kernel.inspect_llvm().values()))

    assert "fmul" in code
    assert not any(word in code for word in ("fmuladd", "llvm.fma", " contract ", " fast "))


@pytest.fixture
def fusable(monkeypatch):
    """The places that use SciPy's `@` where a fused multiply-add could change the result."""
    places = set()

    def watched(original, order):
        def product(*factors):
            left, right = (x if sparse.issparse(x) else np.asarray(x) for x in factors[::order])
            left, right = (x.toarray() if sparse.issparse(x) else x for x in (left, right))
            is_exact = any(np.isin(factor, [0, 1]).all() for factor in (left, right))
            if not is_exact and ((left != 0).astype(int) @ (right != 0)).max() > 1:
                caller = traceback.extract_stack()[-2]
                places.add(f"{caller.filename}:{caller.lineno}")
            return original(*factors)

        return product

    for kind in sparse.csr_array, sparse.csc_array, sparse.coo_array, sparse.dia_array:
        monkeypatch.setattr(kind, "__matmul__", watched(kind.__matmul__, 1))
        monkeypatch.setattr(kind, "__rmatmul__", watched(kind.__rmatmul__, -1))
    return places


def test_a_fusable_product_is_noticed(fusable):
    sparse.csr_array([[0.1, 0.2]]) @ np.array([0.3, 0.4])

    assert len(fusable) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::psartm.PsartmWarning")
def test_no_training_depends_on_whether_scipy_fuses(fusable, corpus, graph, world):  # noqa: F811
    for family, method in METHODS:
        model = fit(corpus, config_of(family, method, graph))
        inference_for(model).of_batch(corpus.batch(0))
    fit(corpus, config_of("artm", "sparse", graph, {"model.n_topics": 120, "train.passes": 8}))
    for case in CASES.values():
        for storage in "dense", "sparse":
            fit(
                world.corpus, configure(world, {"model.storage": storage}, regularizer=[case.table])
            )

    assert not fusable


@pytest.mark.parametrize("width", [1, 16, 40, 150])
def test_a_product_with_a_graph_rounds_twice(width):
    random = np.random.default_rng(width)
    left = random.random((9, 7), "f")
    right = random.random((7, width), "f")
    left[left < 0.4] = left[3] = 0

    found = products.graph_matmul(sparse.csr_array(left), right)

    np.testing.assert_array_equal(found, rounded_twice(left, right))
