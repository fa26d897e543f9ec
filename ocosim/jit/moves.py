"""The LLVM behind `access`."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.extending import intrinsic

from ocosim.jit import vector_width
from ocosim.jit.access import Across, Amend, Copy, InTurn, Load, Move, Name, Stack, Store
from ocosim.jit.named import amend_intrinsic, name_intrinsic

_DOUBLE = ir.DoubleType()


def _places(context: Any, builder: Any, kind: Any, values: Any, move: Load | Store) -> list[Any]:
    """Each float's address and region."""
    (memory, at), offsets = values[:2], move.offsets
    if isinstance(kind, types.UniTuple):
        starts = cgutils.unpack_tuple(builder, memory)
        return [
            (builder.gep(starts[k], [at], inbounds=True), f"{move.region} {k}") for k in offsets
        ]
    if isinstance(kind, types.Array):
        memory = context.make_array(kind)(context, builder, memory).data
    cell = builder.gep(memory, [at], inbounds=True)
    return [(builder.gep(cell, [at.type(k)], inbounds=True), move.region) for k in offsets]


def _in_region(builder: Any, instruction: Any, region: str) -> Any:
    """To LLVM's alias analysis each region is a type, which spares a loop its overlap checks."""
    if region:
        node, zero = builder.module.add_metadata, ir.IntType(64)(0)
        kind = node([region, node(["ocosim"]), zero])
        instruction.set_metadata("tbaa", node([kind, kind, zero]))
    return instruction


def _freeze(builder: Any, value: Any) -> Any:
    frozen = ir.Instruction(builder.block, _DOUBLE, "freeze", [value])
    # llvmlite has no builder method for this instruction.
    builder._insert(frozen)
    return frozen


def _load(move: Load) -> Any:
    @intrinsic
    def load(_: Any, array: Any, at: Any) -> Any:
        result = types.UniTuple(types.float64, len(move.offsets))

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            places = _places(context, builder, array, values, move)
            loaded = [_in_region(builder, builder.load(p), region) for p, region in places]
            loaded = [_freeze(builder, value) for value in loaded] if move.frozen else loaded
            return context.make_tuple(builder, result, loaded)

        return result(array, types.intp), build

    return load


def _store(move: Store) -> Any:
    @intrinsic
    def store(_: Any, array: Any, at: Any, state: Any) -> Any:
        if not isinstance(state, types.BaseTuple) or len(state) != len(move.offsets):
            return None

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            for k, (address, region) in enumerate(_places(context, builder, array, values, move)):
                value = context.cast(
                    builder, builder.extract_value(values[2], k), state[k], types.float64
                )
                _in_region(builder, builder.store(value, address), region)
            return context.get_dummy_value()

        return types.none(array, types.intp, state), build

    return store


def _copy(move: Copy) -> Any:
    @intrinsic
    def copy(_: Any, target: Any, to: Any, source: Any, at: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            width = min(move.lanes, vector_width())
            kind = (ir.VectorType(_DOUBLE, width) if width > 1 else _DOUBLE).as_pointer()
            reads = _places(context, builder, source, values[2:], move.load)
            writes = _places(context, builder, target, values, move.store)
            for (read, region), (written, other) in zip(reads, writes):
                for lane in map(values[1].type, range(0, move.lanes, width)):
                    a, b = (builder.bitcast(builder.gep(p, [lane]), kind) for p in (read, written))
                    value = _in_region(builder, builder.load(a, align=8), region)
                    _in_region(builder, builder.store(value, b, align=8), other)
            return context.get_dummy_value()

        return types.none(target, types.intp, source, types.intp), build

    return copy


def _stack(move: Stack) -> Any:
    @intrinsic
    def reserve(_: Any) -> Any:
        result = types.UniTuple(types.CPointer(types.float64), move.count)

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            blocks = []
            for _ in range(move.count):
                block = cgutils.alloca_once(builder, ir.ArrayType(_DOUBLE, move.size), zfill=False)
                block.align = 64
                blocks.append(builder.bitcast(block, _DOUBLE.as_pointer()))
            return context.make_tuple(builder, result, blocks)

        return result(), build

    return reserve


def _loop_hints(module: Any, lanes: int) -> Any:
    # A width is not asked for: LLVM would then print a remark on any rule that it cannot widen.
    vectors = ir.IntType(32)(max(1, lanes // vector_width()))
    hints = [["llvm.loop.unroll.disable"], ["llvm.loop.interleave.count", vectors]]
    nodes = [module.add_metadata(hint) for hint in hints]
    # A loop's node must be unique, and must name itself first.
    loop = ir.MDValue(module, nodes, name=str(len(module.metadata)))
    loop.operands = (loop, *nodes)
    return loop


def _across(move: Across) -> Any:
    @intrinsic
    def across(typing: Any, stage: Any, argument: Any) -> Any:
        inner = typing.resolve_function_type(stage, (types.intp, argument), {})

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call, index = context.get_function(stage, inner), context.get_value_type(types.intp)
            if move.lanes == 1:
                return call(builder, [index(0), values[1]])
            # For Intel's processors LLVM would use half of each register. llvmlite knows only
            # the attributes without a value.
            set.add(builder.function.attributes, '"prefer-vector-width"="512"')
            found = cgutils.alloca_once_value(builder, cgutils.false_bit)
            with cgutils.for_range(builder, index(move.lanes)) as loop:
                builder.store(
                    builder.or_(builder.load(found), call(builder, [loop.index, values[1]])), found
                )
                latch = builder.block
            latch.terminator.set_metadata("llvm.loop", _loop_hints(builder.module, move.lanes))
            return builder.load(found)

        return types.boolean(stage, argument), build

    return across


def _in_turn(move: InTurn) -> Any:
    @intrinsic
    def in_turn(typing: Any, *arguments: Any) -> Any:
        kinds = [typeof(stage) for stage in move.stages]
        calls = [(kind, typing.resolve_function_type(kind, arguments, {})) for kind in kinds]

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            for kind, inner in calls:
                context.get_function(kind, inner)(builder, cgutils.unpack_tuple(builder, values[0]))
            return context.get_dummy_value()

        return types.none(types.StarArgTuple.from_types(arguments)), build

    return in_turn


@cache
def as_intrinsic(move: Move) -> Any:
    makers: dict[type, Any] = {
        Load: _load,
        Store: _store,
        Copy: _copy,
        Stack: _stack,
        Across: _across,
        InTurn: _in_turn,
        Name: name_intrinsic,
        Amend: amend_intrinsic,
    }
    return makers[type(move)](move)
