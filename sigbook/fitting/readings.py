"""From the user's readings to a scaled problem: sort them, scale them and pool the replicates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..kernels import Array
from .noise import Noise
from .units import Units


@dataclass(frozen=True)
class Readings:
    """In the user's units and order. Each column of y is a problem, and a missing y has weight 0."""

    x: Array  # (m,)
    y: Array  # (m, B)
    weights: Array  # (m, 1) or (m, B)
    noise: Noise
    epoch: pd.Timestamp | None = None

    def rows(self, keep: np.ndarray) -> "Readings":
        return (
            self if keep.all() else replace(self, x=self.x[keep], y=self.y[keep], weights=self.weights[keep])
        )


@dataclass(frozen=True)
class Pooled:
    """In scaled units, with one point for each distinct x."""

    units: Units
    t: Array
    y: Array
    weights: Array
    count: Array  # how many readings each problem has
    scatter: Any  # the weighted squares of the readings about their point's mean
    within: Any  # the deviance of that scatter, which no curve can remove
    weight_unit: float

    def cost_unit(self, noise: Noise) -> Array:
        """What a scaled cost of 1 is, in the user's units."""
        return self.weight_unit * self.units.y_scale ** (2 - noise.power)


def scale(readings: Readings, log_x: bool) -> Units:
    x, y = readings.x, readings.y
    if log_x:
        if readings.epoch is not None or x.min() < 0:
            raise InputError(
                "A log axis needs x that are positive or zero, and not dates. "
                "If x is already a logarithm, fit curve='logistic' without log_x."
            )
        x = np.log(x[x > 0]) if x.max() > 0 else x
    first, last = x.min(), x.max()
    present = readings.weights > 0
    y = y if present.all() else np.where(present, y, np.nan)
    least, most = np.fmin.reduce(y), np.fmax.reduce(y)
    # Only constant noise is indifferent to where y's zero lies.
    shift = least / 2 + most / 2 if readings.noise.is_constant else 0 * least
    size = np.ones_like(least) if readings.noise.has_trials else np.where(most > shift, most - shift, 1)
    return Units((first + last) / 2, (last - first) / 2 or 1.0, log_x, shift, size, readings.epoch)


def pool(readings: Readings, units: Units) -> Pooled:
    x, y, weights = readings.x, units.scaled("lower", readings.y), readings.weights
    present = weights > 0
    if not present.all():
        y = np.where(present, y, 0.5)
    if not (x[1:] >= x[:-1]).all():
        order = x.argsort()
        x, y, weights = x[order], y.take(order, 0), weights.take(order, 0)
    weight_unit = float(weights.max())
    weights = weights if weight_unit == 1 else weights / weight_unit
    t, count = units.scaled("center", x), present.sum(0)
    new = np.concatenate([[True], t[1:] > t[:-1]])
    if new.all():
        return Pooled(units, t[:, None], y, weights, count, 0.0, 0.0, weight_unit)
    first = np.flatnonzero(new)
    totals = np.add.reduceat(weights, first)
    means = np.add.reduceat(weights * y, first) / np.maximum(totals, 1e-300)
    own_mean = means.take(new.cumsum() - 1, 0)
    scatter = np.add.reduceat(weights * (y - own_mean) ** 2, first)
    within = (weights * readings.noise.deviance(y, own_mean)).sum(0)
    return Pooled(units, t[first, None], means, totals, count, scatter, within, weight_unit)


def increments(readings: Readings, units: Units, baseline: float | None) -> Pooled:
    """One series of running totals, as its first total and then the increments.

    A total that is later revised downwards is dropped, so that its interval merges with the next.
    With no baseline given, the first total may hold any amount that is older than this curve.
    """
    order = readings.x.argsort()
    x, totals = readings.x[order], readings.y[order, 0]
    if (np.diff(x) == 0).any():
        raise InputError("Running totals need one total for each x, but an x is repeated.")
    if totals[-1] < totals[0]:
        raise InputError("Running totals must grow, but the last is below the first. Are these daily counts?")
    stands = totals <= np.minimum.accumulate(totals[::-1])[::-1]
    if stands.mean() < 0.5:
        raise InputError(
            "Most of these totals are followed by a lower one. If they are daily counts, add them up."
        )
    x, totals = x[stands], totals[stands]
    if baseline is not None and totals[0] < baseline:
        raise InputError(f"lower is fixed at {baseline:g}, which is above the first total.")
    shift = totals[0] if baseline is None else baseline
    steps = np.diff(totals, prepend=shift)[:, None]
    units = replace(units, y_shift=np.array([shift]), y_scale=np.array([steps.max() or 1.0]))
    weights = np.ones_like(steps)
    weights[0] = 1e8 if baseline is None else 1
    t = units.scaled("center", x)[:, None]
    return Pooled(units, t, steps / units.y_scale, weights, np.array([len(x)]), 0.0, 0.0, 1.0)
