"""No number depends on how runs lie in vectors, and the vectors are as wide as the processor's."""

import json
import platform
import re
from pathlib import Path

import numpy as np
import pytest

import ocosim
from ocosim.engine.drivers import coordinates

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 assembly")
AVX2 = "+avx,+avx2,+fma"
AVX512 = f"{AVX2},+avx512f,+avx512dq,+avx512vl,+avx512bw"
SCRIPT = """
import json, sys
import ocosim
from ocosim.engine.plan import Plan

def show_and_stop(plan, *arguments):
    print(*compile_kernel(plan, *arguments).inspect_asm().values())
    raise ocosim.UsageError("This processor may not be able to run it.")

compile_kernel = Plan.kernel
if "assembly" in sys.argv:
    Plan.kernel = show_and_stop
try:
    result = ocosim.run("reddi-stochastic", "cadam", seeds=21, rounds=3000, threads=1)
    print(json.dumps(result.runs))
except ocosim.UsageError:
    pass
"""


def compiled_for(spawn, name, features, task):
    Path("script.py").write_text(SCRIPT)
    target = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "OCOSIM_CACHE_DIR": name}
    out, err = spawn(task, "script", target).communicate()
    assert not err
    return out


@on_x86
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "features", "register"),
    [("haswell", AVX2, "y"), ("skylake-avx512", AVX512, "z"), ("znver4", AVX512, "z")],
)
def test_the_rounds_use_two_whole_registers(spawn, name, features, register):
    assembly = compiled_for(spawn, name, features, "assembly")
    # Only the rounds clip and keep ranges. The clock takes roots too, and has a scalar tail.
    assert set(re.findall(r"v(?:min|max)([sp])d.*%([xyz])mm", assembly)) == {("p", register)}
    assert len(re.findall(rf"vsqrtpd.*%{register}mm", assembly)) >= 3


@on_x86
@pytest.mark.slow
def test_the_narrowest_vectors_give_the_same_bits(spawn):
    here = ocosim.run("reddi-stochastic", "cadam", seeds=21, rounds=3000)
    assert json.loads(compiled_for(spawn, "x86-64", "+sse2", "")) == here.runs


@pytest.mark.slow
def test_coordinates_in_lanes_give_the_vector_drivers_bits(monkeypatch):
    def run(worth_a_kernel):
        monkeypatch.setattr(coordinates, "WORTH_A_KERNEL", worth_a_kernel)
        how = {"dimension": 5, "seeds": 19, "rounds": 700, "threads": 1}
        return ocosim.run("quadratic", "cadam:bias_correction=torch,output=suffix", **how)

    lanes, vectors = run(0), run(np.inf)
    assert lanes.runs == vectors.runs
    np.testing.assert_equal(list(lanes.curves), list(vectors.curves))


def test_a_correction_that_is_shared_or_has_run_down_changes_no_bit():
    def first(**how):
        rule = "radam:beta1=0.5,beta2=0.8"
        return ocosim.run("reddi-stochastic", rule, rounds=5000, **how)

    alone = first(record=["beta2_power"])
    assert alone.curves[0]["beta2_power"][-1] == 0
    # Given the whole vector, a rule keeps dividing by 1 - 0.
    whole = ocosim.run("reddi-stochastic", "radam:beta1=0.5,beta2=0.8,clip_norm=1e9", rounds=5000)
    assert alone.runs[0]["x"] == first(seeds=3).runs[0]["x"] == whole.runs[0]["x"]
