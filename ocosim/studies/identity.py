"""Hashes by which a study, or a run, is known again."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

import ocosim
from ocosim.jit.reach import fingerprint
from ocosim.monitors.runs import Recording, Run
from ocosim.optimizers.base import Optimizer, Rule
from ocosim.problems.base import Problem
from ocosim.spec.resolve import Resolved
from ocosim.spec.scenario import Scenario, to_toml

_LIBRARIES = ("numpy", "numba", "scipy")
_CHANGE_NO_NUMBER = {"cli", "report", "scenarios"}
_version = cache(metadata.version)


def digest(*facts: Any) -> str:
    content = msgspec.msgpack.encode(facts, enc_hook=repr, order="sorted")
    return hashlib.blake2b(content, digest_size=12).hexdigest()


@cache
def our_code() -> str:
    """Of ocosim's source and the libraries under it. A kernel's hash would vary with packing."""
    package = Path(ocosim.__file__).parent
    parts = (each for each in package.iterdir() if each.name not in _CHANGE_NO_NUMBER)
    files = sorted(file for part in parts for file in part.rglob("*.py"))
    return digest([file.read_bytes() for file in files], list(map(_version, _LIBRARIES)))


def _code(part: Optimizer | Problem) -> str | None:
    """Of a user's own. An optimiser's takes in its first state and its envelope's floor."""
    if part.label != "user":
        return _version("optax") if part.name.startswith("optax.") else None
    if isinstance(part, Problem):
        return fingerprint(part.loss) if hasattr(part, "loss") else None
    own = part.method
    if isinstance(own, Rule):
        facts: Any = own.update, tuple(own.state.items()), own.envelope and own.envelope.floor({})
    else:
        facts = own.step, own.prepare, tuple(k for k in own.state.values() if not callable(k))
    return fingerprint(lambda: facts)


def provenance(scenario: Scenario, resolved: list[Resolved], *more: Any) -> dict[str, Any]:
    """`more` is whatever else decides the study."""
    problems = dict.fromkeys(run.problem for each in resolved for run in each.runs)
    optimizers = dict.fromkeys(run.optimizer for each in resolved for run in each.runs)
    data = list({(each.name, each.sha256): None for problem in problems for each in problem.inputs})
    parts: list[Any] = [*optimizers, *{type(problem): problem for problem in problems}.values()]
    code = {each.name: own for each in parts if each.label == "user" and (own := _code(each))}
    facts = ocosim.__version__, [sha for _, sha in data], code, *more
    versions = {"ocosim": ocosim.__version__, "python": platform.python_version()}
    return {
        "versions": versions | {name: _version(name) for name in _LIBRARIES},
        "data": [{"name": name, "sha256": sha} for name, sha in data],
        "user_code": code,
        "code": our_code(),
        "study": hashlib.sha256(to_toml(scenario) + repr(facts).encode()).hexdigest(),
    }


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """A default of 1 and a stored 1.0 are the same."""
    return {k: float(v) if isinstance(v, int | float) else v for k, v in values.items()}


class RunKeys:
    """Runs with the same key have the same state in every round, whatever their lengths."""

    def __init__(self) -> None:
        self._codes: dict[Any, Any] = {}

    def __call__(self, runs: list[Run]) -> list[str]:
        shared: dict[Any, str] = {}
        keys = []
        for run in runs:
            if (
                setting := (run.problem, run.optimizer, id(run.options), run.recording)
            ) not in shared:
                shared[setting] = self._of_setting(run)
            keys.append(f"{shared[setting]}-{run.seed}")
        return keys

    def _of_setting(self, run: Run) -> str:
        problem, optimizer, asked = run.problem, run.optimizer, run.recording
        if (pair := (type(problem), optimizer)) not in self._codes:
            first = problem.state.initial if problem.label == "user" else None
            names = problem.name, optimizer.name
            self._codes[pair] = digest(our_code(), names, _code(problem), first, _code(optimizer))
        return digest(
            self._codes[pair],
            _plain(problem.values),
            [each.sha256 for each in problem.inputs],
            _plain(run.options),
            # A bandit's exploration may follow the horizon.
            problem.feedback.points and _plain(problem.told(asked.rounds, 0)),
            (
                asked.coordinates,
                asked.curves,
                asked.regret,
                asked.audit,
                asked.record,
                asked.claims,
            ),
        )


def with_lengths(keys: list[str], runs: list[Run]) -> list[str]:
    """Runs with the same one of these have the same outcome."""

    @cache
    def length(asked: Recording) -> str:
        return digest(asked.rounds, asked.checkpoints, asked.window, asked.legs)[:12]

    return [f"{key}-{length(run.recording)}" for key, run in zip(keys, runs)]
