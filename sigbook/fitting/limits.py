"""Ends that lie at infinity because a plausible curve is on its way to a limit.

Far down an exponential tail, moving the center by δ and multiplying the far plateau by e^(rate·δ) gives
the same curve over the data. So does making a step steeper. If one such curve is plausible, they all are.
The solver cannot follow them far in floating point, but we can see what becomes of a quantity on the way.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..curves import CENTER, LOWER, PLATEAUS, RATE, UPPER
from ..kernels import Array
from .quantities import Parameters, Quantity
from .refits import Part

RECEDED = 1e4  # a plateau this far away, where the data span about 2, might as well be at infinity
# How far along a path to look, as a power of e. By then a quantity with a finite limit has nearly reached it,
# and twice this still leaves room for a parameter to be squared.
PUSH = 100.0

Path = Callable[[float], Array]  # from a distance to the parameters of the curves that far along


def runs_off(
    quantity: Quantity, which: np.ndarray, parts: Sequence[Part], curves: Array, side: Array
) -> np.ndarray:
    """For the ends `which`: can the quantity go from these plausible curves to infinity on their side?"""
    result = np.zeros(len(which), bool)
    if quantity.is_reading:  # it stays with the data, where the curve does not change
        return result
    quantity = quantity.take(which % len(quantity))
    for part in parts:
        for is_on_path, path in _receding(part, curves, quantity), _steepening(part, curves):
            if is_on_path.any():
                values = (side * quantity.at(path(distance)).value for distance in (0, PUSH, 2 * PUSH))
                result |= is_on_path & _diverges(*values)
    return result


def _diverges(here: Array, further: Array, furthest: Array) -> np.ndarray:
    """A quantity with a finite limit moves much less in the second push than in the first."""
    return (further > here + abs(here) / RECEDED) & (furthest - further > (further - here) / 2)


def _receding(part: Part, curves: Array, quantity: Quantity) -> tuple[np.ndarray, Path]:
    """Which curves have a plateau that can recede for ever, and the path on which it does."""
    problem, own, each = part.problem, curves[part.rows], np.arange(curves.shape[1])
    # The plateau that is further off recedes, and the center moves away from the data towards it.
    far = abs(own[PLATEAUS]).argmax(0)
    is_upper = far == UPPER
    direction = np.where(is_upper, 1, -1) * np.sign(own[RATE])

    def path(distance: float) -> Array:
        params = curves.copy()
        params[part.rows[CENTER]] += direction * distance / abs(own[RATE])
        params[part.rows[far], each] *= np.exp(distance)
        return params

    # No bound may be in the way, unless it is the quantity's own, in which case that bound is the end.
    plateau_bound = np.where(is_upper, problem.high[UPPER], problem.low[LOWER])
    center_bound = np.where(direction > 0, problem.high[CENTER], problem.low[CENTER])
    is_center = isinstance(quantity, Parameters) and quantity.indices == part.rows[CENTER]
    is_free = np.isinf(plateau_bound) & (np.isinf(center_bound) | is_center)
    is_heavy = np.where(is_upper, *problem.curve.heavy_tails)
    return (abs(own[far, each]) > RECEDED) & is_free & ~is_heavy, path


def _steepening(part: Part, curves: Array) -> tuple[np.ndarray, Path]:
    """Which curves are steps that can grow steeper for ever, and the path on which they do."""
    problem, rate = part.problem, curves[part.rows[RATE]]

    def path(distance: float) -> Array:
        params = curves.copy()
        params[part.rows[RATE]] *= np.exp(distance)
        return params

    bound = np.where(rate > 0, problem.high[RATE], problem.low[RATE])
    return (abs(rate) > part.sheer_rate) & np.isinf(bound), path
