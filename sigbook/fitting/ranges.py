"""How far out to look for the end of an interval, and what to say if there is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..curves import CENTER, COMMON, LOWER, PLATEAUS, RATE, SHAPES, UPPER
from ..kernels import Array
from .curve_problem import CurveProblem
from .estimate import Estimate
from .landmarks import light_tails
from .problem import Problem, dot
from .quantities import Height, OfGroup, Parameters, Place, Quantity
from .refits import ACCURACY, Part
from .rivals import fit_tail
from .verdict import CORNER

INFINITE = 1e5  # times a moderate value


@dataclass
class Range:
    """Where the ends of intervals can lie. Each array has a row for the low ends and one for the high."""

    limits: Array  # where the search stops
    beyond: Array  # the answer, if the curves there are still plausible: a bound, or infinity

    def origin(self, best: Array) -> Array:
        """Where to start. The best value may lie beyond the limits, as a step's rate does."""
        return np.fmin(np.fmax(best, self.limits[0]), self.limits[1])

    def leave_open(self, side: int, which: np.ndarray) -> None:
        """These ends are known to lie beyond, so there is no need to search."""
        self.limits[side, which] = np.nan


def search_range(
    quantity: Quantity, estimate: Estimate, problem: Problem, parts: Sequence[Part], threshold: float
) -> Range:
    """Work out where a quantity's ends can lie. `threshold` is the greatest cost of a plausible curve."""
    # Begin with what its kind and its bounds allow.
    own, count = quantity.own if isinstance(quantity, OfGroup) else quantity, len(quantity)
    beyond = np.array([[-np.inf], [np.inf]]).repeat(count, 1)
    reach = INFINITE * quantity.size(estimate)
    kinds = np.full(count, "center" if isinstance(own, Place) else "")
    if isinstance(own, Parameters):
        kinds = np.array(estimate.kinds)[own.indices]
        beyond = np.array([problem.low[own.indices, 0], problem.high[own.indices, 0]])
        for part in parts[:1]:
            _mind_the_s_curve(part, problem, kinds, reach, beyond)
    elif isinstance(own, Height):
        reach = INFINITE * reach  # an exponential that is carried far beyond the data can be huge
        if not problem.totals:
            beyond[0], beyond[1] = problem.noise.low, problem.noise.high
    else:
        reach = np.maximum(reach, INFINITE)
    span = Range(beyond.clip(-reach, reach), beyond)

    # Much then depends on whether the data could be flat.
    if isinstance(problem, CurveProblem):
        level = _plausible_level(problem, threshold)
        if level is not None:
            _allow_for_a_flat_line(span, problem, kinds, level, isinstance(own, Parameters))
        else:
            rates, best = kinds == "rate", estimate.best.params
            _keep_the_sign(span, rates, np.sign(best[RATE, 0]))
            if rates.any() and _rate_can_vanish(problem, best, threshold):
                span.leave_open(int(best[RATE, 0] < 0), rates)
    return span


def _mind_the_s_curve(part: Part, problem: Problem, kinds: np.ndarray, reach: Array, beyond: Array) -> None:
    """Narrow `beyond` and `reach`, in place, by what is known of an S-curve's parameters.

    The plateaus cannot pass each other, and a rate or a shape is infinite once the curve has a corner.
    """
    beyond[0, kinds == "upper"] = problem.low[part.rows[PLATEAUS]].max()
    beyond[1, kinds == "lower"] = problem.high[part.rows[PLATEAUS]].min()
    reach[kinds == "rate"] = part.sheer_rate
    reach[~np.isin(kinds, COMMON)] = CORNER


def _plausible_level(problem: CurveProblem, threshold: float) -> float | None:
    """The level of the best flat line, if it is allowed and plausible."""
    level = dot(problem.weights, problem.y) / problem.weights.sum(0)
    if problem.totals or not problem.low[LOWER] <= level <= problem.high[UPPER]:
        return None
    return float(level.item()) if problem.cost(np.broadcast_to(level, problem.y.shape)) <= threshold else None


def _allow_for_a_flat_line(
    span: Range, problem: CurveProblem, kinds: np.ndarray, level: float, are_parameters: bool
) -> None:
    """A curve can be flat over the data in three ways, and each leaves some of its parameters free.

    The search could miss them, since the curves on the way there need not be plausible.
    """
    low, high = problem.low[:, 0], problem.high[:, 0]
    can_be_level = (low[PLATEAUS] <= level) & (level <= high[PLATEAUS])
    center_is_loose = np.isinf([low[CENTER], high[CENTER]]).all()
    plateaus_meet = can_be_level.all()  # with any rate, center and shape
    rate_vanishes = low[RATE] <= 0 <= high[RATE]  # with any center
    bends_elsewhere = can_be_level.any() and center_is_loose  # with any rate and shape

    for side in (0, 1):
        if (plateaus_meet or rate_vanishes) and (are_parameters or center_is_loose):
            span.leave_open(side, kinds == "center")
        if plateaus_meet or bends_elsewhere:
            span.leave_open(side, ~np.isin(kinds, ["lower", "upper", "center", ""]))
    if center_is_loose and (plateaus_meet or rate_vanishes):
        span.leave_open(0, kinds == "lower")
        span.leave_open(1, kinds == "upper")


def _rate_can_vanish(problem: CurveProblem, best: Array, threshold: float) -> bool:
    """Is there a plausible exponential that the curve approaches only as its rate goes to 0?

    A light tail decays ever faster, so to match a given exponential further down it needs an ever lower
    rate. The plateau then recedes so quickly that the search runs out of digits long before it gets there.
    """
    low, high = problem.low, problem.high
    if np.isfinite([low[CENTER], high[CENTER]]).any() or not low[RATE] <= 0 <= high[RATE]:
        return False
    least_shapes = np.where(np.isfinite(low[SHAPES]), low[SHAPES], best[SHAPES])  # Richards' is then lightest
    can_recede = np.isinf([high[UPPER, 0], low[LOWER, 0]])  # for the lower tail, and for the upper
    return any(
        fit_tail(problem, int(tail), np.sign(best[RATE]), np.ones(1), ACCURACY).cost[0] <= threshold
        for tail in np.flatnonzero(can_recede & light_tails(problem.curve, least_shapes))
    )


def _keep_the_sign(span: Range, rates: np.ndarray, sign: float) -> None:
    """A rate cannot change sign without passing through a flat line. So it stops at 0, at the latest."""
    crosses = rates & (span.beyond[0] < 0) & (span.beyond[1] > 0)
    towards_zero = int(sign < 0)
    span.limits[towards_zero, crosses], span.beyond[towards_zero, crosses] = sign / INFINITE, 0
