"""The comparators against closed forms, cvxpy and exact arithmetic."""

import lzma
import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_digits, load_svmlight_file

from ocosim.domains import DOMAINS
from ocosim.hindsight import is_certified, logistic, many_outputs, newton, pinning, subspace
from ocosim.hindsight.least_squares import best_least_squares
from ocosim.hindsight.logistic import best_logistic, best_softmax
from ocosim.hindsight.portfolio import best_portfolio
from ocosim.hindsight.svm import best_svm

BALL, WHOLE = DOMAINS["ball"], DOMAINS["whole"]
RADII = {"whole": math.inf, "ball": 0.3, "box": 0.1, "l1": 0.5, "simplex": 1.0}
LOSSES = {
    best_svm: lambda scores, y: cp.pos(1 - cp.multiply(y, scores)),
    best_logistic: lambda scores, y: cp.logistic(-cp.multiply(y, scores)),
    best_least_squares: lambda scores, y: cp.square(scores - y) / 2,
}
every_solver = pytest.mark.parametrize("solver", LOSSES)


def sample(count, width, density=1.0):
    """Rows with a zero row and a duplicate, their signs, and weights of which some are 0."""
    random = np.random.default_rng(0)
    features = random.normal(size=(count, width)) * (random.random((count, width)) < density)
    features[0], features[1] = 0, features[2]
    signs = np.sign(features @ random.normal(size=width) + random.normal(size=count))
    weights = random.poisson(1.5, count) / 2
    weights[:3] = 1
    return features, signs, weights


def prefixes(count, rounds, checkpoints):
    random, weights = np.random.default_rng(0), np.zeros(count)
    for t in np.unique(np.geomspace(1, rounds, checkpoints).astype(int)):
        weights = weights + random.multinomial(t - int(weights.sum()), np.full(count, 1 / count))
        yield weights


def assert_certified(solution):
    assert solution.gap >= 0
    assert is_certified(solution.minimum, solution.gap), solution[1:]


def assert_matches_cvxpy(solution, u, loss, name, radius):
    assert_certified(solution)
    assert DOMAINS[name].contains(solution.point, radius)
    u.value = solution.point
    assert solution.minimum == pytest.approx(loss.value, rel=1e-12)
    norm = {"ball": 2, "box": "inf", "l1": 1}.get(name)
    constraints = [cp.norm(u, norm) <= radius] if norm else []
    if name == "simplex":
        constraints = [u >= 0, cp.sum(u) == 1]
    reference = cp.Problem(cp.Minimize(loss), constraints).solve(cp.CLARABEL)
    assert solution.minimum == pytest.approx(reference, rel=1e-6)


def check(solver, features, labels, weights, lam, name, radius):
    solution = solver(features, labels, weights, lam, DOMAINS[name], radius)
    u = cp.Variable(features.shape[1])
    ridge = lam / 2 * weights.sum() * cp.sum_squares(u)
    loss = weights @ LOSSES[solver](features @ u, labels) + ridge
    assert_matches_cvxpy(solution, u, loss, name, radius)


def test_the_tolerance_is_relative_above_one():
    minimum, gap = (
        np.array([0.0, 0.0, -1e3, 1e3, 1.0]),
        np.array([1e-10, 2e-10, 9e-8, 2e-7, np.nan]),
    )
    assert is_certified(minimum, gap).tolist() == [True, False, True, False, False]


@pytest.mark.parametrize("weight", [0.25, 1.0, 1e12])
@pytest.mark.parametrize(
    ("row", "lam", "radius", "point", "minimum"),
    [
        ([1.0], 4.0, 0.5, [0.25], 0.875),
        ([3.0, 4.0], 0.25, 2.0, [0.12, 0.16], 0.005),
        ([3.0, 4.0], 0.25, 0.1, [0.06, 0.08], 0.50125),
        ([0.0, 0.0], 0.25, 2.0, [0.0, 0.0], 1.0),
    ],
)
def test_svm_on_one_row(row, lam, radius, point, minimum, weight):
    solution = best_svm(np.array([row]), np.ones(1), np.array([weight]), lam, BALL, radius)
    assert_certified(solution)
    assert solution.point == pytest.approx(point, abs=1e-5)
    assert solution.minimum - solution.gap <= weight * minimum <= solution.minimum * (1 + 1e-15)


