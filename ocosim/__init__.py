"""A regret simulator for online convex optimization.

result = ocosim.run("reddi", ["adam", "cadam"], rounds=10**7, alpha=0.5)
result.summary; result.plot(); result.save(path); ocosim.load(path)
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `ocosim --help` does not wait for NumPy.
_HOMES = {
    "api.calls": ("run", "audit", "sweep", "tune", "search", "prove", "atlas", "extend"),
    "api.result": ("Result", "load", "Diverged", "Interrupted"),
    "api.own_optimizers": ("optimizer", "learner"),
    "api.own_problems": ("loss", "adversary"),
    "api.plugins": ("load_plugin",),
    "api.optax_doors": ("from_optax", "to_optax"),
    "api.combining": ("combine",),
    "proofs.checker": ("verify",),
    "optimizers.learners": ("project", "project_weighted", "project_full"),
    "jit.primitives": ("dot",),
    "core.options": ("Option",),
    "data": ("fetch",),
    "report.listing": ("describe",),
    "core.errors": ("OcosimError", "UsageError", "DataError"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"ocosim.{home}"), name)
    raise AttributeError(f"module 'ocosim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
