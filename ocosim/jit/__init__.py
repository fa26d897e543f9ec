"""Plain Python functions in, cached machine code out. Importing this does not import Numba."""

from collections.abc import Callable
from functools import lru_cache, wraps
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function`, and every plain function that it reaches, at its first call.

    The result releases the GIL, takes positional arguments, and may allocate arrays.
    """
    kernel: Callable[..., R] | None = None

    @wraps(function)
    def call(*arguments: Any) -> R:
        nonlocal kernel
        if kernel is None:
            from ocosim.jit.cache import Kernel

            kernel = Kernel(function, allocates=True)
        return kernel(*arguments)

    call.compiled_from = function  # type: ignore[attr-defined]
    return call  # type: ignore[return-value]


def allocating(function: Callable[P, R]) -> Callable[P, R]:
    """Let a part of a kernel make arrays, as NumPy's style needs. A user's code always may."""
    function.allocates = True  # type: ignore[attr-defined]
    return function


def optimised_early(function: Callable[P, R]) -> Callable[P, R]:
    """Optimise a part before it is inlined too.

    Its lanes must be vectors before they can become registers, and only then is a loop dropped if
    nothing reads what it writes.
    """
    function.early = True  # type: ignore[attr-defined]
    return function


def written(source: str, **scope: Any) -> Callable[..., Any]:
    """The function of a lambda's text, which we made ourselves from names and numbers."""
    return eval(source, {"__name__": __name__} | scope)


def is_off() -> bool:
    """Whether NUMBA_DISABLE_JIT asks for kernels to run as plain Python."""
    import numba

    return bool(numba.config.DISABLE_JIT)


@lru_cache
def vector_width() -> int:
    """How many floats fill a register of the processor that Numba compiles for."""
    from numba import config
    from numba.core.codegen import get_host_cpu_features

    chosen = config.CPU_FEATURES
    features = (get_host_cpu_features() if chosen is None else chosen).split(",")
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


def bind(function: Callable[P, R], **parts: Any) -> Callable[P, R]:
    """A copy of `function` with some globals replaced. Unlike a closure, Numba can cache it."""
    return FunctionType(function.__code__, function.__globals__ | parts, function.__name__)
