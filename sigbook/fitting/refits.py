"""The best curve with one quantity held, which is one point of a profile.

A refit that stops in the wrong valley reports too high a cost, and so too narrow an interval. Each
refit therefore starts from several curves, and keeps the best result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..curves import CENTER, PLATEAUS, RATE
from ..kernels import Array
from .curve_problem import CurveProblem
from .problem import FAR, Problem, Solution
from .quantities import Quantity
from .starts import best_of_each_level

ACCURACY = 3e-5  # of a refit's cost, as a share of the allowance: well within what the search can notice
LEAP = 1.5  # a cost that has risen by this many allowances is no near miss, and the refit may be stuck
STEPS = 40  # few, since the next round goes on from where this one stops
# A step has no slope for the solver to follow. So a refit also looks at curves this many times as steep.
STEEPER = 3.0 ** np.arange(-12, 5)
SOFT = 6.0  # a curve whose u changes so much between two x is clear of its plateaus at both
SHEER = 1e3  # a curve whose u changes by this much between the two nearest x is a step
RECEDED = 1e4  # a plateau this far away, where the data span about 2, might as well be at infinity
DRAWN_IN = np.arange(1.0, 25)  # such a plateau hides the slope too. Its center comes nearer by this much in u
MOST_OTHERS = 1024  # plausible curves from the grid that are looked at in a challenge
VALLEYS = 8  # so many of them are refined

Hold = Callable[[Array, np.ndarray], Problem]  # (values, the numbers of some ends) → problems that hold them


class Part(NamedTuple):
    """One S-curve within a problem."""

    problem: CurveProblem  # its own readings
    rows: np.ndarray  # where its parameters stand among the problem's

    @property
    def sheer_rate(self) -> float:
        """Any steeper curve is a step."""
        t = self.problem.t[self.problem.t > FAR]
        return SHEER / np.diff(t).min(initial=1.0)


@dataclass(frozen=True)
class Refitter:
    """Finds the best curves that give a quantity some trial values.

    Its methods take the same arguments, each with an entry for every end that is being sought:

        values      where to hold the quantity
        which       the numbers of those ends
        near        (P, ends): a plausible curve for each, found at a value close by
        allowance   how far the cost may rise, which sets how accurate a refit need be
    """

    hold: Hold
    quantity: Quantity
    best: Solution  # with nothing held
    parts: Sequence[Part]
    others: Sequence[Array]  # for each part, plausible curves from the grid

    def refit(self, values: Array, which: np.ndarray, near: Array, allowance: Array) -> Solution:
        """Start from the near curves. If one is a step, or its cost leaps, try some variations too."""
        if any(_jumps(problem, near[rows]).any() for problem, rows in self.parts):
            return self._best_of(values, which, [near, *self._variations(values, which, near)], allowance)
        found = self._best_of(values, which, [near], allowance)
        leapt = np.flatnonzero(~(found.cost - self.best.cost < LEAP * allowance))
        if leapt.size and self.parts:
            values, which, allowance = values[leapt], which[leapt], allowance[leapt]
            starts = [found.params[:, leapt], *self._variations(values, which, near[:, leapt])]
            found.params[:, leapt], found.cost[leapt] = self._best_of(values, which, starts, allowance)
        return found

    def challenge(self, values: Array, which: np.ndarray, near: Array, allowance: Array) -> Solution:
        """Start from every kind of curve that is plausible: the near ones, the grid's, and steps."""
        # The grid's curves are in order of rate. Split them into runs, and take the cheapest of each.
        starts = [near]
        for part, others in zip(self.parts, self.others, strict=True):
            for some in np.array_split(others[:, 1:], VALLEYS, axis=1):
                if some.size:
                    starts.append(self._cheapest(values, which, near, part.rows, some[:, None, :]))
        # If a step is plausible, it may stand anywhere between two readings, where the grid has no centers.
        if any(
            _jumps(part.problem, others).any() for part, others in zip(self.parts, self.others, strict=True)
        ):
            place = self.quantity.take(which % len(self.quantity)).place(values)
            starts += [*self._variations(values, which, near), *_bending_at(place, self.parts[0], near)]
        return self._best_of(values, which, starts, allowance)

    def _variations(self, values: Array, which: np.ndarray, near: Array) -> list[Array]:
        """Starts for near curves that are at a limit, where the solver finds no slope to follow.

        turned      moved onto the target, and swung about the reading nearest the center if its rate changed
        steepened   that curve at whichever rate, steeper or gentler, costs least
        drawn_in    with a plateau that had receded brought back towards the data
        softened    with a jump between two readings made into a bend
        """
        held = self.hold(values, which)
        turned = near.clip(held.low, held.high)
        if held.demand is not None:
            turned = held.demand.sparing_the_plateaus().prepare(turned, held.low, held.high)
        steepened, drawn_in, softened = turned, near, near.copy()
        for problem, rows in self.parts:
            own = near[rows]
            turned[rows[CENTER]] += _turned_center(problem, own, turned[rows[RATE]]) - own[CENTER]
            steepened = self._cheapest(values, which, steepened, rows, _of_other_rates(turned[rows]))
            if (abs(own[PLATEAUS]) > RECEDED).any():
                drawn_in = self._cheapest(values, which, drawn_in, rows, _drawn_in(own))
            softened[rows] = _softened(problem, own)
        return [start for start in (turned, steepened, drawn_in, softened) if (start != near).any()]

    def _best_of(self, values: Array, which: np.ndarray, starts: list[Array], allowance: Array) -> Solution:
        """Refine all the starts as one batch, and keep the best for each end."""
        tolerance = ACCURACY * min(allowance.min() / self.best.cost[0], 1)
        problems = self.hold(np.tile(values, len(starts)), np.tile(which, len(starts)))
        found = problems.refine(np.hstack(starts), tolerance, STEPS)
        winners = found.cost.reshape(-1, len(which)).argmin(0) * len(which) + np.arange(len(which))
        return Solution(found.params[:, winners], found.cost[winners])

    def _cheapest(
        self, values: Array, which: np.ndarray, base: Array, rows: np.ndarray, curves: Array
    ) -> Array:
        """Put each of some curves into these rows of `base`, and keep what costs least as it stands.

        `curves` is shaped (P, ends, choices).
        """
        choices = curves.shape[-1]
        trials = base[:, :, None].repeat(choices, 2)
        trials[rows] = curves
        problems = self.hold(values.repeat(choices), which.repeat(choices))
        costs = problems.refine(trials.reshape(len(base), -1), 0, max_steps=0).cost
        return trials[:, np.arange(len(which)), costs.reshape(-1, choices).argmin(1)]


