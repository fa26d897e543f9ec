import numpy as np
import pytest

from ocosim.jit import compiled
from ocosim.optimizers.spectra import add_outer_product

add = compiled(add_outer_product)
GRADIENTS = {
    "dense": lambda rng: rng.normal(size=19),
    "graded": lambda rng: rng.normal(size=12) * np.logspace(-6, 6, 12),
    "repeated eigenvalues": lambda rng: np.eye(8)[rng.integers(8)],
    "signs and zeros": lambda rng: rng.integers(-1, 2, 6) * 1.0,
    "nearly parallel": lambda rng: 1 + 1e-9 * rng.normal(size=5),
    "one coordinate": lambda rng: rng.normal(size=1),
    "huge": lambda rng: rng.normal(size=9) * 1e140,
    "tiny": lambda rng: rng.normal(size=9) * 1e-140,
}


@pytest.mark.parametrize("kind", GRADIENTS)
def test_a_carried_spectrum_is_lapacks(kind):
    rng = np.random.default_rng(0)
    gradients = np.array([GRADIENTS[kind](rng) for _ in range(256)])
    d = gradients.shape[1]
    values, vectors, squares = np.zeros(d), np.eye(d), np.zeros((d, d))
    for g in gradients:
        add(values, vectors, g)
        squares += np.outer(g, g)
        rounding = 1e-13 * values[-1]
        np.testing.assert_allclose(values, np.linalg.eigvalsh(squares), 0, rounding)
        np.testing.assert_allclose(vectors.T * values @ vectors, squares, 0, rounding)
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(d), 0, 1e-13)
