"""The user's units, and the scaled ones in which x runs from −1 to 1 and y is about 1.

Solving in scaled units is what makes calendar years and picomolar doses no harder than anything else.

How a quantity is converted depends on what it is, so each method takes the name of a parameter. A plateau
is measured in the units of y, the center in those of x, and the rate in their reciprocal. Any other name,
such as that of a shape parameter, has no units and is left as it is.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import inputs
from ..errors import InputError
from ..kernels import Array
from .problem import FAR

SECONDS_IN_A_DAY = 24 * 60 * 60

# An x more than this many days from the data (some 2,700 years) is not shown as a date. An end of an
# interval can be any distance away, and a date cannot.
FARTHEST_DAY = 1e6


@dataclass(frozen=True)
class Units:
    """Scaled x is (x − middle)/half_range, and scaled y is (y − y_shift)/y_scale.

    The defaults change nothing.

    >>> years = Units(middle=2000, half_range=20)
    >>> years.scaled("center", 2010), years.scaled("rate", 0.5), years.unscaled("center", -1)
    (0.5, 10.0, 1980)
    """

    middle: float = 0.0
    half_range: float = 1.0
    log_x: bool = False  # if so, it is log x that is shifted and scaled
    y_shift: Any = 0.0  # a number, or one for each problem
    y_scale: Any = 1.0
    epoch: pd.Timestamp | None = None  # day 0, when x holds dates

    def scaled(self, name: str, value: Any) -> Array:
        """A parameter in scaled units. An x is scaled as a center is, and a y as a plateau."""
        if name in ("lower", "upper"):
            return (value - self.y_shift) / self.y_scale
        if name == "center" and self.log_x:  # the logarithm of a zero dose is −∞, and FAR stands for it
            return np.maximum((np.log(value) - self.middle) / self.half_range, FAR)
        if name == "center":
            return (value - self.middle) / self.half_range
        if name == "rate":
            return value * self.half_range
        return value

    def scaled_x(self, x: Any) -> Array:
        """New x from the user, checked and scaled."""
        x, epoch = inputs.days(x)
        if (epoch is None) != (self.epoch is None):
            raise InputError("x must be dates if the fit's x were dates, and numbers if they were numbers.")
        if epoch is not None and self.epoch is not None and (epoch.tz is None) != (self.epoch.tz is None):
            raise InputError("x must have a time zone if the fit's x had one, and none if they had none.")
        x = inputs.numbers(x, "x")
        if self.log_x and (x < 0).any():
            raise InputError("This curve is fitted on a log axis, so x cannot be negative.")
        return self.scaled("center", x)

    def unscaled(self, name: str, value: Any) -> Array:
        """A scaled parameter in the user's units. This undoes `scaled`."""
        if name in ("lower", "upper"):
            return self.y_shift + self.y_scale * value
        if name == "center":
            x = self.middle + self.half_range * value
            return np.exp(x) if self.log_x else x
        if name == "rate":
            return value / self.half_range
        return value

    def stretch(self, name: str, value: Array) -> Any:
        """The derivative of `unscaled` at this scaled value. Multiplying by it converts a standard error."""
        if name in ("lower", "upper"):
            return self.y_scale
        if name == "center":
            return self.half_range * self.unscaled(name, value) if self.log_x else self.half_range
        if name == "rate":
            return 1 / self.half_range
        return 1

    def as_x(self, value: Any) -> Any:
        """Unscaled numbers on the x axis as the user wrote them: dates, to the second, if those were dates.

        One that is too far off to be a date becomes ±∞, or NaT ("not a time") if it is in an array.
        """
        if self.epoch is None:
            return value
        is_near = abs(value) < FARTHEST_DAY
        if np.ndim(value) > 0:
            seconds = np.where(is_near, value * SECONDS_IN_A_DAY, np.nan).round()
            return self.epoch.as_unit("s") + pd.to_timedelta(seconds.astype("timedelta64[s]"))
        if is_near:
            return self.as_x(np.array([value]))[0]
        return value if np.isnan(value) else math.copysign(math.inf, value)
