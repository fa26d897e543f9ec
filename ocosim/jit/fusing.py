"""NumPy's style in a user's code, without its temporary arrays.

On vectors, `x -= a * g` and `s.m[:] = b * s.m + g` each become one loop, and `g @ g` a `dot`.
"""

import operator
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass

from ocosim.jit.intrinsics import dot

_VECTOR = types.float64[::1]
_IN_PLACE = {operator.iadd: "+=", operator.isub: "-=", operator.imul: "*=", operator.itruediv: "/="}
_OPTIONS: Any = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _inner(a: Any, b: Any) -> float:
    if len(a) != len(b):
        raise ValueError("the two sides of @ differ in length")
    return dot(a, b)


def _suits(out: Any, a: Any) -> bool:
    """Whether an entry of `out` can be written as soon as that of `a` has been read."""
    here, there, size = out.ctypes.data, a.ctypes.data, numba.uint64(8 * len(out))
    return (len(a) == len(out)) & (
        (here == there) | (here + size <= there) | (there + size <= here)
    )


@cache
def _part(function: Any, compiler: type) -> Any:
    return numba.njit(function, error_model="numpy", pipeline_class=compiler, **_OPTIONS)


def _text(tree: Any, leaves: list[ir.Var], scope: dict[str, Any]) -> str:
    """Of one of Numba's array expressions, with a place after each leaf for its index."""
    if isinstance(tree, ir.Var):
        leaves.append(tree)
        return f"a{len(leaves) - 1}{{}}"
    name = f"named{len(scope)}"
    scope[name] = tree.value if isinstance(tree, ir.Const) else tree[0]
    if isinstance(tree, ir.Const):
        return name
    return f"{name}({', '.join(_text(each, leaves, scope) for each in tree[1])})"


def _loop(sign: str, text: str, is_array: list[bool], scope: dict[str, Any]) -> Any:
    entry = text.format(*("[i]" * each for each in is_array))
    suits = " & ".join(f"suits(out, a{k})" for k, each in enumerate(is_array) if each)
    # Numba's own -= would not check the lengths.
    whole = f"out {sign[0]} " * (sign != "=") + text.format(*[""] * len(is_array))
    exec(
        f"def fused(out, {', '.join(f'a{k}' for k in range(len(is_array)))}):\n"
        f"    if {suits}:\n"
        f"        for i in range(len(out)): out[i] {sign} {entry}\n"
        f"    else: out[:] = {whole}\n"
        "    return out",
        scope,
    )
    return scope["fused"]


def _is(statement: Any, *operations: str) -> bool:
    return getattr(getattr(statement, "value", None), "op", None) in operations


@register_pass(mutates_CFG=False, analysis_only=False)
class Fusing(FunctionPass):
    _name = "ocosim_fusing"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in list(block.body):
                if _is(statement, "arrayexpr"):
                    self._fuse(state, block, statement)
                elif _is(statement, "binop") and statement.value.fn is operator.matmul:
                    sides = [statement.value.lhs, statement.value.rhs]
                    if all(state.typemap[each.name] == _VECTOR for each in sides):
                        statement.value = _call(state, block, statement, _inner, sides)
        return True

    def _fuse(self, state: Any, block: Any, made: Any) -> None:
        """Only an array that just one statement uses, before anything changes."""
        later = block.body[_place(block, made) + 1 :]
        user = next(each for each in later if not _only_reads(state, each))
        if isinstance(user, ir.StaticSetItem) and user.index == slice(None):
            sign, out, value = "=", user.target, user.value
        elif _is(user, "inplace_binop") and user.value.fn in _IN_PLACE:
            sign, out, value = _IN_PLACE[user.value.fn], user.value.lhs, user.value.rhs
        else:
            return
        leaves: list[ir.Var] = []
        scope = {"__name__": __name__, "suits": _part(_suits, type(state.pipeline).part)}
        text = _text(made.value.expr, leaves, scope)
        kinds = [state.typemap[each.name] for each in leaves]
        plain = all(k == _VECTOR or isinstance(k, types.Float | types.Integer) for k in kinds)
        vectors = state.typemap[out.name] == state.typemap[value.name] == _VECTOR
        statements = (each for part in state.func_ir.blocks.values() for each in part.body)
        named = [each for each in statements if made.target in each.list_vars()]
        if plain and vectors and value == made.target and len(named) == 2:
            loop = _loop(sign, text, [k == _VECTOR for k in kinds], scope)
            call = _call(state, block, user, loop, [out, *leaves])
            target = value if sign == "=" else user.target
            block.body[_place(block, user)] = ir.Assign(call, target, user.loc)
            del block.body[_place(block, made)]


def _place(block: Any, statement: Any) -> int:
    return next(k for k, each in enumerate(block.body) if each is statement)


def _only_reads(state: Any, statement: Any) -> bool:
    if not (isinstance(statement, ir.Assign) and statement.target.is_temp):
        return False
    is_slice = isinstance(state.typemap[statement.target.name], types.SliceType)
    return (
        is_slice or _is(statement, "getattr") or isinstance(statement.value, ir.Const | ir.Global)
    )


def _call(state: Any, block: Any, before: Any, function: Any, arguments: list[ir.Var]) -> Any:
    compiled, loc = _part(function, type(state.pipeline).part), before.loc
    name = block.scope.redefine("$fused", loc)
    state.typemap[name.name] = kind = numba.typeof(compiled)
    block.body.insert(
        _place(block, before), ir.Assign(ir.Global("fused", compiled, loc), name, loc)
    )
    call, kinds = ir.Expr.call(name, arguments, (), loc), [state.typemap[a.name] for a in arguments]
    state.calltypes[call] = kind.get_call_type(state.typingctx, kinds, {})
    return call
