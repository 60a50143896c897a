"""Which curves are plausible, when the scatter is uneven?

The sum of squares is then a poor judge. Its allowance must be large, for the sake of the noisy points, and
so it admits curves that miss the quiet ones by far more than their noise. The profile therefore weights
each point by 1 over the variance that was learnt for it.
"""

from dataclasses import replace

import numpy as np

from .estimate import Estimate
from .problem import dot
from .standard_errors import plain_errors


def reweighted(estimate: Estimate) -> Estimate:
    """One fit, with the same best curve and errors, but with the cost that its profiles should use."""
    errors, verdict = estimate.errors, estimate.verdict
    if errors.scatter is None or not np.isfinite(verdict.values).all():
        return estimate
    residuals = errors.scatter.residuals
    weights = residuals.weights / errors.scatter.average(errors.scatter.variances())
    weights *= residuals.weights.sum() / weights.sum()
    unit = plain_errors(
        residuals.jacobian, weights, verdict.needed, errors.dispersion, errors.df
    ).unit_covariance

    # With those weights a slightly different curve would be best. Take that difference out of the readings,
    # so that the intervals lie about the estimates that were reported.
    step = unit[:, :, 0] @ dot(residuals.jacobian * weights, residuals.miss)
    y = estimate.problem.y - (residuals.jacobian * step[:, None]).sum(0)
    problem = estimate.problem.with_points(y, weights)

    worst = np.fmax.reduce(errors.covariance.diagonal() / unit.diagonal(), axis=1)
    return replace(
        estimate,
        problem=problem,
        best=replace(estimate.best, cost=problem.cost(estimate.mean)),
        errors=replace(errors, unit_covariance=unit, inflation=worst),
    )
