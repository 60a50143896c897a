"""The ends of profile-likelihood intervals.

Hold a quantity at a trial value, refit everything else, and see how much the cost rises. An end of
the interval is the value at which it has risen by the allowance. So we seek the value at which

    root = √(rise ÷ allowance)

is 1. If the cost were quadratic, the root would be a straight line in the trial value, and the secant
method would find the end at once. It is nearly so for good data. For poor data the search walks
outwards until it has passed the end, and falls back on bisection.

Trial values are given by their distance from the best value on an arsinh scale, which is even near 0
and reaches "infinity" in a few strides. All the ends are sought together, with one entry for each in
every array, so that a round takes one call to the solver.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from ..kernels import Array
from .refits import Refitter

MOST_ROUNDS = 60  # enough for bisection to use up the digits of a float
NEAR_ONE = 2e-4  # a root this near 1 places an end to three digits, and the secant then adds more
JUMP_WIDTH = 1e-3  # a bracket this narrow, for its distance, holds a jump in the profile
FAR_JUMP_WIDTH = 1e-4  # and so does one this narrow, however far it is from the best value
FINEST = 1e-13  # distances any smaller are lost in rounding
LONGEST_FIRST_STRIDE = 1.0  # a standard error says nothing of the profile any further out
LONGEST_STRIDE, MOST_GROWTH = 2.5, 8  # a refit starts from the last curve, so it must not move too far
NEAR_DATA = 3.0  # sinh(3) is ten times the data's half range
SECANT_ROUNDS = 8  # after so many, every other round bisects, since the secant creeps towards a jump
RETRY_BEYOND = 1.05  # how far past a jump to try again
LAST_CORRECTION = 0.01  # a final secant step any longer than this share of the distance is not believed


class Ends(NamedTuple):
    """One entry for each end sought."""

    origin: Array  # the quantity's best value
    stride: Array  # a first guess at the distance to the end, with its sign
    limit: Array  # where to stop
    allowance: Array
    size: Array  # the value at which the arsinh scale turns logarithmic
    slides: np.ndarray  # the quantity is a place on the x axis, which an S-curve's center tends to follow
    can_run_off: np.ndarray  # a center can follow a receding plateau at no cost, if the tail is exponential

    def take(self, which: np.ndarray) -> "Ends":
        return Ends(*(column[which] for column in self))

    @property
    def side(self) -> Array:
        """−1 for a low end, and 1 for a high one."""
        return np.sign(self.stride)

    def distance(self, value: Array | float) -> Array:
        return self.side * (np.arcsinh(value / self.size) - np.arcsinh(self.origin / self.size))

    def value(self, distance: Array) -> Array:
        return self.size * np.sinh(np.arcsinh(self.origin / self.size) + self.side * distance)


@dataclass
class Bracket:
    """What is known so far of each unfinished end, as distances."""

    trial: Array  # the next to try
    inside: Array  # the furthest that is within the allowance
    outside: Array  # the nearest that is not; infinite until one is found
    last: Array  # the previous trial
    last_root: Array
    retried: np.ndarray  # a jump has been met once already
    curves: Array  # the parameters that were found at `inside`, a column for each end

    @classmethod
    def opening(cls, ends: Ends, best: Array) -> Self:
        trial = ends.distance(ends.origin + ends.stride).clip(FINEST, LONGEST_FIRST_STRIDE)
        # From a best value at "infinity", come back to near the data in one stride.
        trial = np.maximum(trial, ends.distance(0) - NEAR_DATA)
        zero, count = np.zeros_like(trial), len(trial)
        return cls(trial, zero, zero + np.inf, zero, zero, np.zeros(count, bool), best.repeat(count, 1))

    def take(self, which: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[..., which] for field in fields(self)))

    def record(self, here: Array, root: Array, curves: Array) -> Array:
        """Take in a round's results, and return where the secant through the last two has a root of 1."""
        within = root <= 1
        self.inside, self.curves = np.where(within, here, self.inside), np.where(within, curves, self.curves)
        self.outside = np.where(within, self.outside, here)
        secant = here + (1 - root) * (here - self.last) / (root - self.last_root)
        self.last, self.last_root = here, root
        return secant

    def choose_trial(self, secant: Array, must_bisect: bool) -> None:
        """Follow the secant if it is sensible. If not, walk on outwards or, once past the end, bisect."""
        furthest = np.minimum(MOST_GROWTH * self.last, self.last + LONGEST_STRIDE)
        onward = np.fmin(np.where(secant > self.last, secant, np.inf), furthest)
        sensible = (self.inside < secant) & (secant < self.outside) & (not must_bisect)
        between = np.where(sensible, secant, (self.inside + self.outside) / 2)
        self.trial = np.where(np.isinf(self.outside), onward, between)

    def confirm_jumps(self, unsettled: np.ndarray) -> np.ndarray:
        """Which ends lie at a jump in the profile?

        A jump is usually a refit that got stuck. From so close by it may not, so each gets one more try.
        """
        narrow = np.minimum(JUMP_WIDTH * self.inside, FAR_JUMP_WIDTH) + FINEST
        jump = unsettled & (self.outside - self.inside < narrow)
        confirmed, again = jump & self.retried, jump & ~self.retried
        self.trial = np.where(again, RETRY_BEYOND * self.outside, self.trial)
        self.outside, self.retried = np.where(again, np.inf, self.outside), self.retried | again
        return confirmed


def find_ends(all_ends: Ends, refitter: Refitter) -> Array:
    """Each end's value, or ±∞ if the cost is still within the allowance at its limit."""
    distances = np.full(len(all_ends.origin), np.inf)
    which = np.flatnonzero(all_ends.distance(all_ends.limit) > 0)
    bracket = Bracket.opening(all_ends.take(which), refitter.best.params)

    for round_ in range(MOST_ROUNDS):
        if not which.size:
            break
        # Hold each quantity at its trial value, and refit.
        ends = all_ends.take(which)
        reach = ends.distance(ends.limit)
        here = np.minimum(bracket.trial, reach)
        values = ends.value(here)
        shift = (values - ends.value(bracket.inside)) * ends.slides
        found = refitter.refit(values, which, bracket.curves, shift, ends.allowance.min())

        # See how much the cost rose, and choose where to look next.
        root = np.sqrt(np.maximum(found.cost - refitter.best.cost, 0) / ends.allowance)
        secant = bracket.record(here, root, found.params)
        bracket.choose_trial(secant, must_bisect=round_ >= SECANT_ROUNDS and round_ % 2 == 1)

        # An end is finished if it has been reached, if it lies at a jump, or if there is none.
        reached = abs(root - 1) < NEAR_ONE
        at_jump = bracket.confirm_jumps(~reached)
        beyond_the_data = ends.side * values > 1
        ran_off = ends.can_run_off & beyond_the_data & refitter.has_receded(found.params)
        endless = (root <= 1) & ((here >= reach) | ran_off)
        corrected = np.where(reached & (abs(secant / here - 1) < LAST_CORRECTION), secant, here)
        distances[which] = np.where(endless, np.inf, corrected)

        unfinished = ~(reached | at_jump | endless)
        which, bracket = which[unfinished], bracket.take(unfinished)
    return all_ends.value(distances)
