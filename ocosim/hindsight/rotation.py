"""An orthonormal basis whose first vectors span some rows, kept as Householder reflections."""

import numpy as np
from scipy.linalg.lapack import dgeqrf, dormqr  # unlike dgeqrt, these release the GIL

from ocosim.jit.primitives import Array

_WORK = 128  # floats for each column, enough for LAPACK's blocks


class Rotation:
    """For at least one row, and no more rows than columns."""

    def __init__(self, rows: Array) -> None:
        count, self._width = rows.shape
        self._reflectors, self._factors, *_ = dgeqrf(rows.T, _WORK * count)
        self.triangle = np.triu(self._reflectors[:count]).T
        """The rows in the new basis, without the coordinates that are all 0."""

    def apply(self, rows: Array) -> Array:
        return dormqr("L", "T", self._reflectors, self._factors, rows.T, _WORK * len(rows))[0].T

    def undo(self, leading: Array) -> Array:
        """The vector whose first coordinates these are, and whose others are 0."""
        column = np.zeros((self._width, 1))
        column[: len(leading), 0] = leading
        return dormqr("L", "N", self._reflectors, self._factors, column, 1)[0][:, 0]
