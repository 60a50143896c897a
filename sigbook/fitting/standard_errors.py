"""How much the readings scatter, and what that does to the parameters.

With J the Jacobian and W the weights, the covariance of the parameters is dispersion·(JᵀWJ)⁻¹.
Chapter 5 derives it. That formula trusts the noise model, so three common failures are tested and
allowed for: counts that vary more than counts should, residuals that follow their neighbours, and
the increments of running totals, whose variance is learnt from the data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ..kernels import Array
from .problem import Problem, dot

COLLINEAR = 1e12  # a variance inflated this much by the other parameters is infinite
WORTH = 0.6  # degrees of freedom for each increment when two variance terms are learnt; set by simulation


@dataclass
class Errors:
    """In scaled units. The last axis counts the problems."""

    unit_covariance: Array  # (JᵀWJ)⁻¹
    covariance: Array
    dispersion: Array  # the variance of a reading, over what its weight and the noise model say
    inflation: Array  # covariance ÷ unit_covariance, or its typical value; NaN if none can be trusted
    df: Array  # the degrees of freedom behind it; infinite if it is known in advance
    collinear: np.ndarray  # (P, B)
    correlation: Array  # of neighbouring residuals, where that was allowed for; otherwise 0

    def inflate(self, factor: Array) -> None:
        self.covariance, self.inflation = self.covariance * factor, self.inflation * factor


def plain_errors(jacobian: Array, precision: Array, needed: np.ndarray, pearson: Array, df: Array) -> Errors:
    weighted = jacobian if (precision == 1).all() else jacobian * precision
    information = np.einsum("inb,jnb->bij", weighted, jacobian)
    size = np.sqrt(information.diagonal(0, 1, 2))
    usable = needed.T & (size > 1e-150) & (size < np.inf)
    scale = np.where(usable, 1 / size, 0)
    scale = scale[:, :, None] * scale[:, None]
    correlations = np.where(scale > 0, information * scale, 0)
    diagonal = np.arange(len(needed))
    correlations[:, diagonal, diagonal] = 1 + 0.02 / COLLINEAR
    inverse = np.linalg.inv(correlations)
    collinear = needed & ~(usable & (abs(inverse.diagonal(0, 1, 2)) < COLLINEAR)).T
    unit, dispersion = (inverse * scale).T, np.where(df > 0, pearson / df, np.nan)
    return Errors(unit, unit * dispersion, dispersion, dispersion, 1.0 * df, collinear, 0 * dispersion)


def allow_for_counts(errors: Errors, known: Array, deviance: Array, testable: bool) -> None:
    """Counts have a known variance. Use it, unless the scatter is plainly greater."""
    excess = np.minimum(errors.dispersion * errors.df, deviance) / known
    over = testable & (chdtrc(errors.df, excess) < 0.01)
    errors.dispersion = errors.inflation = np.where(over, errors.dispersion, known)
    errors.covariance = errors.unit_covariance * errors.dispersion
    errors.df = np.where(over, errors.df, np.inf)


def allow_for_correlation(
    errors: Errors, residuals: Array, points: Array, parameters: int, totals: np.ndarray
) -> None:
    """Widen the errors when neighbouring residuals are plainly alike, or withhold them.

    With correlation ρ between neighbours, n points are worth n·(1 − ρ)/(1 + ρ) independent ones.
    Fitting lowers the residuals' correlation by about parameters/n, which is added back. What look
    like running `totals` wander without limit, so less evidence will do and no widening is enough.
    """
    squares = dot(residuals, residuals)
    seen = dot(residuals[1:], residuals[:-1]) / squares
    evidence = (seen + parameters / points) * np.sqrt(points)
    plain = (
        (evidence > np.where(totals, 1.3, 3.3))
        & (seen > np.where(totals, 0, 0.1))
        & (squares > 1e-14 * points)
    )
    if not plain.any():
        return
    rho = np.minimum(seen + (parameters * (1 + seen) + 2 * seen) / points, 0.999)
    factor = (1 + rho) / (1 - rho)
    df = points / factor - parameters
    widening = np.where((df >= 1) & ~totals, (points - parameters) / df, np.nan)
    errors.inflate(np.where(plain, widening, 1))
    errors.df = np.where(plain, np.minimum(df, errors.df), errors.df)
    errors.correlation = np.where(plain, seen, 0)


def allow_for_overdispersion(errors: Errors, problem: Problem, mean: Array, jacobian: Array) -> None:
    """For one series of increments: learn a variance a·mean + b·mean², and carry it through the fit."""
    rows = slice(len(problem.constraints), None)
    y, mu, gradient = problem.y[rows, 0], problem.noise.inside(mean[rows, 0]), jacobian[:, rows, 0]
    if errors.df[0] <= 0 or not y.any():
        return
    influence = errors.unit_covariance[:, :, 0] @ gradient / mu  # of each increment on each parameter
    room = (1 - (influence * gradient).sum(0)).clip(0.05, 1)  # the share of its variance left in a residual
    squares, terms, one_count = (y - mu) ** 2 / room, np.array([mu, mu**2]), y[y > 0].min()
    variance = mu * squares.sum() / mu.sum() + 1e-300
    for _ in range(8):
        trust = room / (2 * variance**2 + variance * one_count**2 + 1e-200)
        trust /= trust.max()
        gram, moments = terms * trust @ terms.T, terms * trust @ squares
        both = np.linalg.lstsq(gram, moments)[0]
        alone = moments / gram.diagonal()
        weights = both if (both > 0).all() else alone * (both > 0)
        variance = np.sqrt(variance * (weights @ terms)) + 1e-300
    errors.covariance = (influence * variance @ influence.T)[:, :, None]
    errors.dispersion = errors.inflation = np.array([variance.sum() / mu.sum()])
    informative = (room * variance / (variance + one_count**2 / 2)).sum()
    errors.df = np.array([max(informative * WORTH, 1.0)]).clip(max=errors.df)
