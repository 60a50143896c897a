"""Profile-likelihood intervals for what people ask of one fit, in scaled units.

A parameter is held by closing its bounds, and an ECp by making it the center of the same curves.
The curve's height at some x, the x at some height, and an ECp when the center has bounds of its own,
are held by one extra data point with a large weight. Giving that point the weight of an ordinary
reading instead yields the interval for a new reading.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ..curves import COMMON, Recentered
from ..inputs import check_level
from ..kernels import Array
from .estimate import Estimate
from .problem import FAR, Problem, Solution, dot
from .profile import Ends, find_ends
from .projection import CurveProblem
from .refits import Refitter
from .search import MANY_POINTS
from .starts import best_of_each_level, binned

INFINITE = 1e5  # in scaled units, where the data span about 2


class Intervals:
    """Every method returns the low ends and the high ends, as two rows."""

    def __init__(self, estimate: Estimate, level: float) -> None:
        check_level(level)
        self.estimate, self.errors, self.level = estimate, estimate.errors, level
        self.quantile = stdtrit(min(self.errors.df[0], 1e9), (1 + level) / 2)
        problem, self.best = estimate.problem, Solution(estimate.best.params, estimate.best.cost)
        if isinstance(problem, CurveProblem) and len(problem.t) > MANY_POINTS and not problem.totals:
            # Binning shifts every cost by nearly the same amount.
            problem = binned(problem, MANY_POINTS // 4, around=self.best.params[3, 0])
            self.best = problem.refine(self.best.params, 1e-12)
        self.problem = problem

    def parameters(self, indices: np.ndarray) -> Array:
        return self._held(indices, np.eye(len(self.problem.low))[:, indices])

    def _held(self, indices: np.ndarray, gradients: Array) -> Array:
        """Profile the problem's parameters, which have these gradients in the parameters of the fit."""
        problem, origin = self.problem, self.best.params[indices, 0]
        low, high = problem.low[indices, 0], problem.high[indices, 0]
        size = problem.sizes(self.best.params)[indices, 0]
        limits = np.array([np.maximum(low, -INFINITE * size), np.minimum(high, INFINITE * size)])
        beyond = np.array([low, high])
        kinds = np.array(self.estimate.kinds)[indices]
        s_curve = isinstance(problem, CurveProblem)
        if s_curve:
            self._mind_the_limits(kinds, origin, limits, beyond)

        def hold(values: Array, which: np.ndarray) -> Problem:
            low, high = problem.low.repeat(len(which), 1), problem.high.repeat(len(which), 1)
            place = indices[which % len(indices)], np.arange(len(which))
            low[place] = high[place] = values
            return replace(problem, low=low, high=high)

        centers = s_curve & (kinds == "center")
        light_tails = isinstance(problem, CurveProblem) and not problem.curve.heavy_tails.any()
        found = self._find(hold, origin, gradients, limits, size, centers, can_run_off=centers & light_tails)
        values = self.estimate.verdict.values[indices, 0]
        endless = np.isinf(found) | (values == [[-np.inf], [np.inf]]) & ~np.isnan(found)
        return np.where(endless, beyond, found)

    def heights(self, t: Array, readings: float = np.inf) -> Array:
        """The curve at t, or the mean of so many new readings there."""
        mean, gradients = self._curve(t)
        weight, spread = self._pin(mean, gradients, readings)

        def hold(values: Array, which: np.ndarray) -> Problem:
            return self.problem.pinned(t[which % len(t)], values, weight[which % len(t)])

        noise = self.problem.noise
        low, high = (-np.inf, np.inf) if self.problem.totals else (noise.low, noise.high)
        size = (
            1 + abs(mean) if isinstance(self.problem, CurveProblem) else abs(self.problem.y).max() + abs(mean)
        )
        limits = np.array([np.maximum(low, -1e3 * INFINITE * size), np.minimum(high, 1e3 * INFINITE * size)])
        return self._find(hold, mean, gradients, limits, size, False, spread).clip(low, high)

    def crossings(self, t: Array, readings: float = np.inf) -> Array:
        """Where the curve has the best curve's height at t, if that is a mean of so many readings."""
        mean, gradients = self._curve(t)
        weight, spread = self._pin(mean, gradients, readings)
        return self._places(
            lambda values, k: self.problem.pinned(values, mean[k], weight[k]), t, gradients, spread
        )

    def fractions(self, t: Array, level: Array) -> Array:
        """Where the curve is the fraction `level` of the way up, as the best curve is at t."""
        problem = self.problem
        assert isinstance(problem, CurveProblem)
        mean, gradients = self._curve(t)
        gradients[:2] = 0
        if np.isinf([problem.low[3], problem.high[3]]).all():
            places = zip(t, level, (gradients / -gradients[3]).T, strict=True)
            return np.hstack([self._as_center(*place) for place in places])
        weight, _ = self._pin(mean, gradients, np.inf)
        return self._places(
            lambda values, k: problem.reaching(values, level[k], weight[k]), t, gradients, 0.0
        )

    def _as_center(self, t: float, level: float, gradient: Array) -> Array:
        """Measure the same curves from the place where they have this level, and profile that center."""
        assert isinstance(self.problem, CurveProblem)
        moved, params = Intervals(self.estimate, self.level), self.best.params.copy()
        params[3] = t
        moved.problem = replace(self.problem, curve=Recentered(self.problem.curve.g, level=level))
        moved.best = Solution(params, self.best.cost)
        return moved._held(np.array([3]), gradient[:, None])

    def _places(
        self, hold: Callable[[Array, np.ndarray], Problem], t: Array, gradients: Array, spread: Array | float
    ) -> Array:
        slope = -self._curve(t)[1][3]  # moving along x is moving the center the other way
        limits = INFINITE * np.array([[-1.0], [1.0]]) + 0 * t
        return self._find(
            lambda values, which: hold(values, which % len(t)),
            t,
            gradients / slope,
            limits,
            1.0,
            True,
            spread / slope**2,
        )

    def _curve(self, t: Array) -> tuple[Array, Array]:
        mean, jacobian = self.estimate.best.jacobian(self.problem, t[:, None])
        return mean[:, 0], jacobian[:, :, 0]

    def _pin(self, mean: Array, gradients: Array, readings: float) -> tuple[Array, Array]:
        """The weight of the extra point, and the variance of the new readings (per unit of dispersion)."""
        problem, estimate = self.problem, self.estimate
        total = estimate.problem.weights[len(problem.constraints) :].sum()
        new = mean - self.best.params[0] if problem.totals else mean
        variance = problem.noise.variance(new[:, None])[:, 0] + 0 * mean
        spread = (
            variance
            * estimate.pooled.count
            / total
            / readings
            * (self.errors.dispersion / self.errors.inflation)
        )
        known = self._variance(self.errors.unit_covariance, gradients).clip(
            1e-8 * variance / total, variance / total
        )
        return 1 / np.maximum(spread, 1e-4 * known), spread

    @staticmethod
    def _variance(covariance: Array, gradients: Array) -> Array:
        return abs(dot(covariance[:, :, 0] @ gradients, gradients))

    def _find(
        self,
        hold: Callable[[Array, np.ndarray], Problem],
        origin: Array,
        gradients: Array,
        limits: Array,
        size: Array | float,
        slides: np.ndarray | bool,
        spread: Array | float = 0.0,
        can_run_off: np.ndarray | bool = False,
    ) -> Array:
        errors, sides = self.errors, np.array([[-1.0], [1.0]])
        if not np.isfinite(
            self.quantile * errors.inflation[0]
        ):  # nothing is known of the noise, or it is withheld
            return sides * origin * np.nan if errors.correlation[0] else sides * np.inf + 0 * origin
        variance = self._variance(errors.covariance, gradients) + spread * errors.inflation
        inflation = variance / (self._variance(errors.unit_covariance, gradients) + spread)
        inflation = np.where(
            (inflation > 0) & (self.estimate.verdict.status == 0), inflation, errors.inflation
        )
        allowance = np.maximum(self.quantile**2 * inflation, 1e-12 * self.best.cost + 1e-26)
        stride = self.quantile * np.sqrt(variance)
        # A step's center has a tiny standard error, which says nothing of its interval.
        least = 1e-3 * slides * (self.estimate.verdict.status > 0)
        usable = gradients.any(0) & (least < stride) & (stride < np.inf)
        stride = sides * np.where(usable, stride, 0.1 * size)
        columns = np.broadcast_arrays(origin, stride, limits, allowance, size, slides, can_run_off)
        ends = Ends(*(column.ravel() for column in columns))
        return find_ends(ends, Refitter(hold, self.best, self._others)).reshape(2, -1)

    @cached_property
    def _threshold(self) -> float:
        return self.best.cost[0] + self.quantile**2 * self.errors.inflation[0]

    @cached_property
    def _others(self) -> Array:
        """Plausible curves from the grid. They keep a refit from missing another valley."""
        problem = self.problem
        if not isinstance(problem, CurveProblem):
            return np.empty((len(problem.low), 0))
        trials, best, _ = best_of_each_level(problem)
        nearby = np.unique((best.ravel()[:, None] + np.arange(-6, 7, 2)).clip(0, trials.shape[1] - 1))
        found = problem.refine(np.vstack([np.zeros((2, len(nearby))), trials[:, nearby]]), 0, max_steps=0)
        plausible = np.flatnonzero(found.cost < 2 * self._threshold - self.best.cost)
        return found.params[:, plausible[:: len(plausible) // 32 + 1]]

    def _mind_the_limits(self, kinds: np.ndarray, origin: Array, limits: Array, beyond: Array) -> None:
        """Adjust the search for what is special about S-curves."""
        problem, rate = self.problem, kinds == "rate"
        beyond[0, kinds == "upper"] = problem.low[:2].max()  # lower ≤ upper
        beyond[1, kinds == "lower"] = problem.high[:2].min()
        t = problem.t[problem.t > FAR]
        steepest = 1e3 / np.diff(t).min(initial=1.0)
        limits[:, rate] = beyond[:, rate].clip(-steepest, steepest)
        origin[rate] = origin[rate].clip(-steepest, steepest)  # a step's rate is any huge number
        shapes = ~np.isin(kinds, COMMON)
        limits[:, shapes] = beyond[:, shapes].clip(-1e3, 1e3)
        level = dot(problem.weights, problem.y) / problem.weights.sum(0) + 0 * problem.y
        could_be_flat = problem.low[0] <= level[0] <= problem.high[1] and not problem.constraints
        if could_be_flat and problem.cost(level) <= self._threshold and not problem.totals:
            # A curve that bends far from the data is flat there, whatever its other parameters.
            limits[0, kinds != "upper"], limits[1, kinds != "lower"] = (
                origin[kinds != "upper"],
                origin[kinds != "lower"],
            )
        elif rate.any():  # the rate cannot change sign without passing through a flat line
            side = int(origin[rate][0] < 0)
            if beyond[0, rate] < 0 < beyond[1, rate]:
                limits[side, rate], beyond[side, rate] = 1e-4 * np.sign(origin[rate]), 0
