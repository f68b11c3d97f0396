"""A SIMD vector of 16 float32 values for numba. Each position in it is called a lane.

LLVM maps it to one AVX-512, two AVX2 or four NEON registers. Every operation fixes the order of its
additions, so the width of the hardware never changes the result.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, register_model

LANES = 16
LINE_BYTES = 64
_LN_2 = 0.6931471805599453
IR_LANES = ir.VectorType(ir.FloatType(), LANES)


def padded(width: int) -> int:
    """The least multiple of LANES that holds `width` values."""
    return -(-width // LANES) * LANES


def aligned_zeros(rows: int, width: int, dtype: Any = np.float32) -> np.ndarray:
    """Zeros (rows, padded(width)). Each row starts on a cache line, so no load spans two."""
    return aligned(np.zeros, rows * padded(width), dtype).reshape(rows, padded(width))


def aligned_empty(rows: int, width: int, dtype: Any = np.float32) -> np.ndarray:
    return aligned(np.empty, rows * padded(width), dtype).reshape(rows, padded(width))


def aligned(allocate: Callable[..., np.ndarray], size: int, dtype: Any) -> np.ndarray:
    """A flat array from `allocate` that starts on a cache line."""
    raw = allocate(size + LINE_BYTES // np.dtype(dtype).itemsize, dtype)
    skip = -raw.ctypes.data % LINE_BYTES // raw.itemsize
    return raw[skip : skip + size]


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, IR_LANES)


LANES_TYPE = _LanesType()


def _emitting(signature: Any, build: Callable[..., Any]) -> Any:
    """What an intrinsic returns to numba, if its code needs only the builder and arguments."""
    return signature, lambda _context, builder, _signature, args: build(builder, *args)


def holding(kind: Any, array: Any) -> Any:
    """The type of an array or a pointer, once it is known to hold values of this kind.

    A vector instruction sees only an address, so it would take any other array for garbage.
    """
    if array.dtype != kind:
        raise TypingError(f"A kernel got values of {array.dtype} in place of {kind}.")
    return array


def floats(array: Any) -> Any:
    return holding(types.float32, array)


def address_in(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = args[0]
    if isinstance(signature.args[0], types.Array):
        data = context.make_array(signature.args[0])(context, builder, data).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def pick(builder: Any, left: Any, right: Any, lanes: Iterable[int]) -> Any:
    picked = list(lanes)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picked)), picked)
    return builder.shuffle_vector(left, right, mask)


def _halve(builder: Any, value: Any) -> Any:
    n = value.type.count
    low = range(n // 2)
    high = range(n // 2, n)
    return builder.fadd(pick(builder, value, value, low), pick(builder, value, value, high))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Load 16 values at a flat offset from a contiguous array or from a pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_in(context, builder, signature, args, IR_LANES), align=4)

    return LANES_TYPE(floats(array), types.int64), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Store 16 values at a flat offset from a contiguous array or from a pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], address_in(context, builder, signature, args, IR_LANES), align=4)
        return context.get_dummy_value()

    return types.none(floats(array), types.int64, LANES_TYPE), emit


@intrinsic
def add_rounded(_: Any, pointer: Any, offset: Any, value: Any) -> Any:
    """Round the lanes to integers, and add them to the 16 integers at pointer + offset."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(context.get_value_type(pointer.dtype), LANES)
        address = address_in(context, builder, signature, args, integers)
        kind = ir.FunctionType(IR_LANES, [IR_LANES])
        rint = cgutils.get_or_insert_function(builder.module, kind, f"llvm.rint.v{LANES}f32")
        rounded = builder.fptosi(builder.call(rint, [args[2]]), integers)
        builder.store(builder.add(builder.load(address, align=4), rounded), address, align=4)
        return context.get_dummy_value()

    return types.none(pointer, types.int64, LANES_TYPE), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask the CPU to start loading one cache line."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_in(context, builder, signature, args, ir.IntType(8))
        # The hints mean: for reading, into L1, as data.
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type] + [hint.type for hint in hints])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """A vector with the same value in every lane."""

    def build(builder: Any, value: Any) -> Any:
        blank = ir.Constant(IR_LANES, ir.Undefined)
        first = builder.insert_element(blank, value, ir.IntType(32)(0))
        return pick(builder, first, first, [0] * LANES)

    return _emitting(LANES_TYPE(types.float32), build)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""

    def build(builder: Any, *args: Any) -> Any:
        kind = ir.FunctionType(IR_LANES, [IR_LANES] * 3)
        name = f"llvm.fma.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _emitting(LANES_TYPE(LANES_TYPE, LANES_TYPE, LANES_TYPE), build)


def _lane_wise(build: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda _, a, b: _emitting(LANES_TYPE(LANES_TYPE, LANES_TYPE), build))


add = _lane_wise(lambda builder, a, b: builder.fadd(a, b))
multiply = _lane_wise(lambda builder, a, b: builder.fmul(a, b))
divide = _lane_wise(lambda builder, a, b: builder.fdiv(a, b))
maximum = _lane_wise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lane_wise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
equal = _lane_wise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("==", a, b), IR_LANES))


