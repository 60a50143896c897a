"""How much the readings scatter, and what that does to the parameters.

With J the Jacobian and W the weights, the covariance of the parameters is dispersion·(JᵀWJ)⁻¹.
Chapter 5 derives it, and `plain_errors` computes it. That formula trusts the weights. If the readings
really have the covariance V, the parameters have the **sandwich** (JᵀWJ)⁻¹·JᵀWVWJ·(JᵀWJ)⁻¹. The functions
after it change the errors to match what is known of V. `measure_errors` in `estimate` calls them in turn.

In the shapes of arrays, P counts the parameters, n the points and B the problems.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from ..kernels import TINY, Array
from .neighbours import are_totals, drift
from .problem import Problem, dot
from .residuals import Residuals
from .scatter import Scatter, learn
from .subjects import Subjects

# A variance that the other parameters inflate this much is mostly rounding error, and counts as infinite.
COLLINEAR = 1e12
# Added to a diagonal of ones, this lets a singular matrix be inverted. It is well below 1/COLLINEAR, so
# that the inverse is still large enough to be recognised.
DIAGONAL_NUDGE = 2e-14

# The chance that true counts are taken to vary more than counts should.
SIGNIFICANCE = 0.01

# For the increments of running totals.
LEAST_ROOM = 0.05  # a residual that is forced to be 0 says nothing of the noise, and is not scaled up further
VARIANCE_ROUNDS = 8  # of reweighting, by when the variance has settled
WORTH = 0.6  # degrees of freedom for each increment when two variance terms are learnt; set by simulation


@dataclass
class Errors:
    """The uncertainty of the parameters of B problems, in scaled units."""

    unit_covariance: Array  # (P, P, B): (JᵀWJ)⁻¹
    covariance: Array  # (P, P, B)
    dispersion: Array  # (B,): the variance of a reading, over what its weight and the noise model say
    inflation: Array  # (B,): covariance ÷ unit_covariance; for a sandwich, the worst; NaN if withheld
    df: Array  # (B,): the degrees of freedom behind it; infinite if it is known in advance
    collinear: np.ndarray  # (P, B): whether the other parameters can do all that this one does
    correlation: Array  # (B,): of neighbouring residuals, where that was allowed for; otherwise 0
    are_totals: np.ndarray  # (B,): whether the readings turned out to be running totals
    is_learnt: np.ndarray  # (B,): whether the plain account of the scatter was given up
    redundancy: Array  # (B,): how many readings it takes to be worth an independent one
    residuals: Residuals | None = None
    scatter: Scatter | None = None  # the accounts of the problems that were learnt, in order
    spread: "Spread | Subjects | None" = None  # gives each quantity degrees of freedom of its own
    rows: np.ndarray | None = None  # where these parameters stand among those of `spread`, if not all

    @property
    def is_withheld(self) -> np.ndarray:
        """Which problems (B,) have residuals that hang together too much to give an error?"""
        return np.isnan(self.redundancy)

    def stderr(self) -> Array:
        """The standard errors (P, B). They are NaN for a parameter that rests on a single subject."""
        errors = np.sqrt(abs(self.covariance.diagonal().T))
        if isinstance(self.spread, Subjects):
            errors[np.isnan(self.df_of(np.eye(len(errors)))) & (self.unit_covariance.diagonal()[0] > 0)] = (
                np.nan
            )
        return errors

    def variance(self, gradient: Array) -> tuple[Array, Array]:
        """For one problem: the variances, and the unit variances, of quantities with gradients (P, Q)."""
        first, second = (
            abs(dot(each[:, :, 0] @ gradient, gradient)) for each in (self.covariance, self.unit_covariance)
        )
        return first, second

    def df_of(self, gradient: Array) -> Array:
        """For one problem: the degrees of freedom (Q,) of those variances. NaN if there are none."""
        if self.spread is None or self.correlation[0]:
            return np.full(gradient.shape[1], self.df[0])
        if self.rows is not None:
            gradient = np.eye(self.spread.size)[:, self.rows] @ gradient
        return self.spread.df(gradient)

    def of_reading(self, mean: Array) -> tuple[Array, Array | float]:
        """For one problem: the dispersion of a new reading at each `mean`, and what its replicates share."""
        if self.scatter is None:
            return self.dispersion, 0.0
        own, shared = (self.scatter.average(each)[:, 0] for each in self.scatter.of_reading(mean[:, None]))
        return own, shared

    def part(self, rows: np.ndarray) -> "Errors":
        """The errors of only these parameters."""
        block = np.ix_(rows, rows)
        return replace(
            self,
            unit_covariance=self.unit_covariance[block],
            covariance=self.covariance[block],
            collinear=self.collinear[rows],
            rows=rows,
        )

    def adopt(self, which: np.ndarray, covariance: Array, df: Array) -> None:
        """Give the problems `which` a sandwich. A quantity with no error of its own gets the worst case."""
        self.covariance, self.inflation, self.df = (
            self.covariance.copy(),
            self.inflation.copy(),
            self.df.copy(),
        )
        self.covariance[:, :, which], self.df[which] = covariance, df
        ratios = covariance.diagonal() / self.unit_covariance[:, :, which].diagonal()
        self.inflation[which] = np.fmax.reduce(ratios, axis=1, initial=np.nan)


@dataclass(frozen=True)
class Spread:
    """How the covariance of one problem's parameters differs among the accounts of its scatter."""

    scatter: Scatter
    unit_covariance: Array  # (P, P, 1)

    @property
    def size(self) -> int:
        return len(self.unit_covariance)

    @cached_property
    def covariances(self) -> Array:
        """Under each account: (K, P, P)."""
        residuals = self.scatter.residuals
        return np.array(
            [sandwich(self.unit_covariance, residuals, each)[:, :, 0] for each in self.scatter.variances()]
        )

    def variances(self, gradient: Array) -> Array:
        """Of quantities with these gradients (P, Q), under each account: (K, Q)."""
        return ((self.covariances @ gradient) * gradient).sum(1)

    def df(self, gradient: Array) -> Array:
        return self.scatter.df(self.variances(gradient))


