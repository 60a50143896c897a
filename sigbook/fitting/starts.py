"""Where to start the solver, without a guess.

The cost can have several valleys, and the solver finds the bottom of the one in which it starts. So:

1. Score every trial curve of the grid. With the plateaus solved exactly, the cost of one curve takes a
   few sums, and the costs of a whole grid take one matrix product.
2. On each level of the grid, that is, for each rate, keep the best center.
3. Of those curves, drop any that is far worse than the best, or shares a valley with a better one.

The rest are the starts. As everywhere, n counts the points, P the parameters and B the problems.
"""

import numpy as np

from ..curves import LOWER, RATE, UPPER
from ..kernels import Array
from .curve_problem import CurveProblem
from .grid import grid
from .plateaus import Sums, best_plateaus
from .problem import dot
from .stand_ins import binned, least_squares

# The grid has centers for every point, so its work grows as n². It sees only this many bins of points.
BINS = 24

# A trial curve is not at the bottom of its valley, so the best trial may not lie in the deepest one. A
# rival is given a start if it costs no more than the best trial plus both of these margins.
SHARE_OF_COST = 0.1  # of the best trial's cost: for noisy data, whose valleys are nearly equally deep
SHARE_OF_SPREAD = 0.02  # of a flat line's cost: for precise data, where missing the bottom costs most

SAME_VALLEY = 2.0  # two centers less than this far apart in u lie on the steep part of the same rise
# From this many of the steepest levels, the solver may run on to a step and miss a minimum at a lower rate.
STEP_LIKE_LEVELS = 2

LEAST_VARIANCE = 1e-14  # of g or y. Less is lost in rounding, and a score must not be divided by it.
TABLE_SIZE = 400_000  # scores to hold at once, which bounds the memory however many problems there are


def grid_starts(problem: CurveProblem) -> tuple[Array, np.ndarray]:
    """Return starts, shaped (P, S), and for each the number of the problem that owns it.

    Every problem has at least one start, and the owners are in order. The plateaus are left at 0.
    """
    trials, best, cost = best_of_each_level(problem)
    least = cost.min(axis=(1, 2), keepdims=True)
    hopeful = cost <= least + SHARE_OF_COST * abs(least) + SHARE_OF_SPREAD
    rates, centers, *_ = trials
    chosen = hopeful & ~_beaten_in_its_valley(rates[best], centers[best], cost)

    owners = chosen.nonzero()[0]
    starts = np.zeros((len(problem.low), len(owners)))
    starts[RATE:] = trials.take(best[chosen], axis=1)
    return starts, owners


def _beaten_in_its_valley(rate: Array, center: Array, cost: Array) -> np.ndarray:
    """Mark each curve that rises in the same place as a better one on the level above or below.

    The solver would take both to the same minimum. All arrays are shaped (B, families, levels).
    """
    gentler, steeper = np.s_[..., :-1], np.s_[..., 1:]  # the two members of each pair of levels
    same_valley = abs(center[steeper] - center[gentler]) * abs(rate[gentler]) < SAME_VALLEY
    steeper_wins = cost[steeper] < cost[gentler]
    beaten = np.zeros(cost.shape, bool)
    beaten[gentler] = same_valley & steeper_wins
    beaten[..., -1 - STEP_LIKE_LEVELS] = False  # no level is dropped for one that is step-like
    beaten[steeper] |= same_valley & ~steeper_wins
    return beaten


def best_of_each_level(problem: CurveProblem) -> tuple[Array, np.ndarray, Array]:
    """Find the best trial curve on each level of the grid, for each problem.

    Returns all the trials as columns without plateaus (P − 2, trials), the numbers of the best columns
    (B, families, levels), and their costs as shares of the cost of a flat line (B, families, levels).
    """
    coarse = binned(least_squares(problem), BINS)
    t, low, high = coarse.t[:, 0], coarse.low[RATE:, 0], coarse.high[RATE:, 0]
    trials, g = grid(coarse.curve, tuple(t.tolist()), tuple(low.tolist()), tuple(high.tolist()))
    _, families, levels, positions = trials.shape
    best, score = _best_of_each_run(coarse, g, positions)
    cost = 1 - score * abs(score)
    shape = (-1, families, levels)
    return trials.reshape(len(trials), -1), best.reshape(shape), cost.reshape(shape)


