"""Newton's method, against SciPy and known answers. What exists for speed is tested by counting work."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest
from needs import needs
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit

import sigbook as sb
from sigbook.regression import newton
from sigbook.regression.basis import standardise
from sigbook.regression.likelihood import Likelihood

TOSS = Likelihood(np.ones((1, 2)), np.array([0, 1]), np.array([1.0, 3.0]), classes=2)


@dataclass(frozen=True)
class Counted(Likelihood):
    """A likelihood that counts its gradients, its Hessians, and the terms that are summed for those."""

    work: Counter = field(default_factory=Counter)

    def evaluate(self, p):
        self.work["gradients"] += 1
        return super().evaluate(p)

    def hessian(self, p, neglect=0.0):
        self.work["hessians"] += 1
        shares = sb.softmax(self.logits(p, slice(None)), axis=0)
        first, second = np.triu_indices(self.classes, 1)
        terms = shares[first] * shares[second] * self.weights
        self.work["terms"] += (terms > neglect * terms.mean(axis=1, keepdims=True)).sum()
        return super().hessian(p, neglect)


def penalised(X, labels, weights, l2):
    """The cost that `softmax_regression` would minimise."""
    basis, design = standardise(X, reduce=False)
    classes, slopes = labels.max() + 1, basis.to_original[1:]
    penalty = l2 * (np.eye(classes - 1) - 1 / classes), slopes.T @ slopes
    return Counted(design, labels, weights, classes, penalty)


def tame(rows=100, features=3, classes=3):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    labels = (X @ random.normal(size=(features, classes)) + random.gumbel(size=(rows, classes))).argmax(1)
    return penalised(X, labels, random.uniform(1, 2, rows), l2=1)


def wild(seed, rows, features, classes):
    """Features with far outliers, and weights that differ a millionfold."""
    random = np.random.default_rng(seed)
    X = random.standard_cauchy((rows, features)) ** 3
    logits = np.tanh(X) @ random.normal(0, 2, (features, classes)) + random.gumbel(size=(rows, classes))
    return penalised(X, logits.argmax(1), np.exp(random.normal(0, 4, rows)), l2=1e-3)


def solved(likelihood, tolerance=1e-13):
    p, converged = newton.minimise(
        likelihood, np.zeros(likelihood.size), tolerance * likelihood.weights.sum()
    )
    assert converged
    return p


def can_solve(function, *arguments):
    """What the function returns. A matrix that cannot be factorised fails the test as an assertion does."""
    try:
        return function(*arguments)
    except np.linalg.LinAlgError as error:
        raise AssertionError(error) from None


@pytest.mark.parametrize("shape", [(100, 3, 2), (100, 3, 3), (200, 12, 5)])
def test_the_minimum_is_the_one_that_scipy_finds(shape):
    likelihood = tame(*shape)
    start = np.zeros(likelihood.size)
    expected = optimize.minimize(
        likelihood.evaluate, start, jac=True, hess=likelihood.hessian, method="dogleg"
    )
    assert_allclose(solved(likelihood), expected.x, atol=1e-4)


def test_the_first_step_from_zero_is_newtons_and_needs_no_hessian():
    likelihood, zero = tame(), np.zeros(8)
    gradient = likelihood.gradient(zero)
    step = newton.WorkingHessian(likelihood, zero).newton_step(zero, gradient)
    assert likelihood.work["hessians"] == 0
    assert_allclose(likelihood.hessian(zero) @ step, -gradient)


def test_corrections_are_those_of_scipys_bfgs():
    random = np.random.default_rng(0)
    ours, theirs = newton.CorrectedInverse(newton.solver(np.eye(5))), optimize.BFGS(init_scale=1.0)
    theirs.initialize(5, "inv_hess")
    for step in random.normal(size=(4, 5)):
        ours.learn(step, np.arange(1, 6) * step)
        theirs.update(step, np.arange(1, 6) * step)
    ours.learn(np.zeros(5), np.zeros(5))  # teaches nothing
    assert_allclose([ours.times(unit) for unit in np.eye(5)], theirs.get_matrix())


@needs(newton, LONGEST_STEP=np.inf, LEAST_CURVATURE=0)
def test_a_start_where_the_hessian_is_zero():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(newton, "MAX_STEPS", 50)
        p, converged = can_solve(newton.minimise, TOSS, np.array([800.0]), 1e-14)
    assert converged and p == pytest.approx(np.log(3))


@needs(newton, MAX_HALVINGS=10)
def test_a_far_outlier_makes_the_steps_short_enough():
    far = 1e9
    likelihood = Likelihood(np.array([[1, 1, far]]), np.array([0, 1, 1]), np.array([3.0, 1, 1]), classes=2)
    expected = optimize.brentq(lambda p: 4 * expit(p) - 1 - far * expit(-far * p), 0, 1, xtol=1e-20)
    p, converged = newton.minimise(likelihood, np.ones(1), 1e-12)
    assert converged and p == pytest.approx(expected, rel=0.01)


@needs(newton, CUT_SHORT=np.inf, SHRINK=1, MAX_STEPS=100)
def test_wild_data_converge():
    for seed in (3, 7):
        likelihood = wild(seed, rows=60, features=8, classes=4)
        solved(likelihood)
        assert likelihood.work["gradients"] < 3000


@needs(newton, ROUNDING=0)
def test_the_gradient_falls_after_the_cost_has_stopped_falling():
    for rows in range(100, 120):
        likelihood = tame(rows)
        assert abs(likelihood.gradient(solved(likelihood, tolerance=1e-25))).max() < 1e-11
        assert likelihood.work["gradients"] <= 12


@needs(newton, ROUNDING_PER_ROW=0)
def test_a_large_singular_hessian_can_be_solved():
    for seed in range(3):
        root = np.random.default_rng(seed).normal(1, 0.3, (500, 5))
        hessian, vector = root @ root.T, root[:, 0]
        assert_allclose(hessian @ can_solve(newton.solver, hessian)(vector), vector, atol=1e-6)


@needs(newton, COEFFICIENTS_PER_REUSE=2)
def test_few_coefficients_take_as_few_steps_as_plain_newton():
    likelihood, p, steps = tame(features=8), np.zeros(18), 0
    while (gradient := likelihood.gradient(p)) @ (
        step := np.linalg.solve(likelihood.hessian(p), gradient)
    ) > 1e-11:
        p, steps = p - step, steps + 1
    solved(likelihood)
    assert likelihood.work["gradients"] <= steps + 2  # one at the start, and one after a last step


@needs(newton, COEFFICIENTS_PER_REUSE=200, MOST_REUSES=200, NEGLECT=0)
def test_the_digits_take_few_gradients_and_less_work_than_one_whole_hessian():
    digits = sb.load("digits_8x8")
    labels = digits.pop("digit").to_numpy()
    likelihood = penalised(digits.to_numpy(float), labels, np.ones(len(labels)), l2=1)
    solved(likelihood)
    assert likelihood.work["hessians"] <= 3 and likelihood.work["gradients"] < 48
    assert likelihood.work["terms"] < 45 * len(labels)  # ten classes make 45 pairs


def test_separable_digits_do_not_stall_when_the_cost_is_lost_in_rounding():
    digits = sb.load("digits_8x8")
    labels = digits.pop("digit").to_numpy()
    likelihood = Counted(standardise(digits.to_numpy(float))[1], labels, np.ones(len(labels)), classes=10)
    solved(likelihood)
    assert likelihood.work["hessians"] < 100
