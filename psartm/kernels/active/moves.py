"""Vector instructions that rearrange values, and do no arithmetic."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from psartm.kernels.lanes import IR_LANES, LANES, LANES_TYPE, pick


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
                a, b = vectors[i], vectors[i + bit]
                vectors[i] = pick(builder, a, b, low)
                vectors[i + bit] = pick(builder, a, b, [lane + bit for lane in low])
        for vector, address in zip(vectors, rows(3), strict=True):
            builder.store(vector, address, align=4)
        return context.get_dummy_value()

    whole = types.int64
    return types.none(source, whole, whole, target, whole, whole), emit


@intrinsic
def gather(_: Any, array: Any, topics: Any, offset: Any) -> Any:
    """The values of an array at 16 uint16 indexes, which start at an offset in `topics`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, indexes = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1)
        )
        indexes, found = builder.gep(indexes, [args[2]]), ir.Constant(IR_LANES, ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):
            index = builder.zext(builder.load(builder.gep(indexes, [lane])), ir.IntType(64))
            found = builder.insert_element(found, builder.load(builder.gep(data, [index])), lane)
        return found

    return LANES_TYPE(array, topics, types.int64), emit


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

        wide, narrow = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 16))
        mask = builder.fcmp_ordered(">=", args[0], ir.Constant(IR_LANES, [1.0] * LANES))
        kind, name = ir.FunctionType(wide, [wide, mask.type, wide]), "vector.compress.v16i32"
        compress = cgutils.get_or_insert_function(builder.module, kind, f"llvm.experimental.{name}")
        own = builder.zext(builder.load(address(1, 2, narrow), align=2), wide)
        values, own = (
            builder.call(compress, [vector, mask, ir.Constant(wide, ir.Undefined)])
            for vector in (builder.fptosi(args[0], wide), own)
        )
        builder.store(values, address(3, 5, wide), align=4)
        builder.store(builder.trunc(own, narrow), address(4, 5, narrow), align=2)
        return builder.zext(builder.ctpop(builder.bitcast(mask, ir.IntType(LANES))), ir.IntType(64))

    whole = types.int64
    return whole(LANES_TYPE, topics, whole, kept_values, kept_topics, whole), emit