def _best_of_each_run(problem: CurveProblem, g: Array, length: int) -> tuple[np.ndarray, Array]:
    """Split the rows of g into runs of this length. Return the best row of each, and its score: (B, runs)."""
    count, firsts = problem.y.shape[1], np.arange(0, len(g), length)
    best, score = np.empty((count, len(firsts)), int), np.empty((count, len(firsts)))
    at_once = max(1, TABLE_SIZE // len(g))
    for first in range(0, count, at_once):
        which = np.arange(first, min(first + at_once, count))
        table = scores(problem.take(which), g)
        best[which] = firsts + table.reshape(len(which), len(firsts), length).argmax(axis=-1)
        score[which] = table[np.arange(len(which))[:, None], best[which]]
    return best, score


def scores(problem: CurveProblem, g: Array) -> Array:
    """Score each row of g, shaped (trials, n), against each least-squares problem: (B, trials).

    The score is the r of a regression of y on g: with its best plateaus, the trial curve costs 1 − r²
    times as much as a flat line. A negative score marks a curve that is of no use, because it runs the
    wrong way or because bounds make it worse than the flat line.
    """
    weights = problem.weights
    total = weights.sum(axis=0)
    y_mean = dot(weights, problem.y) / total
    g_mean = g @ (weights.sum(axis=1) / total.sum())  # with the weights averaged over the problems

    # Two common cases have a short cut, if all the problems have the same weights.
    if weights.shape[1] == 1:
        if problem.plateau_box() is None:  # the best line passes through the means
            return _correlations(problem.y - y_mean, g - g_mean[:, None], weights)
        if _is_only_bound(problem, fixed=LOWER, other=UPPER):  # it passes through (g, y) = (0, lower)
            return _correlations(problem.y - problem.low[LOWER], g, weights)
        if _is_only_bound(problem, fixed=UPPER, other=LOWER):  # it passes through (1, upper)
            return _correlations(problem.y - problem.low[UPPER], g - 1, weights)

    # Otherwise solve for the plateaus of every trial in every problem. The sums are shaped (trials, B).
    # Taking out the rough mean of g first keeps its variance from being lost in rounding.
    y, g = problem.y - y_mean, g - g_mean[:, None]
    own_mean = g @ weights / total
    gg = np.maximum((g * g) @ weights - total * own_mean**2, LEAST_VARIANCE * total)
    sums = Sums(total, g_mean[:, None] + own_mean, y_mean, gg, g @ (weights * y))
    lower, upper = best_plateaus(sums, problem.plateau_box())
    flat_cost = np.maximum(dot(weights * y, y), LEAST_VARIANCE * total)
    explained = (sums.gain(lower, upper - lower) / flat_cost).T
    return np.sign(explained) * np.sqrt(abs(explained))


def _is_only_bound(problem: CurveProblem, fixed: int, other: int) -> bool:
    """Say whether one plateau is fixed while the other has no bounds at all."""
    low, high = problem.low[:, 0], problem.high[:, 0]
    return bool(low[fixed] == high[fixed] and low[other] == -np.inf and high[other] == np.inf)


def _correlations(y: Array, g: Array, weights: Array) -> Array:
    """Return Σw·y·g / √(Σw·y² · Σw·g²) for each column of y and each row of g: (B, trials)."""
    least = LEAST_VARIANCE * weights.sum()
    y_length = np.sqrt(np.maximum(dot(weights * y, y), least))
    g_length = np.sqrt(np.maximum((g * g) @ weights, least))
    # Single precision is enough to rank the trials, and halves the work of this large product.
    return (weights * y / y_length).T.astype(np.float32) @ (g / g_length).T.astype(np.float32)