def sandwich(unit_covariance: Array, residuals: Residuals, variances: Array) -> Array:
    """The covariance (P, P, B) of the parameters, if each mean's variance is `variances` ÷ its weight."""
    influence = np.einsum("ijb,jnb->inb", unit_covariance, residuals.jacobian)
    return np.einsum("inb,jnb->ijb", influence * (residuals.weights * variances), influence)


def plain_errors(jacobian: Array, precision: Array, needed: np.ndarray, pearson: Array, df: Array) -> Errors:
    """The textbook's errors, dispersion·(JᵀWJ)⁻¹, with the dispersion estimated as pearson/df.

    jacobian: (P, n, B). precision: the diagonal of W, (n, B) or (n, 1).
    needed: (P, B), the parameters that get an error. The others are treated as fixed.
    pearson: (B,), the weighted sum of the squared residuals. df: (B,), its degrees of freedom.
    """
    weighted = jacobian if (precision == 1).all() else jacobian * precision
    information = np.einsum("inb,jnb->bij", weighted, jacobian)  # JᵀWJ
    unit_covariance, collinear = _invert(information, needed)
    dispersion = np.where(df > 0, pearson / df, np.nan)
    return Errors(
        unit_covariance=unit_covariance,
        covariance=unit_covariance * dispersion,
        dispersion=dispersion,
        inflation=dispersion,
        df=df.astype(float),
        collinear=collinear,
        correlation=np.zeros_like(dispersion),
        are_totals=np.zeros(dispersion.shape, bool),
        is_learnt=np.zeros(dispersion.shape, bool),
        redundancy=np.ones_like(dispersion),
    )


