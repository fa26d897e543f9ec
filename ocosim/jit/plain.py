"""Kernels as plain Python, for debugging under NUMBA_DISABLE_JIT=1.

Every float is NumPy's, which like a compiled one gives inf or NaN where Python's would raise.
"""

import math
import traceback
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from types import ModuleType
from typing import Any

import numpy as np

from ocosim.jit import primitives
from ocosim.jit.access import Across, Copy, InTurn, Load, Stack, Store
from ocosim.jit.primitives import Array


def _places(move: Load | Store, memory: Any, at: int) -> list[tuple[Array, int]]:
    if isinstance(memory, tuple):
        return [(memory[offset], at) for offset in move.offsets]
    return [(memory, at + offset) for offset in move.offsets]


def load(move: Load, memory: Any, at: int) -> tuple[float, ...]:
    return tuple(array[index] for array, index in _places(move, memory, at))


def store(move: Store, memory: Any, at: int, values: tuple[float, ...]) -> None:
    for (array, index), value in zip(_places(move, memory, at), values, strict=True):
        array[index] = value


def _copy(move: Copy, target: Any, to: int, source: Any, at: int) -> None:
    for lane in range(move.lanes):
        store(move.store, target, to + lane, load(move.load, source, at + lane))


def _reserve(move: Stack) -> tuple[Array, ...]:
    return tuple(np.zeros((move.count, move.size)))


def _across(move: Across, stage: Callable[..., bool], argument: Any) -> bool:
    found = [stage(lane, argument) for lane in range(move.lanes)]
    return any(found)


def _in_turn(move: InTurn, *arguments: Any) -> None:
    for stage in move.stages:
        stage(*arguments)


def _total(a: Array) -> float:
    """In the order of `intrinsics._reduction`, so that the bits are the same."""
    wide, narrow = len(a) // 16 * 16, len(a) // 4 * 4
    quads = reduce(np.add, a[:wide].reshape(4, -1, 4).swapaxes(0, 1), np.zeros((4, 4)))
    quads[0] = reduce(np.add, a[wide:narrow].reshape(-1, 4), quads[0])
    w, x, y, z = (quads[0] + quads[1]) + (quads[2] + quads[3])
    return (w + x) + (y + z) + reduce(np.add, a[narrow:], 0.0)


def _fused(a: float, b: float, c: float) -> float:
    if not math.isfinite(rounded_twice := a * b + c):
        return rounded_twice
    return np.float64(Fraction(a) * Fraction(b) + Fraction(c))


def _never_raising(name: str) -> Callable[..., float]:
    """NumPy's own function may differ from the compiled one in the last bit, so it comes second."""

    def function(*arguments: float) -> float:
        try:
            return np.float64(getattr(math, name)(*arguments))
        except (ValueError, OverflowError):
            return getattr(np, name)(*arguments)

    return function


_MATH_NAMES = "sqrt exp expm1 log log2 log10 log1p pow hypot fabs copysign sin cos tan tanh cosh"
_MATH = ModuleType("math")
vars(_MATH).update(vars(math), **{name: _never_raising(name) for name in _MATH_NAMES.split()})
_MOVES: dict[type, Any] = {
    Load: load,
    Store: store,
    Copy: _copy,
    Stack: _reserve,
    Across: _across,
    InTurn: _in_turn,
}
_STAND_INS = (
    (math, _MATH),
    *((getattr(math, name), getattr(_MATH, name)) for name in _MATH_NAMES.split()),
    (primitives.total, _total),
    (primitives.dot, lambda a, b: _total(a * b[: len(a)])),
    (primitives.largest, lambda a: np.fmax.reduce(a, initial=-np.inf)),
    (primitives.fused, _fused),
)
BUILT_INS = {"float": np.float64}


def meaning(value: Any) -> Any:
    """What does in plain Python as `value` does when compiled. That is often itself."""
    if type(value) in _MOVES:
        return partial(_MOVES[type(value)], value)
    return next((stand_in for original, stand_in in _STAND_INS if original is value), value)


def run(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        # This also quietens the integers of the draws, which are meant to wrap round.
        with np.errstate(all="ignore"):
            return function(*(np.float64(a) if type(a) is float else a for a in arguments))
    except SystemExit as error:
        # The engine would wait for ever on a thread that had exited.
        raise RuntimeError("exit() was called") from error
    except Exception:
        # The engine only marks the run as failed.
        traceback.print_exc()
        raise
