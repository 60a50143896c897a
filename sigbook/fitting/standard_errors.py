"""How much the readings scatter, and what that does to the parameters.

With J the Jacobian and W the weights, the covariance of the parameters is dispersion·(JᵀWJ)⁻¹.
Chapter 5 derives it, and `plain_errors` computes it. That formula trusts the noise model, so three
common failures are tested and allowed for: counts that vary more than counts should, residuals that
follow their neighbours, and the increments of running totals, whose variance is learnt from the data.

In the shapes of arrays, P counts the parameters, n the points and B the problems.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ..kernels import TINY, Array
from .problem import Problem, dot

# A variance that the other parameters inflate this much is mostly rounding error, and counts as infinite.
COLLINEAR = 1e12
# Added to a diagonal of ones, this lets a singular matrix be inverted. It is well below 1/COLLINEAR, so
# that the inverse is still large enough to be recognised.
DIAGONAL_NUDGE = 2e-14

# The chance that true counts are taken to vary more than counts should.
SIGNIFICANCE = 0.01

# Neighbouring residuals count as correlated when their correlation is this many standard errors above
# what is expected. Independent residuals get so far about once in 2,000 fits.
EVIDENCE = 3.3
EVIDENCE_FOR_TOTALS = 1.3  # less will do for readings that already look like running totals
# A long series can show a correlation plainly though it is less than this, and too small to matter.
SLIGHT_CORRELATION = 0.1
GREATEST_CORRELATION = 0.999  # the correction for fitting could otherwise carry it past 1
# Residuals whose mean square is below this are the solver's own error, which is smooth but is not noise.
NO_NOISE = 1e-14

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
    inflation: Array  # (B,): covariance ÷ unit_covariance, or its typical value; NaN if none can be trusted
    df: Array  # (B,): the degrees of freedom behind it; infinite if it is known in advance
    collinear: np.ndarray  # (P, B): whether the other parameters can do all that this one does
    correlation: Array  # (B,): of neighbouring residuals, where that was allowed for; otherwise 0

    def inflate(self, factor: Array) -> None:
        """Multiply each problem's covariance by its factor (B,)."""
        self.covariance, self.inflation = self.covariance * factor, self.inflation * factor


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


def allow_for_correlation(
    errors: Errors, residuals: Array, points: Array, parameters: int, totals: np.ndarray
) -> None:
    """Widen `errors` when neighbouring residuals are plainly alike, or withhold them.

    residuals: (n, B), weighted and in order of x. points: (B,), how many of them are not missing.
    parameters: how many were fitted. totals: (B,), whether the readings look like running totals.
    Those wander without limit, so less evidence will do and no widening is enough.
    """
    # 1. Test the correlation of each residual with the next. Fitting lowers it by about parameters/n,
    #    and if the readings are independent its standard error is 1/√n.
    squares = dot(residuals, residuals)
    seen = dot(residuals[1:], residuals[:-1]) / squares
    evidence = (seen + parameters / points) * np.sqrt(points)
    is_plain = evidence > np.where(totals, EVIDENCE_FOR_TOTALS, EVIDENCE)
    matters = seen > np.where(totals, 0, SLIGHT_CORRELATION)
    correlated = is_plain & matters & (squares > NO_NOISE * points)
    if not correlated.any():
        return

    # 2. Estimate the noise's own correlation ρ. Fitting hides more of it, the greater it is.
    hidden = (parameters * (1 + seen) + 2 * seen) / points
    rho = np.minimum(seen + hidden, GREATEST_CORRELATION)

    # 3. It takes (1 + ρ)/(1 − ρ) such points to be worth one that is independent.
    points_for_one = (1 + rho) / (1 - rho)
    df = points / points_for_one - parameters
    widening = np.where((df >= 1) & ~totals, (points - parameters) / df, np.nan)
    errors.inflate(np.where(correlated, widening, 1))
    errors.df = np.where(correlated, np.minimum(df, errors.df), errors.df)
    errors.correlation = np.where(correlated, seen, 0)


def allow_for_overdispersion(errors: Errors, problem: Problem, mean: Array, jacobian: Array) -> None:
    """For one series of increments: learn their variance, and change `errors` to the covariance it gives.

    `mean` (n, 1) is the fitted increments, and `jacobian` (P, n, 1) their derivatives.
    """
    rows = slice(len(problem.constraints), None)  # a first total that only anchors the curve has no noise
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
