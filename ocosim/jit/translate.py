"""Turn a plain function, and the plain functions that it reaches, into Numba functions."""

from types import CellType, FunctionType, ModuleType
from typing import Any

import numba

from ocosim.core.errors import UsageError
from ocosim.jit import intrinsics, is_off, plain, primitives
from ocosim.jit.access import InTurn, Move
from ocosim.jit.moves import as_intrinsic
from ocosim.jit.parts import EarlyPart, Part
from ocosim.jit.reach import declared, draws_at_random, fingerprint, references, source_function

_helpers: dict[tuple[str, bool, str], Any] = {}


def is_ours(function: FunctionType) -> bool:
    return (function.__module__ or "").partition(".")[0] == "ocosim"


def numba_options(allocates: bool) -> dict[str, Any]:
    # Python's error model checks every division, which stops vectorisation. Without the
    # runtime there is no reference counting, whose atomic operations threads would fight over.
    return {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}


def _translate(value: Any, allocates: bool, callers: tuple[FunctionType, ...]) -> Any:
    if isinstance(value, InTurn):
        value = InTurn(tuple(_translate(stage, allocates, callers) for stage in value.stages))
    function = source_function(value)
    if function is None or function.__module__ == primitives.__name__:
        if is_off():
            return plain.meaning(value)
        if isinstance(value, Move):
            return as_intrinsic(value)
        return getattr(intrinsics, function.__name__) if function else value
    if function in callers:
        raise UsageError(f"{function.__name__} is recursive, and cannot be compiled. Use a loop.")
    users = not is_ours(function)
    if users and draws_at_random(function):
        raise UsageError(
            f"{function.__name__} draws random numbers that no seed governs, so its runs could not "
            "be repeated. A loss gets a seeded draw as `noise`."
        )
    if is_off():
        return clone(function, allocates, callers)
    allocates, (signatures, own) = (
        allocates or users or hasattr(function, "allocates"),
        declared(value),
    )
    key = fingerprint(function), allocates, repr((signatures, own))
    if key not in _helpers:
        options = numba_options(allocates) | {"no_cpython_wrapper": True, "forceinline": True}
        options |= {"boundscheck": users} | own
        if not users:
            options["pipeline_class"] = EarlyPart if hasattr(function, "early") else Part
        copy = clone(function, allocates, callers)
        _helpers[key] = numba.jit(signatures or None, **options | {"nopython": True})(copy)
    return _helpers[key]


def clone(
    function: FunctionType, allocates: bool, callers: tuple[FunctionType, ...] = ()
) -> FunctionType:
    """A copy of the function that sees compiled helpers, and holds its closure as constants."""
    # Numba imports a cached function's module by this name, and a user's may not be importable.
    scope: dict[str, Any] = {"__name__": __name__}
    for (*modules, name), value in references(function):
        holder = scope
        for module in modules:
            holder = vars(holder.setdefault(module, ModuleType(module)))
        holder[name] = _translate(value, allocates, (*callers, function))
    if is_off():
        # A debugger may ask for globals that the function itself never reads.
        scope = plain.BUILT_INS | function.__globals__ | scope
    code = function.__code__
    cells = tuple(CellType(scope.get(name)) for name in code.co_freevars)
    copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
    # Cached libraries are linked by symbol name, so different code must never share one.
    copy.__qualname__ = f"{function.__name__}_{fingerprint(function)}_{allocates:d}"
    return copy
