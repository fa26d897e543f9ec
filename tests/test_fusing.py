import numpy as np
import pytest

from ocosim.jit import compiled


def numpys_style(x, g, m, scale):
    m[:] = 0.5 * m + np.sqrt(g * g + scale) * (g > 0)
    x -= scale * (g @ m) / (1 + m**2)
    overlapping = x[1:]
    overlapping += 2 * x[:-1]
    g[:] = kept = g * 3
    g *= kept[:1] + 1
    return kept


def calls_it(x, g, m, scale):
    return numpys_style(x, g, m, scale)


def test_fused_array_code_means_what_numpy_means():
    kernel = compiled(calls_it)
    ours, theirs = (np.random.default_rng(0).normal(size=(3, 21)) for _ in range(2))
    np.testing.assert_array_equal(kernel(*ours, 0.3), numpys_style(*theirs, 0.3))
    np.testing.assert_allclose(ours, theirs, 1e-13)
    for sizes in (3, 4, 4), (4, 4, 3):
        with pytest.raises(ValueError, match=r"broadcast|cannot assign|do not match"):
            kernel(*map(np.ones, sizes), 0.3)