def _invert(information: Array, needed: np.ndarray) -> tuple[Array, np.ndarray]:
    """Invert each JᵀWJ (B, P, P) over its `needed` (P, B) parameters, with zeros for the others.

    Return the inverses (P, P, B), and which of the needed parameters have no finite variance (P, B).
    """
    # Rescale to ones on the diagonal. A parameter that is not needed, or has no effect, gets a row of zeros.
    diagonal = information.diagonal(axis1=1, axis2=2)
    usable = needed.T & (diagonal > TINY) & (diagonal < np.inf)
    scale = np.where(usable, 1 / np.sqrt(diagonal), 0)
    scale = scale[:, :, None] * scale[:, None]
    balanced = np.where(scale > 0, information * scale, 0)
    each = np.arange(len(needed))
    balanced[:, each, each] = 1 + DIAGONAL_NUDGE

    # The diagonal of this inverse is the factor by which the other parameters inflate each variance.
    inverse = np.linalg.inv(balanced)
    determined = usable & (abs(inverse.diagonal(axis1=1, axis2=2)) < COLLINEAR)
    return (inverse * scale).T, needed & ~determined.T


def allow_for_counts(errors: Errors, known: Array, deviance: Array, testable: bool) -> None:
    """Change `errors` to use the `known` (B,) dispersion of counts, unless the scatter is plainly greater.

    The scatter of single trials is not `testable`: a 0 or a 1 cannot vary more than its mean allows.
    """
    # Pearson's sum and the deviance (B,) should both follow χ². Small counts can inflate either one.
    pearson = errors.dispersion * errors.df
    chi_squared = np.minimum(pearson, deviance) / known
    too_scattered = testable & (chdtrc(errors.df, chi_squared) < SIGNIFICANCE)  # chdtrc is χ²'s upper tail
    errors.dispersion = errors.inflation = np.where(too_scattered, errors.dispersion, known)
    errors.covariance = errors.unit_covariance * errors.dispersion
    errors.df = np.where(too_scattered, errors.df, np.inf)


def allow_for_scatter(errors: Errors, residuals: Residuals, independent: bool) -> None:
    """Learn how the readings scatter, and change `errors` wherever the plain account does not stand."""
    errors.residuals, scatter = residuals, learn(residuals, independent)
    errors.is_learnt = ~scatter.is_plain
    if not (which := np.flatnonzero(errors.is_learnt)).size:
        return
    errors.scatter = scatter = scatter.take(which)
    unit_covariance, variances = errors.unit_covariance[:, :, which], scatter.average(scatter.variances())
    errors.adopt(which, sandwich(unit_covariance, scatter.residuals, variances), scatter.df())
    present = scatter.residuals.weights > 0
    errors.redundancy[which] = np.maximum(
        (variances * present).sum(0) / present.sum(0) / errors.dispersion[which], 1
    )
    errors.spread = Spread(scatter, unit_covariance)


def allow_for_neighbours(errors: Errors, residuals: Residuals, parameters: int, may_be_totals: bool) -> None:
    """Widen `errors` where the residuals follow their neighbours, or withhold them."""
    variances = (residuals.weights > 0).astype(float)
    if errors.scatter is not None:
        variances[:, errors.is_learnt] *= errors.scatter.average(errors.scatter.variances())
    if not residuals.weights.all():
        variances, residuals = (
            np.take_along_axis(variances, residuals.missing_last(), 0),
            residuals.closed_up(),
        )
    found = drift(residuals, variances, parameters)
    if may_be_totals:
        errors.are_totals = are_totals(residuals)
    widening = np.where(errors.are_totals, np.nan, found.widening)
    errors.covariance, errors.inflation = errors.covariance * widening, errors.inflation * widening
    errors.redundancy, errors.df = errors.redundancy * widening, np.minimum(errors.df, found.df)
    errors.correlation = found.correlation


