"""A smaller SVM, in which the rows well inside the margin are one, and so are those well outside.

The hinge is linear on either side, so if each merged row stays on its side the solution is exact.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ocosim.hindsight.objective import Matrix
from ocosim.jit.primitives import Array


class Merged(NamedTuple):
    rows: Matrix
    """The kept rows, and then the mean of each group."""
    weights: Array
    kept: Array
    groups: Array

    def spread(self, shares: Array) -> Array:
        """A share for each of the original rows."""
        spread = shares[len(self.kept) :] @ self.groups
        spread[self.kept] = shares[: len(self.kept)]
        return spread


def merge(rows: Matrix, weights: Array, kept: Array, inside: Array) -> Merged:
    groups = np.array([inside, ~inside])
    groups[:, kept] = False
    groups = groups[groups.any(axis=1)]
    totals = groups @ weights
    means = (groups * weights) @ rows / totals[:, None]
    if isinstance(rows, np.ndarray):
        merged = np.vstack([rows[kept], means])
    else:
        merged = sparse.vstack([rows[kept], sparse.csr_array(means)], format="csr")
    return Merged(merged, np.append(weights[kept], totals), kept, groups)
