"""The best fixed point for the regularised log loss, on two classes or on many."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, softmax

from ocosim.domains import Domain
from ocosim.hindsight import Solution
from ocosim.hindsight.newton import newton
from ocosim.hindsight.objective import Loss, Matrix, Objective, scale_rows, seen_rows
from ocosim.hindsight.subspace import SoftmaxPreconditioner
from ocosim.jit.primitives import Array

_WIDE = 200  # a narrower Gram matrix costs too little to avoid


def _divergence(difference: Array, probabilities: Array) -> Array:
    """Chi-squared, which bounds the Kullback-Leibler divergence without its cancellation."""
    return np.sum(np.where(difference == 0, 0, difference**2 / probabilities), axis=0)


class _Logistic(Loss):
    """log(1 + exp(-margin)). Minus the slope is the probability of the wrong label."""

    def values(self, scores: Array) -> Array:
        return -log_expit(scores)

    def slopes(self, scores: Array) -> Array:
        return -expit(-scores)

    def curvatures(self, slopes: Array) -> Array:
        return -slopes * (1 + slopes)

    def slack(self, scores: Array, slopes: Array) -> Array:
        return _divergence(slopes - self.slopes(scores), expit(np.vstack([scores, -scores])))


@dataclass(frozen=True)
class _Softmax(Loss):
    """-log softmax(scores)[class]. The slopes are the probabilities less `truth`."""

    truth: Array  # one-hot columns
    outputs: int

    def values(self, scores: Array) -> Array:
        leads = scores - np.sum(scores * self.truth, axis=0)
        top = leads.max(axis=0)
        # Leaving out the true class's 1 keeps the digits of a loss near 0.
        return top + np.log1p(np.sum(np.exp(leads - top) * ~self.truth, axis=0) + np.expm1(-top))

    def slopes(self, scores: Array) -> Array:
        # Summing the wrong classes keeps the digits that 1 - probability would lose.
        wrong = softmax(scores, axis=0) * ~self.truth
        return wrong - self.truth * wrong.sum(axis=0)

    def curvatures(self, slopes: Array) -> Array:
        return np.abs(slopes) * np.abs(1 - np.abs(slopes))

    def hessian(self, slopes: Array) -> Callable[[Array], Array]:
        probabilities = slopes + self.truth
        return lambda change: probabilities * (change - np.sum(probabilities * change, axis=0))

    def slack(self, scores: Array, slopes: Array) -> Array:
        return _divergence(slopes - self.slopes(scores), softmax(scores, axis=0))


def best_logistic(
    features: Matrix, signs: Array, weights: Array, lam: float, domain: Domain, radius: float
) -> Solution:
    """Minimise sum_i w_i (lam/2 |u|^2 + log(1 + exp(-y_i <u, a_i>))) over the domain."""
    rows, seen = seen_rows(features, weights)
    rows, ridge = scale_rows(rows, signs[seen]), lam * weights.sum()
    return newton(Objective(rows, weights[seen], _Logistic(), ridge, domain, radius))


def best_softmax(
    features: Matrix,
    classes: Array,
    class_count: int,
    weights: Array,
    lam: float,
    domain: Domain,
    radius: float,
) -> Solution:
    """The same with the softmax loss, where u[k*d:(k+1)*d] scores class k."""
    rows, seen = seen_rows(features, weights)
    if isinstance(rows, np.ndarray) and np.count_nonzero(rows) < rows.size / 4:
        rows = sparse.csr_array(rows)  # images are mostly background
    loss = _Softmax(np.arange(class_count)[:, None] == classes[seen], class_count)
    objective = Objective(rows, weights[seen], loss, lam * weights.sum(), domain, radius)
    if rows.shape[1] < _WIDE:
        return newton(objective)
    return newton(objective, preconditioner=SoftmaxPreconditioner(objective, loss.truth))
