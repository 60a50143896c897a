"""The user's units, and the scaled ones in which x runs from −1 to 1 and y is about 1.

Solving in scaled units is what makes calendar years and picomolar doses no harder than anything else.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import inputs
from ..errors import InputError
from ..kernels import Array
from .problem import FAR


@dataclass(frozen=True)
class Units:
    """The defaults change nothing."""

    middle: float = 0.0
    half_range: float = 1.0
    log_x: bool = False
    y_shift: Any = 0.0  # a number, or one for each problem
    y_scale: Any = 1.0
    epoch: pd.Timestamp | None = None  # day 0, when x holds dates

    def scaled(self, name: str, value: Any) -> Array:
        """A parameter in scaled units. An x is scaled as a center is, and a y as a plateau."""
        if name in ("lower", "upper"):
            return (value - self.y_shift) / self.y_scale
        if name == "center":
            if self.log_x:
                return np.maximum((np.log(value) - self.middle) / self.half_range, FAR)
            return (value - self.middle) / self.half_range
        return value * self.half_range if name == "rate" else value

    def scaled_x(self, x: Any) -> Array:
        """New x from the user, checked and scaled."""
        x, epoch = inputs.days(x)
        if (epoch is None) != (self.epoch is None):
            raise InputError("x must be dates if the fit's x were dates, and numbers if they were numbers.")
        x = inputs.numbers(x, "x")
        if self.log_x and (x < 0).any():
            raise InputError("This curve is fitted on a log axis, so x cannot be negative.")
        return self.scaled("center", x)

    def unscaled(self, name: str, value: Any) -> Array:
        if name in ("lower", "upper"):
            return self.y_shift + self.y_scale * value
        if name == "center":
            x = self.middle + self.half_range * value
            return np.exp(x) if self.log_x else x
        return value / self.half_range if name == "rate" else value

    def stretch(self, name: str, value: Array) -> Any:
        """The derivative of `unscaled`, which converts a standard error."""
        if name == "center":
            return self.half_range * (self.unscaled(name, value) if self.log_x else 1)
        return self.y_scale if name in ("lower", "upper") else 1 / self.half_range if name == "rate" else 1

    def as_x(self, value: Any) -> Any:
        """Numbers on the x axis as the user wrote them: dates, if those were dates."""
        if self.epoch is None:
            return value
        if np.ndim(value):
            seconds = np.where(abs(value) < 1e6, value * 86400, np.nan).round()
            return self.epoch.as_unit("s") + pd.to_timedelta(seconds.astype("timedelta64[s]"))
        return self.as_x(np.array([value]))[0] if abs(value) < 1e6 else value * np.inf
