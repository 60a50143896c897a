"""The best curve with one quantity held, which is one point of a profile.

A refit that stops in the wrong valley reports too high a cost, and so too narrow an interval. Each
refit therefore starts from several curves, and keeps the best result.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from .problem import FAR, Problem, Solution
from .projection import CurveProblem

RATE, CENTER = 2, 3  # rows of an S-curve's parameters
RECEDED = 1e4  # a plateau this far away, where the data span about 2, might as well be at infinity
ACCURACY = 3e-5  # of a refit's cost, as a share of the allowance: well within what the search can notice
STEPS = 40  # few, since the next round goes on from where this one stops
# A step has no slope for the solver to follow. So a refit also looks at curves this many times as steep.
STEEPER = 3.0 ** np.arange(-12, 5)
SOFT = 6.0  # a curve whose u changes so much between two x is clear of its plateaus at both


@dataclass(frozen=True)
class Refitter:
    hold: Callable[[Array, np.ndarray], Problem]  # (values, which ends) → problems with those values held
    best: Solution  # with nothing held
    others: Array  # plausible curves from other valleys, a column for each

    def refit(
        self, values: Array, which: np.ndarray, near: Array, shift: Array, allowance: float
    ) -> Solution:
        """`near` holds the nearest curves known to be inside, and `shift` each end's move along x."""
        count, starts = len(which), self._starts(values, which, near, shift)
        tolerance = ACCURACY * min(allowance / self.best.cost[0], 1)
        problems = self.hold(np.tile(values, len(starts)), np.tile(which, len(starts)))
        found = problems.refine(np.hstack(starts), tolerance, STEPS)
        winners = found.cost.reshape(-1, count).argmin(0) * count + np.arange(count)
        return Solution(found.params[:, winners], found.cost[winners])

    @staticmethod
    def has_receded(params: Array) -> np.ndarray:
        return abs(params[:2]).max(0) > RECEDED

    def _starts(self, values: Array, which: np.ndarray, near: Array, shift: Array) -> list[Array]:
        """The near curves, the same slid along x, curves from another valley, and curves of other rates."""
        starts = [near]
        if shift.any():
            slid = near.copy()
            slid[CENTER] += shift
            starts.append(slid)
        if self.others.size:
            starts.append(self._cheapest(values, which, np.tile(self.others, len(which))))
        held = self.hold(values, which)
        if isinstance(held, CurveProblem):
            ladder = _turned(held, near).repeat(len(STEEPER), 1)
            ladder[RATE] *= np.tile(STEEPER, len(which))
            starts.append(self._cheapest(values, which, ladder))
            softened = _softened(held, near)
            if (softened != near).any():
                starts.append(softened)
        return starts

    def _cheapest(self, values: Array, which: np.ndarray, curves: Array) -> Array:
        """For each end, the one of its equal share of these curves that costs least as it stands."""
        share = curves.shape[1] // len(which)
        costs = self.hold(values.repeat(share), which.repeat(share)).refine(curves, 0, max_steps=0).cost
        return curves[:, costs.reshape(-1, share).argmin(1) + share * np.arange(len(which))]


def _turned(problem: CurveProblem, curves: Array) -> Array:
    """These curves at the rates allowed. Each keeps its height at the x nearest to its center."""
    rate, center = curves[RATE], curves[CENTER]
    allowed = rate.clip(problem.low[RATE], problem.high[RATE])
    t = np.broadcast_to(problem.t, (len(problem.t), len(rate)))
    pivot = t[abs(t - center).argmin(0), np.arange(len(rate))]
    turned = curves.copy()
    turned[RATE], turned[CENTER] = allowed, pivot + (center - pivot) * np.where(allowed, rate / allowed, 1)
    return turned


def _softened(problem: CurveProblem, curves: Array) -> Array:
    """These curves, with any that jumps between two x made to bend gently between them."""
    t = np.delete(problem.t[:, 0], problem.constraints)
    t = t[t > FAR]
    if len(t) < 2:
        return curves
    after = np.searchsorted(t, curves[CENTER]).clip(1, len(t) - 1)
    gap, middle = t[after] - t[after - 1], (t[after] + t[after - 1]) / 2
    jumps = (abs(curves[RATE]) * gap > 2 * SOFT) & (abs(curves[CENTER] - middle) <= gap / 2)
    softened = curves.copy()
    softened[RATE, jumps] = (np.sign(curves[RATE]) * SOFT / gap)[jumps]
    softened[CENTER, jumps] = middle[jumps]
    return softened
