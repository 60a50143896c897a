"""Fit every column of y, a batch at a time, and gather the results in a table.

Fitting many curves together shares out NumPy's overheads, and fitting only so many bounds the memory.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..curves import CENTER
from ..errors import InputError
from ..kernels import Array
from . import remarks
from .controls import allow_for_controls, contradicted
from .estimate import Estimate, Settings, estimate
from .log_axis import is_better_in_log
from .options import points_needed
from .problem import columns, dot
from .readings import Readings
from .robust import find_outliers
from .units import Units
from .verdict import STATUSES

BATCH = 130_000  # readings in one batch, which bounds the memory
# A shape parameter multiplies the starts, and so takes as much memory as this many more curves.
CURVES_PER_SHAPE = 3

# The solver stops when it can lower a cost by only this fraction. That leaves each parameter a tiny
# fraction of a standard error from its best value, and spares the steps that would find the last digits.
TOLERANCE = 1e-12
PATIENCE = 2  # seconds before a progress bar appears, so that quick work prints nothing


def estimate_columns(readings: Readings, settings: Settings, robust: bool = False) -> pd.DataFrame:
    """Fit each column of y, and return a row for each curve, as `fit_many` describes.

    Here a missing y may be NaN whatever its weight. A column that cannot be fitted spoils no other.
    """
    count = readings.y.shape[1]
    table = Table(settings.curve.parameters, count)
    # Outliers and revised totals take different rows out of each curve, so such curves are fitted alone.
    alone = robust or settings.cumulative
    width = 1 if alone else _curves_per_batch(len(readings.x), len(settings.curve.shapes))

    with tqdm(total=count, unit=" curves", delay=PATIENCE, leave=False) as progress:
        for first in range(0, count, width):
            which = np.arange(first, min(first + width, count))
            progress.update(len(which))
            batch = _without_missing(_take(readings, which))

            # Set aside the curves that cannot be fitted, and say why.
            used, invalid = _inspect(batch, settings)
            too_few = used < points_needed(settings.box)
            table.used[which] = used
            table.status[which[too_few]] = "too few points"
            table.status[which[invalid]] = "invalid data"
            good = np.flatnonzero(~too_few & ~invalid)

            # Fit the rest. Those whose controls set a plateau free make a batch of their own.
            plateaus = contradicted(batch, settings)
            for plateau in np.unique(plateaus[good]):
                some = good[plateaus[good] == plateau]
                try:
                    own = allow_for_controls(settings, plateaus[some])
                    _fit(table, which[some], _take(batch, some), own, alone, robust)
                except InputError as error:
                    table.status[which[some]], table.notes[which[some]] = "invalid data", str(error)
    return table.as_frame(readings.epoch)


def _curves_per_batch(points: int, shapes: int) -> int:
    """How many curves to fit together, if each has so many points and so many shape parameters."""
    size_of_one = points * (1 + CURVES_PER_SHAPE * shapes)
    return max(1, BATCH // size_of_one)


def _take(readings: Readings, which: np.ndarray) -> Readings:
    """Only the columns numbered `which`."""
    # Indexing reads only those columns, where `take` would first copy the whole of a transposed table.
    y = np.ascontiguousarray(readings.y[:, which])
    return replace(readings, y=y, weights=columns(readings.weights, which))


def _without_missing(batch: Readings) -> Readings:
    """The same readings, with both y and its weight set to 0 wherever either is missing."""
    present = ~np.isnan(batch.y) & (batch.weights > 0)
    if present.all():
        return batch
    return replace(batch, y=np.where(present, batch.y, 0), weights=np.where(present, batch.weights, 0))


def _inspect(batch: Readings, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """For each of the B columns, how many readings it has (B,) and whether any is impossible (B,)."""
    present = np.broadcast_to(batch.weights > 0, batch.y.shape)
    possible = np.isfinite(batch.y)
    if not settings.cumulative:  # running totals may start anywhere
        possible &= batch.noise.allows(batch.y)
    return present.sum(axis=0), np.any(present & ~possible, axis=0)


def _fit(
    table: "Table", which: np.ndarray, batch: Readings, settings: Settings, alone: bool, robust: bool
) -> None:
    """Fit a batch, which is of one curve if it must be fitted `alone`, and enter it in the table."""
    if alone:
        batch = batch.rows(batch.weights[:, 0] > 0)
        if robust:
            batch = batch.rows(~find_outliers(batch, settings))
        table.used[which] = len(batch.x)
    found = estimate(batch, settings, TOLERANCE)
    table.remark(which[is_better_in_log(batch, settings, found)], remarks.BETTER_IN_LOG)
    for plateau in settings.freed:
        table.remark(which, remarks.on_controls(plateau))
    table.enter(which, batch, found)


class Table:
    """The results for all of the curves, filled in a batch at a time."""

    def __init__(self, names: tuple[str, ...], count: int) -> None:
        """A blank table for `count` curves whose parameters have these names."""
        self.names = names
        self.params = np.full((len(names), count), np.nan)
        self.stderr = np.full((len(names), count), np.nan)
        self.rss = np.full(count, np.nan)
        self.used = np.zeros(count, int)
        self.status = np.full(count, "", object)
        self.notes = np.full(count, "", object)

    def enter(self, which: np.ndarray, batch: Readings, found: Estimate) -> None:
        """Fill in the curves numbered `which`, from what was `found` by fitting their `batch`."""
        self.params[:, which] = found.params()
        self.stderr[:, which] = found.stderr()
        self.rss[which] = _residual_squares(batch, found)
        self.status[which] = np.array(STATUSES, object)[found.verdict.status]
        for name, at_bound in zip(self.names, found.at_bound, strict=True):
            self.remark(which[at_bound], f"{name} is at a bound.")
        errors = found.errors
        self.remark(which[remarks.may_be_noise(found)], remarks.MAY_BE_NOISE)
        learnt = remarks.on_scatter(found)
        self.remark(which[learnt != ""], learnt[learnt != ""])
        self.remark(which[errors.are_totals], remarks.TOTALS)
        correlated = (errors.correlation > 0) & ~errors.are_totals
        self.remark(which[correlated & ~errors.is_withheld], "Residuals are correlated: errors are widened.")
        self.remark(which[correlated & errors.is_withheld], "Residuals are correlated: errors are withheld.")

    def remark(self, which: np.ndarray, sentence: str | np.ndarray) -> None:
        """Add a sentence, or one for each, to the notes on the curves numbered `which`."""
        if which.size:
            self.notes[which] += np.where(self.notes[which] == "", "", " ").astype(object) + sentence

    def as_frame(self, epoch: pd.Timestamp | None) -> pd.DataFrame:
        """A row for each curve. The centers are dates if there is an `epoch` to count their days from."""
        headings = [*self.names, *(f"{name}_stderr" for name in self.names), "rss"]
        frame = pd.DataFrame(np.vstack([self.params, self.stderr, self.rss]).T, columns=headings)
        frame["center"] = Units(epoch=epoch).as_x(self.params[CENTER])
        return frame.assign(status=self.status, n=self.used, note=self.notes)


def _residual_squares(batch: Readings, found: Estimate) -> Array:
    """The weighted sum of the squared residuals (B,) of each curve, in the user's units."""
    if batch.noise.is_constant:  # then that is the very cost that was minimised
        return found.deviance()
    units = found.pooled.units
    mean, _ = found.best.jacobian(found.problem, units.scaled("center", batch.x)[:, None])
    return dot(batch.weights, (batch.y - units.unscaled("lower", mean)) ** 2)
