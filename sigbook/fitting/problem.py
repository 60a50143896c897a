"""A batch of fitting problems, in the scaled units in which they are solved.

Points run down the first axis and problems along the last. An array whose last axis has length 1
is shared by all of the problems.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..kernels import Array
from .noise import Noise

FAR = -1e12  # stands for the logarithm of a zero dose


class Solution(NamedTuple):
    params: Array  # (P, B)
    cost: Array  # (B,)


def columns(array: Array, which: np.ndarray) -> Array:
    return array if array.shape[-1] == 1 else array.take(which, -1)


def dot(a: Array, b: Array) -> Array:
    """The sum of a·b over the points."""
    if a.shape[-1] < 4 and b.shape[-1] < 4:  # vecdot is the quicker to start, and einsum on a wide batch
        return np.vecdot(a.mT, b.mT)
    return np.einsum("...nb,...nb->...b", a, b)


def append_point(array: Array, value: Array | float) -> Array:
    count = max(array.shape[-1], np.size(value))
    return np.vstack([np.broadcast_to(array, (len(array), count)), np.broadcast_to(value, count)])


@dataclass(frozen=True, kw_only=True)
class Problem:
    t: Array  # the distinct x, scaled and in order
    y: Array  # the mean reading at each
    weights: Array  # and its weight, which is 0 for a missing reading
    noise: Noise
    low: Array  # (P, B): the bounds of the parameters, which coincide for a fixed one
    high: Array
    constraints: tuple[int, ...] = ()  # the points that are demands on the curve and not noisy readings
    totals: int = 0  # this many leading points are running totals: y holds the first, then the increments

    def take(self, which: np.ndarray) -> Self:
        """The problems with these numbers."""
        wide: dict[str, Any] = {
            k: v.take(which, -1) for k, v in vars(self).items() if type(v) is np.ndarray and v.shape[-1] > 1
        }
        return replace(self, **wide) if wide else self

    def pinned(self, t: Array, y: Array, weight: Array) -> Self:
        """Add a point that pulls the curve through (t, y). A large weight makes it a constraint."""
        return replace(
            self,
            t=append_point(self.t, t),
            y=append_point(self.y, y),
            weights=append_point(self.weights, weight),
            constraints=(*self.constraints, len(self.t)),
        )

    def precision(self, mean: Array) -> Array:
        """The weight of each point in least squares, were this the true curve."""
        if self.noise.is_constant:
            return self.weights
        variance = self.noise.variance(mean)
        variance[list(self.constraints)] = 1
        return self.weights / variance

    def cost(self, mean: Array) -> Array:
        terms = self.noise.deviance(self.y, mean)
        for index in self.constraints:
            terms[index] = (self.y[index] - mean[index]) ** 2
        return dot(self.weights, terms)

    def refine(self, starts: Array, tolerance: float, max_steps: int = 200) -> Solution:
        """Descend from one start for each problem."""
        raise NotImplementedError

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        """The curve at t, and its derivatives with respect to the parameters, shaped (P, n, B)."""
        raise NotImplementedError

    def sizes(self, params: Array) -> Array:
        """What counts as a moderate value of each parameter."""
        return np.ones_like(params)

    def observed(self, values: Array) -> Array:
        """What the readings measure, given the curve (or its derivatives) at each t."""
        if not self.totals:
            return values
        values = values.copy()
        values[..., 1 : self.totals, :] = np.diff(values[..., : self.totals, :], axis=-2)
        return values
