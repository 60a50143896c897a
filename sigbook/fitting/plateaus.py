"""For a given shape g, the best lower and upper plateaus have a closed form.

The curve  lower + height·g,  where height = upper − lower, is a straight line in g. So finding the
plateaus is a simple linear regression of y on g, and five sums decide it. Chapter 4 derives it.
"""

from typing import NamedTuple

import numpy as np

from ..curves import LOWER, UPPER
from ..kernels import Array

# Near 1, g has rounding errors of 1e-16, and a huge height could fit those to the noise in y. Adding
# this to the variance of g makes the height 0 where g varies by much less than its root, 1e-11.
RIDGE = 1e-22


class Sums(NamedTuple):
    """All that a regression of y on g needs to know of the points. Each entry is one regression."""

    weight: Array  # Σw
    g_mean: Array  # Σw·g / Σw
    y_mean: Array  # Σw·y / Σw
    gg: Array  # Σw·(g − g_mean)²
    gy: Array  # Σw·(g − g_mean)·(y − y_mean)

    def slope(self, g: float = 0, y: Array | None = None) -> Array:
        """Return the slope of the best line, which must pass through the point (g, y) if y is given."""
        gg = self.gg + RIDGE * self.weight
        if y is None:
            return self.gy / gg
        # The same ratio, with both sums taken about the given point instead of about the means.
        g_shift, y_shift = self.g_mean - g, self.y_mean - y
        return (self.gy + self.weight * g_shift * y_shift) / (gg + self.weight * g_shift**2)

    def gain(self, lower: Array, height: Array) -> Array:
        """Return how much less the curve lower + height·g costs than a flat line at the mean of y."""
        mean_residual = self.y_mean - lower - height * self.g_mean
        return height * (2 * self.gy - height * self.gg) - self.weight * mean_residual**2


def best_plateaus(sums: Sums, box: tuple[Array, Array] | None) -> tuple[Array, Array]:
    """Return the (lower, upper) of least cost, with lower ≤ upper. Each is shaped like the sums.

    `box` holds the (low, high) bounds, each with a row for either plateau, or is None if there are none.
    """
    if box is not None:
        return _best_within(sums, *box)
    # A falling curve has a negative rate, never a negative height. If y falls as g rises, stay flat.
    height = np.maximum(sums.slope(), 0)
    lower = sums.y_mean - height * sums.g_mean
    return lower, lower + height


def _best_within(sums: Sums, low: Array, high: Array) -> tuple[Array, Array]:
    """Return the best (lower, upper) between these bounds.

    The cost is a convex quadratic in two variables, so three turns of solving and clipping are exact.
    """
    # Take the lower plateau of the best line of all, and clip it.
    lower = (sums.y_mean - sums.slope() * sums.g_mean).clip(low[LOWER], high[LOWER])
    # Find the best upper plateau for that lower one, and then the best lower plateau for that upper one.
    upper = (lower + sums.slope(g=0, y=lower)).clip(low[UPPER], high[UPPER])
    lower = (upper - sums.slope(g=1, y=upper)).clip(low[LOWER], high[LOWER])
    # If they have crossed, the best that is allowed is a flat line within the bounds of both.
    crossed = lower > upper
    flat = sums.y_mean.clip(np.maximum(low[LOWER], low[UPPER]), np.minimum(high[LOWER], high[UPPER]))
    return np.where(crossed, flat, lower), np.where(crossed, flat, upper)
