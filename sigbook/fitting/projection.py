"""Fitting an S-curve by variable projection.

At every trial rate and center the two plateaus are solved exactly, so the solver searches in two
dimensions instead of four. Its curvature is JᵀJ after removing from J whatever a change of the
plateaus could do as well (Kaufman's form).

Inside the solver, u = offset + rate·(t − center). Normally the center stays at 0 and the offset moves,
because the valleys that lead to a step or to an exponential are then straight. When the center
has bounds, it moves and the offset stays at 0.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..curves import Curve
from ..kernels import Array
from ..levenberg_marquardt import Local, in_slices, minimise
from .plateaus import RIDGE, Sums, best_plateaus
from .problem import Problem, Solution, dot

CACHE = 40_000  # how many numbers an array may hold, for the inner loop to stay in the processor's cache


@dataclass(frozen=True, kw_only=True)
class CurveProblem(Problem):
    """The parameters are lower, upper, rate, center, and then the curve's shapes."""

    curve: Curve
    level: Array | None = None  # if given, the last point demands that g be this, whatever the plateaus

    def reaching(self, t: Array, level: Array, weight: Array) -> Self:
        """Add the demand that the curve be the fraction `level` of the way up at t."""
        return replace(self.pinned(t, np.zeros(1), weight), level=level)

    def plateau_box(self) -> tuple[Array, Array] | None:
        low, high = self.low[:2], self.high[:2]
        return (low, high) if np.isfinite(low).any() or np.isfinite(high).any() else None

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        return self.curve.jacobian(params, t)

    def refine(self, starts: Array, tolerance: float, max_steps: int = 200) -> Solution:
        # Rows: offset, rate, center, shapes. The offset takes the place of the upper plateau.
        low, high = (np.broadcast_to(bound[1:], starts[1:].shape).copy() for bound in (self.low, self.high))
        point = starts[1:].clip(low, high)
        loose = np.isinf(low[2]) & np.isinf(high[2])
        point[0], point[2] = np.where(loose, -point[1] * point[2], 0), np.where(loose, 0, point[2])
        high[0] = np.where(loose, np.inf, 0)
        low[0], low[2, loose], high[2, loose] = -high[0], 0, 0
        moving = np.flatnonzero((low < high).any(1))
        projector, width = self._projector(moving), max(1, CACHE // len(self.t))

        def evaluate(trial: Array, which: np.ndarray) -> Local:
            full = point.take(which, 1)
            full[moving] = trial
            return projector.local(full, which)

        low, high = low[moving], high[moving]
        box = (low, high) if np.isfinite(low).any() or np.isfinite(high).any() else (None, None)
        sliced, negligible = in_slices(evaluate, width), 1e-30 * len(self.t)
        found = minimise(sliced, point[moving], box[0], box[1], tolerance, negligible, max_steps)
        point[moving] = found.point
        point[2] -= point[0] / np.where(point[1] == 0, 1e-300, point[1])
        return Solution(
            np.concatenate([found.extra, point[1:]]), np.where(found.cost >= -1, found.cost, np.inf)
        )

    def _projector(self, moving: np.ndarray) -> "Projector":
        ones = self.observed(np.ones((len(self.t), 1)))
        if self.level is not None:
            ones[-1] = 0
        plain = self.noise.is_constant and ones.all() and (self.weights == 1).all()
        return Projector(self, moving.tolist(), ones, bool(plain), self.plateau_box())


@dataclass(frozen=True)
class Projector:
    """The inner loop. What the readings measure is lower·ones + height·g."""

    problem: CurveProblem
    moving: list[int]
    ones: Array
    plain: bool  # there are no weights and `ones` is all ones, so neither needs multiplying by
    box: tuple[Array, Array] | None

    def local(self, point: Array, which: np.ndarray) -> Local:
        problem = self.problem.take(which)
        box = None if self.box is None else (problem.low[:2], problem.high[:2])
        g, jacobian = self._shape(problem, point)

        if problem.noise.is_constant:
            line = self._regress(problem.y, g, problem.weights, box)
            cost = dot(line.residual, line.residual)
        else:  # the weights depend on the curve, so regress and reweight until they settle
            mean = 0.9 * problem.y + 0.1 * problem.noise.inside(np.median(problem.y, axis=0))
            for _ in range(15):
                line = self._regress(problem.y, g, problem.precision(mean), box)
                mean, before = line.lower * self.ones + (line.upper - line.lower) * g, mean
                if not (abs(mean - before) > 1e-8 * abs(mean) + 1e-13).any():
                    break
            cost = problem.cost(mean)

        if not self.plain:
            jacobian *= line.root
        sums, height = line.sums, line.upper - line.lower
        along_ones, along_g = dot(jacobian, line.ones), dot(jacobian, line.centred)
        curvature = np.einsum("inb,jnb->ijb", jacobian, jacobian)
        gg = sums.gg + RIDGE * sums.weight
        if box is None:
            curvature -= along_ones * along_ones[:, None] / sums.weight + along_g * along_g[:, None] / gg
        else:  # a plateau that is held at a bound absorbs nothing
            lower_free, upper_free = (box[0] < [line.lower, line.upper]) & (box[1] > [line.lower, line.upper])
            lever = np.where(lower_free, np.where(upper_free, 0, sums.g_mean - 1), sums.g_mean)
            along = along_g + lever * along_ones
            curvature -= (lower_free & upper_free) * along_ones * along_ones[:, None] / sums.weight
            curvature -= (lower_free | upper_free) * along * along[:, None] / (gg + sums.weight * lever**2)
        gradient = -height * dot(jacobian, line.residual)
        return Local(cost, gradient, height**2 * curvature, np.array([line.lower, line.upper]))

    def _shape(self, problem: CurveProblem, point: Array) -> tuple[Array, Array]:
        """g, and its derivatives with respect to the moving parameters."""
        offset, rate, center = point[:3]
        distance = problem.t - center if center.any() else problem.t
        u = rate * distance
        u += offset
        g, slope = problem.curve.evaluate(u, point[3:])
        shapes = problem.curve.shape_derivatives(u, point[3:])
        jacobian = np.empty((len(self.moving), *g.shape))
        for row, index in zip(jacobian, self.moving, strict=True):
            if index < 3:
                np.multiply(slope, (1, distance, -rate)[index], out=row)
            else:
                row[:] = shapes[index - 3]
        if problem.level is not None:
            g[-1] -= problem.level
        return problem.observed(g), problem.observed(jacobian)

    def _regress(self, y: Array, g: Array, weights: Array, box: tuple[Array, Array] | None) -> "Line":
        """Regress y on g. Every vector is first multiplied by the root of the weights."""
        root = ones = self.ones
        if not self.plain:
            root = np.sqrt(weights)
            y, g, ones = root * y, root * g, root * ones
        weight = dot(ones, ones)
        g_mean, y_mean = dot(g, ones) / weight, dot(y, ones) / weight
        centred = g - (g_mean if self.plain else g_mean * ones)
        y = y - (y_mean if self.plain else y_mean * ones)
        sums = Sums(weight, g_mean, y_mean, dot(centred, centred), dot(centred, y))
        lower, upper = best_plateaus(sums, box)
        residual = y - (upper - lower) * centred
        if box is not None:
            residual += (y_mean - lower - (upper - lower) * g_mean) * ones
        return Line(lower, upper, sums, root, ones, centred, residual)


class Line(NamedTuple):
    lower: Array
    upper: Array
    sums: Sums
    root: Array
    ones: Array
    centred: Array
    residual: Array
