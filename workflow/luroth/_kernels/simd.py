"""A SIMD vector type for Numba. The search holds one (b, q) candidate in each lane.

Numba vectorises loops, but keeps no accumulators in vector registers across a loop. This type does,
and LLVM lowers it to the CPU's vector instructions. Arithmetic is IEEE 754, per lane. Arrays are
flat, and indices are in units of vectors.

An int32 vector holds an int16 pair in each lane: x86 multiplies two such pairs and adds both
products in the time of one float32 product.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_HAS_AVX512 = bool(binding.get_host_cpu_features().get("avx512f"))
LANE_COUNT = 16 if _HAS_AVX512 else 8
# Consecutive vectors per tile. Four accumulator tiles and one operand tile fill the registers: 32
# with AVX-512, otherwise 16.
TILE_WIDTH = 5 if _HAS_AVX512 else 3

_FLOAT64_VECTOR_TYPE = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_INT16_VECTOR_TYPE = ir.VectorType(ir.IntType(16), 2 * LANE_COUNT)


class SimdVectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: SimdVectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANE_COUNT))


def _build_intrinsic(signature: Any, emit_ir: Callable[..., Any]) -> Any:
    """Return an intrinsic's (signature, codegen) pair.

    The codegen calls `emit_ir(builder, *arguments)`, with arrays lowered to vector pointers.
    """

    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def convert_argument(numba_type: Any, argument: Any) -> Any:
            if not isinstance(numba_type, types.Array):
                return argument
            data = context.make_array(numba_type)(context, builder, argument).data
            return builder.bitcast(
                data, context.get_value_type(SimdVectorType(numba_type.dtype)).as_pointer()
            )

        return emit_ir(builder, *map(convert_argument, signature.args, arguments))

    return signature, generate_code


def _compute_tile_pointers(builder: Any, array: Any, index: Any) -> list[Any]:
    """Emit pointers to the TILE_WIDTH consecutive vectors of `array` from `index` on."""
    return [
        builder.gep(array, [builder.add(index, index.type(offset))]) for offset in range(TILE_WIDTH)
    ]


def _call_llvm_intrinsic(builder: Any, name: str, *arguments: Any) -> Any:
    vector_type = arguments[0].type
    function_type = ir.FunctionType(vector_type, [vector_type] * len(arguments))
    name = f"llvm.{name}.v{LANE_COUNT}{vector_type.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), arguments
    )


def _is_int16_pair_vector(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _shuffle_vectors(builder: Any, left: Any, right: Any, lane_indices: Iterable[int]) -> Any:
    indices = list(lane_indices)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(indices))(indices))


def _multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    """Emit `total + left * right`. For int16 pairs, each lane adds both of its products."""
    if not _is_int16_pair_vector(left):
        return _call_llvm_intrinsic(builder, "fmuladd", left, right, total)
    # LLVM compiles this pattern to one instruction (pmaddwd).
    widened_type = ir.VectorType(ir.IntType(32), 2 * LANE_COUNT)
    products = builder.mul(
        *(
            builder.sext(builder.bitcast(operand, _INT16_VECTOR_TYPE), widened_type)
            for operand in (left, right)
        )
    )
    even_and_odd = (
        _shuffle_vectors(builder, products, products, range(parity, 2 * LANE_COUNT, 2))
        for parity in (0, 1)
    )
    return builder.add(total, builder.add(*even_and_odd))


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    def emit_ir(builder: Any, array: Any, index: Any) -> Any:
        return builder.load(builder.gep(array, [index]), align=4)

    return _build_intrinsic(SimdVectorType(array.dtype)(array, types.intp), emit_ir)


@intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a float64 vector, converted to the array's type."""

    def emit_ir(builder: Any, array: Any, index: Any, vector: Any) -> Any:
        converted = builder.fptrunc(vector, array.type.pointee)
        builder.store(converted, builder.gep(array, [index]), align=4)

    return _build_intrinsic(types.void(array, types.intp, vector), emit_ir)


