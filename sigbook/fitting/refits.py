"""The best curve with one quantity held, which is one point of a profile.

A refit that stops in the wrong valley reports too high a cost, and so too narrow an interval. Each
refit therefore starts from several curves, and keeps the best result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..curves import CENTER, PLATEAUS, RATE
from ..kernels import Array
from .curve_problem import CurveProblem
from .problem import FAR, Problem, Solution
from .quantities import Quantity
from .starts import best_of_each_level, grid_starts

ACCURACY = 3e-5  # of a refit's cost, as a share of the allowance: well within what the search can notice
STEPS = 40  # few, since the next round goes on from where this one stops
SOFT = 6.0  # a curve whose u changes so much between two x is clear of its plateaus at both
SHEER = 1e3  # a curve whose u changes by this much between the two nearest x is a step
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
        """Start from the near curves. If one is a step, try some variations too."""
        starts = [near]
        if any(_jumps(problem, near[rows]).any() for problem, rows in self.parts):
            starts += self._variations(values, which, near)
        return self._best_of(values, which, starts, allowance)

    def challenge(self, values: Array, which: np.ndarray, near: Array, allowance: Array) -> Solution:
        """Start from every kind of curve that is plausible: the near ones, the grid's, and steps."""
        starts = [near]
        for part, others in zip(self.parts, self.others, strict=True):
            starts += [self._cheapest(values, which, near, part.rows, run[:, None]) for run in _runs(others)]
        # If a step is plausible, it may stand anywhere between two readings, where the grid has no centers.
        if any(
            _jumps(part.problem, others).any() for part, others in zip(self.parts, self.others, strict=True)
        ):
            place = self.quantity.take(which % len(self.quantity)).place(values)
            starts += [*self._variations(values, which, near), *_bending_at(place, self.parts[0], near)]
        return self._best_of(values, which, starts, allowance)

    def outermost(self, which: np.ndarray, side: Array, allowance: Array) -> tuple[Array, Array]:
        """Of the plausible curves in all the valleys, find the one that takes each quantity furthest.

        `side` is −1 for a low end and 1 for a high one. Return the quantities' values, and the curves.
        """
        curves, costs = self._valleys
        quantity = self.quantity.take(which.repeat(len(costs)) % len(self.quantity))
        values = quantity.at(np.tile(curves, len(which))).value.reshape(len(which), -1)
        counts = (costs - self.best.cost < allowance[:, None]) & ~np.isnan(values)
        outwards = np.where(counts, side[:, None] * values, -np.inf)
        return side * outwards.max(1), curves[:, outwards.argmax(1)]

    @cached_property
    def _valleys(self) -> Solution:
        """The bottom of each valley that the grid has seen, with nothing held.

        The grid knows of one curve at a time, so of a joint fit of several it can tell nothing.
        """
        if not self.parts or len(self.parts[0].rows) < len(self.best.params):
            return self.best
        # Start from where the search for the best curve did, and from the cheapest of each run.
        problem = self.parts[0].problem
        cheapest = [
            run[:, [problem.refine(run, 0, max_steps=0).cost.argmin()]] for run in _runs(self.others[0])
        ]
        starts = np.hstack([grid_starts(problem)[0], *cheapest])
        return self.best if starts.shape[1] == 1 else problem.refine(starts, ACCURACY, STEPS)

    def _variations(self, values: Array, which: np.ndarray, near: Array) -> list[Array]:
        """Starts for near curves that are steps, where the solver finds no slope to follow.

        turned      moved onto the target, and swung about the reading nearest the center if its rate changed
        softened    with a jump between two readings made into a bend
        """
        held = self.hold(values, which)
        turned, softened = near.clip(held.low, held.high), near.copy()
        if held.demand is not None:
            turned = held.demand.sparing_the_plateaus().prepare(turned, held.low, held.high)
        for problem, rows in self.parts:
            own = near[rows]
            turned[rows[CENTER]] += _turned_center(problem, own, turned[rows[RATE]]) - own[CENTER]
            softened[rows] = _softened(problem, own)
        return [start for start in (turned, softened) if (start != near).any()]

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


def _runs(others: Array) -> list[Array]:
    """Split the grid's plausible curves into runs. They are in order of rate, so each run is of one kind."""
    return [run for run in np.array_split(others[:, 1:], VALLEYS, axis=1) if run.size]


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
