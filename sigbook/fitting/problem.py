"""A batch of fitting problems, in the scaled units in which they are solved.

Points run down the first axis and problems along the last. An array whose last axis has length 1
is shared by all of the problems. In the shapes below there are n points, P parameters and B problems.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..kernels import Array
from .noise import Noise

if TYPE_CHECKING:
    from .demand import Demand

# This stands for the logarithm of a zero dose: so far out that even the gentlest curve has levelled off.
FAR = -1e12
# A curve that is still moving after so many steps of the solver is on its way to a limit, and the limits
# are tried directly.
MOST_STEPS = 100
LAST_DIGIT = 1e-17  # a tolerance that lets the solver go on until rounding stops it
EXACT = 1e-30  # a cost below this share of Σy² is rounding error, and there is nothing left to gain

# A count of 0 has an estimated variance of 0, and would get all the weight. So each reading is moved
# this share of the way to the mean of them all before its variance is estimated.
PULL_TO_MEAN = 0.1


class Solution(NamedTuple):
    """Where the solver stopped, for each problem."""

    params: Array  # (P, B)
    cost: Array  # (B,)


def columns(array: Array, which: np.ndarray) -> Array:
    """The columns with these numbers. A single column is shared, and stands for them all."""
    return array if array.shape[-1] == 1 else array.take(which, -1)


def take_columns(record: Any, which: np.ndarray) -> Any:
    """A dataclass like this one, with these columns of each of its arrays."""
    wide = {
        k: v.take(which, -1) for k, v in vars(record).items() if type(v) is np.ndarray and v.shape[-1] > 1
    }
    return replace(record, **wide) if wide else record


def dot(a: Array, b: Array) -> Array:
    """The sum of a·b over the points."""
    if a.shape[-1] <= 2 and b.shape[-1] <= 2:  # vecdot is the quicker to start, and einsum on a wide batch
        return np.vecdot(a.mT, b.mT)
    return np.einsum("...nb,...nb->...b", a, b)


def or_infinite(cost: Array) -> Array:
    """A model that is not a number at some point must lose to any other."""
    return np.where(np.isnan(cost), np.inf, cost)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The readings, their noise and the bounds. A subclass says what the model is, and how to fit it."""

    t: Array  # (n, 1): the distinct x, scaled and in order
    y: Array  # (n, B): the mean reading at each
    weights: Array  # and its weight, which is 0 for a missing reading
    noise: Noise
    low: Array  # (P, B): the bounds of the parameters, which coincide for a fixed one
    high: Array
    totals: int = 0  # this many points are running totals: y holds the first, then the increments
    constraints: tuple[int, ...] = ()  # the points that have no noise, as a first total may not
    demand: "Demand | None" = None  # a quantity that a profile is holding

    def take(self, which: np.ndarray) -> Self:
        """The problems with these numbers."""
        taken = take_columns(self, which)
        return taken if self.demand is None else replace(taken, demand=self.demand.take(which))

    def rough_mean(self) -> Array:
        """A stand-in for the curve (n, B), from which to take weights before any curve is known."""
        return (1 - PULL_TO_MEAN) * self.y + PULL_TO_MEAN * self.y.mean(axis=0)

    def with_points(self, y: Array, weights: Array) -> Self:
        """The same problem with other readings and weights, at the same t."""
        return replace(self, y=y, weights=weights)

    def precision(self, mean: Array) -> Array:
        """The weight of each point in least squares, were this the true curve."""
        if self.noise.is_constant:
            return self.weights
        variance = self.noise.variance(mean)
        variance[list(self.constraints)] = 1
        return self.weights / variance

    def cost(self, mean: Array) -> Array:
        """Each problem's deviance, which for constant noise is its weighted sum of squares."""
        terms = self.noise.deviance(self.y, mean)
        for index in self.constraints:
            terms[index] = (self.y[index] - mean[index]) ** 2
        return dot(self.weights, terms)

    def observed(self, values: Array) -> Array:
        """What the readings measure, given the curve (or its derivatives) at each t."""
        if not self.totals:
            return values
        values = values.copy()
        values[..., 1 : self.totals, :] = np.diff(values[..., : self.totals, :], axis=-2)
        return values

    def refine(self, starts: Array, tolerance: float, max_steps: int | None = None) -> Solution:
        """Descend from one start for each problem, until a step promises less than tolerance·cost.

        With max_steps=0 this only prices the starts, once whatever can be solved exactly has been.
        """
        raise NotImplementedError

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        """The curve at t, and its derivatives with respect to the parameters, shaped (P, n, B)."""
        raise NotImplementedError

    def sizes(self, params: Array) -> Array:
        """What counts as a moderate value of each parameter. In scaled units that is 1."""
        return np.ones_like(params)
