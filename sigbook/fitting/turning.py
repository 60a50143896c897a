"""Readings that rise and then fall, or fall and then rise. No S-curve does.

The best S-curve through such readings is no guide to their noise, so nothing here uses it.
In the shapes of arrays, n counts the points and B the problems.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .curve_problem import CurveProblem
from .readings import Pooled
from .stand_ins import binned, least_squares
from .starts import BINS

# The readings must go back by this share of their whole range. A culture may sag by a tenth at its ceiling.
TURN = 0.2
# A turn at a single x may be one bad dilution. It counts only if replicates confirm it, and it is this large.
LONE_TURN = 0.6
# In standard errors. That is many, since every pair of points gets a try and the noise is roughly known.
CLEAR = 6.0
FEWEST_READINGS = 7  # fewer can rise and then fall by chance
LEFT_OVER = 1 / 3  # of the degrees of freedom of pure noise, about, by a curve that has one peak


class Turn(NamedTuple):
    """For each problem (B,)."""

    direction: np.ndarray  # 1 at a peak, −1 at a trough, and 0 if there is no clear turn
    t: Array  # where it is


def find_turn(pooled: Pooled, problem: CurveProblem) -> Turn:
    """Look for a turn that is large, is not the work of one stray point, and is well beyond the noise."""
    t, y, weights, is_mean = _points(pooled, problem)
    smooth, each = _without_strays(y, is_mean), np.arange(y.shape[1])
    direction, place = np.zeros(len(each), int), np.zeros(len(each))
    for sign in (-1, 1):
        lone = np.where(is_mean, _prominence(sign * y), 0).max(0)
        size = np.maximum(
            _prominence(sign * smooth).max(0), np.where(lone > LONE_TURN * np.ptp(y, axis=0), lone, 0)
        )
        which = np.flatnonzero((size > TURN * np.ptp(y, axis=0)) & (pooled.count >= FEWEST_READINGS))
        if not which.size:
            continue
        # The variance of a point: from the replicates, or from the roughness of the points if that is more.
        peak, their_weights = _prominence(sign * y[:, which]).argmax(0), weights[:, which]
        variance = np.fmax(
            _roughness(sign * y[:, which], their_weights, peak), _within(pooled, problem)[which]
        )
        usual_weight = their_weights.sum(0) / (their_weights > 0).sum(0)
        is_clear = size[which] > CLEAR * np.sqrt(2 * variance / usual_weight)
        direction[which[is_clear]], place[which[is_clear]] = sign, t[peak, which][is_clear]
    if direction.any() and len(t) < len(problem.t):  # from the middle of a bin to the nearest reading
        place = problem.t[abs(problem.t - place).argmin(0), 0]
    return Turn(direction, place)


def _points(pooled: Pooled, problem: CurveProblem) -> tuple[Array, Array, Array, np.ndarray]:
    """At most a few dozen points (n, B): t, y, the weight, and whether it is the mean of several readings.

    Missing points are moved to the end, where they repeat the last point with no weight.
    """
    few = binned(least_squares(problem), BINS)
    is_mean = binned(replace(problem, weights=pooled.sizes.astype(float)), BINS).weights > 1
    t, y, weights, is_mean = np.broadcast_arrays(few.t, few.y, few.weights, is_mean)
    if weights.all():
        return t, y, weights, is_mean
    order, each = (weights == 0).argsort(0, kind="stable"), np.arange(y.shape[1])
    repeated = order[np.minimum(np.arange(len(y))[:, None], (weights > 0).sum(0) - 1), each]
    return t[repeated, each], y[repeated, each], weights[order, each], is_mean[repeated, each]


def _without_strays(y: Array, is_mean: np.ndarray) -> Array:
    """The median of each point and its two neighbours. An end has only one, and follows it unless a mean."""
    if len(y) <= 2:
        return y
    inner = y[1:-1].clip(np.minimum(y[:-2], y[2:]), np.maximum(y[:-2], y[2:]))
    return np.vstack([np.where(is_mean[0], y[0], inner[0]), inner, np.where(is_mean[-1], y[-1], inner[-1])])


def _prominence(y: Array) -> Array:
    """How far the points go down on both sides of each point: the lesser of the two drops."""
    return y - np.maximum(np.minimum.accumulate(y), np.minimum.accumulate(y[::-1])[::-1])


def _roughness(y: Array, weights: Array, peak: np.ndarray) -> Array:
    """The variance (B,) of a point of weight 1 about a curve that only rises to the peak, and then falls.

    On each side that curve runs midway between the highest point further out and the lowest further in.
    """
    is_before = np.arange(len(y))[:, None] <= peak

    def rising(y: Array, side: np.ndarray) -> Array:
        return (np.maximum.accumulate(y) + np.minimum.accumulate(np.where(side, y, np.inf)[::-1])[::-1]) / 2

    curve = np.where(is_before, rising(y, is_before), rising(y[::-1], ~is_before[::-1])[::-1])
    return (weights * (y - curve) ** 2).sum(0) / (LEFT_OVER * (weights > 0).sum(0))


def _within(pooled: Pooled, problem: CurveProblem) -> Array:
    """The variance (B,) of a reading of weight 1, from the replicates or as counts must have. Or else 0."""
    variance = pooled.within / np.maximum(np.maximum(pooled.sizes - 1, 0).sum(0), 1)
    least = 1 / pooled.cost_unit(problem.noise) if problem.noise.counts else 0
    return np.broadcast_to(np.maximum(variance, least), problem.y.shape[1])
