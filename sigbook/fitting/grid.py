"""A grid of trial curves, which depends on where the readings were taken but not on what they are.

The grid has three axes.

    family     rising or falling, with one choice of the shape parameters if the curve has any
    level      the rate, from nearly straight to nearly a step, in equal ratios
    position   the center, placed so that the curve passes each t at each of a few heights

Tying the centers to the points puts them close together just where a steep curve needs that, and wastes
none in the gaps. Trial curves have no plateaus, since those are solved exactly.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ..curves import Curve
from ..kernels import Array
from .problem import FAR


class Mesh(NamedTuple):
    """How closely the trial curves are spaced."""

    heights: tuple[float, ...]  # the values of g at which a curve passes each point
    logistic_width: float  # about how much u a logistic curve takes from the first of them to the last
    rate_ratio: float  # each level is at most this many times as steep as the one before


# With few points, a single reading can make a narrow valley in the cost, and it takes a fine mesh to see
# it. With more, the cost is smoother and the centers are closer anyway, so a coarse mesh saves the time.
FEW_POINTS = 13
FINE = Mesh(heights=(0.03, 0.2, 0.5, 0.8, 0.97), logistic_width=7.0, rate_ratio=1.5)
COARSE = Mesh(heights=(0.1, 0.5, 0.9), logistic_width=4.4, rate_ratio=2.0)

# The rates are those of a logistic curve, in units where t runs from −1 to 1.
GENTLEST_RATE = 0.8  # nearly straight across the data, so the solver can reach any gentler curve from it
STEEPEST_CHANGE = 3.5  # of u between the two closest points. Any steeper curve is nearly a step.
MOST_LEVELS = 24  # two points that nearly coincide would otherwise ask for a huge grid
SAME_PLACE = 1e-9  # a bound of the center that is this near a point is on it, but for rounding

# Trial values of a shape parameter. For Richards' curve: nearly Gompertz's, the logistic, and one that
# leans the other way.
NONNEGATIVE_SHAPES = (0.02, 1.0, 6.0)
OTHER_SHAPES = (0.5, 1.0, 2.0)  # nothing is known of this parameter, so stay near 1

GRIDS_KEPT = 8  # the wells of a plate share their x, and so do a fit and its intervals

Row = tuple[float, ...]  # an array cannot be the key of a cache, and a tuple can


@lru_cache(maxsize=GRIDS_KEPT)
def grid(curve: Curve, points: Row, low: Row, high: Row) -> tuple[Array, Array]:
    """Return the trial curves for these n values of t, and the g of each at those points.

    `low` and `high` are the bounds of the rate, the center and any shapes. The trials have a row for each
    of those, and are shaped (P − 2, families, levels, positions). g is shaped (all trials, n).
    """
    t = np.array(points)
    anchors = t[t > FAR]  # no curve can bend at a zero dose
    mesh = FINE if len(t) <= FEW_POINTS else COARSE
    shapes, crossings, rate_factors = _families(curve, mesh)
    (_, lowest_center, *_), (_, highest_center, *_) = low, high
    levels = _levels(anchors, (lowest_center, highest_center), mesh.rate_ratio)

    # u = rate·(t − center), so a curve has a given u at a given t if its center is t − u/rate.
    rates = np.outer(rate_factors, levels)  # (families, levels)
    distances = crossings[:, None, :] / rates[:, :, None]  # (families, levels, heights)
    centers = anchors[:, None] - distances[:, :, None, :]  # (families, levels, anchors, heights)
    centers = centers.reshape(*rates.shape, -1)  # (families, levels, positions)
    trials = np.array(np.broadcast_arrays(rates[:, :, None], centers, *shapes[:, :, None, None]))

    # Move any trial that is out of bounds to the nearest curve that is allowed.
    listed = trials.reshape(len(trials), -1).clip(np.array(low)[:, None], np.array(high)[:, None])
    rate, center, *shape = listed
    g = curve.evaluate(rate * (t[:, None] - center), shape, slope=False)[0]
    return listed.reshape(trials.shape), g.T


@lru_cache
def _families(curve: Curve, mesh: Mesh) -> tuple[Array, Array, Array]:
    """Describe the families of a curve: each choice of its shape parameters, rising and then falling.

    Returns the shape parameters (P − 4, families), the u at which g has each of the mesh's heights
    (families, heights), and the rate at which each family is as steep as a logistic curve of rate 1.
    """
    choices = [NONNEGATIVE_SHAPES if symbol.is_nonnegative else OTHER_SHAPES for symbol in curve.shapes]
    shapes = np.array(list(product(*choices))).T
    crossings = curve.inverse(np.tile(mesh.heights, (shapes.shape[1], 1)), shapes[:, :, None])
    # A shape that takes twice as much u to climb from the first height to the last needs twice the rate.
    factors = (crossings[:, -1] - crossings[:, 0]) / mesh.logistic_width
    return np.hstack([shapes, shapes]), np.vstack([crossings, crossings]), np.hstack([factors, -factors])


def _levels(anchors: Array, center_bounds: Row, ratio: float) -> Array:
    """Return the rates of the levels, from the gentlest to the steepest that these points can tell apart."""
    # The steepest curve that matters rises between the two closest points. A curve whose center is held
    # by a bound can also rise between that bound and the point next to it.
    with_bounds = np.unique([*anchors, *filter(np.isfinite, center_bounds)])
    gaps = np.diff(with_bounds)
    closest = np.concatenate([np.diff(anchors), gaps[gaps > SAME_PLACE]]).min(initial=1.0)
    span = STEEPEST_CHANGE / closest / GENTLEST_RATE
    count = min(1 + int(np.ceil(np.log(span) / np.log(ratio))), MOST_LEVELS)
    return GENTLEST_RATE * span ** (np.arange(count) / (count - 1))
