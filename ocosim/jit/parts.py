"""Compilers for a kernel, and for its parts, which exist only to be inlined into it.

Those get no machine code or optimisation of their own. That shortens compiling, and their loops are
vectorised only when all is known of their lengths.
"""

import re
from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites

from ocosim.jit.fusing import Fusing
from ocosim.jit.moves import loop_node

# By default a loop that is known to be shorter than 16 stays scalar.
binding.set_option("ocosim", "--vectorizer-min-trip-count=2")


def _goes_back(block: Any) -> bool:
    """Numba names its blocks after their place in the bytecode."""
    target = block.terminator.operands[0] if block.terminator.opname == "br" else None
    here = re.match(r"B(\d+)", block.name)
    there = isinstance(target, ir.Block) and re.fullmatch(r"B(\d+)", target.name)
    return bool(here and there and int(there[1]) <= int(here[1]))


def _hints(module: Any) -> Any:
    """One vector at a time, and unrolled only once it is vectorised.

    Otherwise a short loop would become scalars, and a longer one would end in narrower vectors. The
    next loop's loads would straddle those stores, and wait for them to reach the cache.
    """
    one = ir.IntType(32)(1)
    after = [
        "llvm.loop.vectorize.followup_all",
        module.add_metadata(["llvm.loop.isvectorized", one]),
    ]
    return loop_node(
        module, [["llvm.loop.unroll.disable"], ["llvm.loop.interleave.count", one], after]
    )


class _Wide(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            # For Intel's processors LLVM would use half of each register. llvmlite's own `add`
            # knows only the attributes without a value.
            set.add(function.attributes, '"prefer-vector-width"="512"')
        super().add_ir_module(module)


class _Unoptimised(_Wide):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            for block in filter(_goes_back, function.blocks):
                block.terminator.set_metadata("llvm.loop", _hints(module))
                # An empty block would be merged away, and its hints lost.
                builder, nothing = ir.IRBuilder(), ir.FunctionType(ir.VoidType(), [])
                builder.position_before(block.terminator)
                builder.call(module.declare_intrinsic("llvm.sideeffect", fnty=nothing), [])
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass


class _WithoutCode(_Wide):
    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """There is then nowhere to keep Python objects, and our own code needs none."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class _Bare(_Unoptimised, _WithoutCode):
    pass


class Whole(Compiler):
    """For the kernel itself."""

    library: type = _Wide

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = self.library(target.codegen(), "ocosim")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class Part(Whole):
    library: type = _Bare


class EarlyPart(Part):
    library = _WithoutCode


class UsersPart(Part):
    """It keeps its machine code, without which it could not print."""

    library, part = _Unoptimised, Part

    def define_pipelines(self) -> Any:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(Fusing, NopythonRewrites)
        passes.finalize()
        return [passes]
