"""Vector instructions that rearrange values, and do no arithmetic."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from psartm.kernels.lanes import IR_LANES, LANES, LANES_TYPE, floats, holding, pick

IS_X86 = platform.machine() in ("x86_64", "AMD64")
_WIDE = ir.VectorType(ir.IntType(32), LANES)
_NARROW = ir.VectorType(ir.IntType(16), LANES)


@intrinsic
def transpose(
    _: Any, source: Any, offset: Any, stride: Any, target: Any, place: Any, gap: Any
) -> Any:
    """Transpose 16 x 16 values. The rows read are `stride` apart, and those written `gap` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def rows(first: int) -> list[Any]:
            start, step = args[first + 1 : first + 3]
            data = context.make_array(signature.args[first])(context, builder, args[first]).data
            offsets = (builder.add(start, builder.mul(step, step.type(i))) for i in range(LANES))
            return [builder.bitcast(builder.gep(data, [i]), IR_LANES.as_pointer()) for i in offsets]

        vectors = [builder.load(address, align=4) for address in rows(0)]
        for bit in 8, 4, 2, 1:  # Each round swaps one bit of the row with that bit of the lane.
            low = [lane + LANES - bit if lane & bit else lane for lane in range(LANES)]
            for i in (i for i in range(LANES) if not i & bit):
                a = vectors[i]
                b = vectors[i + bit]
                vectors[i] = pick(builder, a, b, low)
                vectors[i + bit] = pick(builder, a, b, [lane + bit for lane in low])
        for vector, address in zip(vectors, rows(3), strict=True):
            builder.store(vector, address, align=4)
        return context.get_dummy_value()

    whole = types.int64
    return types.none(floats(source), whole, whole, floats(target), whole, whole), emit


@intrinsic
def gather(_: Any, array: Any, topics: Any, offset: Any) -> Any:
    """The values of an array at 16 uint16 indexes, which start at an offset in `topics`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, indexes = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1)
        )
        indexes = builder.gep(indexes, [args[2]])
        found = ir.Constant(IR_LANES, ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):
            index = builder.zext(builder.load(builder.gep(indexes, [lane])), ir.IntType(64))
            found = builder.insert_element(found, builder.load(builder.gep(data, [index])), lane)
        return found

    return LANES_TYPE(floats(array), holding(types.uint16, topics), types.int64), emit


@intrinsic
def store_whole(
    _: Any, value: Any, topics: Any, offset: Any, kept_values: Any, kept_topics: Any, place: Any
) -> Any:
    """Store the lanes that are at least 1 side by side as int32, and also their uint16 topics.

    Return their number. Both targets need room for 16 values from `place`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def address(array: int, offset: int, kind: Any) -> Any:
            data = context.make_array(signature.args[array])(context, builder, args[array]).data
            return builder.bitcast(builder.gep(data, [args[offset]]), kind.as_pointer())

        mask = builder.fcmp_ordered(">=", args[0], ir.Constant(IR_LANES, [1.0] * LANES))
        own = builder.load(address(1, 2, _NARROW), align=2)
        values = builder.fptosi(args[0], _WIDE)
        store = _store_compressed if IS_X86 else _store_lane_by_lane
        return store(builder, mask, values, own, address(3, 5, _WIDE), address(4, 5, _NARROW))

    whole = types.int64
    kept = holding(types.int32, kept_values), holding(types.uint16, kept_topics)
    return whole(LANES_TYPE, holding(types.uint16, topics), whole, *kept, whole), emit


def _store_compressed(
    builder: Any, mask: Any, values: Any, topics: Any, kept_values: Any, kept_topics: Any
) -> Any:
    """Only for x86. For ARM's SVE, LLVM 20 and 22 turn this intrinsic into wrong code."""
    kind = ir.FunctionType(_WIDE, [_WIDE, mask.type, _WIDE])
    name = f"llvm.experimental.vector.compress.v{LANES}i32"
    compress = cgutils.get_or_insert_function(builder.module, kind, name)
    values, topics = (
        builder.call(compress, [vector, mask, ir.Constant(_WIDE, ir.Undefined)])
        for vector in (values, builder.zext(topics, _WIDE))
    )
    builder.store(values, kept_values, align=4)
    builder.store(builder.trunc(topics, _NARROW), kept_topics, align=2)
    return builder.zext(builder.ctpop(builder.bitcast(mask, ir.IntType(LANES))), ir.IntType(64))


def _store_lane_by_lane(
    builder: Any, mask: Any, values: Any, topics: Any, kept_values: Any, kept_topics: Any
) -> Any:
    """Store every lane, and move on only after one that is kept. This needs no branch."""
    n_kept = ir.IntType(64)(0)
    for lane in map(ir.IntType(32), range(LANES)):
        for vector, kept in (values, kept_values), (topics, kept_topics):
            first = builder.bitcast(kept, vector.type.element.as_pointer())
            builder.store(builder.extract_element(vector, lane), builder.gep(first, [n_kept]))
        is_kept = builder.extract_element(mask, lane)
        n_kept = builder.add(n_kept, builder.zext(is_kept, n_kept.type))
    return n_kept
