"""The readings of all the individuals, and how well given parameters explain each one's.

The search runs in coordinates that may be any real number. Most parameters are their own coordinate, in
scaled units. One that varies by factors is the exponential of its coordinate. A shape that is shared and
cannot be negative is the square of its coordinate, so that 0 is an ordinary point and not an edge.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..curves import UPPER
from ..fitting.problem import Problem
from ..kernels import Array
from .groups import Groups
from .scatter import Normal

STRAY = 1e-4  # added to an expected count, so that one late case is unlikely but not impossible


@dataclass(frozen=True)
class Coordinates:
    """From a coordinate for each free parameter to all the parameters, and back.

    >>> space = Coordinates(np.array([0.0, 2.0]), np.array([1]), np.array([True]), np.array([False]))
    >>> space.params(np.log([[3.0]]))[0].round(6).tolist()
    [[0.0], [6.0]]
    """

    base: Array  # every parameter: its fixed value, or its start
    free: np.ndarray  # which of them have coordinates
    exponential: np.ndarray  # for each coordinate
    squared: np.ndarray

    def start(self) -> Array:
        """The coordinates of `base`."""
        values = self.base[self.free]
        return np.where(self.exponential, 0, np.where(self.squared, np.sqrt(abs(values)), values))

    def params(self, points: Array) -> tuple[Array, Array]:
        """The parameters at each column of `points`, and the derivatives of the free ones."""
        values, slopes = points.copy(), np.ones_like(points)
        grown = self.base[self.free][self.exponential, None] * np.exp(points[self.exponential])
        values[self.exponential] = slopes[self.exponential] = grown
        values[self.squared], slopes[self.squared] = points[self.squared] ** 2, 2 * points[self.squared]
        params = self.base[:, None].repeat(points.shape[1], 1)
        params[self.free] = values
        return params, slopes


class Misfit(NamedTuple):
    """For each of B individuals, with P coordinates."""

    cost: Array  # (B,)
    gradient: Array  # (B, P)
    information: Array  # (B, P, P): JᵀWJ, the expected Hessian


@dataclass(frozen=True)
class Panel:
    """With `increments`, each y is the curve's rise since the individual's previous t, or since the start."""

    groups: Groups
    t: Array
    y: Array
    weights: Array
    problem: Problem  # the pooled problem, which evaluates the curve
    space: Coordinates
    scatter: Normal
    increments: bool

    def take(self, which: np.ndarray) -> "Panel":
        """The individuals with these numbers, which are in order."""
        if len(which) == len(self.groups.sizes):
            return self
        groups, rows = self.groups.take(which)
        return replace(self, groups=groups, t=self.t[rows], y=self.y[rows], weights=self.weights[rows])

    def expected(self, points: Array) -> tuple[Array, Array]:
        """What each reading should be, and its derivatives, from each individual's row of coordinates."""
        params, slopes = self.space.params(points.T)
        mean, jacobian = self.problem.jacobian(self.groups.repeat(params), self.t)
        jacobian = jacobian[self.space.free] * self.groups.repeat(slopes)
        if self.increments:
            return np.maximum(self._rises(mean), 0) + STRAY, self._rises(jacobian)
        return mean, jacobian

    def progress(self, points: Array) -> Array:
        """g at each reading: how far it lies along its individual's way from `lower` to `upper`."""
        params = self.groups.repeat(self.space.params(points.T)[0])
        return self.problem.jacobian(params, self.t)[1][UPPER]

    def _rises(self, values: Array) -> Array:
        rises = np.diff(values, prepend=0)
        rises[..., self.groups.firsts] = values[..., self.groups.firsts]
        return rises

    def misfit(self, points: Array, nu: float) -> Misfit:
        """Each individual's misfit, with its gradient and its expected Hessian."""
        mean, jacobian = self.expected(points)
        cost, slope, precision = self.scatter.misfit(self.y, mean, self.weights, nu)
        total = self.groups.total
        information = np.array([total(jacobian * row) for row in jacobian * precision])
        return Misfit(total(cost), total(jacobian * slope).T, information.T)
