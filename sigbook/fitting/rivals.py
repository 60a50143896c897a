"""The rivals of the best finite curve: what an S-curve becomes as some of its parameters run to infinity.

    corner   shape and rate grow together, and Richards' curve becomes an exponential that stops dead
    tail     a plateau recedes, and what the data see of the curve becomes an exponential, or a line
    step     the rate grows, and the curve becomes a jump

Each `try_` function picks the problems where its limit has a chance, fits it, and updates `best` in place.
A limit wins a tie, because a finite curve that is no better is only on its way there.
"""

from dataclasses import replace

import numpy as np

from ..curves import CENTER, COMMON, LOWER, RATE, SHAPES, UPPER
from ..kernels import TINY, Array
from .best import LOWER_TAIL, TAILS, UPPER_TAIL, Best, best_of
from .curve_problem import CurveProblem
from .problem import Solution
from .stand_ins import least_squares
from .starts import BINS
from .steps import as_params, best_steps, least_possible

# Two costs tie if they differ by less than the sum of these.
TIE_SHARE = 1e-8  # of the cost. The solver stops short of a minimum, and a limit is not quite reached.
TIE_PER_POINT = 1e-12  # for data without noise, whose costs are all nearly 0

LEANING_SHAPE = 3.0  # a curve with a larger shape leans far enough that a corner may fit better
CORNER_SHAPE = 1e5  # stands for an infinite shape

PARTIAL_RISE = 0.2  # data that cover more of the way between the plateaus show too much bend for a tail
STRAIGHT_RATE = 1e-6  # an exponential with this rate stands for a straight line

STEP_CHANGE = 1e6  # a curve whose u changes this much from one point to the next stands for a step
NEAR_STEP_CHANGES = (0.2, 2.0)  # and these, for curves that rise over some twenty points, and over two
STEP_MARGIN = 1.02  # a step that costs at most this many times the best curve may have a better one near it
STEP_ITERATIONS = 10  # of the solver. A step starts nearly right, and only the height of one point can move.


def _tie(problem: CurveProblem, cost: Array) -> Array:
    """Return how much more than the best curve a limit with this cost may cost, and still win."""
    return TIE_SHARE * cost + TIE_PER_POINT * len(problem.t)


def try_corners(problem: CurveProblem, best: Best, tolerance: float) -> None:
    """Offer a sharp corner to each problem whose best curve has a large shape, if that has no bound."""
    if not problem.curve.shapes or np.isfinite(problem.high[SHAPES]).any():
        return
    largest = best.params[SHAPES].max(axis=0)
    which = np.flatnonzero(largest > LEANING_SHAPE)
    if not which.size:
        return
    # The exponential part grows at rate/shape, so multiplying both by one factor only sharpens the corner.
    factor = np.maximum(CORNER_SHAPE / largest[which], 1)
    starts = best.params[:, which]
    starts[RATE] *= factor
    starts[SHAPES] *= factor
    rival = problem.take(which).refine(starts, tolerance)
    best.offer(which, rival, _tie(problem, rival.cost))


def try_tails(problem: CurveProblem, best: Best, tolerance: float) -> None:
    """Offer an exponential to each problem whose data cover only a small part of its best curve."""
    rate, center = best.params[RATE], best.params[CENTER]
    ends = np.array([[-1.0], [1.0]])  # of the data
    g, slope = problem.curve.evaluate(rate * (ends - center), best.params[SHAPES])
    partial = abs(g[1] - g[0]) < PARTIAL_RISE
    # On the way to a tail the center runs off, and for most curves so does the rate. Bounds prevent that.
    if not partial.any() or np.isfinite([problem.low[[RATE, CENTER]], problem.high[[RATE, CENTER]]]).any():
        return

    # For each tail: the distance in g to the plateau that stays, and the bound on the one that recedes.
    for tail, gap, bound in (LOWER_TAIL, g, problem.high[UPPER]), (UPPER_TAIL, 1 - g, problem.low[LOWER]):
        which = np.flatnonzero(partial & np.isinf(bound))
        if not which.size:
            continue
        # An exponential's rate is its slope over its distance from its plateau. Start with the curve's.
        steepness = abs(rate[which]) * (slope / (gap + TINY))[:, which].min(axis=0)
        direction = np.where(rate[which] < 0, -1.0, 1.0)
        rival = fit_tail(problem.take(which), tail, direction, steepness, tolerance)
        best.offer_tail(which, tail, rival, _tie(problem, rival.cost))


def fit_tail(
    problem: CurveProblem, tail: int, direction: Array, steepness: Array, tolerance: float
) -> Solution:
    """Fit TAILS[tail] to each problem, from a rate with this direction (±1) and this size."""
    starts = np.zeros((len(COMMON), len(direction)))
    low, high = (np.broadcast_to(b[: len(COMMON)], starts.shape).copy() for b in (problem.low, problem.high))

    # The rate keeps its sign. A heavy tail, such as 1/u², has only the line among these limits.
    gentlest = direction * STRAIGHT_RATE
    steepest = gentlest if problem.curve.heavy_tails[tail] else direction * np.inf
    starts[RATE] = direction * steepness
    low[RATE], high[RATE] = np.minimum(gentlest, steepest), np.maximum(gentlest, steepest)

    # Moving an exponential only rescales it, so fix its center. Put that at the end of the data which is
    # nearer to the receding plateau, and g stays between 0 and 1 at every point.
    starts[CENTER] = low[CENTER] = high[CENTER] = direction if tail == LOWER_TAIL else -direction
    return replace(problem, curve=TAILS[tail], low=low, high=high).refine(starts, tolerance)


def try_steps(problem: CurveProblem, best: Best, tolerance: float) -> None:
    """Offer its best step to each problem where that costs about as little as its best curve."""
    grid_saw_bins = len(problem.t) > BINS
    # Steps are found by least squares. With other noise that cost is not comparable, so all are tried.
    worth_trying = STEP_MARGIN * best.cost + _tie(problem, best.cost) if problem.noise.is_constant else np.inf
    if grid_saw_bins and (least_possible(problem) > worth_trying).all():  # a short cut for long data
        return
    steps = best_steps(least_squares(problem))
    which = np.flatnonzero(np.isfinite(steps.cost) & (steps.cost <= worth_trying))
    if not which.size:
        return
    steps, contested = steps.take(which), problem.take(which)

    # A curve that rises within one bin is invisible to the grid. If there is one, it is near the step.
    if grid_saw_bins:
        owners = np.arange(which.size).repeat(len(NEAR_STEP_CHANGES))
        starts = as_params(problem, steps.take(owners), np.tile(NEAR_STEP_CHANGES, which.size))
        best.offer(which, best_of(contested, starts, owners, tolerance))

    # The solver finds the step's plateaus and its true cost, within the bounds and for the real noise.
    rival = contested.refine(as_params(problem, steps, STEP_CHANGE), tolerance, STEP_ITERATIONS)
    best.offer(which, rival, _tie(problem, rival.cost))