def allow_for_subjects(errors: Errors, jacobian: Array, residuals: Array, owners: np.ndarray) -> None:
    """For one problem: make `errors` count subjects. The arguments are those of `Subjects.gather`."""
    takes_part = errors.unit_covariance.diagonal().T > 0
    subjects = Subjects.gather(np.where(takes_part, jacobian, 0), residuals, owners)
    df = subjects.df(np.eye(len(jacobian)))
    errors.adopt(np.array([0]), subjects.covariance()[:, :, None], np.fmin.reduce(df, keepdims=True))
    usual_variance = (subjects.pulls**2).sum(0).mean()
    errors.redundancy, errors.spread = np.fmax(usual_variance / errors.dispersion, 1), subjects


def allow_for_overdispersion(errors: Errors, problem: Problem, mean: Array, jacobian: Array) -> None:
    """For one series of increments: learn their variance, and change `errors` to the covariance it gives.

    `mean` (n, 1) is the fitted increments, and `jacobian` (P, n, 1) their derivatives.
    """
    rows = slice(len(problem.constraints), None)  # a first total that only anchors the curve has no residual
    y, mu, gradient = problem.y[rows, 0], problem.noise.inside(mean[rows, 0]), jacobian[:, rows, 0]
    if errors.df[0] <= 0 or not y.any():
        return

    # 1. How far does a change in each increment move each parameter? The curve follows an increment in
    #    part (its leverage), which leaves only the rest of its variance room to show in the residual.
    influence = errors.unit_covariance[:, :, 0] @ gradient / mu  # (P, n)
    leverage = (influence * gradient).sum(axis=0)
    room = (1 - leverage).clip(LEAST_ROOM, 1)

    # 2. Learn the variance of each increment from the squared residuals.
    one_count = y[y > 0].min()  # our best guess at what a single event is, in scaled units
    variance = _learn_variance((y - mu) ** 2 / room, mu, room, one_count)

    # 3. Each parameter is a sum of influence·increment, and the increments are independent.
    errors.covariance = ((influence * variance) @ influence.T)[:, :, None]
    errors.dispersion = errors.inflation = np.array([variance.sum() / mu.sum()])
    for row in problem.constraints:  # the first total is taken to be as noisy, for its size, as the rest
        pull = errors.unit_covariance[:, :, 0] @ jacobian[:, row, 0]
        errors.covariance += np.outer(pull, pull)[:, :, None] * problem.weights[row] * errors.dispersion

    # 4. Count the degrees of freedom. An increment that is nearly always 0 says little of the variance.
    informative = (room * variance / (variance + one_count**2 / 2)).sum()
    errors.df = np.minimum(max(informative * WORTH, 1.0), errors.df)


def _learn_variance(squares: Array, mu: Array, room: Array, one_count: float) -> Array:
    """Fit a·μ + b·μ², with a and b not negative, to the squared residuals. Return its value at each μ.

    The first term is the variance of counts, and the second that of a rate which itself varies from day
    to day. `room` is how much each square counts. All of the arrays are shaped (n,).
    """
    terms = np.array([mu, mu**2])
    variance = mu * squares.sum() / mu.sum() + TINY  # begin with the first term alone
    for _ in range(VARIANCE_ROUNDS):
        # Weight each square by 1 over its own variance, which for a count is 2·variance² + variance.
        trust = room / (2 * variance**2 + variance * one_count**2 + TINY)
        trust /= trust.max()
        # Solve the normal equations for a and b. If one is not positive, fit the other alone.
        gram, moments = (terms * trust) @ terms.T, (terms * trust) @ squares
        coefficients = np.linalg.lstsq(gram, moments)[0]
        if not (coefficients > 0).all():
            coefficients = np.where(coefficients > 0, moments / gram.diagonal(), 0)
        # Go only halfway to the new variance, by a geometric mean, so that the rounds do not oscillate.
        variance = np.sqrt(variance * (coefficients @ terms)) + TINY
    return variance
