"""Variable projection: the cost as a function of the curve's shape alone.

For a given g, the curve lower + height·g is a straight line in g, so the best plateaus come from a
regression. The solver then searches in two dimensions instead of four, and needs three things:

    the cost        is that regression's sum of squares
    the gradient    is −Jᵀr, with J the curve's Jacobian; moving plateaus that are best costs nothing
    the curvature   is JᵀJ, after removing from J whatever a change of the plateaus could do as well

The last is Kaufman's form. Chapter 4 derives the regression.
"""

from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .plateaus import RIDGE, Sums, best_plateaus
from .problem import dot

Box = tuple[Array, Array] | None  # the lowest and highest values of the two plateaus, if they have bounds


class Points(NamedTuple):
    """The regression of y on g, by the model lower·ones + height·g.

    `ones` says how much of the lower plateau each y holds. That is 1 for a reading, and 0 for the
    difference between two. It is None, as are the weights, where all are 1 and need no multiplying by.
    """

    y: Array
    g: Array
    ones: Array | None
    weights: Array | None


class Line(NamedTuple):
    """A regression's result. Each vector has been multiplied by `root`, so its plain sums are weighted."""

    lower: Array
    upper: Array
    sums: Sums
    root: Array | None  # of the weights
    ones: Array
    centred: Array  # g, less its mean
    residual: Array


def regress(points: Points, box: Box) -> Line:
    """The best plateaus for each column of g."""
    y, g, root = points.y, points.g, None
    ones = np.ones((len(g), 1)) if points.ones is None else points.ones
    if points.weights is not None:
        root = np.sqrt(points.weights)
        y, g, ones = root * y, root * g, root * ones
    is_plain = points.ones is None and root is None

    # Measure g and y from their means, which keeps the digits of a g that hardly varies.
    weight = dot(ones, ones)
    g_mean, y_mean = dot(g, ones) / weight, dot(y, ones) / weight
    centred = g - (g_mean if is_plain else g_mean * ones)
    y = y - (y_mean if is_plain else y_mean * ones)

    sums = Sums(weight, g_mean, y_mean, dot(centred, centred), dot(centred, y))
    lower, upper = best_plateaus(sums, box)
    residual = y - (upper - lower) * centred
    if box is not None:  # a line that bounds hold back need not pass through the means
        residual += (y_mean - lower - (upper - lower) * g_mean) * ones
    return Line(lower, upper, sums, root, ones, centred, residual)


def project(line: Line, jacobian: Array, box: Box) -> tuple[Array, Array]:
    """Return the gradient (p, B) and curvature (p, p, B) of the cost, when the plateaus are always best.

    `jacobian` (p, n, B) holds the curve's derivatives along the p other parameters. It is overwritten.
    """
    if line.root is not None:
        jacobian *= line.root
    curvature = np.einsum("inb,jnb->ijb", jacobian, jacobian) - _absorbed(line, jacobian, box)
    return -dot(jacobian, line.residual), curvature


def _absorbed(line: Line, jacobian: Array, box: Box) -> Array:
    """The part of JᵀJ that lies along the directions in which the plateaus can move the curve.

    With both plateaus free, those are `ones` and the centred g, which are at right angles.
    """
    sums = line.sums
    along_ones, along_g = dot(jacobian, line.ones), dot(jacobian, line.centred)
    gg = sums.gg + RIDGE * sums.weight
    if box is None:
        return _outer(along_ones) / sums.weight + _outer(along_g) / gg

    # A plateau at a bound absorbs nothing. The upper alone moves the curve along g, and the lower
    # alone along 1 − g. Either is the centred g plus some multiple of `ones`, which is the lever.
    plateaus = np.array([line.lower, line.upper])
    lower_free, upper_free = (box[0] < plateaus) & (plateaus < box[1])
    both, either = lower_free & upper_free, lower_free | upper_free
    lever = np.where(both, 0, np.where(lower_free, sums.g_mean - 1, sums.g_mean))
    along_tilt = along_g + lever * along_ones
    tilt_squared = gg + sums.weight * lever**2
    return both * _outer(along_ones) / sums.weight + either * _outer(along_tilt) / tilt_squared


def _outer(vector: Array) -> Array:
    """The outer product of each column with itself: from (p, B) to (p, p, B)."""
    return vector * vector[:, None]
