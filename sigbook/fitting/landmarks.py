"""Places on the standard shape g(u) that people ask about. Each may move with the shape parameters.

Every function takes the shape parameters as rows, with a column for each curve, and returns a value for
each column together with its derivatives with respect to those rows.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..curves import Curve, u
from ..kernels import Array

REACH = 8.0  # the steepest point is sought out to u = ±sinh(8), which is about 1,500
GRID, ZOOMS = 201, 3  # each zoom narrows the search a hundredfold, which places that point to about 1e-5
NUDGE = 1e-6  # for a finite difference: far above rounding errors, and far below the scale of any bend
TAIL_GAP = 1e-4  # a g this near its plateau is in its tail, and the square of this is still far from rounding
QUICKENING = 1.1  # between those two, slope ÷ gap grows by 1.0001 for the logistic, and 1.46 for the probit


def place_of_level(curve: Curve, shapes: Array, level: Array) -> tuple[Array, Array]:
    """The u at which g(u) = level. A change of shape moves it by −(∂g/∂shape)/(∂g/∂u)."""
    if not curve.shapes:
        levels, each = np.unique(level, return_inverse=True)
        return _fixed_places(curve, tuple(levels))[each], shapes
    place = curve.inverse(level, shapes)
    return place, -np.array(curve.shape_derivatives(place, shapes)) / curve.evaluate(place, shapes)[1]


@lru_cache
def _fixed_places(curve: Curve, levels: tuple[float, ...]) -> Array:
    """With no shapes the answer never changes, so it is sought only once."""
    return curve.inverse(levels)


def light_tails(curve: Curve, shapes: Array) -> np.ndarray:
    """Does one curve approach 0, and does it approach 1, faster than any exponential? A probit does.

    An exponential's slope is in proportion to its gap from the plateau. A lighter tail's falls more slowly.
    """
    gaps = np.array([TAIL_GAP, TAIL_GAP**2])
    slopes = curve.evaluate(curve.inverse([gaps, 1 - gaps], shapes), shapes)[1]
    nearer, further = (slopes / gaps).T
    return further > QUICKENING * nearer


def steepest_slope(curve: Curve, shapes: Array) -> tuple[Array, Array]:
    """The greatest g′(u)."""
    place = _steepest_place(curve, shapes)
    return _with_derivatives(lambda shapes: curve.evaluate(place, shapes)[1], shapes)


def foot_of_tangent(curve: Curve, shapes: Array, level: Array) -> tuple[Array, Array]:
    """The u at which the steepest tangent has this level, which is 0 or 1 for a plateau."""
    place = _steepest_place(curve, shapes)

    def foot(shapes: Array) -> Array:
        g, slope = curve.evaluate(place, shapes)
        return place + (level - g) / slope

    return _with_derivatives(foot, shapes)


def _steepest_place(curve: Curve, shapes: Array) -> Array:
    """The u at which each curve is steepest."""
    fixed = _fixed_steepest_place(curve)
    return _search_for_steepest(curve, shapes) if fixed is None else np.full(shapes.shape[1], fixed)


@lru_cache
def _fixed_steepest_place(curve: Curve) -> float | None:
    """That u, if it is the same whatever the shapes are, as it is for all the named curves."""
    place = float(_search_for_steepest(curve, np.ones((len(curve.shapes), 1)))[0])
    if not curve.shapes:
        return place
    return 0.0 if abs(place) < NUDGE and curve.g.diff(u, 2).subs(u, 0).together() == 0 else None


@np.errstate(all="ignore")
def _search_for_steepest(curve: Curve, shapes: Array) -> Array:
    """Find the best of a grid, and lay a finer grid between its neighbours.

    The curve is straight there, so a small change in the place changes neither the slope nor the tangent.
    That is why it need not be exact, and why it can stay put while the shapes are differentiated.
    """
    count = shapes.shape[1]
    best, width = np.zeros(count), REACH
    for _ in range(ZOOMS):
        grid = best + np.linspace(-width, width, GRID)[:, None]
        slopes = np.nan_to_num(curve.evaluate(np.sinh(grid), shapes)[1])
        best, width = grid[slopes.argmax(0), np.arange(count)], 2 * width / (GRID - 1)
    return np.sinh(best)


def _with_derivatives(function: Callable[[Array], Array], shapes: Array) -> tuple[Array, Array]:
    """A function's value, and its forward differences along each row."""
    value, derivatives = function(shapes), np.empty_like(shapes)
    for row, nudge in enumerate(NUDGE * (1 + abs(shapes))):
        nudged = shapes.copy()
        nudged[row] += nudge
        derivatives[row] = (function(nudged) - value) / nudge
    return value, derivatives
