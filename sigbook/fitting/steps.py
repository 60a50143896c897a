"""The best step: what an S-curve becomes as its rate grows without bound.

A step jumps between two neighbouring x, or passes through one x at any height between its plateaus.
Running sums give the cost of every such step at once.
"""

from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .curve_problem import CurveProblem
from .problem import dot


class Steps(NamedTuple):
    cost: Array
    rising: np.ndarray
    point: np.ndarray  # the number of the point that it passes through, or that comes just before it
    level: Array  # how far up that point is; NaN for a jump between two points

    def take(self, which: np.ndarray) -> "Steps":
        return Steps(*(array[which] for array in self))


def least_possible(problem: CurveProblem) -> Array:
    """A quick floor under every step's cost: the best jump's, less the most that one point can add."""
    weights = problem.weights
    y = problem.y - dot(weights, problem.y) / weights.sum(0)
    weighted, weight_to = weights * y, weights.cumsum(0)
    gains = weighted.cumsum(0) ** 2 * weight_to[-1] / (weight_to * (weight_to[-1] - weight_to) + 1e-12)
    return dot(weighted, y) - gains.max(0) - weights.max(0) * (y.max(0) - y.min(0)) ** 2


def best_steps(problem: CurveProblem) -> Steps:
    """For problems with constant noise."""
    y, weights = problem.y, problem.weights
    size, count = y.shape
    weighted = weights * y
    weight_to, sum_to = weights.cumsum(0), weighted.cumsum(0)
    # The first axis tells a jump after each point from a step through it.
    left = np.array([weight_to, weight_to - weights]), np.array([sum_to, sum_to - weighted])
    right = weight_to[-1] - weight_to, sum_to[-1] - sum_to

    def plateau(side: tuple[Array, Array], index: int) -> tuple[Array, Array]:
        """The best level for one side, and how much it takes off the cost. An empty side stands aloof."""
        weight, total = side
        level = np.where(weight > 0, total / weight, 1e100 * (2 * index - 1))
        level = level.clip(problem.low[index], problem.high[index])
        return level, np.where(weight > 0, level * (2 * total - level * weight), 0)

    gains, levels = np.empty((2, 2, size, count)), np.empty((2, size, count))
    for rising, (low_side, high_side) in enumerate([(right, left), (left, right)]):
        (lower, low_gain), (upper, high_gain) = plateau(low_side, 0), plateau(high_side, 1)
        height = upper - lower
        gain = np.where(height >= 0, low_gain + high_gain, -np.inf)
        level = levels[rising] = (y - lower).reshape(-1, size, count)[-1] / height[1]
        gain[1] = np.where((abs(level - 0.5) < 0.5 - 1e-9) & (weights > 0), gain[1] + weighted * y, -np.inf)
        gains[rising] = gain
    table, each = gains.reshape(-1, count), np.arange(count)
    best = table.argmax(0)
    direction, through, point = np.unravel_index(best, gains.shape[:3])
    level = np.where(through, levels[direction, point, each], np.nan)
    return Steps(dot(weighted, y) - table[best, each], direction == 1, point, level)


def as_params(problem: CurveProblem, steps: Steps, shapes: Array, sharpness: Array | float) -> Array:
    """Finite curves that stand for the steps: u changes by `sharpness` or more to the next point."""
    t = np.maximum(problem.t[:, 0], -2)  # a zero dose counts as a point a little to the left
    gaps = np.diff(t, prepend=-3, append=2)
    before, after = gaps[steps.point], gaps[steps.point + 1]
    through = np.isfinite(steps.level)
    rate = np.where(steps.rising, sharpness, -sharpness) / np.where(
        through, np.minimum(before, after), after / 2
    )
    table = np.sinh(np.linspace(-12, 12, 481))
    g = problem.curve.evaluate(table, shapes)[0]
    center = t[steps.point] + np.where(through, -np.interp(steps.level, g, table) / rate, after / 2)
    return np.array([0 * rate, 0 * rate, rate, center, *(shape + 0 * rate for shape in shapes)])