@every_solver
@pytest.mark.parametrize("name", RADII)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(60, 6), (8, 20)])
def test_every_loss_on_every_domain(solver, name, layout, shape):
    features, signs, weights = sample(*shape, density=0.45)
    check(solver, layout(features), signs, weights, 0.05, name, RADII[name])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("lam", [1.0, 1e-4])
def test_tall_svm(layout, lam):
    features, signs, weights = sample(2500, 8, density=0.45)
    check(best_svm, layout(features), signs, weights, lam, "whole", math.inf)


def forbid(monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_: pytest.fail(f"{name} was needed"))


@pytest.mark.parametrize(("count", "lam"), [(700, 0.01), (330, 1e-3), (700, 1e3)])
def test_dense_svm_with_pinned_rows(count, lam, monkeypatch):
    """Soft margins, hard ones, and none; on columns far from 0, with copies of rows."""
    features, signs, weights = sample(count, 160)
    features, signs = np.vstack([features, features[:40]]) + 20, np.append(signs, signs[:40])
    forbid(monkeypatch, pinning, "screened")
    check(best_svm, features, signs, np.append(weights, np.ones(40)), lam, "whole", math.inf)


def test_a_dense_svm_is_solved_in_the_span_of_few_rows(monkeypatch):
    """Orthogonal rows of length 3 each meet their margin at a cost of ridge / 18."""
    features = 3 * np.linalg.qr(np.random.default_rng(0).normal(size=(400, 160)))[0].T
    forbid(monkeypatch, pinning, "screened")
    solution = best_svm(features, np.ones(160), np.ones(160), 0.01, WHOLE, math.inf)
    assert_certified(solution)
    assert solution.minimum == pytest.approx(160 * 1.6 / 18, rel=1e-10)


@pytest.mark.parametrize("steps", [0, 10])
def test_a_bad_guess_of_the_margin_costs_no_certificate(steps, monkeypatch):
    arguments = *sample(500, 160), 0.01, WHOLE, math.inf
    good = best_svm(*arguments)
    monkeypatch.setattr(pinning, "_STEPS", [steps])
    bad = best_svm(*arguments)
    assert_certified(bad)
    assert abs(bad.minimum - good.minimum) <= max(bad.gap, good.gap)


@pytest.mark.parametrize("scale", [0.0, 1e-100, 1e100])
@pytest.mark.parametrize("lam", [1e-100, 1e100])
def test_extreme_scales_on_many_columns(scale, lam):
    features, signs, weights = sample(220, 200)
    rest = weights, lam, BALL, lam**-0.5
    for solution in (
        best_svm(scale * features, signs, *rest),
        best_softmax(scale * features[:20], np.arange(20) % 3, 3, weights[:20], *rest[1:]),
    ):
        assert 0 <= solution.gap <= solution.minimum < math.inf


@every_solver
def test_wide_sparse_rows(solver):
    """Disjoint rows make a sum of one-row problems, and a d x d matrix would need 28 GB."""
    features = sparse.csr_array(sparse.kron(sparse.eye(20_000), [[2.0, -1.0, 2.0]]))
    ones = np.ones(20_000)
    whole = solver(features, ones, ones, 1e-4, WHOLE, math.inf)
    part = solver(np.array([[3.0]]), ones[:1], ones[:1], 2.0, WHOLE, math.inf)
    assert_certified(whole)
    assert whole.minimum == pytest.approx(20_000 * part.minimum, rel=1e-9)


def test_wide_dense_svm():
    features, signs, weights = sample(1600, 1100, density=0.01)
    solutions = [
        best_svm(rows, signs, weights, 0.01, WHOLE, math.inf)
        for rows in (features, sparse.csr_array(features))
    ]
    assert all(is_certified(s.minimum, s.gap) for s in solutions)
    assert solutions[0].minimum == pytest.approx(solutions[1].minimum, rel=1e-10)


@every_solver
@pytest.mark.parametrize("lam", [1.0, 1e-4])
def test_unscaled_prefixes(solver, lam):
    features, classes = load_breast_cancer(return_X_y=True)
    features[:, 0] = np.random.default_rng(0).integers(1e5, 1e7, len(classes))
    for weights in prefixes(len(classes), 1e12, 20):
        assert_certified(solver(features, 2.0 * classes - 1, weights, lam, WHOLE, math.inf))


