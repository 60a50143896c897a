"""From the user's readings to a scaled problem: choose the units, sort by x and pool the replicates.

Readings at the same x are replicates. A curve has only one value there, so fitting it to their weighted
mean, with their total weight, gives the same answer as fitting it to them all, and is less work.

In the shapes of arrays, m counts the readings, n the distinct x and B the problems.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..kernels import TINY, Array
from .noise import Noise
from .units import Units

# The scaled y that stands in for a missing one. It has weight 0, but 0·NaN would spoil every sum, so it
# has to be a number that each kind of noise allows.
STAND_IN = 0.5

# Running totals are sometimes revised downwards. If more than this share are, they are not running totals.
MOST_REVISED = 1 / 3

# With no baseline, the first running total only says where the curve begins. This weight, against 1 for an
# increment, makes the curve pass through it.
FIRST_TOTAL_WEIGHT = 1e8


@dataclass(frozen=True)
class Readings:
    """The data in the user's units and order. Each column of y is a problem. A missing y has weight 0."""

    x: Array  # (m,)
    y: Array  # (m, B)
    weights: Array  # (m, 1) or (m, B)
    noise: Noise
    epoch: pd.Timestamp | None = None  # day 0, when x holds dates

    def taken_as_named(self) -> "Readings":
        """The same readings, with nothing to be learnt of their scatter."""
        return replace(self, noise=Noise()) if self.noise.is_learnt else self

    def rows(self, keep: np.ndarray) -> "Readings":
        """Only the readings for which `keep` (m,) is true."""
        if keep.all():
            return self
        return replace(self, x=self.x[keep], y=self.y[keep], weights=self.weights[keep])


@dataclass(frozen=True)
class Pooled:
    """The data in scaled units, with one point for each distinct x."""

    units: Units
    t: Array  # (n, 1): the scaled x, in increasing order
    y: Array  # (n, B): the weighted mean of the readings at each
    weights: Array  # (n, 1) or (n, B): their total weight, as a multiple of `weight_unit`
    count: Array  # (1,) or (B,): how many readings each problem has
    scatter: Any  # (n, B), or 0 with no replicates: the weighted squares of the readings about their mean
    within: Any  # (B,), or 0: the deviance of that scatter, which no curve can remove
    weight_unit: float  # the greatest of the user's weights
    sizes: np.ndarray  # (n, 1) or (n, B): how many readings are behind each point

    def root_weights(self, readings: Readings, mean: Array) -> Array:
        """The root (m,) of each reading's weight in one problem's cost, where the curve is `mean` (m,)."""
        return np.sqrt(readings.weights / self.weight_unit / readings.noise.variance(mean[:, None]))[:, 0]

    def cost_unit(self, noise: Noise) -> Array:
        """What a scaled cost of 1 is, in the user's units. A cost is weight·residual²/variance."""
        return self.weight_unit * self.units.y_scale ** (2 - noise.power)


def scale(readings: Readings, log_x: bool) -> Units:
    """Choose the units in which x (or log x) runs from −1 to 1, and each problem's y is about 1 in size."""
    x = _logarithms(readings) if log_x else readings.x
    first, last = x.min(), x.max()
    half_range = (last - first) / 2 if last > first else 1.0
    y_shift, y_scale = _y_units(readings)
    return Units((first + last) / 2, half_range, log_x, y_shift, y_scale, readings.epoch)


def _logarithms(readings: Readings) -> Array:
    """The logarithms of the positive x. A dose of zero is allowed, but has no say in the units."""
    x = readings.x
    if readings.epoch is not None or x.min() < 0:
        raise InputError(
            "A log axis needs x that are positive or zero, and not dates. "
            "If x is already a logarithm, fit curve='logistic' without log_x."
        )
    if x.max() == 0:
        raise InputError("Every x is 0, and a log axis needs some that are positive.")
    return np.log(x[x > 0])


def _y_units(readings: Readings) -> tuple[Array, Array]:
    """What to subtract from each problem's y, and what then to divide it by. Both are shaped (B,)."""
    present = readings.weights > 0
    y = readings.y if present.all() else np.where(present, readings.y, np.nan)
    least, most = np.fmin.reduce(y), np.fmax.reduce(y)  # these pass over NaN
    # Only constant noise is indifferent to where y's zero lies. Halving first avoids an overflow.
    shift = least / 2 + most / 2 if readings.noise.is_constant else np.zeros_like(least)
    if readings.noise.has_trials:  # a fraction must stay a fraction
        return shift, np.ones_like(least)
    return shift, np.where(most > shift, most - shift, 1)


