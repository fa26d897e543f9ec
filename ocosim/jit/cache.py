"""Kernels on disk: one folder for each content hash, sealed against damage."""

import hashlib
import platform
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from ocosim.core.errors import OcosimError, UsageError
from ocosim.core.folders import cache_folder, locked
from ocosim.jit import is_off, plain
from ocosim.jit.parts import Whole
from ocosim.jit.reach import fingerprint
from ocosim.jit.translate import clone, numba_options

_loaded: dict[str, Any] = {}
_compiling = threading.Lock()


@cache
def _toolchain() -> str:
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    versions = sys.version, numba.__version__, np.__version__, platform.machine()
    return _digest(repr(versions).encode(), *sources)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.nb[ic]"))


def _checksum(folder: Path) -> bytes:
    return _digest(*(path.read_bytes() for path in _entries(folder))).encode()


def _through_disk(function: FunctionType, folder: Path, signature: Any, **options: Any) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock", wait=True):
        # Numba caches beside a function's source file, so the kernel gets an empty one here.
        anchor = folder / "kernel.py"
        if not anchor.exists():
            anchor.touch()
        function.__code__ = function.__code__.replace(co_filename=str(anchor))
        kernel = numba.njit(function, cache=True, **options)
        stored = Path(kernel.stats.cache_path)
        seal = stored / "seal"
        # Numba would run damaged machine code without noticing.
        if not seal.exists() or seal.read_bytes() != _checksum(stored):
            for path in _entries(stored):
                path.unlink()
        kernel.compile(signature)
        if kernel.stats.cache_misses:
            seal.write_bytes(_checksum(stored))
    return kernel


def _compile(function: FunctionType, allocates: bool, signature: Any, key: str) -> Any:
    options = numba_options(allocates) | {"nogil": True, "pipeline_class": Whole}
    # A full or unwritable cache costs a compilation, and nothing else.
    with suppress(OSError):
        folder = cache_folder() / "kernels" / key
        return _through_disk(_unbound(function, allocates), folder, signature, **options)
    return numba.njit(signature, **options)(_unbound(function, allocates))


def _unbound(function: FunctionType, allocates: bool) -> FunctionType:
    if function.__closure__:
        raise TypeError("Numba cannot cache a closure: bind a kernel's parts as globals")
    return clone(function, allocates)


def _explain(error: Exception) -> Exception:
    """Numba's pages of diagnostics, cut down to the user's line if there is one."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    reason = re.split(r"Failed in .*", text)[-1].strip().partition("\n")[0]
    ours = tuple(str(Path(path).parent) for path in (Path(__file__).parent, numba.__file__))
    for path, line, code in re.findall(r'File "(.+?)", line (\d+):\n((?: *\S.*\n?)*)', text):
        source = Path(path).resolve()
        if source.name != "kernel.py" and not str(source).startswith(ours):
            marked = re.search(r"(.*)\n\s*\^", code)
            shown = f"\n    {marked[1].strip()}" if marked else ""
            return UsageError(
                f"Numba cannot compile {path}, line {line}:{shown}\n{reason[:200]}\n"
                "Use numbers, tuples, `math`, NumPy and other plain functions only."
            )
    return OcosimError(
        f"Numba cannot compile this run: {reason[:200]}\nIf it has a rule or loss of your own, "
        "check that every path returns numbers, and as many as the others."
    )


class Kernel:
    """A function compiled at its first call with each set of argument types."""

    def __init__(self, function: Callable[..., Any], allocates: bool = False) -> None:
        self._function = cast(FunctionType, function)
        self._allocates = allocates
        self._fingerprint = fingerprint(self._function)
        self._by_signature: dict[Any, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.specialise(*arguments)(*arguments)

    def specialise(self, *arguments: Any) -> Any:
        """The compiled function for arguments of these types; calling it skips the look-up."""
        if is_off():
            return partial(plain.run, clone(self._function, self._allocates))
        signature = tuple(map(numba.typeof, arguments))
        if signature not in self._by_signature:
            key = _digest(f"{_toolchain()}{self._fingerprint}{signature}".encode())
            with _compiling:
                if key not in _loaded:
                    try:
                        _loaded[key] = _compile(self._function, self._allocates, signature, key)
                    except (NumbaError, UnsupportedBytecodeError) as error:
                        raise _explain(error) from None
                    _loaded[key].disable_compile()
            self._by_signature[signature] = _loaded[key]
        return self._by_signature[signature]
