"""One call from readings to parameters, errors and a verdict, for one curve or a batch of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from ..curves import Curve
from ..kernels import Array
from . import standard_errors as error_models
from .curve_problem import CurveProblem
from .problem import Problem, dot
from .readings import Pooled, Readings, increments, pool, scale
from .search import Best, search
from .standard_errors import Errors
from .units import Units
from .verdict import STATUSES, Verdict, judge


@dataclass(frozen=True)
class Settings:
    curve: Curve
    box: Array  # the lowest and highest value of each parameter, in the user's units
    start: Array | None = None  # NaN where none is given
    cumulative: bool = False
    independent: bool = False


@dataclass
class Estimate:
    """Everything is in scaled units, with the problems along the last axis, unless it says otherwise."""

    kinds: Sequence[str]  # what each parameter is, which decides its units
    box: Array
    pooled: Pooled
    problem: Problem
    best: Best
    mean: Array  # the curve at each distinct x
    verdict: Verdict
    errors: Errors

    @cached_property
    def free(self) -> np.ndarray:
        return self.box[0] < self.box[1]

    @cached_property
    def at_bound(self) -> np.ndarray:
        values = self.verdict.values
        return (
            self.free[:, None]
            & np.isfinite(values)
            & ((values <= self.problem.low) | (values >= self.problem.high))
        )

    @property
    def cost_unit(self) -> Array:
        return self.pooled.cost_unit(self.problem.noise)

    def unscaled(self, index: int, values: Array) -> Array:
        """Values of one parameter in the user's units. A bound comes back exactly as it was given."""
        (low, high), result = self.box[:, index], self.pooled.units.unscaled(self.kinds[index], values)
        return np.where(
            values <= self.problem.low[index], low, np.where(values >= self.problem.high[index], high, result)
        )

    def params(self) -> Array:
        return np.array([self.unscaled(index, values) for index, values in enumerate(self.verdict.values)])

    def stderr(self) -> Array:
        """In the user's units: 0 for a fixed parameter, NaN for one that is undetermined or on a bound."""
        values, stretch = self.verdict.values, self.pooled.units.stretch
        errors = np.sqrt(abs(self.errors.covariance.diagonal().T))
        errors = np.array(
            [error * stretch(kind, v) for kind, v, error in zip(self.kinds, values, errors, strict=True)]
        )
        return np.where(self.free[:, None], np.where(np.isfinite(values) & ~self.at_bound, errors, np.nan), 0)

    def deviance(self) -> Array:
        return (self.best.cost + self.pooled.within) * self.cost_unit

    def rule_out(self, which: np.ndarray, status: str) -> None:
        """Mark the parameters `which` as undetermined. A problem that was "ok" gets this status."""
        self.verdict.values[which & self.free[:, None]] = np.nan
        self.verdict.status[which.any(0) & (self.verdict.status == 0)] = STATUSES.index(status)


def scaled_box(box: Array, kinds: Sequence[str], pooled: Pooled) -> tuple[Array, Array]:
    """The bounds in scaled units. They differ between problems only where a plateau has one."""
    if np.isinf(box).all():
        return box[0, :, None], box[1, :, None]
    count = np.size(pooled.units.y_scale) if np.isfinite(box[:, :2]).any() else 1
    result = np.empty((2, len(kinds), count))
    for index, kind in enumerate(kinds):
        scaled = pooled.units.scaled(kind, box[:, index, None])[:, :count]
        open_ended = np.isinf(box[:, index, None]) | (scaled < -1e11) & (kind == "center")
        result[:, index] = np.where(open_ended, [[-np.inf], [np.inf]], scaled)
    return result[0], result[1]


def curve_problem(
    readings: Readings, settings: Settings, units: Units | None = None
) -> tuple[Pooled, CurveProblem]:
    curve, box, cumulative = settings.curve, settings.box, settings.cumulative
    units = units or scale(readings, curve.log_x)
    baseline = box[0, 0] if box[0, 0] == box[1, 0] else None
    pooled = increments(readings, units, baseline) if cumulative else pool(readings, units)
    low, high = scaled_box(box, curve.parameters, pooled)
    return pooled, CurveProblem(
        t=pooled.t,
        y=pooled.y,
        weights=pooled.weights,
        noise=readings.noise,
        low=low,
        high=high,
        curve=curve,
        totals=len(pooled.t) if cumulative else 0,
        constraints=(0,) if cumulative and baseline is None else (),
    )


