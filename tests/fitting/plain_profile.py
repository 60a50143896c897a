"""Slow, plain profiles, in SciPy, that share no code with sigbook.

For a given rate and center the plateaus are a linear regression. So the least cost with one of those two held
is a search along the other: over a fine grid, and then by Brent's method around its best point.
"""

import numpy as np
from scipy.optimize import least_squares, minimize_scalar
from scipy.special import expit


def algebraic(u):
    root = np.hypot(1, u)
    return np.where(u < 0, 1 / (2 * root * (root + abs(u))), (1 + u / root) / 2)


def costs(x, y, rate, center, shape=expit):
    """The least sum of squares at each rate and center. The curve may rise or fall."""
    u = np.multiply(rate, 1.0)[..., None] * (x - np.asarray(center)[..., None])
    g = shape(np.where(u.mean(-1, keepdims=True) > 0, -u, u))  # whichever of g and 1 − g is small
    g, y = g / (g.max(-1, keepdims=True) + 1e-300), y - y.mean()
    g = g - g.mean(-1, keepdims=True)
    return y @ y - (g @ y) ** 2 / np.maximum((g * g).sum(-1), 1e-20)


def least_along(cost, grid):
    values = cost(grid)
    best = values.argmin()
    around = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(cost, bounds=around, method="bounded", options={"xatol": 1e-12})
    return min(found.fun, values[best])


def least_with_center(x, y, center, shape=expit):
    log_rates = np.linspace(-6, 16, 1500) - np.log(np.ptp(x))
    return least_along(lambda log_rate: costs(x, y, np.exp(log_rate), center, shape), log_rates)


def least_with_rate(x, y, rate):
    near_each_x = (np.unique(x)[:, None] + np.linspace(-30, 30, 241) / abs(rate)).ravel()
    centers = np.unique([*near_each_x, *np.linspace(x.min(), x.max(), 400)])
    return least_along(lambda center: costs(x, y, abs(rate), center), centers)


def least_with_ec(x, y, share, place, start):
    """For a rising Richards curve that is this share of the way up at this place. start is (rate, shape)."""

    def residuals(params):
        rate, shape = params
        u = rate * (x - place) - np.log(np.expm1(-shape * np.log(share)) / shape)
        g = np.exp(-np.logaddexp(0, np.log(shape) - u) / shape)
        return np.polyval(np.polyfit(g, y, 1), g) - y

    starts = start, (start[0] / 2, 0.1), (start[0] * 3, 5)
    return min(2 * least_squares(residuals, each, bounds=(1e-9, np.inf)).cost for each in starts)
