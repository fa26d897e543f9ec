"""A compiler for our helpers, which exist only to be inlined into a kernel.

They get no machine code or optimisation of their own. That shortens compiling, and their loops are
vectorised only when all is known of their lengths.
"""

import re
from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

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


class _Library(JITCodeLibrary):
    early = False

    def add_ir_module(self, module: Any) -> None:
        for function in () if self.early else module.functions:
            for block in filter(_goes_back, function.blocks):
                block.terminator.set_metadata("llvm.loop", _hints(module))
                # An empty block would be merged away, and its hints lost.
                builder, nothing = ir.IRBuilder(), ir.FunctionType(ir.VoidType(), [])
                builder.position_before(block.terminator)
                builder.call(module.declare_intrinsic("llvm.sideeffect", fnty=nothing), [])
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        if self.early:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """With no machine code there is nowhere to keep Python objects, and a part needs none."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class Part(Compiler):
    early = False

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _Library(target.codegen(), "part")
        library.early = self.early
        super().__init__(typing, target, library, *rest)


class EarlyPart(Part):
    early = True
