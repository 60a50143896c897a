"""Fit every column of y, a batch at a time, and gather the results in a table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..kernels import Array
from .estimate import Settings, estimate
from .problem import columns, dot
from .readings import Readings
from .robust import find_outliers
from .units import Units
from .verdict import STATUSES

BATCH = 130_000  # readings in one batch, which bounds the memory
TOLERANCE = 1e-12
PATIENCE = 2  # seconds before a progress bar appears


def estimate_columns(readings: Readings, settings: Settings, robust: bool = False) -> pd.DataFrame:
    """Here y may be missing or unusable, and the weights need not know it."""
    names, count = settings.curve.parameters, readings.y.shape[1]
    numbers = np.full((2 * len(names) + 1, count), np.nan)
    status, notes = np.empty(count, object), np.full(count, "", object)
    used = np.zeros(count, int)
    singly = robust or settings.cumulative  # these rearrange each curve's points in its own way
    width = 1 if singly else max(1, BATCH // max(len(readings.x), 8) // (1 + 3 * len(settings.curve.shapes)))
    with tqdm(total=count, unit=" curves", delay=PATIENCE, leave=False) as progress:
        for first in range(0, count, width):
            which = np.arange(first, min(first + width, count))
            progress.update(len(which))
            y, weights = (
                np.ascontiguousarray(readings.y[:, first : first + width]),
                columns(readings.weights, which),
            )
            present = ~np.isnan(y) & (weights > 0)
            used[which] = present.sum(0)
            invalid = (present & ~(np.isfinite(y) & (settings.cumulative | readings.noise.allows(y)))).any(0)
            enough = used[which] >= max((settings.box[0] < settings.box[1]).sum(), 2)
            status[which] = np.where(invalid, "invalid data", "too few points")
            good = np.flatnonzero(enough & ~invalid)
            if not good.size:
                continue
            if not present.all():
                weights, y = np.where(present, weights, 0), np.where(present, y, 0)
            batch = replace(readings, y=y.take(good, 1), weights=columns(weights, good))
            which = which[good]
            try:
                if singly:
                    batch = batch.rows(present[:, 0])
                    batch = batch.rows(~find_outliers(batch, settings)) if robust else batch
                    used[which] = len(batch.x)
                numbers[:, which], status[which], notes[which] = _estimate(batch, settings)
            except ValueError as error:
                if not singly:
                    raise
                status[which], notes[which] = "invalid data", str(error)
    table = pd.DataFrame(numbers.T, columns=[*names, *(f"{name}_stderr" for name in names), "rss"])
    table["center"] = Units(epoch=readings.epoch).as_x(numbers[3])
    return table.assign(status=status, n=used, note=notes)


def _estimate(readings: Readings, settings: Settings) -> tuple[Array, np.ndarray, np.ndarray]:
    found = estimate(readings, settings, TOLERANCE)
    units, rss = found.pooled.units, found.deviance()
    if not readings.noise.is_constant:
        mean = found.best.jacobian(found.problem, units.scaled("center", readings.x)[:, None])[0]
        rss = dot(readings.weights, (readings.y - units.unscaled("lower", mean)) ** 2)
    notes = np.full(len(rss), "", object)
    for name, held in zip(settings.curve.parameters, found.at_bound, strict=True):
        notes[held] += f"{name} is at a bound. "
    notes[found.errors.correlation > 0] += "Residuals are correlated: errors are widened or withheld."
    status = np.array(STATUSES, object)[found.verdict.status]
    return np.vstack([found.params(), found.stderr(), rss]), status, notes
