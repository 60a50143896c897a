"""Is there any effect at all? Some S-curve always fits pure noise a little better than a flat line does.

In the shapes of arrays, B counts the problems.
"""

import numpy as np
from scipy.special import fdtrc

from ..kernels import TINY, Array
from .curve_problem import CurveProblem
from .problem import dot
from .readings import Pooled
from .stand_ins import least_squares
from .standard_errors import Errors
from .verdict import STEP

SIGNIFICANCE = 0.05  # the chance that pure noise passes for an effect
# With few degrees of freedom the test is weak, and would miss clear effects. But so few points of noise
# seldom lie in an S, so this looser level lets no more of them through as "ok".
FEW_DF, LOOSE_SIGNIFICANCE = 8, 0.12
VERY_FEW_DF = 3  # with less, a step is not overruled. Its display says instead that it may be noise
BEYOND_DOUBT = 1e-4  # a straight line that chance would give so seldom is a trend, however the curve fares
KNOWN = 1e9  # degrees of freedom that stand for a variance known in advance


def is_flat(
    pooled: Pooled, problem: CurveProblem, cost: Array, errors: Errors, free: int, status: np.ndarray
) -> np.ndarray:
    """Which best curves (B,) beat a flat line by no more than chance allows? This is an F test.

    The line is at the mean of the readings, whatever is fixed: no effect need not mean a known level.
    """
    level = dot(problem.weights, problem.y) / problem.weights.sum(0)
    gain = np.maximum(problem.cost(np.broadcast_to(level, problem.y.shape)) - cost, 0)
    # However much is fixed, a curve can still choose where to follow the noise, and in which direction.
    extra = max(free - 1, 2)
    variance = errors.dispersion * np.where(errors.is_withheld, 1, errors.redundancy)
    df = np.where(errors.is_withheld, pooled.count - free, errors.df).clip(max=KNOWN)
    chance = fdtrc(extra, df, gain / extra / np.maximum(variance, TINY))

    result = chance > np.where(df < FEW_DF, LOOSE_SIGNIFICANCE, SIGNIFICANCE)
    result &= (df >= VERY_FEW_DF) | (status != STEP)
    # Bounds can keep the curve from following a trend that is plain to see.
    if result.any() and np.isfinite([problem.low, problem.high]).any():
        result &= ~(_chance_of_slope(least_squares(problem)) < BEYOND_DOUBT)
    return result


def _chance_of_slope(problem: CurveProblem) -> Array:
    """The F test (B,) of a straight line through the points, taken as evenly spaced, against a flat one."""
    weights = problem.weights
    rank, y = (each - dot(weights, each) / weights.sum(0) for each in ((weights > 0).cumsum(0), problem.y))
    gain, df = dot(weights * rank, y) ** 2 / dot(weights * rank, rank), (weights > 0).sum(0) - 2
    return fdtrc(1, df, gain / np.maximum(dot(weights * y, y) - gain, TINY) * df)
