"""What a fit can tell you."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import sympy as sp

from .. import inputs
from ..covariance import covariance_table
from ..errors import InputError
from ..kernels import Array
from ..report import Report, Reported
from . import plots, summary
from .estimate import Estimate
from .intervals import Profile
from .naming import Question, question
from .quantities import Height, Parameters, Quantity
from .readings import Readings, out_of_line
from .reweighting import reweighted
from .verdict import STATUSES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

quietly = np.errstate(all="ignore")
TOGETHER = 200  # so many intervals are sought at once, which bounds the memory


@dataclass(frozen=True)
class Source:
    """The data behind a fit."""

    x_label: str
    y_label: str
    readings: Readings  # the complete rows
    used: np.ndarray  # which of the user's rows those are
    wild: np.ndarray  # which of them are outliers

    @property
    def n_missing(self) -> int:
        return len(self.used) - len(self.wild)

    @cached_property
    def kept(self) -> Readings:
        return self.readings.rows(~self.wild)


class Result(Reported):
    """What the fit of one curve and the fit of several groups have in common."""

    def __init__(self, estimate: Estimate, title: str, source: Source) -> None:
        self._estimate, self._source, self.title = estimate, source, title
        self._units = estimate.pooled.units
        self._known_intervals: dict[float, dict[int, Array]] = {}
        fractions = source.kept.noise.has_trials and source.y_label != "y"
        self.labels = source.x_label, source.y_label + " (fraction of trials)" * fractions
        self.status: str = STATUSES[estimate.verdict.status[0]]
        self.n, self.n_missing = len(source.kept.x), source.n_missing
        self.df = int(estimate.pooled.count[0] - estimate.free.sum())
        self.deviance = float(estimate.deviance()[0])

    @quietly
    def _fitted(self) -> Array:
        """The curve at each reading that was used."""
        return self._units.unscaled("lower", self._at_readings()[0])

    def _at_readings(self) -> tuple[Array, Array]:
        """In scaled units: the curve (m,) at each reading that was used, and its Jacobian (P, m)."""
        raise NotImplementedError

    @cached_property
    def rss(self) -> float:
        """The residual sum of squares, weighted if there are weights."""
        kept = self._source.kept
        if kept.noise.is_constant:
            return self.deviance
        return float(kept.weights[:, 0] @ (kept.y[:, 0] - self._fitted()) ** 2)

    @property
    def outliers(self) -> np.ndarray:
        """For each row given, whether `robust=True` left it out."""
        marks = np.zeros(len(self._source.used), bool)
        marks[self._source.used] = self._source.wild
        return marks

    @property
    @quietly
    def loglik(self) -> float:
        kept, problem = self._source.kept, self._estimate.problem
        y, weights = kept.y[:, 0], kept.weights[:, 0]
        if problem.totals:
            y = problem.y[len(problem.constraints) :, 0] * self._units.y_scale
            weights = np.ones_like(y)
        return kept.noise.loglik(y, weights, self.deviance)

    @property
    def aic(self) -> float:
        """Akaike's criterion, lower for a better model. A noise level that is estimated counts too."""
        return 2 * (self._size() - self.loglik)

    def _size(self, overdispersed: bool = False) -> int:
        """How many numbers were estimated. Counts have a noise level among them only if `overdispersed`."""
        return int(self._estimate.free.sum()) + (overdispersed or not self._estimate.problem.noise.counts)

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariances of the estimates, labelled as the rows of `to_frame` are."""
        stderr = [error for _, error in self._values]
        return covariance_table(self._estimate.errors.covariance[:, :, 0], stderr, self._index())

    def _index(self) -> pd.Index:
        raise NotImplementedError

    @quietly
    def _intervals(self, indices: Sequence[int], level: float) -> list[tuple[Any, Any]]:
        """These parameters' intervals, in the user's units. Those not yet known are sought together."""
        found, known = self._estimate, self._known_intervals.setdefault(level, {})
        inputs.check_level(level)
        if wanted := [index for index in indices if found.free[index] and index not in known]:
            ends = self._ends(Parameters(np.array(wanted)), level).T
            known |= {index: found.unscaled(index, pair) for index, pair in zip(wanted, ends, strict=True)}
        pairs = ((index, *known.get(index, found.box[:, index])) for index in indices)
        return [(self._written(index, low), self._written(index, high)) for index, low, high in pairs]

    @cached_property
    def _to_profile(self) -> Estimate:
        return reweighted(self._estimate)

    def _ends(self, quantity: Quantity, level: float, readings: float = np.inf) -> Array:
        """The low and the high ends of a quantity's intervals, in scaled units."""
        profile = Profile(self._to_profile, level)
        return in_batches(lambda some: profile.ends(some, readings), quantity)

    def _as_x(self, t: Array) -> Any:
        return self._units.as_x(plain(self._units.unscaled("center", t)))

    def _written(self, index: int, value: float) -> Any:
        return self._units.as_x(float(value)) if self._estimate.kinds[index] == "center" else float(value)

    @cached_property
    @quietly
    def _values(self) -> list[tuple[Any, float]]:
        """Each parameter's estimate and standard error."""
        pairs = zip(self._estimate.params()[:, 0], self._estimate.stderr()[:, 0].tolist(), strict=True)
        return [(self._written(index, value), error) for index, (value, error) in enumerate(pairs)]

    def _rows(self, level: float) -> list[tuple[Any, ...]]:
        ends = self._intervals(range(len(self._values)), level)
        return [(*values, *pair) for values, pair in zip(self._values, ends, strict=True)]

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each parameter: estimate, stderr, low, high."""
        return pd.DataFrame(self._rows(level), self._index(), ["estimate", "stderr", "low", "high"])

    @quietly
    def _report(self, names: Sequence[str], freed: Sequence[int] = (), warning: str = "") -> Report:
        """`freed` are the plateaus that controls set free. A `warning` takes over the headline."""
        source = self._source
        passed_over = (
            np.flatnonzero(source.used)[out_of_line(source.kept)] if self._estimate.problem.totals else []
        )
        counts = summary.Counts(
            self.n, self.n_missing, np.flatnonzero(self.outliers).tolist(), list(passed_over), freed
        )
        return summary.report(self._estimate, self.title, names, self._rows(0.95), self.rss, counts, warning)


class Fit(Result):
    """A fitted model. Displaying it shows the verdict, the parameters and their intervals.

    >>> import sigbook as sb
    >>> fit = sb.fit("growing_time", "pasture_yield", data=sb.load("nist_rat42"), fixed={"lower": 0})
    >>> [round(value, 1) for value in (fit.params["upper"], *fit.interval("upper"), fit.predict(50))]
    [72.5, 68.8, 77.2, 49.2]
    """

    def __init__(self, estimate: Estimate, names: Sequence[str], title: str, source: Source) -> None:
        super().__init__(estimate, title, source)
        self._names = list(names)
        self.params: dict[str, Any] = {name: pair[0] for name, pair in zip(names, self._values, strict=True)}
        self.stderr: dict[str, float] = {
            name: pair[1] for name, pair in zip(names, self._values, strict=True)
        }
        self.at_bound = [name for name, held in zip(names, estimate.at_bound, strict=True) if held]

    @quietly
    def value(self, name: str | sp.Expr) -> Any:
        """A parameter, or any SymPy expression in the parameters, whose symbols are matched by name.

        An S-curve also has "ec90" and the like, "max_slope", and "lag", which is where the steepest
        tangent meets the starting plateau. What the data do not determine is infinite or NaN.
        """
        asked = self._question(name)
        return self._answer(asked, asked.value(asked.quantity.reported(self._estimate)))

    @quietly
    def interval(self, name: str | sp.Expr, level: float = 0.95) -> tuple[Any, Any]:
        """(low, high) for `value`, by profile likelihood. An end that the data do not bound is infinite."""
        if str(name) in self._names:
            return self._intervals([self._names.index(str(name))], level)[0]
        asked = self._question(name)
        low, high = asked.interval(self._ends(asked.quantity, level)[:, 0])
        return self._answer(asked, low), self._answer(asked, high)

    def _question(self, name: str | sp.Expr) -> Question:
        return question(name, self._names, self._estimate, None)

    def _answer(self, asked: Question, value: float) -> Any:
        return self._units.as_x(value) if asked.is_x else value

    def intervals(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        return dict(zip(self._names, self._intervals(range(len(self._names)), level), strict=True))

    def _index(self) -> pd.Index:
        return pd.Index(self._names, name="parameter")

    def report(self) -> Report:
        return self._report(self._names)

    def _curve(self, t: Array) -> Array:
        mean = self._estimate.best.jacobian(self._estimate.problem, t.reshape(-1, 1))[0]
        return self._units.unscaled("lower", mean).reshape(t.shape)

    def _at_readings(self) -> tuple[Array, Array]:
        t = self._units.scaled("center", self._source.kept.x)[:, None]
        mean, jacobian = self._estimate.best.jacobian(self._estimate.problem, t)
        return mean[:, 0], jacobian[:, :, 0]

    @quietly
    def predict(self, x: Any) -> Any:
        """The curve at x. It is valid whatever the status."""
        return plain(self._curve(self._units.scaled_x(x)))

    @quietly
    def band(self, x: Any, level: float = 0.95, kind: str = "confidence") -> tuple[Any, Any]:
        """(low, high) at each x: for the curve itself, or with kind="prediction" for one new reading."""
        if kind not in ("confidence", "prediction"):
            raise InputError(f"kind must be 'confidence' or 'prediction', not {kind!r}.")
        low, high = self._band(self._units.scaled_x(x), level, np.inf if kind == "confidence" else 1)
        return plain(low), plain(high)

    def _band(self, t: Array, level: float, readings: float) -> list[Array]:
        nodes = np.unique(t[np.isfinite(t)])
        if not nodes.size:
            return [t * np.nan, t * np.nan]
        ends = self._units.unscaled(
            "lower", self._ends(Height(self._estimate.problem, nodes), level, readings)
        )
        node = np.searchsorted(nodes, t).clip(max=len(nodes) - 1)
        return [np.where(np.isfinite(t), end[node], np.nan) for end in ends]

    @quietly
    def picture(self, band: bool = True) -> plots.Picture:
        """The numbers that `plot` draws."""
        source, units = self._source, self._units
        x, y = source.readings.x, source.readings.y[:, 0]
        grid = plots.x_grid(x, units.log_x)
        t = units.scaled("center", grid)
        ends = self._band(t, 0.95, np.inf) if band else None
        residuals = y - self._curve(units.scaled("center", x))
        return plots.Picture(x, y, residuals, source.wild, grid, self._curve(t), ends, units, self.status)

    def plot(self, ax: "Axes | None" = None, band: bool = True, residuals: bool = True) -> "Axes":
        """Draw the data, the curve, its 95% band and, in a strip below, the residuals."""
        return plots.plot({"": self.picture(band)}, *self.labels, ax, residuals)


def in_batches(ends: Callable[[Quantity], Array], quantity: Quantity) -> Array:
    """The ends of the quantity's intervals, however many it stands for."""
    batches = np.split(np.arange(len(quantity)), range(TOGETHER, len(quantity), TOGETHER))
    return np.hstack([ends(quantity.take(batch)) if batch.size else np.empty((2, 0)) for batch in batches])


def plain(values: Array) -> Any:
    """A number in gives a number out."""
    return values if np.ndim(values) else float(values)