def pool(readings: Readings, units: Units) -> Pooled:
    """Scale the readings, sort them by x, and replace each set of replicates by its weighted mean."""
    x, y, weights = readings.x, units.scaled("lower", readings.y), readings.weights
    present = weights > 0
    count = present.sum(axis=0)
    if not present.all():
        y = np.where(present, y, STAND_IN)

    # Sort, and scale x and the weights. Data can be large, so nothing is copied without need.
    if not (x[1:] >= x[:-1]).all():
        order = x.argsort()
        x, y, weights = x[order], y.take(order, 0), weights.take(order, 0)
    t = units.scaled("center", x)
    weight_unit = float(weights.max())
    if weight_unit != 1:
        weights = weights / weight_unit

    # Replicates are now neighbours. Find where each run of equal x begins.
    begins_run = np.concatenate([[True], t[1:] > t[:-1]])
    if begins_run.all():
        return Pooled(units, t[:, None], y, weights, count, 0.0, 0.0, weight_unit, sizes=weights > 0)
    firsts = np.flatnonzero(begins_run)
    run_of_reading = begins_run.cumsum() - 1

    # Average each run. np.add.reduceat sums the rows from each of `firsts` up to the next.
    run_weights = np.add.reduceat(weights, firsts)
    means = np.add.reduceat(weights * y, firsts) / np.maximum(run_weights, TINY)

    # The scatter about those means does not affect the curve, but it does tell of the noise.
    own_mean = means.take(run_of_reading, 0)
    scatter = np.add.reduceat(weights * (y - own_mean) ** 2, firsts)
    within = (weights * readings.noise.deviance(y, own_mean)).sum(axis=0)
    sizes = np.add.reduceat((weights > 0).astype(int), firsts)
    return Pooled(units, t[firsts, None], means, run_weights, count, scatter, within, weight_unit, sizes)


def increments(readings: Readings, units: Units, baseline: float | None) -> Pooled:
    """One series of running totals, as its first total and then the increments, in scaled units.

    `baseline` is the total before anything was counted, if that is known. The first total is then an
    increment like the others. Otherwise it may hold any amount that is older than this curve.
    """
    x, totals = _standing_totals(readings)
    if baseline is not None and totals[0] < baseline:
        raise InputError(f"lower is fixed at {baseline:g}, which is above the first total.")
    shift = totals[0] if baseline is None else baseline
    steps = np.diff(totals, prepend=shift)[:, None]
    weights = np.ones_like(steps)
    if baseline is None:
        weights[0] = FIRST_TOTAL_WEIGHT
    # It is the increments that are fitted, so it is they that are scaled to be about 1.
    y_scale = steps.max() if steps.any() else 1.0
    units = replace(units, y_shift=np.array([shift]), y_scale=np.array([y_scale]))
    t, count = units.scaled("center", x)[:, None], np.array([len(x)])
    return Pooled(units, t, steps / y_scale, weights, count, 0.0, 0.0, 1.0, sizes=weights > 0)


def _standing_totals(readings: Readings) -> tuple[Array, Array]:
    """The x and the totals in order, as two vectors, without those that are `out_of_line`.

    Dropping a total merges its interval with the next, so no increment is negative.
    """
    order, dropped = readings.x.argsort(), out_of_line(readings)
    x, totals = readings.x[order], readings.y[order, 0]
    if (np.diff(x) == 0).any():
        raise InputError("Running totals need one total for each x, but an x is repeated.")
    if dropped.mean() > MOST_REVISED:
        if totals[-1] < totals[0]:
            raise InputError(
                "Running totals must grow, but the last is below the first. Are these daily counts?"
            )
        raise InputError(
            "Most of these totals are followed by a lower one. If they are daily counts, add them up."
        )
    return x[~dropped[order]], totals[~dropped[order]]


def out_of_line(readings: Readings) -> np.ndarray:
    """The fewest totals (m,) to drop, so that the rest never fall.

    The rest are the longest non-decreasing subsequence, which patience sorting finds. In a tie, a later
    total is taken to correct an earlier one.
    """
    order = readings.x.argsort()
    totals = readings.y[order, 0].tolist()
    # Of the chains of each length so far, keep the one that ends lowest: its last total, and its place.
    ends: list[float] = []
    places, previous = [-1], []
    for place, total in enumerate(totals):
        length = bisect_right(ends, total)
        previous.append(places[length])
        ends[length : length + 1], places[length + 1 : length + 2] = [total], [place]
    dropped, place = np.ones(len(totals), bool), places[-1]
    while place >= 0:
        dropped[order[place]], place = False, previous[place]
    return dropped
