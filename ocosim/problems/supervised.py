"""Linear models on labelled data: the SVM, logistic and softmax regression, least squares."""

import math
from typing import Any

import numpy as np

from ocosim.core.errors import DataError, UsageError
from ocosim.core.interfaces import Array, Function
from ocosim.core.options import Option, Values
from ocosim.data import Source, class_indices, read_datasets
from ocosim.data.scaling import CENTRES, SCALES
from ocosim.domains.vectors import set_scaled
from ocosim.hindsight import Solution
from ocosim.jit.primitives import largest
from ocosim.problems.base import Inputs, as_matrix, geometry
from ocosim.problems.on_data import OnData, sampling
from ocosim.problems.tables import FILE_OPTIONS

_READING = {
    "label": Option(
        "", "a CSV file's label column: a name, a number, first, last or guess", kind=str
    ),
    **FILE_OPTIONS,
    "scale": Option("none", "fitted on the training set", kind=SCALES),
    "centre": Option(
        None, "whether scale=standard subtracts the mean, as by default", kind=CENTRES
    ),
    "intercept": Option(False, "whether to add a column of ones", kind=bool),
}
_CAP = {"cap_steps": Option(True, "whether long rows shorten the default steps", kind=bool)}
_OPTIONS = sampling("iid") | _READING | geometry("ball") | _CAP
_LAM = "the weight of the regulariser lam/2 |w|^2"


def hinge(score: float, label: float) -> tuple[float, float]:
    margin = label * score
    inside = 0.0 if margin >= 1 else 1.0
    return max(1 - margin, 0.0), -label * inside


def log_loss(score: float, label: float) -> tuple[float, float]:
    margin = label * score
    tail = math.exp(-abs(margin))
    return math.log1p(tail) + max(-margin, 0.0), -label * (tail if margin > 0 else 1.0) / (1 + tail)


def softmax_loss(scores: Array, label: float) -> float:
    top, right, mass = largest(scores), scores[int(label)], 0.0
    for k in range(len(scores)):
        scores[k] = math.exp(scores[k] - top)
        mass += scores[k]
    set_scaled(scores, 1 / mass, scores)
    scores[int(label)] -= 1
    return math.log(mass) + (top - right)


def squared_error(score: float, label: float) -> tuple[float, float]:
    return (score - label) ** 2 / 2, score - label


class Supervised(OnData):
    options = {"lam": Option(0.01, _LAM, "[1e-100, 1e100]")} | _OPTIONS
    reading = tuple(_READING)
    default_data = "wdbc"
    link_curvature = 0.0

    @classmethod
    def load(cls, data: Source | None, test_data: Source | None, values: Values) -> Inputs:
        datasets = read_datasets(data, test_data, regression=not cls.classifies, **values)
        return tuple(filter(None, datasets))

    def labels(self) -> list[Array]:
        """Of each data set, as the link reads them."""
        train, test = self.inputs[0], (*self.inputs, None)[1]
        *indices, classes = class_indices(train, test, binary=self.name == "svm")
        self.classes = 1 if len(classes) == 2 else len(classes)
        return [2.0 * k - 1 if self.classes == 1 else k for k in indices if k is not None]

    def prepare(self) -> None:
        matrices = [as_matrix(data.features, y) for data, y in zip(self.inputs, self.labels())]
        self.matrix, self.test_matrix = matrices[0], (*matrices, None)[1]
        self.dimension, self.rows = self.classes * self.matrix.width, self.classes

    def check(self) -> None:
        super().check()
        if self.values["cap_steps"]:
            self.row_square = self._row_norm**2
            self.smoothness = self.link_curvature * self.row_square

    def _solve(self, solver: Any, weights: Array, *labels: Any) -> Solution:
        labels = labels or (self.matrix.labels,)
        return solver(self.inputs[0].features, *labels, weights, self.lam, self.domain, self.radius)


class Svm(Supervised):
    name = "svm"
    summary = "lam/2 |w|^2 + max(0, 1 - y <w, a>), on a ball of radius 1/sqrt(lam)"
    source, label = "Shalev-Shwartz et al. 2011, as stated on Prove2me", "transcribed"
    link = staticmethod(hinge)
    classifies = True

    def default_radius(self) -> float:
        return 1 / math.sqrt(self.lam)

    def solve(self, weights: Array) -> Solution:
        from ocosim.hindsight.svm import best_svm

        return self._solve(best_svm, weights)


class Logistic(Supervised):
    name = "logistic"
    summary = "lam/2 |w|^2 + log loss, or softmax for K > 2 classes; radius sqrt(2 ln K / lam)"
    link = staticmethod(log_loss)
    link_curvature = 0.25
    classifies = True

    def default_radius(self) -> float:
        return math.sqrt(2 * math.log(max(2, self.classes)) / self.lam)

    def responder(self) -> Function:
        return super().responder() if self.classes == 1 else softmax_loss

    def solve(self, weights: Array) -> Solution:
        from ocosim.hindsight.logistic import best_logistic, best_softmax

        if self.classes == 1:
            return self._solve(best_logistic, weights)
        return self._solve(best_softmax, weights, self.matrix.labels.astype(int), self.classes)


class LeastSquares(Supervised):
    name = "least-squares"
    summary = "lam/2 |w|^2 + (<w, a> - y)^2 / 2, on a ball of radius max |y| / sqrt(lam)"
    options = {"lam": Option(0.01, _LAM, "[0, 1e100]")} | _OPTIONS
    default_data = "diabetes"
    link = staticmethod(squared_error)
    link_curvature = 1.0

    def labels(self) -> list[Array]:
        for data in self.inputs:
            if data.labels.dtype.kind != "f":
                raise DataError(f"{data.name} has text labels. Use svm or logistic for classes.")
        return [data.labels for data in self.inputs]

    def slope_size(self) -> float:
        return float(np.abs(self.matrix.labels).max()) or 1.0

    def default_radius(self) -> float:
        if self.lam == 0:
            raise UsageError("At lam = 0 nothing bounds the solution. Add --set radius=NUMBER.")
        return self.slope_size() / math.sqrt(self.lam)

    def check(self) -> None:
        super().check()
        if self.lam == 0:
            largest_score = self.domain.diameter(self.radius, self.dimension) * (
                self.matrix.row_squares.max() ** 0.5
            )
            self.exp_concavity = (largest_score + self.slope_size()) ** -2

    def solve(self, weights: Array) -> Solution:
        from ocosim.hindsight.least_squares import best_least_squares

        return self._solve(best_least_squares, weights)


PROBLEMS = (Svm, Logistic, LeastSquares)