@intrinsic
def store_int16_pairs(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """Store two float64 vectors of small integers as one vector of int16 pairs."""

    def emit_ir(builder: Any, array: Any, index: Any, *operands: Any) -> Any:
        first, second = (
            builder.fptosi(v, ir.VectorType(ir.IntType(16), LANE_COUNT)) for v in operands
        )
        interleaved = _shuffle_vectors(
            builder, first, second, (i // 2 + i % 2 * LANE_COUNT for i in range(2 * LANE_COUNT))
        )
        pairs = builder.bitcast(interleaved, array.type.pointee)
        builder.store(pairs, builder.gep(array, [index]), align=4)

    return _build_intrinsic(types.void(array, types.intp, first, second), emit_ir)


@intrinsic
def count_values_per_lane(_: Any, array: Any) -> Any:
    """Return 2 for an int32 `array`, whose lanes hold int16 pairs, and otherwise 1."""
    value_count = 2 if array.dtype == types.int32 else 1
    return _build_intrinsic(types.uint64(array), lambda *_: ir.IntType(64)(value_count))


@intrinsic
def load_blended_pairs(_: Any, array: Any, first: Any, last: Any) -> Any:
    """Load each lane's first value from vector `first`, and its last value from vector `last`."""

    def emit_ir(builder: Any, array: Any, *indices: Any) -> Any:
        operands = [builder.load(builder.gep(array, [index]), align=4) for index in indices]
        if not _is_int16_pair_vector(operands[0]):
            return operands[0]
        left, right = (builder.bitcast(vector, _INT16_VECTOR_TYPE) for vector in operands)
        blended = _shuffle_vectors(
            builder, left, right, (i + i % 2 * 2 * LANE_COUNT for i in range(2 * LANE_COUNT))
        )
        return builder.bitcast(blended, operands[0].type)

    return _build_intrinsic(SimdVectorType(array.dtype)(array, types.intp, types.intp), emit_ir)


def _broadcast_to_lanes(builder: Any, value: Any) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, LANE_COUNT)(None), value, ir.IntType(32)(0)
    )
    return _shuffle_vectors(builder, first, first, [0] * LANE_COUNT)


@intrinsic
def broadcast_scalar(_: Any, value: Any) -> Any:
    return _build_intrinsic(SimdVectorType(types.float64)(types.float64), _broadcast_to_lanes)


@intrinsic
def broadcast_element(_: Any, array: Any, index: Any) -> Any:
    """Broadcast `array[index]` to all lanes. Here `index` is in units of scalars."""

    def emit_ir(builder: Any, array: Any, index: Any) -> Any:
        scalar_pointer = builder.bitcast(array, array.type.pointee.element.as_pointer())
        return _broadcast_to_lanes(builder, builder.load(builder.gep(scalar_pointer, [index])))

    return _build_intrinsic(SimdVectorType(array.dtype)(array, types.intp), emit_ir)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return _build_intrinsic(
        vector(vector), lambda builder, vector: _call_llvm_intrinsic(builder, "sqrt", vector)
    )


@intrinsic
def select_if_less(_: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true` in the lanes where `left < right`, and `if_false` in the others."""

    def emit_ir(builder: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), if_true, if_false)

    return _build_intrinsic(if_true(left, right, if_true, if_false), emit_ir)


@intrinsic
def create_zero_tile(_: Any, array: Any) -> Any:
    """Return a tile of zeros with the dtype of `array`."""

    def emit_ir(builder: Any, array: Any) -> Any:
        return cgutils.pack_array(builder, [array.type.pointee(None)] * TILE_WIDTH)

    return _build_intrinsic(types.UniTuple(SimdVectorType(array.dtype), TILE_WIDTH)(array), emit_ir)


@intrinsic
def add_product(_: Any, tile: Any, factor: Any, array: Any, index: Any) -> Any:
    """Return `tile + factor * array[index : index + TILE_WIDTH]`.

    Uses fused multiply-add where available, so call it only where fusing cannot change the result.
    """

    def emit_ir(builder: Any, tile: Any, factor: Any, array: Any, index: Any) -> Any:
        pairs = zip(
            _compute_tile_pointers(builder, array, index),
            cgutils.unpack_tuple(builder, tile),
            strict=True,
        )
        sums = [
            _multiply_add(builder, factor, builder.load(pointer, align=4), total)
            for pointer, total in pairs
        ]
        return cgutils.pack_array(builder, sums)

    return _build_intrinsic(tile(tile, factor, array, types.intp), emit_ir)


@intrinsic
def add_tile(_: Any, array: Any, index: Any, tile: Any) -> Any:
    """Add `tile` to `array[index : index + TILE_WIDTH]`, where `array` is float64."""

    def emit_ir(builder: Any, array: Any, index: Any, tile: Any) -> Any:
        for offset, pointer in enumerate(_compute_tile_pointers(builder, array, index)):
            sums = builder.extract_value(tile, offset)
            addend = (builder.sitofp if _is_int16_pair_vector(sums) else builder.fpext)(
                sums, _FLOAT64_VECTOR_TYPE
            )
            builder.store(builder.fadd(builder.load(pointer, align=4), addend), pointer, align=4)

    return _build_intrinsic(types.void(array, types.intp, tile), emit_ir)


def _register_vector_operator(operation: Any, instruction: str) -> None:
    """Overload the binary `operation` for SIMD vectors with the LLVM `instruction`."""

    @intrinsic
    def apply_instruction(_: Any, left: Any, right: Any) -> Any:
        return _build_intrinsic(
            left(left, right), lambda builder, *operands: getattr(builder, instruction)(*operands)
        )

    # No annotations: Numba requires that the two signatures are the same.
    @overload(operation)
    def select_implementation(left, right):  # type: ignore[no-untyped-def]
        return (
            (lambda left, right: apply_instruction(left, right))
            if isinstance(left, SimdVectorType)
            else None
        )


_register_vector_operator(operator.add, "fadd")
_register_vector_operator(operator.sub, "fsub")
_register_vector_operator(operator.mul, "fmul")
_register_vector_operator(operator.truediv, "fdiv")