def plausible_curves(part: Part, best: Array, allowance: float) -> Array:
    """The best curve, and then trial curves that cost at most two allowances more."""
    problem, own = part.problem, best[part.rows]
    grid, leaders, _ = best_of_each_level(problem)
    grid = grid.reshape(len(grid), *leaders.shape[1:], -1)  # by family, level and position
    most = problem.refine(own, 0, max_steps=0).cost + 2 * allowance

    def with_plateaus(trials: Array) -> Array:
        """The grid's curves as columns of parameters. Their plateaus will be solved for."""
        trials = trials.reshape(len(trials), -1)
        return np.vstack([own[PLATEAUS].repeat(trials.shape[1], 1), trials])

    # Only on a level whose best curve is plausible need we look at the rest.
    leading = with_plateaus(grid.reshape(len(grid), -1)[:, leaders.ravel()])
    is_open = problem.refine(leading, 0, max_steps=0).cost < most
    trials = with_plateaus(grid[:, is_open.reshape(leaders.shape[1:])])

    # The grid stops short of steps, so make some from its steepest level.
    steps = with_plateaus(grid[:, :, -1])
    steps[CENTER], steps[RATE] = _turned_center(problem, steps, SOFT * steps[RATE]), SOFT * steps[RATE]

    # Price them all, and keep an even sample of the plausible ones.
    curves, costs = problem.refine(np.hstack([trials, steps]), 0, max_steps=0)
    plausible = curves[:, costs < most]
    return np.hstack([own, plausible[:, :: plausible.shape[1] // MOST_OTHERS + 1]])


def _gap_around(problem: CurveProblem, center: Array) -> tuple[Array, Array]:
    """The width and the middle of the gap between two x that is nearest to each center."""
    t = np.unique(np.r_[-1, problem.t[problem.t > FAR], 1])
    after = np.searchsorted(t, center).clip(1, len(t) - 1)
    return t[after] - t[after - 1], (t[after] + t[after - 1]) / 2


def _jumps(problem: CurveProblem, curves: Array) -> np.ndarray:
    """Which curves are so steep that at most one reading can be between their plateaus?"""
    return abs(curves[RATE]) * _gap_around(problem, curves[CENTER])[0] > 2 * SOFT


def _bending_at(place: Array | None, part: Part, near: Array) -> list[Array]:
    """Rising and falling curves that bend between this x and the nearest reading. The grid has none.

    If the quantity is about no x in particular, they bend where the near curves do.
    """
    place = near[part.rows[CENTER]] if place is None else place
    gap = np.maximum(abs(part.problem.t - place).min(0), 1 / part.sheer_rate)
    starts = []
    for change_in_u in (SOFT, 1, -1, -SOFT):
        starts.append(near.copy())
        starts[-1][part.rows[RATE]], starts[-1][part.rows[CENTER]] = change_in_u / gap, place
    return starts


def _of_other_rates(curves: Array) -> Array:
    """Each curve at a range of rates, along a new last axis."""
    choices = curves[:, :, None].repeat(len(STEEPER), 2)
    choices[RATE] *= STEEPER
    return choices


def _drawn_in(curves: Array) -> Array:
    """Each curve with its center moved towards the data by a range of amounts, along a new last axis."""
    choices = curves[:, :, None].repeat(len(DRAWN_IN), 2)
    choices[CENTER] -= np.sign(choices[CENTER]) * DRAWN_IN / abs(choices[RATE])
    return choices


def _turned_center(problem: CurveProblem, curves: Array, rate: Array) -> Array:
    """The centers at which these curves, given this rate, keep their height at the x nearest their center."""
    center, t = curves[CENTER], problem.t
    hinge = t[abs(t - center).argmin(0), 0]
    return np.where(
        (rate == 0) | (rate == curves[RATE]), center, hinge + (center - hinge) * curves[RATE] / rate
    )


def _softened(problem: CurveProblem, curves: Array) -> Array:
    """These curves, with any that jumps between two x made to bend gently between them."""
    gap, middle = _gap_around(problem, curves[CENTER])
    jumps = _jumps(problem, curves) & (abs(curves[CENTER] - middle) <= gap / 2)
    softened = curves.copy()
    softened[RATE, jumps] = (np.sign(curves[RATE]) * SOFT / gap)[jumps]
    softened[CENTER, jumps] = middle[jumps]
    return softened
