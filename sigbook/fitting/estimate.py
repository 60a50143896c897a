"""One call from readings to parameters, errors and a verdict, for one curve or a batch of them.

`estimate` is the call. It scales and pools the readings, searches for the best curve, judges it, and
measures its errors. Shapes are given for n distinct x, P parameters and B problems.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..curves import LOWER, PLATEAUS, UPPER, Curve
from ..kernels import Array
from . import standard_errors as error_models
from .best import Best
from .curve_problem import CurveProblem
from .problem import FAR, Problem, dot
from .readings import Pooled, Readings, increments, pool, scale
from .residuals import Residuals
from .search import search
from .standard_errors import Errors
from .trend import is_flat
from .turning import Turn, find_turn
from .units import Units
from .verdict import FLAT, NOT_S_SHAPED, OK, STATUSES, TOO_FEW, Verdict, judge


@dataclass(frozen=True)
class Settings:
    """What to fit, as the user asked for it."""

    curve: Curve
    box: Array  # (2, P): the lowest and highest value of each parameter, in the user's units
    start: Array | None = None  # (P,): NaN where none is given
    cumulative: bool = False  # y is a running total of counts
    independent: bool = (
        False  # do not test the residuals for correlation, or the replicates for a shared error
    )
    assumed: tuple[int, ...] = ()  # the plateaus that are fixed only because a chance runs from 0 to 1
    freed: tuple[int, ...] = ()  # those of them that the controls have set free after all


@dataclass
class Estimate:
    """A finished fit of a batch of problems.

    Everything is in scaled units, with the problems along the last axis, unless it says otherwise.
    """

    kinds: Sequence[str]  # what each parameter is, which decides its units
    box: Array  # (2, P): the bounds, in the user's units
    pooled: Pooled
    problem: Problem
    best: Best
    mean: Array  # (n, B): the curve at each distinct x
    verdict: Verdict
    errors: Errors
    turn: Turn | None = None

    @cached_property
    def free(self) -> np.ndarray:
        """Which parameters are not fixed, shaped (P,)."""
        low, high = self.box
        return low < high

    @cached_property
    def at_bound(self) -> np.ndarray:
        """Which free parameters have come to rest on a bound, shaped (P, B)."""
        values = self.verdict.values
        touching = (values <= self.problem.low) | (values >= self.problem.high)
        return self.free[:, None] & np.isfinite(values) & touching

    @property
    def cost_unit(self) -> Array:
        """What a scaled cost of 1 is in the user's units, shaped (B,)."""
        return self.pooled.cost_unit(self.problem.noise)

    def unscaled(self, index: int, values: Array) -> Array:
        """Convert values of one parameter to the user's units. A bound comes back exactly as it was given."""
        low, high = self.box[:, index]
        result = self.pooled.units.unscaled(self.kinds[index], values)
        result = np.where(values >= self.problem.high[index], high, result)
        return np.where(values <= self.problem.low[index], low, result)

    def params(self) -> Array:
        """Return the parameters in the user's units, shaped (P, B)."""
        return np.array([self.unscaled(index, values) for index, values in enumerate(self.verdict.values)])

    def stderr(self) -> Array:
        """Return the standard errors in the user's units, shaped (P, B).

        A fixed parameter has 0, and one that is undetermined or on a bound has NaN.
        """
        values, stretch = self.verdict.values, self.pooled.units.stretch
        errors = self.errors.stderr()
        errors = np.array(
            [error * stretch(kind, v) for kind, v, error in zip(self.kinds, values, errors, strict=True)]
        )
        errors = np.where(np.isfinite(values) & ~self.at_bound, errors, np.nan)
        return np.where(self.free[:, None], errors, 0)

    def deviance(self) -> Array:
        """Return the cost of all the readings in the user's units, with the scatter of replicates: (B,)."""
        return (self.best.cost + self.pooled.within) * self.cost_unit

    def overrule(self, which: np.ndarray, status: int) -> None:
        """The problems `which` (B,) have no S-curve, whatever was found. Too few x remain too few."""
        which = which & (self.verdict.status != TOO_FEW)
        self.verdict.values[which & self.free[:, None]] = np.nan
        self.verdict.status[which] = status

    def rule_out(self, which: np.ndarray, status: str) -> None:
        """Mark the parameters `which`, (P, B), as undetermined. A problem that was "ok" gets this status."""
        self.verdict.values[which & self.free[:, None]] = np.nan
        self.verdict.status[which.any(axis=0) & (self.verdict.status == OK)] = STATUSES.index(status)


def scaled_box(box: Array, kinds: Sequence[str], pooled: Pooled) -> tuple[Array, Array]:
    """Convert the bounds to scaled units, and return the low and the high ones.

    Each problem has its own scale of y, so they are shaped (P, B) if a plateau has a bound, else (P, 1).
    """
    if np.isinf(box).all():
        return box[0, :, None], box[1, :, None]
    count = np.size(pooled.units.y_scale) if np.isfinite(box[:, PLATEAUS]).any() else 1
    result = np.empty((2, len(kinds), count))
    for index, kind in enumerate(kinds):
        scaled = pooled.units.scaled(kind, box[:, index, None])[:, :count]
        # On a log axis, a center of at least 0 is no bound at all.
        open_ended = np.isinf(box[:, index, None]) | ((kind == "center") & (scaled <= FAR))
        result[:, index] = np.where(open_ended, [[-np.inf], [np.inf]], scaled)
    return result[0], result[1]


