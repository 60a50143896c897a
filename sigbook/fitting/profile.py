"""The ends of profile-likelihood intervals.

Hold a quantity at a trial value, refit everything else, and see how much the cost rises. An end of
the interval is the value at which it has risen by the allowance. So we seek the value at which

    root = √(rise ÷ allowance)

is 1. If the cost were quadratic, the root would be a straight line in the trial value, and the secant
method would find the end at once. It is nearly so for good data. For poor data the search walks
outwards until it has passed the end, and falls back on bisection.

That walk follows one valley of the cost, and another valley may reach further. So each end is challenged:
just beyond it we refit from curves of every kind, and if one of them is plausible the walk goes on.

Trial values are given by their distance from the best value on an arsinh scale, which is even near 0
and reaches "infinity" in a few strides. All the ends are sought together, with one entry for each in
every array, so that a round takes one call to the solver.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from ..kernels import Array
from .limits import runs_off
from .problem import Solution
from .refits import Refitter

MOST_ROUNDS = 60  # enough for bisection to use up the digits of a float
MOST_CHALLENGES = 12  # each that succeeds has found a new valley, and a curve has only a few
NEAR_ONE = 2e-4  # a root this near 1 places an end to three digits, and the secant then adds more
JUMP_WIDTH = 1e-4  # a bracket this narrow holds a jump in the profile. See `_width`
JUST_BEYOND = 1e-3  # where an end is challenged, measured as JUMP_WIDTH is
FINEST = 1e-13  # distances any smaller are lost in rounding
LONGEST_STRIDE = 2.5  # a refit starts from the last curve, so it must not move too far
NEAR_DATA = 3.0  # where a walk from infinity resumes: sinh(3) is ten times the data's half range
NOTABLE = 0.01  # an ordinary miss is charged a far smaller share of the allowance than this
SECANT_ROUNDS = 8  # after so many, every other round bisects, since the secant creeps towards a jump


class Ends(NamedTuple):
    """One entry for each end sought: first all the low ends, and then the high ones."""

    origin: Array  # the quantity's best value
    stride: Array  # a first guess at the distance to the end, with its sign
    limit: Array  # where to stop; NaN if the end is known to be open
    allowance: Array
    size: Array  # the value at which the arsinh scale turns logarithmic

    def take(self, which: np.ndarray) -> "Ends":
        """The ends with these numbers."""
        return Ends(*(column[which] for column in self))

    @property
    def side(self) -> Array:
        """−1 for a low end, and 1 for a high one."""
        return np.sign(self.stride)

    def distance(self, value: Array | float) -> Array:
        """How far outwards from the best value this one lies, on the arsinh scale."""
        return self.side * (np.arcsinh(value / self.size) - np.arcsinh(self.origin / self.size))

    def value(self, distance: Array) -> Array:
        """The value at this distance. It undoes `distance`."""
        return self.size * np.sinh(np.arcsinh(self.origin / self.size) + self.side * distance)

    def root(self, found: Solution, best: Solution) -> Array:
        """√(rise ÷ allowance) for each refit. It is at most 1 for a plausible curve."""
        return np.sqrt(np.maximum(found.cost - best.cost, 0) / self.allowance)


@dataclass
class Bracket:
    """What is known so far of each unfinished end, as distances."""

    trial: Array  # the next to try
    inside: Array  # the furthest that is within the allowance
    outside: Array  # the nearest that is not; infinite until one is found
    last: Array  # the previous trial
    last_root: Array  # and the root that was found there
    curves: Array  # the parameters that were found at `inside`, a column for each end

    @classmethod
    def starting(cls, ends: Ends, inside: Array, root: Array, curves: Array) -> Self:
        """From plausible curves at these distances."""
        stride = ends.distance(ends.origin + ends.stride).clip(FINEST, LONGEST_STRIDE)
        # From a best value at "infinity", come back to near the data in one stride.
        trial = np.maximum(inside + stride, np.where(inside == 0, ends.distance(0) - NEAR_DATA, 0))
        return cls(trial, inside, np.full(len(inside), np.inf), inside, root, curves)

    def take(self, which: np.ndarray) -> Self:
        """The brackets of these ends."""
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
        onward = np.fmin(np.where(secant > self.last, secant, np.inf), self.last + LONGEST_STRIDE)
        sensible = (self.inside < secant) & (secant < self.outside) & (not must_bisect)
        between = np.where(sensible, secant, (self.inside + self.outside) / 2)
        self.trial = np.where(np.isinf(self.outside), onward, between)


def find_ends(ends: Ends, refitter: Refitter) -> Array:
    """Each end's value, or ±∞ if the cost is still within the allowance at its limit."""
    count, best = len(ends.origin), refitter.best
    distances, curves = np.full(count, np.inf), best.params.repeat(count, 1)
    which = np.flatnonzero(ends.distance(ends.limit) > 0)
    bracket = Bracket.starting(ends.take(which), np.zeros(which.size), np.zeros(which.size), curves[:, which])

    for _ in range(MOST_CHALLENGES):
        # Walk to the end of the present valley.
        distances[which], curves[:, which] = _walk(ends, which, bracket, refitter)
        which = which[np.isfinite(distances[which])]
        if not which.size:
            break
        # Challenge the finite ends.
        some = ends.take(which)
        beyond, found = _challenge(some, which, distances[which], curves[:, which], refitter)

        # An end that overshot the quantity's range comes back to its edge, but not past a value that was met.
        met = some.distance(refitter.quantity.take(which % len(refitter.quantity)).at(curves[:, which]).value)
        edge = np.maximum(_edge_of_range(some, which, beyond, found, refitter), met)
        distances[which] = np.fmin(distances[which], edge)

        # Go on from the ends that gave way.
        root = some.root(found, best)
        bracket = Bracket.starting(some, beyond, root, found.params).take(root < 1)
        which = which[root < 1]

    values = ends.value(distances)
    return np.where(_wraps_around(refitter, ends, values, curves), ends.side * np.inf, values)