@pytest.mark.parametrize("name", ["ball", "box", "l1", "simplex"])
def test_least_squares_without_a_ridge(name):
    features, signs, weights = sample(60, 6)
    features[:, 5] = features[:, 4]
    for radius in {RADII[name], 1.0 if name == "simplex" else 10.0}:
        check(best_least_squares, features, signs, weights, 0.0, name, radius)


@pytest.mark.parametrize("lam", [0.0, 0.5])
@pytest.mark.parametrize("scale", [1e-3, 1.0, 1e6])
def test_the_bracket_holds_in_exact_arithmetic(lam, scale):
    features, signs, weights = sample(3000, 1)
    features = scale * (features + 1)
    solution = best_least_squares(features, signs, weights, lam, BALL, 1e4)
    a, y, w = (np.array([*map(Fraction, v)]) for v in (features[:, 0], signs, weights))
    exact = (w @ y**2 - (w @ (a * y)) ** 2 / (w @ a**2 + Fraction(lam) * w.sum())) / 2
    assert abs(Fraction(solution.minimum) - exact) <= solution.gap


@every_solver
@pytest.mark.parametrize("name", ["ball", "box", "l1", "simplex"])
@pytest.mark.parametrize("steps", [0, 2, 5])
def test_a_solve_cut_short_reports_a_true_gap(solver, name, steps, monkeypatch):
    arguments = *sample(60, 6), 0.05, DOMAINS[name], RADII[name]
    full = solver(*arguments)
    monkeypatch.setattr(newton, "_MAX_STEPS", steps)
    short = solver(*arguments)
    assert DOMAINS[name].contains(short.point, RADII[name])
    assert math.isfinite(short.gap)
    assert short.minimum - short.gap <= full.minimum <= short.minimum + full.gap


@every_solver
@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("lam", [1e-100, 1e100])
def test_extreme_scales_give_a_finite_bracket(solver, scale, lam):
    features, signs, weights = sample(20, 3)
    solution = solver(scale * features, signs, weights, lam, BALL, lam**-0.5)
    assert BALL.contains(solution.point, lam**-0.5)
    assert 0 <= solution.gap <= solution.minimum < math.inf


@every_solver
def test_solves_are_pure(solver):
    features, signs, weights = sample(2000, 6)
    for array in (features, signs, weights):
        array.setflags(write=False)
    with ThreadPoolExecutor(3) as pool:
        solutions = pool.map(lambda _: solver(features, signs, weights, 0.01, BALL, 0.5), range(4))
    assert len({(s.point.tobytes(), s.minimum, s.gap) for s in solutions}) == 1


@pytest.mark.parametrize("name", RADII)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_softmax(name, layout):
    features, _, weights = sample(40, 4, density=0.4)
    classes = np.argmax(features[:, :3], axis=1)  # the fourth class never occurs
    solution = best_softmax(layout(features), classes, 4, weights, 0.05, DOMAINS[name], RADII[name])
    u = cp.Variable(16)
    scores = features @ cp.reshape(u, (4, 4), order="C").T
    losses = cp.log_sum_exp(scores, axis=1) - scores[np.arange(40), classes]
    loss = weights @ losses + 0.025 * weights.sum() * cp.sum_squares(u)
    assert_matches_cvxpy(solution, u, loss, name, RADII[name])


@pytest.mark.parametrize("outputs", [2, 12, 13, 30])
def test_products_with_many_outputs(outputs):
    features, random = sample(30, 7, density=0.4)[0], np.random.default_rng(1)
    rows = sparse.csr_array(features)
    points, amounts = random.normal(size=(outputs, 7)), random.normal(size=(outputs, 30))
    assert many_outputs.multiply(points, rows) == pytest.approx(points @ features.T, abs=1e-13)
    assert many_outputs.combine(amounts, rows) == pytest.approx(amounts @ features, abs=1e-13)


