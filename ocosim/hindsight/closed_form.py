"""The best point in hindsight when the losses sum to curvature/2 |u|^2 + <slope, u>."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ocosim.domains import WORK_ROWS, Domain
from ocosim.jit.primitives import Array

# Curvature this far below the slope moves no digit of the minimum; dividing by it may overflow.
_NEGLIGIBLE = 1e-100


@cache
def compiled_part(function: Callable[..., None]) -> Any:
    from ocosim.jit.cache import Kernel

    return Kernel(function)


def _on_intervals(radius: Array, slope: Array, curvature: Array) -> Array:
    bounded_radius = np.where(np.isfinite(radius), radius, np.nan)
    end = np.sign(slope) * -bounded_radius
    if not curvature.any():
        return end
    return np.where(curvature > 0, np.clip(-slope / curvature, -radius, radius), end)


def _row_by_row(domain: Domain, radius: Array, slope: Array, curvature: Array) -> Array:
    d = slope.shape[-1]
    slopes, radii, curvatures = slope.reshape(-1, d), radius.ravel(), curvature.ravel()
    linear = curvatures * radii <= _NEGLIGIBLE * np.abs(slopes).max(axis=-1)
    u = np.ascontiguousarray(-slopes / curvatures[:, None])
    lr, work = np.ones(d), np.empty((WORK_ROWS, d))
    if linear.any():
        extreme = compiled_part(domain.extreme).specialise(lr, 1.0, lr)
        for row in np.flatnonzero(linear):
            extreme(slopes[row].copy(), radii[row], u[row])
    if not linear.all():
        project = compiled_part(domain.project).specialise(lr, lr, 1.0, work)
        for row in np.flatnonzero(~linear):
            project(u[row], lr, radii[row], work)
    return u.reshape(slope.shape)


def minimise(
    domain: Domain, radius: ArrayLike, slope: ArrayLike, curvature: ArrayLike
) -> tuple[Array, Array]:
    """The minimiser and minimum over the domain, for each row of `slope`, of shape (..., d).

    `radius` and `curvature` >= 0 broadcast to (...). A row is NaN if its slope or curvature is not
    finite, or if it has neither curvature nor a finite radius.
    """
    slope = np.asarray(slope, dtype=float)
    radius, curvature = (
        np.broadcast_to(np.asarray(each, dtype=float), slope.shape[:-1])[..., None]
        for each in (radius, curvature)
    )
    with np.errstate(all="ignore"):
        if domain.separable or (slope.shape[-1] == 1 and domain.name != "simplex"):
            u = _on_intervals(radius, slope, curvature)
        else:
            u = _row_by_row(domain, radius, slope, curvature)
        finite = np.isfinite(slope).all(axis=-1, keepdims=True) & np.isfinite(curvature)
        u = np.where(finite, u + 0.0, np.nan)  # the sum turns -0.0 into 0.0
        return u, np.asarray(np.sum(u * (0.5 * curvature * u + slope), axis=-1))
