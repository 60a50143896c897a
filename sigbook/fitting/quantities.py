"""The things that can be estimated: each is a function of the parameters, in scaled units.

To add one, write a class with an `at` method, and give it a name in `naming`. The profile needs no more.
A quantity may stand for several of its kind, such as the heights at many x. Its arrays then have an entry
for each, and they are sought together.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..curves import CENTER, LOWER, PLATEAUS, RATE, SHAPES, UPPER, Curve
from ..kernels import Array
from . import landmarks
from .estimate import Estimate
from .problem import Problem, take_columns


class Value(NamedTuple):
    """A function of the parameters and its derivatives, for each of B curves."""

    value: Array  # (B,)
    gradient: Array  # (P, B)


@dataclass(frozen=True)
class Quantity:
    """A function of the parameters. Only `at` must be supplied: the rest have defaults that are safe."""

    @property
    def is_reading(self) -> bool:
        """Is it read off the curve at some x or y, as a measurement could be?"""
        return isinstance(self, Height | Crossing)

    @property
    def has_poles(self) -> bool:
        """Can finite parameters make it infinite?"""
        return not isinstance(self, Parameters | Height | MaxSlope)

    @property
    def is_linear(self) -> bool:
        """Is `miss` linear in the plateaus?"""
        return True

    def at(self, params: Array) -> Value:
        """The quantity for each column of parameters."""
        raise NotImplementedError

    def miss(self, params: Array, target: Array) -> Value:
        """A function that is 0 just when the quantity is on its target."""
        value, gradient = self.at(params)
        return Value(value - target, gradient)

    def __len__(self) -> int:
        """How many quantities it stands for."""
        return max((array.shape[-1] for array in vars(self).values() if type(array) is np.ndarray), default=1)

    def take(self, which: np.ndarray) -> Self:
        """Those of them with these numbers."""
        return take_columns(self, which)

    def at_best(self, estimate: Estimate) -> Value:
        """For the best curve that the solver found, even if that is only one of many."""
        return self.at(estimate.best.params.repeat(len(self), 1))

    def reported(self, estimate: Estimate) -> Array:
        """For the user: NaN or infinite, if the data do not determine it."""
        return self.at(estimate.verdict.values.repeat(len(self), 1)).value

    def is_determined(self, estimate: Estimate) -> np.ndarray:
        """Do the data determine all that it depends on? They always determine the curve's heights."""
        is_finite = np.isfinite(estimate.verdict.values[:, 0])
        return np.full(len(self), self.is_reading or is_finite[self.uses(len(is_finite))].all())

    def uses(self, count: int) -> np.ndarray:
        """On which of so many parameters does it depend?"""
        return np.ones(count, bool)

    def place(self, target: Array) -> Array | None:
        """The x that it is about when it has this value, if there is one."""
        return target if isinstance(self, Place | Crossing) else self.t if isinstance(self, Height) else None

    def size(self, estimate: Estimate) -> Array:
        """What counts as a moderate value."""
        return np.ones(len(self))

    def reading_variance(self, estimate: Estimate) -> Array:
        """If it is a reading, the variance of one measurement of it, per unit of dispersion."""
        raise NotImplementedError


@dataclass(frozen=True)
class Parameters(Quantity):
    """The parameters with these numbers."""

    indices: np.ndarray

    def at(self, params: Array) -> Value:
        indices = np.broadcast_to(self.indices, params.shape[1])
        return Value(params[indices, np.arange(len(indices))], np.eye(len(params))[:, indices])

    def is_determined(self, estimate: Estimate) -> np.ndarray:
        return np.isfinite(self.reported(estimate))

    def uses(self, count: int) -> np.ndarray:
        return np.isin(np.arange(count), self.indices)

    def size(self, estimate: Estimate) -> Array:
        return estimate.problem.sizes(estimate.best.params)[self.indices, 0]


@dataclass(frozen=True)
class Difference(Quantity):
    """One parameter less another. For two centers on a log axis, that is the logarithm of their ratio."""

    index: int
    reference: int

    def at(self, params: Array) -> Value:
        gradient = np.zeros_like(params)
        gradient[self.index], gradient[self.reference] = 1, -1
        return Value(params[self.index] - params[self.reference], gradient)

    def uses(self, count: int) -> np.ndarray:
        return np.isin(np.arange(count), [self.index, self.reference])


@dataclass(frozen=True)
class MaxSlope(Quantity):
    """The slope at the steepest point, which is negative for a falling curve."""

    curve: Curve

    def at(self, params: Array) -> Value:
        height, rate = params[UPPER] - params[LOWER], params[RATE]
        slope, by_shapes = landmarks.steepest_slope(self.curve, params[SHAPES])
        gradient = np.zeros_like(params)
        gradient[LOWER], gradient[UPPER] = -rate * slope, rate * slope
        gradient[RATE], gradient[SHAPES] = height * slope, height * rate * by_shapes
        return Value(height * rate * slope, gradient)

    def uses(self, count: int) -> np.ndarray:
        return np.arange(count) != CENTER


