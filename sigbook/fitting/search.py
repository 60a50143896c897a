"""The best curve, which may be a limit that no finite parameters reach.

The starts from the grid are refined, and the best of them then meets its rivals: the best step, and
the exponentials (a straight line among them) that a curve's tail becomes when a plateau recedes for
ever. A rival wins a tie, because a finite curve that is no better is only on its way there.
"""

from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from ..curves import Curve, u
from ..kernels import Array
from .curve_problem import CurveProblem
from .problem import FAR, Problem, Solution
from .starts import BINS, binned, grid_starts, least_squares
from .steps import as_params, best_steps, least_possible

CONVEX = Curve(sp.exp(u) / 2, "exponential")  # the lower tail, when the upper plateau has receded
TAILS = (CONVEX, CONVEX.mirrored())
MANY_POINTS = 4096
STEPS = 100


@dataclass
class Best:
    params: Array  # the best finite curve found
    cost: Array  # the least cost, which is a tail's where one has won
    tail: np.ndarray  # the number of that tail in TAILS, or −1
    tail_params: Array

    def jacobian(self, problem: Problem, t: Array) -> tuple[Array, Array]:
        """As `CurveProblem.jacobian`, for whichever curve won."""
        mean, jacobian = problem.jacobian(self.params, t)
        for index, curve in enumerate(TAILS):
            which = np.flatnonzero(self.tail == index)
            if which.size and isinstance(problem, CurveProblem):
                tail = replace(problem, curve=curve).jacobian(self.tail_params[:, which], t)
                mean[:, which], jacobian[:4, :, which] = tail
                jacobian[3:, :, which] = 0
        return mean, jacobian

    def offer(self, which: np.ndarray, rival: Solution, tie: Array | float = 0.0) -> None:
        wins = rival.cost <= self.cost[which] + tie
        which = which[wins]
        self.params[:, which], self.cost[which], self.tail[which] = (
            rival.params[:, wins],
            rival.cost[wins],
            -1,
        )


def search(problem: CurveProblem, tolerance: float, start: Array | None = None) -> Best:
    """Solve every problem of the batch. A `start` is tried as well as the grid's."""
    count, large = problem.y.shape[1], len(problem.t) > MANY_POINTS and not problem.totals
    if large:  # nearly all of the work can be done on the means of bins
        coarse = binned(problem, MANY_POINTS - 2)
        starts, owners = search(coarse, 1e-14, start).params, np.arange(count)
    else:
        starts, owners = grid_starts(problem)
    found = _best_of(problem, starts, owners, tolerance)
    best = Best(*found, np.full(count, -1), np.zeros((4, count)))
    if start is not None and not large:
        best.offer(np.arange(count), problem.refine(np.where(np.isnan(start), best.params, start), tolerance))
    _try_corners(problem, best, tolerance)
    _try_tails(problem, best, tolerance)
    if not large or _is_sharp(coarse, best):
        _try_steps(problem, best, tolerance)
    return best


def _best_of(problem: CurveProblem, starts: Array, owners: np.ndarray, tolerance: float) -> Solution:
    """Refine every start, and keep each problem's best. The owners are in order."""
    found = problem.take(owners).refine(starts, tolerance, max_steps=STEPS)
    if len(owners) == problem.y.shape[1]:
        return found
    order = np.lexsort((found.cost, owners))
    winners = order[np.searchsorted(owners, np.arange(problem.y.shape[1]))]
    return Solution(found.params[:, winners], found.cost[winners])


def _tie(problem: CurveProblem, cost: Array) -> Array:
    return 1e-8 * cost + 1e-12 * len(problem.t)


def _is_sharp(problem: CurveProblem, best: Best) -> bool:
    """Might a step do as well? Not if the curve takes many points to rise."""
    g = problem.jacobian(best.params, problem.t)[1][1]
    return bool((abs(np.diff(g, axis=0)).max(0) > 0.01 * np.ptp(g, axis=0)).any())


def _try_corners(problem: CurveProblem, best: Best, tolerance: float) -> None:
    """When shape and rate grow together, Richards' curve becomes an exponential that stops dead."""
    if len(best.params) == 4:
        return
    which = np.flatnonzero((best.params[4:] > 3).any(0) & np.isinf(problem.high[4:]).all())
    if which.size:
        starts = best.params[:, which]
        growth = np.maximum(1e5 / starts[4:].max(0), 1)
        starts[2], starts[4:] = starts[2] * growth, starts[4:] * growth
        rival = problem.take(which).refine(starts, tolerance, STEPS)
        best.offer(which, rival, _tie(problem, rival.cost))


def _try_tails(problem: CurveProblem, best: Best, tolerance: float) -> None:
    ends = np.array([[-1.0], [1.0]])
    g, slope = problem.curve.evaluate(best.params[2] * (ends - best.params[3]), best.params[4:])
    partial = abs(g[1] - g[0]) < 0.2
    if not partial.any() or np.isfinite([problem.low[2:4], problem.high[2:4]]).any():
        return
    for index, curve in enumerate(TAILS):
        receding, bound = (1, problem.high[1]) if index == 0 else (0, problem.low[0])
        gap = g if index == 0 else 1 - g  # the distance from the plateau that stays
        which = np.flatnonzero(partial & (gap.min(0) < 0.7) & np.isinf(bound))
        heavy = problem.curve.heavy_tails[index]  # a tail like 1/u² has the line as its only such limit
        if not which.size or (heavy and problem.t[0, 0] == FAR):
            continue
        sign = np.where(best.params[2, which] < 0, -1.0, 1.0)
        steepness = abs(best.params[2, which]) * (slope / (gap + 1e-300))[:, which].min(0)
        starts = np.array([0 * sign, 0 * sign, sign * steepness, sign * (2 * receding - 1)])
        rivals = problem.take(which)
        low, high = rivals.low[:4] + 0 * sign, rivals.high[:4] + 0 * sign
        low[2], high[2] = np.sort(sign * np.array([[1e-6], [1e-6 if heavy else np.inf]]), 0)
        low[3] = high[3] = starts[3]
        rival = replace(rivals, curve=curve, low=low, high=high).refine(starts, tolerance, STEPS)
        wins = rival.cost <= best.cost[which] + _tie(problem, rival.cost)
        which = which[wins]
        best.tail[which], best.cost[which] = index, rival.cost[wins]
        best.tail_params[:, which] = rival.params[:, wins]


def _try_steps(problem: CurveProblem, best: Best, tolerance: float) -> None:
    # With any other noise the two costs cannot be compared, so the step is always tried.
    enough = 1.02 * best.cost + 1e-9 if problem.noise.is_constant else np.inf
    if len(problem.t) > BINS and (least_possible(problem) > enough).all():
        return
    steps = best_steps(least_squares(problem))
    which = np.flatnonzero(np.isfinite(steps.cost) & (steps.cost <= enough))
    if not which.size:
        return
    steps, rivals = steps.take(which), problem.take(which)
    shapes = np.ones(len(problem.low) - 4).clip(problem.low[4:, 0], problem.high[4:, 0])
    if len(problem.t) > BINS:  # the grid saw only bins, and would miss a curve that is nearly this step
        owners = np.arange(which.size).repeat(2)
        starts = as_params(problem, steps.take(owners), shapes, np.tile([0.2, 2.0], which.size))
        best.offer(which, _best_of(rivals, starts, owners, tolerance))
    rival = rivals.refine(as_params(problem, steps, shapes, 1e6), max(tolerance, 1e-10), 10)
    best.offer(which, rival, _tie(problem, rival.cost))
