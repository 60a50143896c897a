"""Errors that follow their neighbours: readings that drift, and running totals.

A drifting trace is worth fewer points than it has, and its errors can be widened to match. A running
total keeps every earlier error for good, so no widening is enough.

In the shapes of arrays, n counts the points and B the problems. Missing points have been closed up.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ..kernels import TINY, Array
from .problem import dot
from .residuals import NO_NOISE, Residuals, restricted_likelihood
from .scatter import MOST_POINTS, Accounts, likelihoods

FEWEST_POINTS = 8  # with fewer, a pattern in the residuals is mere chance

# Neighbouring residuals count as correlated when their correlation is this many standard errors above
# what is expected. Independent residuals get so far about once in 2,000 fits.
EVIDENCE = 3.3
# A long series can show a correlation plainly though it is less than this, and too small to matter.
SLIGHT_CORRELATION = 0.1
GREATEST_CORRELATION = 0.999  # the correction for fitting could otherwise carry it past 1

# Readings that never turn back are taken for running totals if that account is this many times as likely.
ODDS_FOR_TOTALS = 5.0
FEWEST_TOTALS = 15  # fewer cannot be told from percentages, which also level off exactly
STRAY = 0.01  # as a share of the mean increment: the variance of one for which the curve expects nothing


class Drift(NamedTuple):
    """For each problem (B,). Where the residuals are not correlated these are 0, 1 and infinite."""

    correlation: Array  # of each residual with the next
    widening: Array  # of the variances; NaN if too little information is left
    df: Array


def drift(residuals: Residuals, variances: Array, parameters: int) -> Drift:
    """`variances` (n, B) are those of the weighted residuals, up to a factor, and 0 for a missing point."""
    # 1. Test the correlation of each residual with the next. Fitting lowers it by about parameters/n.
    #    For independent readings its standard error is 1/√n, or more if a few noisy ones count for most.
    weighted, points = residuals.miss * np.sqrt(residuals.weights), (residuals.weights > 0).sum(0)
    seen = dot(weighted[1:], weighted[:-1]) / dot(weighted, weighted)
    evidence = (seen + parameters / points) * variances.sum(0) / np.sqrt(dot(variances, variances))
    is_testable = (points >= FEWEST_POINTS) & (residuals.squares > NO_NOISE * points)
    correlated = (evidence > EVIDENCE) & (seen > SLIGHT_CORRELATION) & is_testable

    # 2. Estimate the noise's own correlation ρ. Fitting hides more of it, the greater it is.
    hidden = (parameters * (1 + seen) + 2 * seen) / points
    rho = np.minimum(seen + hidden, GREATEST_CORRELATION)

    # 3. It takes (1 + ρ)/(1 − ρ) such points to be worth one that is independent.
    df = points * (1 - rho) / (1 + rho) - parameters
    widening = np.where(df >= 1, (points - parameters) / df, np.nan)
    return Drift(
        np.where(correlated, seen, 0), np.where(correlated, widening, 1), np.where(correlated, df, np.inf)
    )


def are_totals(residuals: Residuals) -> np.ndarray:
    """Which problems (B,) hold running totals, in whatever units?

    Totals never turn back, and it is their increments whose errors are independent.
    """
    present = residuals.weights > 0
    steps = np.diff(residuals.mean + residuals.miss, axis=0) * present[1:]
    rounding = np.finfo(float).eps * len(present)
    is_rising, is_falling = (steps >= -rounding).all(0), (steps <= rounding).all(0)
    result = (is_rising | is_falling) & (present.sum(0) >= FEWEST_TOTALS) & (residuals.sizes.max(0) == 1)
    if result.any():
        which = np.flatnonzero(result)
        suspects = residuals.take(which).every(1 + len(present) // MOST_POINTS)
        accounts = Accounts.listed(replicates=False)
        independent = logsumexp(likelihoods(suspects, accounts) / 2, axis=0, b=accounts.prior[:, None])
        result[which] = suspects.is_noisy & (_as_totals(suspects) / 2 - independent > np.log(ODDS_FOR_TOTALS))
    return result


def _as_totals(residuals: Residuals) -> Array:
    """Twice the log of the restricted likelihood (B,), if each increment varies as a count does."""
    present = residuals.weights > 0
    expected = abs(np.diff(residuals.mean, axis=0)) * present[1:]
    usual = expected.sum(0) / present[1:].sum(0)
    # The first total holds whatever came before it, which we take to be like one more increment.
    variance = np.vstack([usual, expected]) + STRAY * usual + TINY
    basis, miss = (np.diff(each, axis=-2, prepend=0) for each in (residuals.basis(), residuals.miss))
    return restricted_likelihood(basis, miss, (present / variance)[None], 0, residuals.df)[0]
