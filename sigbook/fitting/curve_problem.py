"""Fitting one S-curve: Levenberg–Marquardt moves its shape, and `projection` supplies its plateaus.

The solver's point is the parameters with one more row, an offset:  u = offset + rate·(t − center).
Normally the center stays at 0 and the offset moves, because the valleys that lead to a step or to an
exponential are then straight. When the center has bounds, or a profile sets it, the offset stays at 0.

`CurveProblem.refine` runs the solver, and `Landscape` tells it the cost and its derivatives at each point.
On a first reading follow `Landscape._unheld`, and pass over whatever mentions a demand.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..curves import CENTER, COMMON, LOWER, PLATEAUS, RATE, UPPER, Curve
from ..kernels import TINY, Array
from ..levenberg_marquardt import Local, in_slices, minimise
from .demand import Demand, Miss
from .problem import EXACT, MOST_STEPS, Problem, Solution, dot, or_infinite
from .projection import Box, Line, Points, project, regress

OFFSET = -1  # the last row of a point
POINT_SHAPES = slice(len(COMMON), OFFSET)
CACHE = 40_000  # how many numbers an array may hold, for the inner loop to stay in the processor's cache
MOST_PASSES = 15  # of a regression whose terms depend on its own result; most settle in four or five
SETTLED = 1e-8  # a relative change this small in the curve changes the cost by no more than rounding


@dataclass(frozen=True, kw_only=True)
class CurveProblem(Problem):
    """The parameters are lower, upper, rate, center, and then the curve's shapes."""

    curve: Curve

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        return self.curve.jacobian(params, t)

    def plateau_box(self) -> Box:
        """The bounds of the two plateaus, or None if they have none."""
        low, high = self.low[PLATEAUS], self.high[PLATEAUS]
        return (low, high) if np.isfinite(low).any() or np.isfinite(high).any() else None

    def refine(self, starts: Array, tolerance: float, max_steps: int | None = None) -> Solution:
        """Descend from each column of `starts`. Their plateaus do not matter, as they are solved for."""
        # The solver moves the rows that are not plateaus, and not fixed in every problem.
        point, low, high = self._as_point(starts)
        moving = [row for row in (OFFSET, *range(RATE, len(starts))) if (low[row] < high[row]).any()]
        landscape = Landscape(self, moving)

        def evaluate(trial: Array, which: np.ndarray) -> Local:
            """Put the trial values among the rows that stay still, and describe the problems `which`."""
            whole = point.take(which, 1)
            whole[moving] = trial
            return landscape.describe(self.take(which), whole)

        low, high = low[moving], high[moving]
        is_bounded = np.isfinite(low).any() or np.isfinite(high).any()
        found = minimise(
            in_slices(evaluate, max(1, CACHE // len(self.t))),
            point[moving],
            low if is_bounded else None,
            high if is_bounded else None,
            tolerance,
            EXACT * len(self.t),
            MOST_STEPS if max_steps is None else max_steps,
        )
        return Solution(as_params(found.extra), or_infinite(found.cost))

    def _as_point(self, starts: Array) -> tuple[Array, Array, Array]:
        """The solver's first point, and its low and high bounds. Each is shaped (P + 1, B)."""
        point = np.zeros((len(starts) + 1, starts.shape[1]))
        low, high = np.zeros_like(point), np.zeros_like(point)
        low[:OFFSET], high[:OFFSET] = self.low, self.high
        point[:OFFSET] = starts.clip(self.low, self.high)
        loose = np.isinf(low[CENTER]) & np.isinf(high[CENTER])
        if self.demand is not None and not self.demand.on_plateaus:
            point[:OFFSET] = self.demand.prepare(point[:OFFSET], self.low, self.high)
            loose &= ~self.demand.sets(CENTER)
        # Where the center is loose, the offset takes over from it.
        point[OFFSET] = np.where(loose, -point[RATE] * point[CENTER], 0)
        low[OFFSET, loose], high[OFFSET, loose] = -np.inf, np.inf
        point[CENTER, loose] = low[CENTER, loose] = high[CENTER, loose] = 0
        return point, low, high


def as_params(point: Array) -> Array:
    """The parameters of the curve at the solver's point."""
    params = point[:OFFSET].copy()
    params[CENTER] -= point[OFFSET] / np.where(point[RATE] == 0, TINY, point[RATE])
    return params


@dataclass
class Landscape:
    """The solver's inner loop: the cost at a point, and its derivatives along the rows that are `moving`."""

    batch: CurveProblem
    moving: list[int]

    def describe(self, problem: CurveProblem, point: Array) -> Local:
        """Return the cost, gradient and curvature of `problem`, which is some of the batch, at `point`.

        The point's plateaus, and any pivot, are overwritten by their best values. It is the result's `extra`.
        """
        demand = problem.demand
        if demand is None:
            return self._unheld(problem, point)
        if demand.on_plateaus:
            return self._held_by_plateaus(problem, demand, point)
        # Otherwise solve for the pivot, describe the curve that results, and allow for the pivot's following.
        params, miss = demand.meet(as_params(point), problem.low, problem.high)
        if demand.is_exact:  # put the pivot's new value into the point
            pivot = demand.pivots[0], np.arange(point.shape[1])
            point[pivot] = params[pivot]
        return demand.impose(self._unheld(problem, point), self._by_point(miss, point), self.moving)

    def _unheld(self, problem: CurveProblem, point: Array) -> Local:
        """`describe` with no demand: evaluate g, regress y on it, and project the plateaus out."""
        box = self._box(problem)
        g, jacobian = self._shape(problem, point)
        if problem.noise.is_constant:
            weights = problem.weights if self._is_weighted else None
            line = regress(Points(problem.y, g, self._ones, weights), box)
            cost = dot(line.residual, line.residual)
        else:
            line, mean = self._reweighted(problem, g)
            cost = problem.cost(mean)
        # The curve's derivatives are those of g, times its height.
        gradient, curvature = project(line, jacobian, box)
        point[LOWER], point[UPPER], height = line.lower, line.upper, line.upper - line.lower
        return Local(cost, height * gradient, height**2 * curvature, point)

    def _reweighted(self, problem: CurveProblem, g: Array) -> tuple[Line, Array]:
        """When the weights depend on the curve, regress and reweight until it settles. Return it too."""
        mean, box = problem.rough_mean(), self._box(problem)
        for _ in range(MOST_PASSES):
            line = regress(Points(problem.y, g, self._ones, problem.precision(mean)), box)
            mean, before = self._mean(line.lower, line.upper, g), mean
            if _has_settled(mean, before):
                break
        return line, mean

    def _held_by_plateaus(self, problem: CurveProblem, demand: Demand, point: Array) -> Local:
        """`describe` for a demand that the plateaus can meet. It joins the regression, as one more point."""
        g, jacobian = self._shape(problem, point)
        solve = self._meet_linear if demand.quantity.is_linear else self._meet_curved
        params, line = solve(problem, demand, as_params(point), g)
        point[PLATEAUS], miss = params[PLATEAUS], demand.miss(params)

        # The extra point has a share of the cost and a row of the Jacobian, like any other.
        cost = problem.cost(self._mean(params[LOWER], params[UPPER], g)) + miss.weight * miss.amount**2
        demand_row = self._by_point(miss, point).gradient[:, None]
        jacobian = np.concatenate([(params[UPPER] - params[LOWER]) * jacobian, demand_row], axis=1)
        return Local(cost, *project(line, jacobian, self._box(problem)), point)

    def _meet_linear(
        self, problem: CurveProblem, demand: Demand, params: Array, g: Array
    ) -> tuple[Array, Line]:
        """Return the parameters with the best plateaus that meet a linear demand, and the regression."""
        params[PLATEAUS] = 0  # any plateaus give the same equation, and huge ones would cost it its digits
        miss, mean = demand.miss(params), problem.rough_mean()
        for _ in range(MOST_PASSES):
            line = self._regress_with(problem, g, mean, miss, params)
            if problem.noise.is_constant:
                break
            before, mean = mean, self._mean(line.lower, line.upper, g)
            if _has_settled(mean, before):
                break
        params[PLATEAUS] = line.lower, line.upper
        return params, line

    def _meet_curved(
        self, problem: CurveProblem, demand: Demand, params: Array, g: Array
    ) -> tuple[Array, Line]:
        """The same for any other demand: regress with its tangent, move the plateaus, and repeat."""
        params, miss = demand.meet(params, problem.low, problem.high)
        mean, share, last_step = (
            problem.rough_mean(),
            np.ones(params.shape[1]),
            np.zeros_like(params[PLATEAUS]),
        )
        for _ in range(MOST_PASSES):
            line = self._regress_with(problem, g, mean, miss, params)
            step = np.array([line.lower, line.upper]) - params[PLATEAUS]
            # Where the demand bends sharply, the steps swing to and fro. Then take only a share of each:
            # the one that would have stopped the last swing half-way. This is Aitken's relaxation.
            swings, change = dot(step, last_step) < 0, last_step - step
            share = np.where(swings, share * dot(last_step, change) / dot(change, change), share)
            params[PLATEAUS] += share * step
            before, mean = mean, self._mean(params[LOWER], params[UPPER], g)
            miss, last_step = demand.miss(params), step
            if _has_settled(mean, before):
                break
        # Part of a step meets only part of the demand. The pivot does the rest, unless the plateaus cross.
        met = demand.meet(params, problem.low, problem.high)[0]
        return np.where(met[LOWER] <= met[UPPER], met, params), line

    def _regress_with(self, problem: CurveProblem, g: Array, mean: Array, miss: Miss, params: Array) -> Line:
        """Regress with the weights that `mean` gives, and with the demand's tangent at `params`."""
        ones = np.ones((len(g), 1)) if self._ones is None else self._ones
        points = Points(problem.y, g, ones, problem.precision(mean))
        return regress(_with_demand(points, miss, params), self._box(problem))

    def _shape(self, problem: CurveProblem, point: Array) -> tuple[Array, Array]:
        """g at each t, and its derivatives along the moving rows, shaped (p, n, B)."""
        rate, center, shapes = point[RATE], point[CENTER], point[POINT_SHAPES]
        distance = problem.t - center if center.any() else problem.t
        u = rate * distance
        u += point[OFFSET]
        g, slope = problem.curve.evaluate(u, shapes)
        by_shape = problem.curve.shape_derivatives(u, shapes)
        u_by = {OFFSET: 1, RATE: distance, CENTER: -rate}
        jacobian = np.empty((len(self.moving), *g.shape))
        for derivative, row in zip(jacobian, self.moving, strict=True):
            if row in u_by:  # the chain rule
                np.multiply(slope, u_by[row], out=derivative)
            else:
                derivative[:] = by_shape[row - len(COMMON)]
        return problem.observed(g), problem.observed(jacobian)

    def _by_point(self, miss: Miss, point: Array) -> Miss:
        """The miss, with its derivatives along the moving rows. The true center is center − offset/rate."""
        rate = np.where(point[RATE] == 0, TINY, point[RATE])
        gradient = np.vstack([miss.gradient, -miss.gradient[CENTER] / rate])
        gradient[RATE] -= gradient[OFFSET] * point[OFFSET] / rate
        return miss._replace(gradient=gradient[self.moving])

    def _mean(self, lower: Array, upper: Array, g: Array) -> Array:
        """What the readings should be, with these plateaus."""
        return (lower if self._ones is None else lower * self._ones) + (upper - lower) * g

    def _box(self, problem: CurveProblem) -> Box:
        """As `plateau_box`, without looking through the bounds again."""
        return (problem.low[PLATEAUS], problem.high[PLATEAUS]) if self._has_box else None

    # What follows is the same at every step, and is worked out once.

    @cached_property
    def _has_box(self) -> bool:
        return self.batch.plateau_box() is not None

    @cached_property
    def _is_weighted(self) -> bool:
        return not (self.batch.weights == 1).all()

    @cached_property
    def _ones(self) -> Array | None:
        """How much of the lower plateau each y holds. See `Points`."""
        return self.batch.observed(np.ones((len(self.batch.t), 1))) if self.batch.totals else None


def _has_settled(now: Array, before: Array) -> bool:
    """Did the last pass leave every curve where it was? One that is not a number is not waited for."""
    return not (abs(now - before) > SETTLED * abs(now).max(0)).any()


def _with_demand(points: Points, miss: Miss, params: Array) -> Points:
    """Add the point that says: miss + a·(change in lower) + b·(change in upper) = 0.

    Since a·lower + b·upper = (a + b)·lower + b·height, it has a + b for its `ones` and b for its g.
    """
    a, b = miss.gradient[PLATEAUS]
    extra = Points(a * params[LOWER] + b * params[UPPER] - miss.amount, b, a + b, miss.weight)
    joined = np.empty((len(points), len(points.g) + 1, len(b)))
    for whole, readings, last in zip(joined, points, extra, strict=True):
        whole[:-1], whole[-1] = readings, last
    return Points(*joined)
