"""What a mixed-effects fit of curves can tell you."""

from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import inputs
from ..covariance import covariance_table
from ..errors import InputError
from ..fitting import plots
from ..fitting.estimate import Settings
from ..fitting.readings import Readings
from ..fitting.remarks import on_turn
from ..fitting.results import plain
from ..kernels import Array
from ..report import Report, Reported, number
from . import display
from .groups import find_labels, sort_rows
from .population import estimate_population
from .start import Variation
from .verdict import LEVEL, NO_CURVE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MixedFit(Reported):
    """A population of curves.

    `params`, `stderr` and `intervals` describe the typical individual. `random` lists the parameters that
    vary. `spread` gives the standard deviation between individuals of each, or of its logarithm if it is in
    `lognormal`, and `correlation` relates them. `individuals` has a row of parameters for each individual,
    and `noise` is the scatter about its curve.

    >>> import sigbook as sb
    >>> trees = sb.load("orange_trees")
    >>> fit = sb.fit_mixed("age_days", "circumference_mm", "tree", data=trees, fixed={"lower": 0})
    >>> round(fit.spread["upper"], 1), round(fit.noise, 1), fit.individuals["upper"].round().tolist()
    (31.6, 7.8, [162.0, 224.0, 155.0, 232.0, 187.0])
    """

    def __init__(
        self,
        readings: Readings,
        owners: pd.Series,
        settings: Settings,
        variation: Variation,
        labels: tuple[str, str],
        n_missing: int,
    ) -> None:
        self._groups, names, order = sort_rows(owners)
        if len(names) == len(order):
            raise InputError("Every individual has one reading, so their spread cannot be told from noise.")
        self._readings = readings = replace(
            readings, x=readings.x[order], y=readings.y[order], weights=readings.weights[order]
        )
        self._found = found = estimate_population(readings, self._groups, names, settings, variation)
        self._settings, self._units = settings, found.units
        self.curve, self.labels, self.status = settings.curve, labels, found.status
        self.n, self.n_missing = len(order), n_missing
        self.random, self.lognormal = list(found.variation.random), list(found.variation.lognormal)
        self.loglik = float(found.loglik - len(found.panel.y) * np.log(found.units.y_scale))
        self.aic = 2 * (found.size - self.loglik)
        self.noise = float(found.scatter * found.units.y_scale * np.sqrt(readings.weights.mean()))

        self.individuals = pd.DataFrame(self._written(found.points.T), names)
        self.params = {
            name: pd.Series(v).tolist()[0] for name, v in self._written(found.mean[:, None]).items()
        }
        self.stderr, spread, self.correlation = self._variability()
        self.spread = {
            name: spread.get(name, 0.0) for name in self.params if name in (*spread, *variation.optional)
        }

    @np.errstate(all="ignore")
    def interval(self, name: Any, level: float = 0.95) -> tuple[Any, Any]:
        """(low, high) for a parameter of the typical individual, allowing for how few individuals there are.

        It comes from the profile of the likelihood. An end that the data do not bound is infinite.
        """
        name, found, space = str(name), self._found, self._found.panel.space
        inputs.check_names([name], self.curve.parameters, "interval")
        inputs.check_level(level)
        index = self.curve.parameters.index(name)
        if index not in space.free:
            return self.params[name], self.params[name]

        # Find the ends as coordinates.
        row, points = space.free.tolist().index(index), found.mean[:, None].repeat(2, axis=1)
        if self.status in NO_CURVE:
            points[row] = 0 if space.squared[row] else -np.inf, np.inf
        else:
            points[row] = [found.profile.end(row, side, level) for side in (-1, 1)]

        # Convert them. A lognormal rate that is negative falls as its coordinate rises, hence the sorting.
        low, high = np.sort(self._units.unscaled(name, space.params(points)[0][index])).tolist()
        return (self._units.as_x(low), self._units.as_x(high)) if name == "center" else (low, high)

    def intervals(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """The `interval` of every parameter."""
        return {name: self.interval(name, level) for name in self.params}

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariances of the estimates in `params`, not those between individuals."""
        found, space = self._found, self._found.panel.space
        root = np.zeros((len(self.params), found.root.shape[1]))
        root[space.free] = np.sign(space.params(found.mean[:, None])[1]) * found.root
        return covariance_table(root @ root.T, list(self.stderr.values()), list(self.params))

    def _variability(self) -> tuple[dict[str, float], dict[str, float], pd.DataFrame]:
        """The standard errors, the spreads and their correlations, in the user's units."""
        found = self._found
        stderr, spread = dict.fromkeys(self.params, 0.0), {}
        space, spreads = found.panel.space, np.sqrt(found.covariance.diagonal())
        scaled, slopes = (values[:, 0] for values in space.params(found.mean[:, None]))
        free = [self.curve.parameters[index] for index in space.free]
        for row, name in enumerate(free):
            stretch = abs(slopes[row] * self._units.stretch(name, scaled[space.free[row]]))
            known = np.nan if found.lost[row] else 1
            stderr[name] = float(known * found.stderr[row] * stretch) or np.nan
            if name in self.random:
                of_logarithm = self._units.half_range if name == "center" else 1
                unit = of_logarithm if name in self.lognormal else stretch
                spread[name] = float(known * spreads[row] * unit)
        signs = np.where(found.lost, np.nan, np.sign(slopes) ** ~space.exponential) / spreads
        correlation = pd.DataFrame((found.covariance * signs * signs[:, None]).clip(-1, 1), free, free)
        return stderr, spread, correlation.loc[list(spread), list(spread)]

    def _written(self, points: Array) -> dict[str, Any]:
        """Columns of coordinates, as parameters in the user's units."""
        space, names, box = self._found.panel.space, self.curve.parameters, self._settings.box
        scaled = space.params(np.where(self._found.lost[:, None], np.nan, points))[0]
        values = {
            name: self._units.unscaled(name, row) if low < high else np.full(len(row), low)
            for name, row, low, high in zip(names, scaled, *box, strict=True)
        }
        return values | {"center": self._units.as_x(values["center"])}

    @np.errstate(all="ignore")
    def predict(self, x: Any, group: Any = None) -> Any:
        """The typical curve at x, or an individual's. `group` is one label, or a label for each x."""
        t = self._units.scaled_x(x)
        found = self._found
        points = (
            found.mean[None]
            if group is None
            else found.points[find_labels(self.individuals.index, group, t.size)]
        )
        return plain(self._curve(t.ravel(), points).reshape(t.shape))

    def _curve(self, t: Array, points: Array) -> Array:
        panel = self._found.panel
        return self._units.unscaled("lower", panel.problem.jacobian(panel.space.params(points.T)[0], t)[0])

    @np.errstate(all="ignore")
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data, each individual's curve and, dashed, the typical curve."""
        x, y, found = self._readings.x, self._readings.y[:, 0], self._found
        grid = plots.x_grid(x, self._units.log_x)

        def picture(rows: Any, point: Array) -> plots.Picture:
            fitted, curve = (
                self._curve(self._units.scaled("center", at), point[None]) for at in (x[rows], grid)
            )
            residuals = y[rows] - fitted
            wild = np.zeros(len(residuals), bool)
            return plots.Picture(
                x[rows], y[rows], residuals, wild, grid, curve, None, self._units, self.status
            )

        rows = np.split(np.arange(len(x)), self._groups.firsts[1:])
        each = dict(zip(self.individuals.index, map(picture, rows, found.points), strict=True))
        return display.plot(picture(slice(None), found.mean), each, self.labels, ax)

    def report(self) -> Report:
        """The verdict, the typical curve, and how the individuals differ from it."""
        table = [
            ["parameter", "typical value", "standard error", "95% interval", "spread between individuals"]
        ]
        for (name, value), low, high in zip(self.params.items(), *self._settings.box, strict=True):
            dated = isinstance(value, pd.Timestamp)
            error, spread = self.stderr[name], number(self.spread[name], 3) if name in self.random else ""
            unit = " days" if dated else ""
            error_text = "fixed" if low == high else number(error, 2) + unit if np.isfinite(error) else "–"
            if name in self.random and np.isfinite(self.spread[name]):
                spread += " in its logarithm" if name in self.lognormal else unit
            typical = value.round("min" if error < 0.1 else "D") if dated else value
            interval = "" if low == high else display.interval(*self.interval(name, LEVEL))
            table.append([name, number(typical), error_text, interval, spread])
        variation = self._found.variation
        was_sought = variation.optional and self.status not in NO_CURVE
        notes = [display.what_varies(self.random, variation.optional)] if was_sought else []
        if self._settings.cumulative:
            notes.append(
                f"Fitted to the increments, which scatter by {self.noise:.0%} beyond Poisson counts."
            )
            if revised := self.n - len(self._found.panel.y):
                notes.append(f"Totals passed over, so that the rest never fall: {revised}.")
        else:
            notes.append(f"Readings scatter about their individual's curve by {number(self.noise, 3)}.")
        pairs = [(*pair, self.correlation.loc[pair]) for pair in combinations(self.correlation.index, 2)]
        if variation.correlated and (told := [f"{a} and {b} {r:.2f}" for a, b, r in pairs if np.isfinite(r)]):
            notes.append(f"Correlations: {', '.join(told)}.")
        fitted = f"{self.curve.title} curves{self.curve.axis} for {len(self.individuals)} individuals"
        notes += display.notes(self.status, self.loglik, self.aic, self.n_missing, **self._facts())
        return Report(f"{fitted}, fitted to {self.n} points: {self.status}.", table, notes)

    @np.errstate(all="ignore")
    def _facts(self) -> dict[str, object]:
        x, y = self._readings.x, self._readings.y
        first, last = self._curve(
            self._units.scaled("center", np.array([x.min(), x.max()])), self._found.mean[None]
        )
        return {
            "distinct": len(np.unique(x)),
            "free": len(self._found.mean),
            "turn": on_turn(self._found.turn, self._units),
            "level": number(float(y.mean())),
            "and_intervals": ", and the intervals say what they rule out",
            "towards_upper": "larger" if last > first else "smaller",
            "towards_lower": "smaller" if last > first else "larger",
            "undetermined": ", ".join(name for name, value in self.params.items() if pd.isna(value)),
        }