@pytest.mark.parametrize("density", [0.1, 1.0])
@pytest.mark.parametrize(("count", "radius"), [(5, 100.0), (2500, 100.0), (300, 0.3)])
def test_wide_softmax_needs_no_gram_matrix(density, count, radius, monkeypatch):
    """At the minimum, a step against the gradient and back to the ball goes nowhere."""
    features, _, weights = sample(count, 200, density)
    features, classes = features / np.arange(1, 201) ** 0.5, features[:, :3].argmax(axis=1)
    forbid(monkeypatch, subspace, "gram_solver")
    solution = best_softmax(features, classes, 3, weights, 0.01, BALL, radius)
    assert_certified(solution)
    u = solution.point.reshape(3, -1)
    slopes = softmax(u @ features.T, axis=0) - np.eye(3)[:, classes]
    moved = u - 0.01 * u - (slopes * weights / weights.sum()) @ features
    assert moved * min(1, radius / np.linalg.norm(moved)) == pytest.approx(u, abs=1e-5)


@pytest.mark.parametrize("name", ["whole", "box"])
def test_wide_softmax_where_the_directions_do_not_serve(name, monkeypatch):
    features, _, weights = sample(60, 200)
    arguments = features * np.geomspace(1e3, 1e-2, 200), np.arange(60) % 3, 3, weights, 0.01
    wide = best_softmax(*arguments, DOMAINS[name], RADII[name])
    monkeypatch.setattr(logistic, "_WIDE", math.inf)
    plain = best_softmax(*arguments, DOMAINS[name], RADII[name])
    assert_certified(wide)
    assert abs(wide.minimum - plain.minimum) <= max(wide.gap, plain.gap)


@pytest.mark.parametrize("lam", [0.01, 1e-4])
def test_softmax_on_digits(lam):
    features, classes = load_digits(return_X_y=True)
    for weights in prefixes(len(classes), 1e9, 6):
        assert_certified(best_softmax(features, classes, 10, weights, lam, BALL, (5 / lam) ** 0.5))


def test_a_horse_race_is_bet_in_proportion_to_its_wins():
    odds, wins = np.array([2.0, 3.0, 7.0, 5.0]), np.array([5.0, 1e3, 1.0, 0.0])
    solution = best_portfolio(np.diag(odds), wins)
    assert_certified(solution)
    assert solution.point == pytest.approx(wins / wins.sum(), abs=1e-8)
    assert solution.minimum == pytest.approx(-wins[:3] @ np.log((odds * wins)[:3] / wins.sum()))


def check_portfolio(relatives, weights):
    u = cp.Variable(relatives.shape[1])
    loss = -weights @ cp.log(relatives @ u)
    assert_matches_cvxpy(best_portfolio(relatives, weights), u, loss, "simplex", 1.0)


@pytest.mark.parametrize("periods", [1, 3, 200])
def test_portfolio_with_ruined_and_repeated_assets(periods):
    random = np.random.default_rng(0)
    relatives = random.lognormal(0, 0.3, (periods, 8)) * (random.random((periods, 8)) > 0.1)
    relatives[:, 0], relatives[:, 1] = 0, relatives[:, 2]
    check_portfolio(relatives, np.ones(periods))


@pytest.mark.parametrize("name", ["djia", "nyse-o"])
def test_real_portfolios(data_dir, name):
    relatives = np.loadtxt(data_dir / f"{name}.csv.xz", delimiter=",")
    for t in np.geomspace(1, len(relatives), 20).round():
        assert_certified(best_portfolio(relatives, 1.0 * (np.arange(len(relatives)) < t)))
    check_portfolio(relatives[:500], np.ones(500))


@pytest.mark.parametrize(
    ("name", "mean_loss"),
    [
        ("a9a", 0.380703366164),
        ("ijcnn1", 0.239837496893),
        ("cod-rna", 0.310832233426),
        ("madelon", 0.560005873157),
        ("liver-disorders", 0.64540263794),
        ("breast-cancer", 0.133740561076),
    ],
)
def test_real_svm_minima(data_dir, name, mean_loss):
    with lzma.open(data_dir / f"{name}.xz") as file:
        features, labels = load_svmlight_file(file)
    features = sparse.csr_array(features) if name == "a9a" else features.toarray()
    signs, count = np.where(labels == labels.max(), 1.0, -1.0), len(labels)
    solution = best_svm(features, signs, np.ones(count), 0.01, BALL, 10.0)
    assert_certified(solution)
    assert solution.minimum / count == pytest.approx(mean_loss, abs=1e-10)
    for weights in prefixes(count, 1e5, 5):
        assert_certified(best_svm(features, signs, weights, 1e-4, BALL, 100.0))