def _walk(all_ends: Ends, numbers: np.ndarray, bracket: Bracket, refitter: Refitter) -> tuple[Array, Array]:
    """Follow the present valley to the ends with these numbers. Return their distances and their curves."""
    distances, curves, going = bracket.inside.copy(), bracket.curves.copy(), np.arange(len(numbers))
    for round_ in range(MOST_ROUNDS):
        if not going.size:
            break
        # Hold each quantity at its trial value, and refit.
        which, ends = numbers[going], all_ends.take(numbers[going])
        reach = ends.distance(ends.limit)
        here = np.minimum(bracket.trial, reach)
        values = ends.value(here)
        found = refitter.refit(values, which, bracket.curves, ends.allowance)

        # See how much the cost rose, and choose where to look next.
        root = ends.root(found, refitter.best)
        secant = bracket.record(here, root, found.params)
        bracket.choose_trial(secant, must_bisect=round_ >= SECANT_ROUNDS and round_ % 2 == 1)

        # An end is finished if it has been reached, if it lies at a jump, or if there is none.
        reached = (abs(root - 1) < NEAR_ONE) & (abs(secant - here) < _width(JUST_BEYOND, here))
        at_jump = bracket.outside - bracket.inside < _width(JUMP_WIDTH, bracket.inside)
        runs_away = runs_off(refitter.quantity, which, refitter.parts, found.params, ends.side)
        endless = (root <= 1) & ((here >= reach) | runs_away)
        distances[going] = np.where(endless, np.inf, np.where(reached, secant, here))
        curves[:, going] = np.where(reached, found.params, bracket.curves)

        unfinished = ~(reached | at_jump | endless)
        going, bracket = going[unfinished], bracket.take(unfinished)
    return distances, curves


def _challenge(
    ends: Ends, which: np.ndarray, distances: Array, curves: Array, refitter: Refitter
) -> tuple[Array, Solution]:
    """Refit just beyond ends that have got so far. Return the distances tried, and what was found there.

    Another valley may lie further out, past values that are not plausible. If so, that one is returned.
    """
    reach = ends.distance(ends.limit)
    beyond = np.minimum(distances + _width(JUST_BEYOND, distances), reach)
    found = refitter.challenge(ends.value(beyond), which, curves, ends.allowance)

    values, others = refitter.outermost(which, ends.side, ends.allowance)
    outermost = np.minimum(ends.distance(values), reach)
    if (some := np.flatnonzero(outermost > beyond)).size:
        far = ends.take(some)
        there = refitter.refit(far.value(outermost[some]), which[some], others[:, some], far.allowance)
        holds = far.root(there, refitter.best) < 1
        some = some[holds]
        beyond[some], found.params[:, some], found.cost[some] = (
            outermost[some],
            there.params[:, holds],
            there.cost[holds],
        )
    return beyond, found


def _width(share: float, distance: Array) -> Array:
    """This share of a short distance. The arsinh scale has already made a long one relative."""
    return share * np.minimum(distance, 1) + FINEST


def _edge_of_range(ends: Ends, which: np.ndarray, tried: Array, found: Solution, refitter: Refitter) -> Array:
    """How far each curve got, if it is plausible but could not reach the distance `tried`. Otherwise NaN.

    That happens at the edge of a quantity's range: upper − lower can be 0, and no less.
    """
    demand = refitter.hold(ends.value(tried), which).demand
    if demand is None or demand.quantity.is_reading:
        return np.full(len(which), np.nan)
    miss = demand.miss(found.params)
    charge = miss.weight * miss.amount**2
    was_stopped = (charge > NOTABLE * ends.allowance) & (
        found.cost - charge < refitter.best.cost + ends.allowance
    )
    return np.where(was_stopped, ends.distance(demand.quantity.at(found.params).value), np.nan)


def _wraps_around(refitter: Refitter, ends: Ends, values: Array, curves: Array) -> np.ndarray:
    """Which ends are open because the quantity goes off to one infinity and comes back from the other?

    A ratio does, as its denominator passes through 0.
    """
    opposite, wraps = np.roll(np.arange(len(values)), len(values) // 2), np.zeros(len(values), bool)
    which = np.flatnonzero(np.isfinite(values) & np.isinf(values[opposite]))
    if which.size and refitter.quantity.has_poles:
        far = ends.take(which)
        found = refitter.challenge(far.limit, which, curves[:, opposite[which]], far.allowance)
        wraps[which] = far.root(found, refitter.best) <= 1
    return wraps
