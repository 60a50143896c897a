"""The batched Levenberg–Marquardt solver, against SciPy and problems with known answers.

The constants that steer the damping exist for speed, so they are tested by counting evaluations.
"""

import numpy as np
import pytest
from needs import needs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares

from sigbook import levenberg_marquardt as solver
from sigbook.levenberg_marquardt import Local, in_slices, minimise, solve

X = np.linspace(0, 10, 15)[:, None]
Y = 10 / (1 + np.exp(4.5 - X)) + np.random.default_rng(0).normal(0, 0.3, X.shape)
STARTS = np.random.default_rng(1).uniform([8, 0.5, 3], [12, 2, 6], (20, 3)).T


class Squares:
    """Describes a sum of squared residuals to the solver, and counts the points that it asks about."""

    def __init__(self, residuals):
        self.residuals, self.evaluations = residuals, 0

    def __call__(self, p, which):
        self.evaluations += len(which)
        r = self.residuals(p)
        # A small imaginary step gives a derivative to the last digit.
        J = np.array([self.residuals(p + 1e-30j * unit[:, None]).imag / 1e-30 for unit in np.eye(len(p))])
        return Local((r * r).sum(0), (J * r).sum(1), np.einsum("inb,jnb->ijb", J, J), extra=r)


def logistic(p):
    return p[0] / (1 + np.exp(p[1] * (p[2] - X))) - Y


def dennis_and_schnabel(p, ratio):
    """The cost is least at p = 0. Near there, a Gauss–Newton step multiplies p by `ratio`."""
    return np.array([p[0] + 1, ratio * p[0] ** 2 + p[0] - 1])


def by_scipy(residuals, start, **options):
    exact = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "jac": "cs"}
    return least_squares(lambda p: residuals(p[:, None])[:, 0], start, **exact, **options).x


def work(residuals, starts, answer, within=1e-4):
    """The evaluations for each problem, all of which must reach the answer."""
    squares = Squares(residuals)
    found = minimise(squares, starts, negligible=1e-24)
    assert found.converged.all() and abs(found.point.T - answer).max() < within
    return squares.evaluations / starts.shape[1]


def test_every_start_reaches_what_scipy_finds():
    found = minimise(Squares(logistic), STARTS)
    assert found.converged.all()
    assert_allclose(found.point.T, np.tile(by_scipy(logistic, [10, 1, 5]), (20, 1)), rtol=1e-6)
    assert_allclose(found.extra, logistic(found.point))
    assert_allclose(found.cost, (found.extra**2).sum(0))


def test_a_problem_is_solved_in_a_batch_or_in_slices_as_it_is_alone():
    together = minimise(Squares(logistic), STARTS, tolerance=1e-4)
    sliced = minimise(in_slices(Squares(logistic), 3), STARTS, tolerance=1e-4)
    alone = [minimise(Squares(logistic), start[:, None], tolerance=1e-4).point for start in STARTS.T]
    assert_allclose([together.point, sliced.point], [np.hstack(alone)] * 2, rtol=1e-10)


def test_each_problem_keeps_to_its_own_bounds():
    low, high = np.full((3, 20), -np.inf), np.full((3, 20), np.inf)
    high[0], low[2] = np.linspace(8, 11, 20), np.linspace(4, 5, 20)
    found = minimise(Squares(logistic), STARTS, low, high)
    for b in range(0, 20, 3):
        expected = by_scipy(logistic, [7, 1, 6], bounds=(low[:, b], high[:, b]))
        assert_allclose(found.point[:, b], expected, rtol=1e-5)


@pytest.mark.parametrize("idle", [1, 3, 4, 9])
def test_a_parameter_with_no_effect_does_not_move(idle):
    starts = np.vstack([np.full((idle, 20), 7.0), STARTS])
    found = minimise(Squares(lambda p: logistic(p[idle:])), starts)
    assert_array_equal(found.point[:idle], 7)
    assert_allclose(found.point[idle:, 0], by_scipy(logistic, [10, 1, 5]), rtol=1e-6)


def test_running_out_of_steps_is_reported_with_the_best_point_so_far():
    starts = np.column_stack([by_scipy(logistic, [10, 1, 5]), [8, 2, 3]])
    found = minimise(Squares(logistic), starts, max_steps=2)
    assert found.converged.tolist() == [True, False]
    assert found.cost[1] < (logistic(starts)[:, 1] ** 2).sum()


