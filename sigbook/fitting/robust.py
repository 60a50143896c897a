"""Outliers: find them with a robust loss, so that the final fit can leave them out.

The loss is Cauchy's, log(1 + (r/scale)²), minimised by reweighted least squares. A wild point can
capture a least-squares start, so several starts run side by side, each blind to different points.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtrit

from ..errors import InputError
from ..kernels import Array
from .estimate import Settings, estimate
from .readings import Readings

FALSE_ALARMS = 0.01  # the chance, about, that clean data lose a point


def find_outliers(readings: Readings, settings: Settings) -> np.ndarray:
    """Which readings of one problem lie too far from the robust curve to be noise."""
    size, free = len(readings.x), int((settings.box[0] < settings.box[1]).sum())
    if size < free + 3:
        raise InputError(f"To tell an outlier from the curve takes at least {free + 3} points, not {size}.")

    def residuals(trust: Array) -> Array:
        y = readings.y.repeat(trust.shape[1], 1)
        found = estimate(replace(readings, y=y, weights=readings.weights * trust), settings, 1e-7)
        units, noise = found.pooled.units, readings.noise
        mean = found.best.jacobian(found.problem, units.scaled("center", readings.x)[:, None])[0]
        mean = units.unscaled("lower", mean)
        return np.sqrt(readings.weights * abs(noise.deviance(readings.y, mean)))

    core = (size + free + 1) // 2  # this many points are assumed to be good
    floor = 1e-9 * np.ptp(readings.y) * np.sqrt(readings.weights.max()) + 1e-300

    def scale(misses: Array) -> Array:
        return np.maximum(np.sort(misses, 0)[core - 1], floor)

    misses = residuals(_first_trust(readings))
    for _ in range(4):
        misses = residuals(1 / (1 + (misses / (2 * scale(misses))) ** 2))
    misses = misses[:, [np.log1p((misses / scale(misses).min()) ** 2).sum(0).argmin()]]

    # Grow the good set outwards while each next miss is credible, given the scatter of those before it.
    ordered = np.sort(misses[:, 0])
    kept = np.arange(core, size)
    spread = np.sqrt(np.cumsum(ordered**2)[kept - 1] / (kept - free)) * (1 + 2 * (size - kept) / size)
    spread = np.maximum(spread, 1.0 if readings.noise.counts else floor)
    limit = stdtrit(kept - free, 1 - FALSE_ALARMS / (2 * size)) * spread * np.sqrt(1 + free / kept)
    wild = ordered[kept] > limit
    return misses[:, 0] >= (ordered[kept[wild.argmax()]] if wild.any() else np.inf)


def _first_trust(readings: Readings) -> Array:
    """Weights for the starts: all points; those near a running median; and all but one suspect."""
    order = np.lexsort((readings.y[:, 0], readings.x))
    y = readings.y[order, 0]
    misses = np.empty(len(y))
    misses[order] = abs(y - np.median(sliding_window_view(np.pad(y, 2, mode="reflect"), 5), axis=1))
    suspects = np.argsort(-misses)[: min(12, 20_000 // len(y))]
    trust = np.ones((len(y), 2 + len(suspects)))
    trust[:, 1] = 1 / (1 + (misses / (np.quantile(misses, 0.7) + 1e-3 * np.ptp(y) + 1e-300)) ** 2)
    trust[suspects, 2 + np.arange(len(suspects))] = 1e-6
    return trust
