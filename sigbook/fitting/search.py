"""The search for the best curve, which may be a limit that no finite parameters reach.

`search` is the whole plan. Its parts are in `starts` (where to begin), `rivals` (the limits) and `best`
(the record of which curve is winning).
"""

from dataclasses import replace

import numpy as np

from ..curves import UPPER
from ..kernels import Array
from .best import Best, best_of
from .curve_problem import CurveProblem
from .noise import Noise
from .rivals import try_corners, try_steps, try_tails
from .stand_ins import binned
from .starts import grid_starts

# Longer data are searched in this many bins, so the solver makes only a few passes over all the points.
MANY_POINTS = 4096
# A curve that makes less than this share of its rise between any two bins is too smooth to lose to a step.
SHARP_RISE = 0.01


def search(problem: CurveProblem, tolerance: float, start: Array | None = None) -> Best:
    """Find the best curve for every problem of the batch.

    `tolerance` is the solver's. A `start`, shaped (P, B) with NaN for any parameter that it leaves open,
    is tried as well as those from the grid.
    """
    if len(problem.t) > MANY_POINTS and not problem.totals:  # increments cannot be averaged into bins
        return _search_in_bins(problem, tolerance, start)

    # Descend from each promising curve of the grid, and keep the best result.
    starts, owners = grid_starts(problem)
    best = Best.starting_with(best_of(problem, starts, owners, tolerance))

    # The grid had to guess the weights, and small counts mislead it. So let it try even weights too.
    if not problem.noise.is_constant and not problem.totals:
        starts, owners = grid_starts(replace(problem, noise=Noise()))
        best.offer(np.arange(len(best.cost)), best_of(problem, starts, owners, tolerance))

    # Descend from the user's start too, with its gaps filled from that result.
    if start is not None:
        filled = np.where(np.isnan(start), best.params, start)
        best.offer(np.arange(len(best.cost)), problem.refine(filled, tolerance))

    # The solver can only creep towards a limit, so fit each kind of limit directly.
    try_corners(problem, best, tolerance)
    try_tails(problem, best, tolerance)
    try_steps(problem, best, tolerance)
    return best


def _search_in_bins(problem: CurveProblem, tolerance: float, start: Array | None) -> Best:
    """Do as `search` does, for long data: search the means of bins, and finish on the points themselves."""
    coarse = binned(problem, MANY_POINTS - 2)  # the two end points get bins of their own
    starts = search(coarse, tolerance, start).params
    best = Best.starting_with(best_of(problem, starts, np.arange(starts.shape[1]), tolerance))
    try_corners(problem, best, tolerance)
    try_tails(problem, best, tolerance)
    if _any_is_sharp(coarse, best.params):
        try_steps(problem, best, tolerance)
    return best


def _any_is_sharp(problem: CurveProblem, params: Array) -> bool:
    """Say whether any of these curves makes a noticeable share of its rise between two adjacent points."""
    _, jacobian = problem.jacobian(params, problem.t)
    g = jacobian[UPPER]  # the derivative of lower + (upper − lower)·g with respect to upper
    largest_change = abs(np.diff(g, axis=0)).max(axis=0)
    return bool((largest_change > SHARP_RISE * np.ptp(g, axis=0)).any())