@dataclass(frozen=True)
class Place(Quantity):
    """The x at which u = rate·(x − center) is at some landmark of g."""

    curve: Curve

    def landmark(self, shapes: Array, rising: np.ndarray) -> tuple[Array, Array]:
        """That u for each curve, and its derivatives with respect to the shapes."""
        raise NotImplementedError

    def at(self, params: Array) -> Value:
        rate = params[RATE]
        u, by_shapes = self.landmark(params[SHAPES], rate > 0)
        gradient = np.zeros_like(params)
        gradient[RATE], gradient[CENTER], gradient[SHAPES] = -u / rate**2, 1, by_shapes / rate
        return Value(params[CENTER] + u / rate, gradient)

    def reported(self, estimate: Estimate) -> Array:
        return np.where(self.is_determined(estimate), super().reported(estimate), np.nan)

    def uses(self, count: int) -> np.ndarray:
        used = np.ones(count, bool)
        used[PLATEAUS] = False
        return used


@dataclass(frozen=True)
class Effective(Place):
    """An ECp: where the curve has made this share of its move. A falling curve starts from g = 1."""

    share: Array

    def landmark(self, shapes: Array, rising: np.ndarray) -> tuple[Array, Array]:
        return landmarks.place_of_level(self.curve, shapes, np.where(rising, self.share, 1 - self.share))


@dataclass(frozen=True)
class Lag(Place):
    """Where the steepest tangent meets the plateau from which the curve starts."""

    def landmark(self, shapes: Array, rising: np.ndarray) -> tuple[Array, Array]:
        return landmarks.foot_of_tangent(self.curve, shapes, np.where(rising, 0.0, 1.0))


@dataclass(frozen=True)
class Height(Quantity):
    """The model at t."""

    model: Problem
    t: Array

    def at(self, params: Array) -> Value:
        mean, jacobian = self.model.jacobian(params, self.t[None, :])
        return Value(mean[0], jacobian[:, 0])

    def at_best(self, estimate: Estimate) -> Value:
        """The best curve may be a limit, which has heights but no parameters."""
        mean, jacobian = estimate.best.jacobian(self.model, self.t[:, None])
        return Value(mean[:, 0], jacobian[:, :, 0])

    def reported(self, estimate: Estimate) -> Array:
        return self.at_best(estimate).value

    def size(self, estimate: Estimate) -> Array:
        return (abs(estimate.problem.y).max() or 1.0) + abs(self.reported(estimate))

    def reading_variance(self, estimate: Estimate) -> Array:
        problem, mean = estimate.problem, self.reported(estimate)
        if problem.totals:  # a total varies as the count that has been added to it
            mean = mean - estimate.best.params[LOWER]
        if problem.noise.counts:
            # A mean of 0 has no variance, but the data cannot tell it from one count among all the readings.
            one_count = estimate.errors.dispersion / np.delete(problem.weights, problem.constraints).sum()
            mean = mean.clip(problem.noise.low + one_count, problem.noise.high - one_count)
        return np.broadcast_to(problem.noise.variance(mean[:, None])[:, 0], len(mean))


@dataclass(frozen=True)
class Crossing(Quantity):
    """The x at which the curve has the height y. The best curve has it at t, with this slope."""

    model: Problem
    t: Array
    y: Array
    slope: Array

    @classmethod
    def near(cls, estimate: Estimate, t: Array) -> Self:
        """Where other curves have the heights that the best one has at t."""
        y, next_y = (Height(estimate.problem, at).reported(estimate) for at in (t, t + landmarks.NUDGE))
        return cls(estimate.problem, t, y, (next_y - y) / landmarks.NUDGE)

    def at(self, params: Array) -> Value:
        """It has no formula, and is known only through `miss`."""
        return Value(np.full(params.shape[1], np.nan), np.full(params.shape, np.nan))

    def miss(self, params: Array, target: Array) -> Value:
        """There is no need to find the crossing: see how far the curve is from y at the target."""
        height, gradient = Height(self.model, target).at(params)
        return Value((self.y - height) / self.slope, -gradient / self.slope)

    def at_best(self, estimate: Estimate) -> Value:
        return Value(self.t, -Height(self.model, self.t).at_best(estimate).gradient / self.slope)

    def reported(self, estimate: Estimate) -> Array:
        return self.t

    def reading_variance(self, estimate: Estimate) -> Array:
        return Height(self.model, self.t).reading_variance(estimate) / self.slope**2


@dataclass(frozen=True)
class OfGroup(Quantity):
    """A quantity of one group's curve, as a function of the parameters of all the groups."""

    own: Quantity
    alone: Estimate  # the group's part of the fit
    slots: tuple[int, ...]  # where its parameters stand among them all

    @property
    def is_reading(self) -> bool:
        return self.own.is_reading

    def _spread(self, own: Value, count: int) -> Value:
        """The same value, with its gradient along all `count` parameters."""
        gradient = np.zeros((count, own.gradient.shape[1]))
        gradient[list(self.slots)] = own.gradient
        return Value(own.value, gradient)

    def at(self, params: Array) -> Value:
        return self._spread(self.own.at(params[list(self.slots)]), len(params))

    def __len__(self) -> int:
        return len(self.own)

    def take(self, which: np.ndarray) -> Self:
        return replace(self, own=self.own.take(which))

    def reported(self, estimate: Estimate) -> Array:
        return self.own.reported(self.alone)

    def uses(self, count: int) -> np.ndarray:
        return np.isin(np.arange(count), np.array(self.slots)[self.own.uses(len(self.slots))])

    def place(self, target: Array) -> Array | None:
        return self.own.place(target)

    def size(self, estimate: Estimate) -> Array:
        return self.own.size(self.alone)

    def reading_variance(self, estimate: Estimate) -> Array:
        return self.own.reading_variance(self.alone)
