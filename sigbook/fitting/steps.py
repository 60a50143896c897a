"""The best step: what an S-curve becomes as its rate grows without bound.

There are two kinds. A step may jump between two neighbouring points, so that every point lies on a plateau.
Or it may pass through one point, which it then fits exactly at any height between the plateaus.

The best plateau for a run of points is their mean, so running sums give the cost of every step at once.
A plateau at height h takes  Σw·y² − Σw·(y − h)² = h·(2·Σw·y − h·Σw)  off the cost Σw·y². That is its gain.
"""

from typing import NamedTuple

import numpy as np

from ..curves import CENTER, LOWER, RATE, SHAPES, UPPER
from ..kernels import Array
from .curve_problem import CurveProblem
from .problem import dot

# Positions along two axes of the table of all steps: the kind of step, and its direction.
JUMP, THROUGH = range(2)
FALLING, RISING = range(2)

# The gap to imagine beyond either end of the data, where t runs from −1 to 1.
OUTER_GAP = 1.0
# A table of g at these u is a quick way to invert it. They are close near 0, and reach far into the tails.
TABLE_OF_U = np.sinh(np.linspace(-12, 12, 481))


class Steps(NamedTuple):
    """One step for each problem. Every array is shaped (B,)."""

    cost: Array  # infinite if the bounds allow no step
    rising: np.ndarray
    point: np.ndarray  # the number of the point that it passes through, or that comes just before its jump
    level: Array  # the g at the point that it passes through; NaN for a jump

    def take(self, which: np.ndarray) -> "Steps":
        """Return the steps with these numbers."""
        return Steps(*(array[which] for array in self))


class Side(NamedTuple):
    """Sums over the points that lie on one side of each step."""

    weight: Array  # Σw
    total: Array  # Σw·y


def best_steps(problem: CurveProblem) -> Steps:
    """Return the step of least cost for each problem, which must have constant noise."""
    y, weights = problem.y, problem.weights
    weighted = weights * y

    # Sum the points on either side of each step. A point counts as left of the jump that follows it, and
    # as on neither side of the step through it. So the left sums are shaped (kinds, n, B).
    weight_to, total_to = weights.cumsum(axis=0), weighted.cumsum(axis=0)
    left = Side(np.array([weight_to, weight_to - weights]), np.array([total_to, total_to - weighted]))
    right = Side(weight_to[-1] - weight_to, total_to[-1] - total_to)

    # Find the gain of every step, shaped (directions, kinds, n, B).
    falling_gains, falling_levels = _gains(problem, lower_side=right, upper_side=left)
    rising_gains, rising_levels = _gains(problem, lower_side=left, upper_side=right)
    gains, levels = np.array([falling_gains, rising_gains]), np.array([falling_levels, rising_levels])

    # Pick the greatest for each problem.
    each = np.arange(y.shape[1])
    direction, kind, point = np.unravel_index(gains.reshape(-1, len(each)).argmax(axis=0), gains.shape[:-1])
    cost = dot(weighted, y) - gains[direction, kind, point, each]
    level = np.where(kind == THROUGH, levels[direction, point, each], np.nan)
    return Steps(cost, direction == RISING, point, level)


def _gains(problem: CurveProblem, lower_side: Side, upper_side: Side) -> tuple[Array, Array]:
    """Assess the steps in one direction, given the points that lie on each plateau.

    Returns their gains (kinds, n, B), which are −∞ for steps that cannot be, and the g that the step
    through each point must have there (n, B).
    """
    y, weights = problem.y, problem.weights
    lower, lower_gain = _plateau(lower_side, problem.low[LOWER], problem.high[LOWER], if_empty=-np.inf)
    upper, upper_gain = _plateau(upper_side, problem.low[UPPER], problem.high[UPPER], if_empty=np.inf)
    gains = np.where(lower <= upper, lower_gain + upper_gain, -np.inf)

    # A step through a point gains all of that point's w·y² too, but the point must lie between the plateaus.
    level = ((y - lower) / (upper - lower))[THROUGH]
    between = (level > 0) & (level < 1) & (weights > 0)
    gains[THROUGH] = np.where(between, gains[THROUGH] + weights * y * y, -np.inf)
    return gains, level


def _plateau(side: Side, low: Array, high: Array, if_empty: float) -> tuple[Array, Array]:
    """Return the best plateau between `low` and `high` for the points on one side, and its gain.

    With no points there, it gains nothing and goes towards `if_empty`, out of the other plateau's way.
    """
    occupied = side.weight > 0
    height = np.where(occupied, side.total / side.weight, if_empty).clip(low, high)
    return height, np.where(occupied, height * (2 * side.total - height * side.weight), 0)


def least_possible(problem: CurveProblem) -> Array:
    """Return a floor under the cost of every step, shaped (B,), in less time than `best_steps` takes."""
    weights = problem.weights
    y = problem.y - dot(weights, problem.y) / weights.sum(axis=0)
    weighted, left = weights * y, weights.cumsum(axis=0)
    right = left[-1] - left
    # With y measured from its mean, the two sides have totals S and −S, and gain S²/left + S²/right.
    product = left * right  # which is 0 if a side is empty
    gains = weighted.cumsum(axis=0) ** 2 * left[-1] / product
    best_jump = dot(weighted, y) - gains.max(axis=0, where=product > 0, initial=0)
    # Passing through a point can save no more than that point costs, and no residual exceeds the range.
    return best_jump - weights.max(axis=0) * np.ptp(y, axis=0) ** 2


def as_params(problem: CurveProblem, steps: Steps, change: Array | float) -> Array:
    """Return finite curves that stand for the steps, shaped (P, steps), with the plateaus left at 0.

    From the step to the nearest point beside it, u changes by `change`.
    """
    t = np.maximum(problem.t[:, 0], -1 - OUTER_GAP)  # bring a zero dose in from the far left
    gaps = np.concatenate([[OUTER_GAP], np.diff(t), [OUTER_GAP]])
    place, gap_before, gap_after = t[steps.point], gaps[steps.point], gaps[steps.point + 1]
    is_jump = np.isnan(steps.level)

    # A jump lies halfway to the next point, and any other step lies at its own point.
    room = np.where(is_jump, gap_after / 2, np.minimum(gap_before, gap_after))
    rate = np.where(steps.rising, change, -change) / room
    # Any shape makes the same step, so take the nearest to 1 that is allowed.
    shapes = np.clip(1.0, problem.low[SHAPES, 0], problem.high[SHAPES, 0])
    # To pass through its point, a curve must have there the u at which g has the right level.
    g = problem.curve.evaluate(TABLE_OF_U, shapes, slope=False)[0]
    u = np.interp(steps.level, g, TABLE_OF_U)

    params = np.zeros((len(problem.low), len(rate)))
    params[RATE] = rate
    params[CENTER] = np.where(is_jump, place + room, place - u / rate)
    params[SHAPES] = shapes[:, None]
    return params