def test_no_parameters_means_nothing_to_do():
    found = minimise(lambda p, which: Local(np.ones(2), p, np.empty((0, 0, 2)), p), np.empty((0, 2)))
    assert found.converged.all() and found.cost.tolist() == [1, 1]


def test_a_step_to_where_the_cost_is_not_a_number_is_rejected():
    def logarithm(p):
        with np.errstate(invalid="ignore"):
            return np.log(p)

    assert work(logarithm, np.array([[20.0]]), answer=1) < 40


@needs(solver, FIRST_DAMPING=1e-1)
def test_a_linear_problem_takes_a_few_steps():
    line = np.polynomial.Polynomial.fit(X[:, 0], Y[:, 0], 1).convert().coef
    assert work(lambda p: p[0] + p[1] * X - Y, STARTS[:2], line) < 4.5


@needs(solver, GOOD_GAIN=2, SHRINK_FAST=0.5)
def test_damping_soon_gives_way_when_forecasts_come_true():
    """Far from x = 0 a line's slope and intercept have almost the same effect, and any damping is a drag."""
    line = np.polynomial.Polynomial.fit(X[:, 0] + 2000, Y[:, 0], 1).convert().coef
    assert work(lambda p: p[0] + p[1] * (X + 2000) - Y, STARTS[:2], line, within=1e-2) < 12


@needs(solver, POOR_GAIN=0, GROW=2, GOOD_GAIN=0.25, SHRINK_SLOW=0.1)
def test_steps_that_overshoot_are_soon_damped():
    starts = np.linspace(-1, 1, 50)[None]
    assert work(lambda p: dennis_and_schnabel(p, -0.95), starts, answer=0) < 19.5


@needs(solver, LEAST_USEFUL_DAMPING=0)
def test_a_rejected_step_is_not_tried_again_and_again():
    """Each step halves p and goes as forecast, so there is next to no damping when p meets a wall."""
    tried = []

    def walled(p, which):
        tried.append(p.item())
        here = Squares(lambda p: p**2)(p, which)
        return here if p.item() > 3e-3 else here._replace(cost=np.array([np.inf]))

    minimise(walled, np.ones((1, 1)), max_steps=15)
    rejected = [p for p in tried if p <= 3e-3]
    assert len(rejected) >= 1 and np.isclose(rejected, rejected[0], rtol=0.01).sum() == 1


@needs(solver, LEAST_DAMPING=0)
def test_a_parameter_with_no_effect_does_not_stop_a_long_descent():
    """Each step goes as forecast, and covers only a tenth of the way to the minimum at 0."""
    with np.errstate(all="ignore"):
        found = minimise(Squares(lambda p: dennis_and_schnabel(p, 0.9)), np.array([[1.0], [2.0]]))
    assert_allclose(found.point[:, 0], [0, 2], atol=1e-4)


@needs(solver, ROUNDING=0)
def test_parameters_improve_after_the_cost_has_stopped_falling():
    """A cost has 16 digits, which would fix the parameters to only 8."""
    found = minimise(Squares(logistic), STARTS, tolerance=1e-26)
    assert np.ptp(found.point, axis=1).max() < 1e-11


@pytest.mark.parametrize("size", [1, 2, 6, 7, 15])
def test_solve_agrees_with_numpy_whatever_the_units(size):
    random = np.random.default_rng(size)
    J, vectors = random.normal(size=(5, 40, size)), random.normal(size=(size, 5))
    units = 10 ** random.uniform(-40, 40, (size, 1))
    expected = np.linalg.solve(J.mT @ J, vectors.T[:, :, None])[:, :, 0].T
    assert_allclose(solve((J.mT @ J).T * units * units[:, None], vectors * units) * units, expected)


def test_one_singular_matrix_does_not_spoil_a_batch():
    matrices = np.stack([np.ones((9, 9)), 2 * np.eye(9)], axis=-1)
    assert_allclose(solve(matrices, np.ones((9, 2)))[:, 1], 0.5)


@needs(solver, FEW_UNKNOWNS=2)
def test_small_systems_are_not_solved_one_at_a_time():
    """LAPACK is called once for each matrix, which is most of the work when the matrices are small."""
    factorised, lapack = [], np.linalg.solve
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np.linalg, "solve", lambda a, b: factorised.append(len(a)) or lapack(a, b))
        minimise(Squares(logistic), STARTS)
    assert sum(factorised) == 0