def estimate(readings: Readings, settings: Settings, tolerance: float) -> Estimate:
    pooled, problem = curve_problem(readings, settings)
    kinds, start = settings.curve.parameters, settings.start
    if start is not None:
        start = np.array(np.broadcast_arrays(*map(pooled.units.scaled, kinds, start)))
    best = search(problem, tolerance, start)
    mean, jacobian = best.jacobian(problem, problem.t)
    loose = (problem.low < best.params) & (best.params < problem.high)
    free = settings.box[0] < settings.box[1]
    verdict = judge(problem, best, jacobian[1], free[:, None], loose)
    errors = measure_errors(
        pooled, problem, best.cost, mean, jacobian, verdict.needed, int(free.sum()), settings.independent
    )
    result = Estimate(kinds, settings.box, pooled, problem, best, mean, verdict, errors)
    result.rule_out(errors.collinear & (verdict.status == 0), "undetermined")
    if not settings.cumulative and free[:2].any():
        _call_noise_flat(result)
    return result


def measure_errors(
    pooled: Pooled,
    problem: Problem,
    cost: Array,
    mean: Array,
    jacobian: Array,
    needed: np.ndarray,
    free: int,
    independent: bool,
) -> Errors:
    noise, mean, jacobian = problem.noise, problem.observed(mean), problem.observed(jacobian)
    precision, deviance = problem.precision(mean), cost + pooled.within
    residuals = problem.y - mean
    if not (precision == 1).all():
        residuals *= np.sqrt(precision)
    pearson = deviance
    if not noise.is_constant:
        pearson = dot(residuals, residuals) + (pooled.scatter / noise.variance(mean)).sum(0)
    errors = error_models.plain_errors(jacobian, precision, needed, pearson, pooled.count - free + 0 * cost)
    if problem.totals:
        error_models.allow_for_overdispersion(errors, problem, mean, jacobian)
        return errors
    if noise.counts:
        known = 1 / pooled.cost_unit(noise)
        single_trials = noise.has_trials and pooled.weight_unit == 1
        error_models.allow_for_counts(errors, known, deviance, testable=not single_trials)
    if not independent and len(residuals) >= 8:
        points = (problem.weights > 0).sum(0)
        error_models.allow_for_correlation(errors, residuals, points, free, _look_like_totals(pooled))
    return errors


def _look_like_totals(pooled: Pooled) -> np.ndarray:
    """Whole numbers, one to each x, that never turn back."""
    y = pooled.y
    alike = (len(y) >= 12) & (pooled.count == len(y)) & ((y[1:] >= y[:-1]).all(0) | (y[1:] <= y[:-1]).all(0))
    if alike.any():
        y = pooled.units.unscaled("lower", y)
        alike &= (abs(y - y.round()) < 1e-6).all(0)
    return alike


def _call_noise_flat(result: Estimate) -> None:
    """Some S-curve always fits noise a little. An F test tells that from a trend.

    With few points the test is weak, so it overrules only a limit such as a step, and on stronger grounds.
    """
    problem, cost, extra = result.problem, result.best.cost, result.free.sum() - 1
    df, status = result.pooled.count - extra - 1, result.verdict.status
    testable = (df >= 8) | (df >= 3) & (status > 0)
    if extra < 1 or not testable.any():
        return
    flat = problem.cost(dot(problem.weights, problem.y) / problem.weights.sum(0))
    chance = fdtrc(extra, df, np.maximum(flat - cost, 0) / extra / result.errors.dispersion)
    which = (
        testable & (chance > np.where(df >= 8, 0.05, 0.15)) & (status != STATUSES.index("too few distinct x"))
    )
    if which.any():
        result.verdict.status[which] = 0
        result.rule_out(which & result.free[:, None], "flat")
