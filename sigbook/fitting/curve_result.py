"""What the fit of an S-curve can tell you beyond any other fit: the x for a given y, and a bootstrap."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp

from .. import inputs
from ..curves import crossing
from ..errors import InputError
from ..kernels import Array
from ..report import Report
from . import remarks
from .batches import estimate_columns
from .estimate import Estimate, Settings
from .log_axis import is_better_in_log
from .naming import Question, effective, question
from .quantities import Crossing
from .resampling import resample
from .results import Fit, Source, quietly

REACH = 12  # a crossing is sought out to ±sinh(12), which is 80,000 times the data's half range


class CurveFit(Fit):
    """A fitted S-curve, which can also be read backwards."""

    def __init__(self, estimate: Estimate, settings: Settings, source: Source) -> None:
        self.curve, self._settings = settings.curve, settings
        super().__init__(
            estimate, self.curve.parameters, f"{self.curve.title} curve{self.curve.axis}", source
        )

    @quietly
    def report(self) -> Report:
        is_on_wrong_axis = is_better_in_log(self._source.kept, self._settings, self._estimate)[0]
        return self._report(
            self._names, self._settings.freed, remarks.BETTER_IN_LOG if is_on_wrong_axis else ""
        )

    def _crossing(self, y: Any) -> Array:
        """The scaled x at which the curve passes y, by bisection, since it may be one of the limits."""
        y = inputs.numbers(y, "y")
        first, last = self._curve(np.sinh([-REACH, REACH]))
        direction = np.sign(last - first)
        t = crossing(lambda t: direction * self._curve(t), direction * y, REACH)
        # The solver's curve through a step or through noise is one of many that fit equally well.
        known = self.status not in ("step", "flat", "not S-shaped", "too few distinct x")
        return np.where(known & (min(first, last) < y) & (y < max(first, last)), t, np.nan)

    def _question(self, name: str | sp.Expr) -> Question:
        return question(name, self._names, self._estimate, self.curve)

    @quietly
    def inverse(self, y: Any) -> Any:
        """The x at which the curve reaches y, or NaN if it never does."""
        return self._as_x(self._crossing(y))

    @quietly
    def inverse_interval(self, y: Any, level: float = 0.95, readings: float = np.inf) -> tuple[Any, Any]:
        """(low, high) for `inverse`. If y is a measurement, say of how many `readings` it is the mean."""
        if not readings > 0:
            raise InputError(f"readings must be positive, not {readings!r}.")
        t = self._crossing(y)
        ends, reached = np.full((2, *t.shape), np.nan), np.isfinite(t)
        if reached.any():
            ends[:, reached] = self._ends(Crossing.near(self._estimate, t[reached]), level, readings)
        return self._as_x(ends[0]), self._as_x(ends[1])

    @quietly
    def ec(self, percent: Any, absolute: bool = False) -> Any:
        """The x at which the curve has made this percentage of its move from one plateau to the other.

        With absolute=True it is the x at which the response itself is `percent`, for y from 0 to 100.
        """
        if absolute:
            return self.inverse(self._response(percent))
        return self._as_x(effective(self.curve, percent).reported(self._estimate).reshape(np.shape(percent)))

    @quietly
    def ec_interval(self, percent: Any, level: float = 0.95, absolute: bool = False) -> tuple[Any, Any]:
        """(low, high) for `ec`."""
        if absolute:
            return self.inverse_interval(self._response(percent), level)
        low, high = self._ends(effective(self.curve, percent), level).reshape(2, *np.shape(percent))
        return self._as_x(low), self._as_x(high)

    def _response(self, percent: Any) -> Array:
        return inputs.numbers(percent, "percent") / (100 if self._source.kept.noise.has_trials else 1)

    @quietly
    def bootstrap(self, count: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Refit `count` resampled data sets. The table is laid out as `fit_many`'s is."""
        if self._estimate.errors.correlation[0] or self._estimate.errors.is_withheld[0]:
            raise InputError(
                "The residuals are correlated, so resampling them one by one would understate the error."
            )
        if not (isinstance(count, Real) and count >= 1 and float(count).is_integer()):
            raise InputError(f"count must be a whole number, at least 1, not {count!r}.")
        samples = resample(self._source.kept, self._fitted()[:, None], self._estimate, int(count), seed)
        return estimate_columns(samples, replace(self._settings, independent=True))