@intrinsic
def zero_below(_: Any, value: Any, test: Any, limit: Any) -> Any:
    """`value` in the lanes where test >= limit, and 0 in the others."""

    def build(builder: Any, value: Any, test: Any, limit: Any) -> Any:
        zeros = ir.Constant(IR_LANES, [0.0] * LANES)
        return builder.select(builder.fcmp_ordered(">=", test, limit), value, zeros)

    return _emitting(LANES_TYPE(LANES_TYPE, LANES_TYPE, LANES_TYPE), build)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes, by adding the upper half to the lower until one is left."""

    def build(builder: Any, value: Any) -> Any:
        while value.type.count > 1:
            value = _halve(builder, value)
        return builder.extract_element(value, ir.IntType(32)(0))

    return _emitting(types.float32(LANES_TYPE), build)


@intrinsic
def greatest(_: Any, value: Any) -> Any:
    """The greatest lane."""

    def build(builder: Any, value: Any) -> Any:
        for gap in 8, 4, 2, 1:
            other = pick(builder, value, value, [lane ^ gap for lane in range(LANES)])
            value = builder.select(builder.fcmp_ordered(">", value, other), value, other)
        return builder.extract_element(value, ir.IntType(32)(0))

    return _emitting(types.float32(LANES_TYPE), build)


@intrinsic
def running(_: Any, value: Any) -> Any:
    """The cumulative sums of the lanes."""

    def build(builder: Any, value: Any) -> Any:
        zeros = ir.Constant(IR_LANES, [0.0] * LANES)
        for gap in 1, 2, 4, 8:
            value = builder.fadd(
                value, pick(builder, zeros, value, range(LANES - gap, 2 * LANES - gap))
            )
        return value

    return _emitting(LANES_TYPE(LANES_TYPE), build)


@intrinsic
def count_up_to(_: Any, value: Any, limit: Any) -> Any:
    """The number of lanes in which value <= limit."""

    def build(builder: Any, value: Any, limit: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", value, limit), ir.IntType(LANES))
        return builder.zext(builder.ctpop(bits), ir.IntType(64))

    return _emitting(types.int64(LANES_TYPE, LANES_TYPE), build)


@intrinsic
def store_totals(_: Any, array: Any, offset: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Store total(a) to total(d) side by side. Common shuffles halve the cost of the four."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def halve(left: Any, right: Any, run: int) -> Any:
            """Halve each run of lanes, in both vectors at once."""
            low = [lane for lane in range(2 * LANES) if lane % run < run // 2]
            high = [lane + run // 2 for lane in low]
            return builder.fadd(pick(builder, left, right, low), pick(builder, left, right, high))

        sums = halve(halve(args[2], args[3], 16), halve(args[4], args[5], 16), 8)
        for gap in 2, 1:
            sums = builder.fadd(sums, pick(builder, sums, sums, [i ^ gap for i in range(LANES)]))
        sums = pick(builder, sums, sums, range(0, LANES, 4))
        builder.store(sums, address_in(context, builder, signature, args, sums.type), align=4)
        return context.get_dummy_value()

    return types.none(floats(array), types.int64, *[LANES_TYPE] * 4), emit


@intrinsic
def exponential(_: Any, value: Any) -> Any:
    """e ** x for x <= 0. An x below -50 counts as -50, so that no product becomes denormal."""

    def build(builder: Any, x: Any) -> Any:
        def constant(number: float) -> Any:
            return ir.Constant(IR_LANES, [float(np.float32(number))] * LANES)

        whole = ir.VectorType(ir.IntType(32), LANES)
        x = builder.select(builder.fcmp_ordered(">", x, constant(-50)), x, constant(-50))
        twos = builder.fmul(x, constant(1 / _LN_2))
        nearest = builder.fptosi(builder.fsub(twos, constant(0.5)), whole)
        rest = builder.fsub(twos, builder.sitofp(nearest, IR_LANES))
        rest = builder.fmul(rest, constant(_LN_2))
        series = constant(1 / 720)
        for factorial in 120, 24, 6, 2, 1, 1:
            series = builder.fadd(builder.fmul(series, rest), constant(1 / factorial))
        biased = builder.add(nearest, ir.Constant(whole, [127] * LANES))
        power = builder.shl(biased, ir.Constant(whole, [23] * LANES))
        return builder.fmul(series, builder.bitcast(power, IR_LANES))

    return _emitting(LANES_TYPE(LANES_TYPE), build)


@intrinsic
def lanes_from(_: Any, value: Any, limit: Any) -> Any:
    """A mask with a bit for each lane in which value >= limit. Lane 0 has the lowest bit."""

    def build(builder: Any, value: Any, limit: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", value, limit), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return _emitting(types.uint64(LANES_TYPE, LANES_TYPE), build)


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit. The mask must not be 0."""
    return _emitting(
        types.uint64(types.uint64), lambda builder, bits: builder.cttz(bits, ir.IntType(1)(1))
    )
