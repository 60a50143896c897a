"""Scale the readings, and take a start from one curve through all of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..fitting.estimate import Estimate, Settings, estimate
from ..fitting.noise import NOISES
from ..fitting.readings import Readings, increments, scale
from ..fitting.units import Units
from ..kernels import Array
from .groups import Groups
from .panel import Coordinates, Panel
from .scatter import NegativeBinomial, Normal


@dataclass(frozen=True)
class Variation:
    """Which parameters differ between individuals, and how."""

    random: Sequence[str]
    lognormal: Sequence[str]
    correlated: bool
    optional: Sequence[str] = ()  # those that are to vary only if the data show it

    def only(self, names: Collection[str]) -> "Variation":
        """The same, but with every parameter shared that is not among these."""
        return replace(
            self,
            random=[name for name in self.random if name in names],
            lognormal=[name for name in self.lognormal if name in names],
        )


class Start(NamedTuple):
    """The scaled readings, and where the search for their population begins."""

    names: list[str]  # of the coordinates
    panel: Panel
    units: Units
    pooled: Estimate
    spread: Array  # a generous standard deviation for each coordinate
    nu: float


def prepare(
    readings: Readings, groups: Groups, labels: pd.Index, settings: Settings, variation: Variation
) -> Start:
    """The readings are sorted by individual."""
    curve, box, names = settings.curve, settings.box, settings.curve.parameters
    # The ceiling of running totals is measured by factors even if it is shared, since counts are not scaled.
    by_factors = [*variation.lognormal, "upper"] if settings.cumulative else variation.lognormal
    own = scale(replace(readings, noise=NOISES["constant"]), curve.log_x)
    units = replace(own, y_shift=own.y_shift.item(), y_scale=own.y_scale.item())
    if settings.cumulative:  # counts keep their size, since their scatter depends on it
        units = replace(units, y_shift=box[0, 0], y_scale=1.0)
        panel_groups, t, y = _increments(readings, groups, labels, units)
        weights, finals = np.ones_like(y), np.maximum(panel_groups.total(y), 1)
        typical = np.exp(np.log(finals).mean())
        shares = (readings.y - units.y_shift) / groups.repeat(finals)[:, None]
        readings = replace(readings, y=units.y_shift + typical * shares, noise=NOISES["constant"])
    else:
        if {"lower", "upper"} & set(variation.lognormal):  # a factor is measured from y = 0
            units = replace(units, y_shift=0.0)
        panel_groups, t, y = (
            groups,
            units.scaled("center", readings.x),
            units.scaled("lower", readings.y[:, 0]),
        )
        weights = readings.weights[:, 0] / readings.weights.mean()

    free = np.flatnonzero(box[0] < box[1])
    free_names = [names[index] for index in free]
    moderate = _moderate(readings, settings, units, [name for name in by_factors if name in free_names])
    pooled = estimate(readings.taken_as_named(), Settings(curve, moderate, independent=True), 1e-10)
    values = [
        pooled.pooled.units.unscaled(*pair).item() for pair in zip(names, pooled.best.params, strict=True)
    ]
    base = np.array([units.scaled(*pair) for pair in zip(names, values, strict=True)])
    exponential = np.isin(names, [name for name in by_factors if name != "center"])[free]
    space = Coordinates(base, free, exponential, (free > 3) & (box[0, free] == 0) & ~exponential)
    scatter = NegativeBinomial() if settings.cumulative else Normal()
    panel = Panel(panel_groups, t, y, weights, pooled.problem, space, scatter, settings.cumulative)

    spread = np.array([0.3, 0.3, 0.3 * abs(base[2]), 0.3, *[0.3] * len(curve.shapes)])[free]
    spread[exponential] = 0.5
    if settings.cumulative:
        spread[free == 1] += np.log(finals).std()
        return Start(free_names, panel, units, pooled, spread, 0.5)
    residuals = y - pooled.problem.jacobian(base[:, None], t)[0]
    nu = np.log(np.sqrt((weights * residuals**2).mean()) / 2 + 1e-4)
    return Start(free_names, panel, units, pooled, spread, nu)


def _moderate(readings: Readings, settings: Settings, units: Units, lognormal: Sequence[str]) -> Array:
    """Bounds that keep the pooled curve near the data, and away from any limit that it could not leave."""
    least, most = readings.y.min(), readings.y.max()
    room = 2 * (most - least) or 1.0
    near = [
        [least - room, most],
        [least, most + room],
        units.unscaled("rate", np.array([-40.0, 40])),
        units.unscaled("center", np.array([-1.5, 1.5])),
        *[[1, 1]] * len(settings.curve.shapes),
    ]
    box = np.where(settings.box[0] < settings.box[1], np.array(near).T, settings.box)
    for index, name in enumerate(["lower", "upper"]):
        if name in lognormal:
            if most <= 0 and not settings.cumulative:
                raise InputError(f"To vary by factors {name} must be positive, but no y is.")
            box[:, index] = np.maximum(box[:, index], units.y_shift + np.array([0.005, 0.01]) * room)
    return box


def _increments(
    readings: Readings, groups: Groups, labels: pd.Index, units: Units
) -> tuple[Groups, Array, Array]:
    """Each individual's running totals, as its first total and then the increments."""
    times, steps = [], []
    for label, first, size in zip(labels, groups.firsts, groups.sizes, strict=True):
        own = replace(readings, x=readings.x[first : first + size], y=readings.y[first : first + size])
        try:
            series = increments(own, units, units.y_shift)
        except ValueError as error:
            raise InputError(f"In group {label}: {error}") from None
        times.append(series.t[:, 0])
        steps.append(series.y[:, 0] * series.units.y_scale)
    return Groups(np.array([len(t) for t in times])), np.concatenate(times), np.concatenate(steps)
