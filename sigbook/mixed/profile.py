"""Intervals for the typical individual's parameters, from the profile of the likelihood.

Hold one coordinate of μ at some value, and refit everything else, the spreads included. The value is
plausible if twice the loss of log-likelihood is within an `allowance`, and the interval is the range of
plausible values. Each end is found by walking out from the best fit, with every refit starting from the
last plausible one.

The walk is made in the arsinh of the vector (μ, Λ, ν), which is the vector itself near 0 and its logarithm
far away. A plateau can then recede by a factor at each step, and take its spread along with it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..curves import CENTER, LOWER, RATE, UPPER, Curve
from ..kernels import Array
from ..levenberg_marquardt import ROUNDING
from .laplace import Population
from .maximum import Maximum
from .optimum import descend

# A plateau is out of sight if the way still to go is this many times the rise that the readings cover.
# Beyond that the curve is a mere tail, which hardly changes however much further the plateau recedes.
OUT_OF_SIGHT = 30

LONGEST_STEP = 1.0  # a factor of e. After a longer step the last refit is a poor start for the next.
GROWTH = 3  # for the same reason, a step is at most this many times the one before
FARTHEST = 12  # an end that is further than this, a factor of 160,000, is taken to be infinite
MOST_STEPS = 40  # and so is one that these steps have not found, since too wide is the safe mistake
CLOSE = 0.01  # an end is found when the depth is within this share of its target
MARGIN = 0.05  # a step into a bracket keeps this share of it away from either side, so that it shrinks

LEVEL_GROUND = 0.02  # a refit is done when a move of one standard error would gain less than this
REFITS = 4  # how often a refit that is not done may set out, each time along fresh axes
EVALUATIONS = 30  # of the likelihood, along one set of axes. Most refits take fewer than ten.
NUDGE = 0.5  # in standard errors: how far from 0 a spread starts, since at 0 it has no slope to follow


def allowance(count: float, estimated: int, level: float) -> float:
    """How far twice the log-likelihood may fall, when a variance is learnt from `count` values.

    For the mean of n normal values the fall is exactly n·log(1 + t²/(n − 1)), where t is Student's
    statistic. So this allowance gives Student's interval, although maximum likelihood understates the
    variance. `estimated` is the number of means fitted to the values. For many values it tends to 1.96².

    >>> [round(allowance(count, 1, 0.95), 2) for count in (4, 12, 10000)]
    [5.9, 4.38, 3.84]
    """
    df = count - estimated
    return float(count * np.log1p(stdtrit(df, (1 + level) / 2) ** 2 / df))


class Refit(NamedTuple):
    """The best fit with one coordinate held, or with none."""

    place: Array  # the arsinh of the vector
    cost: float
    population: Population  # which remembers the individuals' modes there


class Profile:
    """The profiles of one fit.

    `doubtful` marks coordinates that are shared only because no spread was seen in them. A few individuals
    can hide a spread, so the refits let each of these have one.
    """

    def __init__(self, maximum: Maximum, curve: Curve, doubtful: np.ndarray) -> None:
        self.maximum, self.curve, self.doubtful, self.panel = maximum, curve, doubtful, maximum.start.panel
        # The sign of a squared coordinate means nothing, so let it be positive.
        self._mean = np.where(self.panel.space.squared, abs(maximum.mean), maximum.mean)
        self._known: dict[tuple[int, int, float], float] = {}

    def end(self, index: int, side: int, level: float) -> float:
        """The low (side −1) or the high (side 1) end of a coordinate's interval. It may be infinite."""
        if (index, side, level) not in self._known:
            found = self._carried_off(index, side, level)
            if found is None:
                found = self._walk(index, side, np.sqrt(self._allowance(index, level)))
            # The walk may start from a slightly better fit than the estimate, which still belongs inside.
            self._known[index, side, level] = side * max(side * found, side * self._mean[index])
        return self._known[index, side, level]

    def is_open(self, plateau: int, level: float) -> bool:
        """Could this plateau, LOWER or UPPER, be any distance away?"""
        space = self.panel.space
        if plateau not in space.free:
            return False
        index = space.free.tolist().index(plateau)
        if plateau == LOWER and space.exponential[index]:  # it cannot recede below 0
            return False
        return bool(np.isinf(self.end(index, 1 if plateau == UPPER else -1, level)))

    def loses_rate(self, level: float) -> bool:
        """Does the rate go with a plateau that recedes? Only a logistic tail has the curve's own rate."""
        count = self.is_open(LOWER, level) + self.is_open(UPPER, level)
        is_logistic = self.curve.name.removeprefix("mirrored ") in ("logistic", "hill")
        return count > (1 if is_logistic else 0)

    def _carried_off(self, index: int, side: int, level: float) -> float | None:
        """Where a receding plateau takes this end of the center or the rate, or None if none does.

        No walk could follow them that far in floating point.
        """
        space = self.panel.space
        direction = np.sign(space.params(self._mean[:, None])[0][RATE, 0])
        if space.free[index] == CENTER and self.is_open(UPPER if side == direction else LOWER, level):
            return side * np.inf
        if space.free[index] != RATE or not self.loses_rate(level):
            return None
        # The curve gets ever gentler, unless its tail is heavy and tends to a power law.
        is_open = np.array([self.is_open(UPPER, level), self.is_open(LOWER, level)])
        is_heavy = self.curve.heavy_tails  # it is the lower tail that is seen when `upper` recedes
        if side == (1 if space.exponential[index] else direction):
            return side * np.inf if (is_open & is_heavy).any() else None
        if is_open.all() or (is_open & ~is_heavy).any():
            return -np.inf if space.exponential[index] else 0.0
        return None

    def _allowance(self, index: int, level: float) -> float:
        """A coordinate that varies is learnt from the individuals, and a shared one from the readings."""
        individuals, varies = len(self.panel.groups.sizes), np.linalg.norm(self.maximum.factor, axis=1) > 0
        by_individuals = allowance(individuals, 1, level)
        # Each individual spends a reading on each parameter of its own.
        spare, shared = len(self.panel.y) - individuals * varies.sum(), int((~varies).sum())
        if varies[index] or spare <= shared:
            return by_individuals
        return min(allowance(spare, shared, level), by_individuals)

    @cached_property
    def _best(self) -> Refit:
        """The fit from which every walk starts, with a column of Λ for each doubtful coordinate."""
        maximum, extra = self.maximum, np.eye(len(self.doubtful), dtype=bool)[:, self.doubtful]
        population = maximum.population.widened(extra)
        vector = population.pack(self._mean, np.hstack([maximum.factor, 0.0 * extra]), maximum.nu)
        estimate = Refit(np.arcsinh(vector), maximum.optimum.cost, population)
        refit = self._refit(estimate.place, population, held=None, goal=np.inf)
        squared = np.flatnonzero(self.panel.space.squared)
        refit.place[squared] = abs(refit.place[squared])
        return refit if refit.cost < estimate.cost else estimate

    def _walk(self, index: int, side: int, target: float) -> float:
        """Find the value of a coordinate at which the depth, √(2 × loss of log-likelihood), is `target`.

        Were the likelihood a normal curve, the depth would count standard errors. It is nearly
        proportional to the distance walked, so a straight line through two refits aims the next.
        """
        inside, depth, origin = self._best, 0.0, self._best.place[index]
        # A squared coordinate is walked no further down than 0.
        has_floor = side < 0 and self.panel.space.squared[index]
        heading, error = self._first_heading(index)
        step = min(target * error, LONGEST_STEP)
        goal = self._best.cost + target**2 / 2
        gap, outer_depth = np.inf, np.inf  # how far ahead an implausible refit lies, and its depth

        for _ in range(MOST_STEPS):
            # 1. Stop if there is nowhere further to go, or the last refit gave no guide to a step.
            if has_floor and inside.place[index] <= 0:
                return 0.0
            if not step > 0 or self._is_unbounded(inside, index, side):
                break

            # 2. Step ahead and refit.
            step = min(step, inside.place[index]) if has_floor else step
            trial = self._refit(inside.place + side * step * heading, inside.population, index, goal)
            new_depth = np.sqrt(2 * max(trial.cost - self._best.cost, 0))
            slope = (new_depth - depth) / step
            if abs(new_depth - target) < CLOSE * target:
                rest = np.clip((target - new_depth) / slope, -step, step) if slope > 0 else 0
                value = float(np.sinh(trial.place[index] + side * rest))
                return max(value, 0.0) if has_floor else value

            # 3. Move there if it is plausible. If it is not, even from close by, the end is a cliff.
            if new_depth < target:
                heading = (trial.place - inside.place) / (side * step)
                inside, depth, gap = trial, new_depth, gap - step if step < gap else np.inf
            elif step <= CLOSE * abs(inside.place[index] - origin):
                if np.isinf(trial.cost):  # it is the arithmetic that has given out, which rules out nothing
                    break
                return float(np.sinh(trial.place[index]))
            else:
                gap, outer_depth = step, new_depth

            # 4. Aim at the target. A refit may be implausible only because it started from too far
            #    away, so once the line through the last two points past it, it is tried again.
            aim = (target - depth) / slope if slope > 0 else np.inf
            if np.isinf(gap) or (inside is trial and aim >= gap):
                step = min(aim, gap, GROWTH * step, LONGEST_STEP)
            else:
                share = aim / gap if inside is trial else (target - depth) / (outer_depth - depth)
                step = gap * np.clip(share, MARGIN, 1 - MARGIN)
        return 0.0 if has_floor else side * np.inf

    def _first_heading(self, index: int) -> tuple[Array, float]:
        """How the place moves with one coordinate near the best fit, and that coordinate's rough error."""
        place, size = self._best.place, len(self.doubtful)
        covariance = np.linalg.inv(self._curvature(place, self._best.population))
        heading = np.zeros(len(place))
        heading[:size] = covariance[index, :size] / covariance[index, index]
        return heading, float(np.sqrt(covariance[index, index]))

    def _is_unbounded(self, refit: Refit, index: int, side: int) -> bool:
        """Is this plausible refit so far out that the end may be taken to be infinite?"""
        parameter = self.panel.space.free[index]
        if parameter != (UPPER if side > 0 else LOWER):
            origin, here = side * self._best.place[index], side * refit.place[index]
            if self.panel.space.exponential[index]:  # the coordinate is a logarithm already
                origin, here = np.sinh(origin), np.sinh(here)
            return bool(here > max(origin, 0) + FARTHEST)  # the way back from far off does not count

        # A plateau that is moving outwards must be out of sight of every individual.
        g = self.panel.progress(refit.population.modes(np.sinh(refit.place)).points)
        to_go = 1 - g.max() if parameter == UPPER else g.min()
        return bool(to_go > OUT_OF_SIGHT * np.ptp(g))

    def _curvature(self, place: Array, population: Population) -> Array:
        """Roughly the Hessian of the cost at a place. It only guides the search."""
        curvature = population.rough_curvature(np.sinh(place)) * np.outer(np.cosh(place), np.cosh(place))
        curvature[-1, -1] = (np.cosh(place[-1]) / np.linalg.norm(self.maximum.optimum.root[-1])) ** 2
        # Where the cost is flat, this keeps an axis no longer than a step.
        return curvature + np.diag(LONGEST_STEP**-2 + ROUNDING * curvature.diagonal())

    def _refit(self, place: Array, nearby: Population, held: int | None, goal: float) -> Refit:
        """Minimise the cost from this place, without moving the coordinate `held`.

        A refit that is too slow ever to get down to the cost `goal` is given up.
        """
        population, moving = nearby.moved_to(np.sinh(place)), np.arange(len(place)) != held

        def objective(place: Array) -> tuple[float, Array]:
            """The cost and its gradient, as functions of the place."""
            cost, gradient = population(np.sinh(place))
            return cost, gradient * np.cosh(place)

        cost = np.inf
        for attempt in range(REFITS):
            # Choose axes that are each about one standard error long.
            try:
                curvature = self._curvature(place, population)
                root = np.linalg.inv(np.linalg.cholesky(curvature[moving][:, moving]).T)
            except np.linalg.LinAlgError:  # the place is too wild to have a curvature
                break
            axes = np.eye(len(place))[:, moving] @ root

            # Lift any spread off 0, and descend.
            if attempt == 0:
                least = NUDGE / np.sqrt(curvature.diagonal())
                is_stuck = population.even_entries() & moving & (abs(place) < least)
                place = np.where(is_stuck, np.copysign(least, place), place)
            before = cost
            place, cost, is_done = descend(objective, place, axes, LEVEL_GROUND, EVALUATIONS)
            if is_done or before - cost < max(LEVEL_GROUND**2, (cost - goal) / REFITS):
                break
        return Refit(place, cost if np.isfinite(cost) else np.inf, population)
