"""The profile-likelihood interval of any quantity, in scaled units.

An interval holds every value that the quantity takes on some plausible curve: one whose cost exceeds the
least by no more than an allowance. Chapter 5 derives it. This module sets the search up,

    how much may the cost rise?          `_allowance`
    how is the quantity held?            `_holder`, and `demand`
    how far out need we look?            `ranges`

and `profile` then finds the ends. Parameters, ECps, ratios, bands and readings off a standard curve all
come through here.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ..curves import CENTER
from ..inputs import check_level
from ..kernels import TINY, Array
from .curve_problem import CurveProblem
from .demand import Demand
from .estimate import Estimate
from .problem import Problem, Solution, dot
from .profile import Ends, find_ends
from .quantities import Crossing, OfGroup, Parameters, Quantity
from .ranges import search_range
from .refits import Hold, Part, Refitter, plausible_curves
from .search import MANY_POINTS
from .starts import binned
from .verdict import NOT_S_SHAPED

SIDES = np.array([[-1.0], [1.0]])  # the low ends, and the high ones
BINS_FOR_PROFILE = 1024  # enough that binning shifts every plausible curve's cost by nearly the same amount
LEAST_ALLOWANCE = 1e-26  # data that fit exactly get this much, so that rounding errors do not decide an end
BLIND_STRIDE = 0.1  # the first step out, as a share of the quantity's size, where it has no standard error
# A held quantity that misses its target is charged miss² ÷ (SLACK × its unit variance). That widens the
# interval by the fraction SLACK/2. A firmer hold would leave the solver too narrow a valley.
SLACK = 1e-4
FIRMEST = 1e-8  # the least variance that is believed, as a share of that of the mean of all the readings
# The parameter to solve for is the first kind here that is free. The plateaus and the center come first,
# since most quantities are linear in them. Last come shapes, and the parameters of other models.
PIVOT_ORDER = (("lower", "upper"), ("center",), ("rate",))


class Profile:
    """The profiles of one fit, at one level of confidence.

    For a fit of several groups, `parts` are the curves that the refits must take special care over.
    """

    def __init__(self, estimate: Estimate, level: float, parts: Sequence[Part] = ()) -> None:
        check_level(level)
        self.estimate, self.errors = estimate, estimate.errors
        self.tail = (1 + level) / 2
        problem, self.best = estimate.problem, Solution(estimate.best.params, estimate.best.cost)
        if isinstance(problem, CurveProblem):
            if len(problem.t) > MANY_POINTS and not problem.totals:
                problem = binned(problem, BINS_FOR_PROFILE, around=self.best.params[CENTER, 0])
                self.best = problem.refine(self.best.params, tolerance=0)
            parts = [Part(problem, np.arange(len(problem.low)))]
        self.problem, self.parts = problem, parts
        self._values = estimate.verdict.values[parts[0].rows] if parts else estimate.verdict.values

    def ends(self, quantity: Quantity, readings: float = np.inf) -> Array:
        """The low ends and the high ends, as two rows.

        With a finite number of `readings`, the interval also allows for the noise of a mean of so many.
        """
        has_no_curve = np.isnan(self._values).any()
        if self.errors.is_withheld[0] or (has_no_curve and self.estimate.verdict.status[0] == NOT_S_SHAPED):
            return np.full((2, len(quantity)), np.nan)
        if not np.isfinite(self._rise):  # nothing is known of the noise
            return np.full((2, len(quantity)), SIDES * np.inf)
        best, gradient = quantity.at_best(self.estimate)
        reported, size = quantity.reported(self.estimate), quantity.size(self.estimate)
        if not (quantity.uses(len(gradient)) & self.estimate.free).any() and np.isinf(readings):
            return np.array([best, best])

        # The delta method gives a variance, which guides the search if the data determine the quantity.
        variance, unit_variance, new_variance, quantile = self._uncertainty(quantity, gradient, readings)
        is_determined = quantity.is_determined(self.estimate)
        is_guide = is_determined & (variance > 0) & (variance < np.inf) & np.isfinite(quantile)
        stride = np.where(is_guide, quantile * np.sqrt(variance), BLIND_STRIDE * size)
        allowance = self._allowance(quantile**2 * variance / (unit_variance + new_variance))

        span = search_range(quantity, self.estimate, self.problem, self.parts, self.best.cost[0] + self._rise)
        hold = self._holder(quantity, gradient, np.where(is_determined, unit_variance, np.inf), new_variance)
        columns = np.broadcast_arrays(span.origin(best), SIDES * stride, span.limits, allowance, size)
        refitter = Refitter(hold, quantity, self.best, self.parts, self._others)
        found = find_ends(Ends(*(column.ravel() for column in columns)), refitter).reshape(2, -1)
        is_open = np.isinf(found) | (reported == SIDES * np.inf)
        return np.where(np.isnan(quantile), np.nan, np.where(is_open, span.beyond, found.clip(*span.beyond)))

    @cached_property
    def _rise(self) -> float:
        """The allowance for any quantity: t² times a reading's variance, or a sandwich's worst equivalent."""
        return float(stdtrit(self.errors.df[0], self.tail) ** 2 * self.errors.inflation[0])

    @cached_property
    def _others(self) -> list[Array]:
        return [plausible_curves(part, self.best.params, self._rise) for part in self.parts]

    def _allowance(self, own: Array) -> Array:
        """How far the cost may rise.

        Were it quadratic, a rise of t²·variance ÷ unit variance would be reached at ± t standard errors.
        That is each quantity's `own` allowance. It is the same for all unless the errors are a sandwich.
        A curve that is not determined has no such guide, and gets the allowance of its worst parameter.
        """
        is_guide = (own > 0) & np.isfinite(self._values).all()
        return np.maximum(np.where(is_guide, own, self._rise), LEAST_ALLOWANCE)

    def _uncertainty(self, quantity: Quantity, gradient: Array, readings: float) -> tuple[Array, ...]:
        """By the delta method: the variance, and the unit variances of the fit and of any new readings.

        Last comes Student's t, which is NaN for a quantity whose error cannot be known.
        """
        variance, unit_variance = self.errors.variance(gradient)
        df = np.where(unit_variance > 0, self.errors.df_of(gradient), self.errors.df[0])
        if np.isinf(readings):
            return variance, unit_variance, np.zeros(len(quantity)), stdtrit(df, self.tail)
        # The new readings get the weight that puts their variance in the same proportion as the fit's.
        new = self._variance_of_new(quantity, readings)
        inflation = np.where(variance > 0, variance / unit_variance, self.errors.inflation)
        # Both parts are estimated from the same residuals, so they err together, and it is their relative
        # variances, 2/df, that are averaged.
        df = (variance + new) / (variance / df + new / self.errors.df[0])
        return variance + new, unit_variance, new / inflation, stdtrit(df, self.tail)

    def _variance_of_new(self, quantity: Quantity, readings: float) -> Array:
        """The variance of the mean of so many new readings of average weight, in the quantity's units."""
        weight = readings * self._total_weight / self.estimate.pooled.count
        own, shared = self.errors.of_reading(_height(quantity, self.estimate))
        return quantity.reading_variance(self.estimate) * (own / weight + shared)

    @cached_property
    def _total_weight(self) -> float:
        problem = self.estimate.problem
        return float(np.delete(problem.weights, problem.constraints, axis=0).sum())

    def _holder(self, quantity: Quantity, gradient: Array, unit_variance: Array, new_variance: Array) -> Hold:
        """A function from (values, the numbers of some ends) to problems that hold the quantity there."""
        problem, count = self.problem, len(quantity)
        if isinstance(quantity, Parameters):
            return lambda values, which: _fixing(problem, quantity.indices[which % count], values)

        usable = quantity.uses(len(gradient)) & self.estimate.free
        on_plateaus = bool((usable & np.isin(self.estimate.kinds, PIVOT_ORDER[0])).any())
        pivots, is_exact = self._pivots(usable, gradient), not new_variance.any()
        size, squares = quantity.size(self.estimate), dot(problem.weights, problem.y**2) + TINY
        one_reading = quantity.reading_variance(self.estimate) if quantity.is_reading else None

        def hold(values: Array, which: np.ndarray) -> Problem:
            each = which % count
            # All the readings together could not tell the quantity much better than this.
            if one_reading is None:
                direct = (np.maximum(size[each], 1) + abs(values)) ** 2 / squares
            else:
                direct = one_reading[each] / self._total_weight
            slack = SLACK * np.fmin(unit_variance[each], direct).clip(FIRMEST * direct)
            weight = 1 / np.maximum(new_variance[each], slack)
            return replace(
                problem,
                demand=Demand(quantity.take(each), values, weight, pivots[:, each], on_plateaus, is_exact),
            )

        return hold

    def _pivots(self, usable: np.ndarray, gradient: Array) -> np.ndarray:
        """A row for each kind of parameter that is usable: the one of that kind that counts for most."""
        kinds = [np.isin(self.estimate.kinds, names) for names in PIVOT_ORDER]
        kinds.append(~np.any(kinds, axis=0))
        kinds = [kind for kind in kinds if (usable & kind).any()] or kinds[:1]
        # A parameter counts for more the more room the data leave it. One that is undetermined has most.
        room = np.sqrt(abs(self.errors.unit_covariance.diagonal().T))
        room = np.where(np.isfinite(self.estimate.verdict.values), room, 1 / TINY)
        effect = np.nan_to_num(abs(gradient) * room)
        return np.array([np.where((usable & kind)[:, None], effect, -1).argmax(0) for kind in kinds])


def _fixing(problem: Problem, indices: np.ndarray, values: Array) -> Problem:
    """A parameter is held by closing its bounds."""
    low, high = problem.low.repeat(len(values), 1), problem.high.repeat(len(values), 1)
    each = indices, np.arange(len(values))
    low[each] = high[each] = values
    return replace(problem, low=low, high=high)


def _height(quantity: Quantity, estimate: Estimate) -> Array:
    """The curve's height where a reading is taken."""
    own = quantity.own if isinstance(quantity, OfGroup) else quantity
    return own.y if isinstance(own, Crossing) else quantity.reported(estimate)
