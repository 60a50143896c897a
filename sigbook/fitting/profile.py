"""The ends of profile-likelihood intervals.

Hold a quantity at a trial value, refit everything else, and see how much the cost rises. An end of
the interval is the value at which it has risen by the allowance. If the cost were quadratic, the
root of that rise would be a straight line in the trial value, so the secant method finds an end in
a few rounds. Each round refits every unfinished end in one call to the solver.

Values are stepped on an arsinh scale, which reaches "infinity" in a few strides.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .problem import Problem, Solution
from .projection import CurveProblem

# A step has no slope for the solver to follow. So a refit also looks at curves this many times as steep.
STEEPER = 3.0 ** np.arange(-12, 5)


class Ends(NamedTuple):
    """One entry for each end sought."""

    origin: Array  # the quantity's best value
    stride: Array  # a first guess at the distance to the end, with its sign
    limit: Array  # where to stop
    allowance: Array
    size: Array  # the value at which the arsinh scale turns logarithmic
    slides: np.ndarray  # the quantity is a place on the x axis, which an S-curve's center tends to follow
    can_run_off: np.ndarray  # a center can follow a receding plateau at no cost, if the tail is exponential


def find_ends(
    ends: Ends,
    hold: Callable[[Array, np.ndarray], Problem],
    best: Solution,
    others: Array,
    receded: Callable[[Array], np.ndarray],
) -> Array:
    """Each end's value, or ±∞ if the cost is still within the allowance at its limit.

    `hold(values, which)` gives the problems in which those ends' quantities have those values.
    `others` holds more curves to start from, and `receded` says which curves have a plateau at infinity.
    """
    count, side = len(ends.origin), np.sign(ends.stride)
    origin = np.arcsinh(ends.origin / ends.size)
    reach = side * (np.arcsinh(ends.limit / ends.size) - origin)
    trial = np.minimum(abs(np.arcsinh((ends.origin + ends.stride) / ends.size) - origin), 1).clip(1e-14, None)
    trial = np.maximum(trial, -side * origin - 3)  # come back from "infinity" in one stride
    inside, outside = np.zeros(count), np.full(count, np.inf)
    last, last_root = np.zeros(count), np.zeros(count)
    warm, retried = best.params.repeat(count, 1), np.zeros(count, bool)
    result, which = np.where(reach > 0, np.nan, np.inf), np.flatnonzero(reach > 0)

    def value(distance: Array) -> Array:
        return ends.size[which] * np.sinh(origin[which] + side[which] * distance)

    for round_ in range(60):
        if not which.size:
            break
        here = np.minimum(trial[which], reach[which])
        shift = (value(here) - value(inside[which])) * ends.slides[which]
        found = _refit(
            hold,
            value(here),
            which,
            warm[:, which],
            shift,
            others,
            ends.allowance[which].min() / best.cost[0],
        )
        root = np.sqrt(np.maximum(found.cost - best.cost, 0) / ends.allowance[which])
        within = root <= 1
        inside[which[within]], warm[:, which[within]] = here[within], found.params[:, within]
        outside[which[~within]] = here[~within]
        low, high = inside[which], outside[which]

        secant = here + (1 - root) * (here - last[which]) / (root - last_root[which])
        last[which], last_root[which] = here, root
        onward = np.fmin(np.where(secant > here, secant, np.inf), np.minimum(8 * here, here + 2.5))
        trusted = (low < secant) & (secant < high) & (round_ < 8 or round_ % 2 == 0)
        trial[which] = np.where(np.isinf(high), onward, np.where(trusted, secant, (low + high) / 2))

        runaway = ends.can_run_off[which] & (side[which] * value(here) > 1) & receded(found.params)
        endless = within & ((here >= reach[which]) | runaway)
        close = abs(root - 1) < 2e-4
        # A jump in the profile is usually a refit that got stuck. From so close by, it may not.
        jump = ~close & (high - low < 1e-3 * np.minimum(low, 0.1) + 1e-13)
        again = which[jump & ~retried[which]]
        trial[again], outside[again] = 1.05 * outside[again], np.inf
        done = endless | close | (jump & retried[which])
        retried[again] = True
        result[which] = np.where(
            endless, np.inf, np.where(close & (abs(secant / here - 1) < 0.01), secant, here)
        )
        which = which[~done]
    return ends.size * np.sinh(origin + side * result)


def _refit(
    hold: Callable[[Array, np.ndarray], Problem],
    values: Array,
    which: np.ndarray,
    warm: Array,
    shift: Array,
    others: Array,
    relative_allowance: float,
) -> Solution:
    """Refit from the nearest curve known to be inside, and from the most promising other ones."""
    count, starts = len(which), [warm]
    if shift.any():
        starts.append(warm + shift * (np.arange(len(warm)) == 3)[:, None])
    if others.size:
        starts.append(_cheapest(hold, values, which, np.tile(others, count)))
    held = hold(values, which)
    if isinstance(held, CurveProblem):
        ladder = _turned(held, warm).repeat(len(STEEPER), 1)
        ladder[2] *= np.tile(STEEPER, count)
        starts.append(_cheapest(hold, values, which, ladder))
    each = np.tile(np.arange(count), len(starts))
    tolerance = 3e-5 * min(relative_allowance, 1)
    # With the plateaus solved exactly, two parameters are left, and the next round goes on from here.
    steps = 15 if others.size and len(warm) == 4 else 40
    found = hold(values[each], which[each]).refine(np.hstack(starts), tolerance, steps)
    winners = found.cost.reshape(-1, count).argmin(0) * count + np.arange(count)
    return Solution(found.params[:, winners], found.cost[winners])


def _cheapest(
    hold: Callable[[Array, np.ndarray], Problem], values: Array, which: np.ndarray, curves: Array
) -> Array:
    """For each end, the one of its equal share of these curves that costs least as it stands."""
    share = curves.shape[1] // len(which)
    costs = hold(values.repeat(share), which.repeat(share)).refine(curves, 0, max_steps=0).cost
    return curves[:, costs.reshape(-1, share).argmin(1) + share * np.arange(len(which))]


def _turned(problem: CurveProblem, curves: Array) -> Array:
    """These curves at the rates allowed. Each keeps its height at the x nearest to its center."""
    turned, t = curves.copy(), np.broadcast_to(problem.t, (len(problem.t), curves.shape[1]))
    turned[2] = curves[2].clip(problem.low[2], problem.high[2])
    pivot = t[abs(t - curves[3]).argmin(0), np.arange(t.shape[1])]
    turned[3] = pivot + (curves[3] - pivot) * np.where(turned[2] == 0, 1, curves[2] / turned[2])
    return turned