def curve_problem(
    readings: Readings, settings: Settings, units: Units | None = None
) -> tuple[Pooled, CurveProblem]:
    """Turn readings into a scaled problem. The units come from the readings unless they are given."""
    curve, box, cumulative = settings.curve, settings.box, settings.cumulative
    units = units or scale(readings, curve.log_x)
    # Running totals count up from the lower plateau. Unless that is fixed, the curve is tied to the first.
    least, most = box[:, LOWER]
    baseline = least if least == most else None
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
    """Fit the curve to each column of the readings. `tolerance` is the solver's."""
    # Scale the readings and any start, and find the best curve.
    pooled, problem = curve_problem(readings, settings)
    kinds, start = settings.curve.parameters, settings.start
    if start is not None:
        start = np.array(np.broadcast_arrays(*map(pooled.units.scaled, kinds, start)))
    best = search(problem, tolerance, start)

    # Judge it by its g, which is the derivative of the curve with respect to the upper plateau.
    mean, jacobian = best.jacobian(problem, problem.t)
    loose = (problem.low < best.params) & (best.params < problem.high)
    free = settings.box[0] < settings.box[1]
    verdict = judge(problem, best, jacobian[UPPER], free[:, None], loose)

    if problem.constraints:
        problem = _with_noisy_first_total(problem, mean[0] - verdict.values[LOWER])

    # Measure the errors. They may yet show that parameters trade off, or that the rise is only noise.
    errors = measure_errors(
        pooled, problem, best.cost, mean, jacobian, verdict.needed, int(free.sum()), settings.independent
    )
    result = Estimate(kinds, settings.box, pooled, problem, best, mean, verdict, errors)
    result.rule_out(errors.collinear & (verdict.status == OK), "undetermined")
    if not settings.cumulative and free.any():
        result.overrule(is_flat(pooled, problem, best.cost, errors, int(free.sum()), verdict.status), FLAT)
        result.turn = find_turn(pooled, problem)
        result.overrule(result.turn.direction != 0, NOT_S_SHAPED)
    return result


def _with_noisy_first_total(problem: CurveProblem, count: Array) -> CurveProblem:
    """Give the first running total the weight of the `count` that the curve has added by then.

    The best curve passes through that total whatever its weight, since `lower` is free. But the count is
    as uncertain as any other, and so are the plateaus that are measured from it.
    """
    weights = problem.weights.copy()
    if 1 / weights[0] < count < np.inf:
        weights[0] = 1 / count
    return replace(problem, weights=weights)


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
    """Estimate the noise, and from it the covariance of the parameters.

    `cost` (B,), `mean` (n, B) and `jacobian` (P, n, B) belong to the best curves. Only the parameters that
    are `needed` (P, B) get errors, but all `free` of them use up a degree of freedom.
    """
    # Pearson's statistic sums the squared residuals, each over its variance. It measures the noise.
    noise, mean, jacobian = problem.noise, problem.observed(mean), problem.observed(jacobian)
    precision, deviance = problem.precision(mean), cost + pooled.within
    residuals = problem.y - mean
    if not (precision == 1).all():
        residuals *= np.sqrt(precision)
    pearson = deviance
    if not noise.is_constant:
        pearson = dot(residuals, residuals) + (pooled.scatter / noise.variance(mean)).sum(axis=0)
    df = np.full_like(cost, pooled.count - free)
    errors = error_models.plain_errors(jacobian, precision, needed, pearson, df)

    # Those errors assume independent readings with an unknown variance. Correct them where that is not so.
    if problem.totals:
        error_models.allow_for_overdispersion(errors, problem, mean, jacobian)
        return errors
    if noise.counts:
        known = 1 / pooled.cost_unit(noise)
        single_trials = noise.has_trials and pooled.weight_unit == 1
        error_models.allow_for_counts(errors, known, deviance, testable=not single_trials)
    if not needed.all():
        jacobian = np.where(needed[:, None], jacobian, 0)
    left = _residuals(pooled, problem, mean, precision, jacobian, df)
    if noise.is_learnt:
        error_models.allow_for_scatter(errors, left, independent)
    if not independent:
        may_be_totals = not (noise.has_trials or pooled.units.log_x)  # nobody adds up over doses
        error_models.allow_for_neighbours(errors, left, free, may_be_totals)
    return errors


def _residuals(
    pooled: Pooled, problem: Problem, mean: Array, precision: Array, jacobian: Array, df: Array
) -> Residuals:
    weights, sizes, scatter = (
        np.broadcast_to(each, mean.shape) for each in (precision, pooled.sizes, pooled.scatter)
    )
    return Residuals(mean, problem.y - mean, weights, sizes, scatter, jacobian, df)
