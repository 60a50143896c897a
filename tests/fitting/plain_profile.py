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


def least_with_plateau(x, y, name, value):
    """The other plateau is a regression. The best few of a grid of rates and centers are then refined."""
    side = 1 if name == "lower" else -1

    def residuals(rate, center):
        g = expit(rate * (x - center))
        height = (g * (y - value)).sum(-1, keepdims=True) / ((g * g).sum(-1, keepdims=True) + 1e-300)
        return y - value - side * np.maximum(side * height, 0) * g

    rates = np.outer([-1, 1], np.geomspace(0.01, 60, 50)).ravel()
    centers = np.r_[np.linspace(-3, 4, 60), np.linspace(0, 1, 100)] * x.max()
    grid = (residuals(rates[:, None, None], centers[:, None]) ** 2).sum(-1)
    starts = [(rates[row], centers[grid[row].argmin()]) for row in np.argsort(grid.min(1))[[0, 3, 10]]]
    return min(2 * least_squares(lambda params: residuals(*params), start).cost for start in starts)


def least_with_place(x, y, place, rising, falling, centers=(-np.inf, np.inf)):
    """At this place, u = rate·(x − center) must be `rising` if the curve rises, and otherwise `falling`."""

    def cost(log_rate, sign):
        rate = sign * np.exp(log_rate)
        center = place - (rising if sign > 0 else falling) / rate
        u = rate[..., None] * (x - center[..., None])
        g = np.where(u.mean(-1, keepdims=True) > 0, -expit(-u), expit(u))
        right_way, flat = g @ (y - y.mean()) >= 0, len(y) * y.var()
        allowed = (centers[0] <= center) & (center <= centers[1])
        return np.where(allowed, np.where(right_way, costs(x, y, rate, center), flat), 1e30)

    log_rates = np.linspace(-8, 16, 1500) - np.log(np.ptp(x))
    return min(
        least_along(lambda value, sign=sign: cost(np.asarray(value), sign), log_rates) for sign in (1, -1)
    )


def least_with_line(x, y, demand):
    """`demand(rate, center)` gives the a, b and c of a condition on the plateaus: a·lower + b·height = c.

    That leaves a regression in one unknown. The best few of a grid of rates and centers are then refined.
    """

    def residuals(rate, center):
        g, (a, b, c) = expit(rate * (x - center)), demand(rate, center)
        size = a * a + b * b + 1e-300
        lower, height = a * c / size, b * c / size  # one solution; the others are along (−b, a)
        miss, along = y - lower - height * g, a * g - b + 0 * g
        move = (miss * along).sum(-1, keepdims=True) / ((along * along).sum(-1, keepdims=True) + 1e-300)
        move = np.where(height + a * move < 0, -height / (a + 1e-300), move)
        return np.where(np.ptp(g, axis=-1, keepdims=True) < 1e-10, 1e9, miss - move * along).clip(-1e9, 1e9)

    rates = np.outer([-1, 1], np.geomspace(0.01, 60, 40)).ravel()
    centers = np.r_[np.linspace(-3, 4, 40), np.linspace(0, 1, 100)] * x.max()
    with np.errstate(all="ignore"):
        grid = (residuals(rates[:, None, None], centers[:, None]) ** 2).sum(-1)
        starts = [(rates[row], centers[grid[row].argmin()]) for row in np.argsort(grid.min(1))[[0, 3, 10]]]
        return min(2 * least_squares(lambda p: residuals(*p), start, max_nfev=100).cost for start in starts)
