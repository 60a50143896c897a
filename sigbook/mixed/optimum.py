"""Minimise a negative log-likelihood, given its gradient, and measure how sharp the minimum is.

A population's mean may be known a million times better than its spread. So each round measures the
Hessian, changes to coordinates in which it is the identity, and descends there by BFGS. The last
Hessian certifies the minimum, and its inverse is the covariance of the estimates.

The Hessian comes from finite differences, which are accurate only along axes that already suit it. In a
narrow valley that bends, axes carried over from the last point run into the walls, and the slight
curvature of the floor is lost in the error of theirs. The floor then seems steep, so that the search stops
early and the standard errors come out far too small. A Hessian therefore certifies nothing until a second
measurement, along the axes that it gave, has agreed with it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..kernels import Array

Objective = Callable[[Array], tuple[float, Array]]
ROUNDS = 8
NEGLIGIBLE = 1e-5  # a difference of log-likelihoods that means nothing
SETTLED = 0.05  # two measurements agree if no standard error differs by more than this share
MEASUREMENTS = 5  # the most at one point. Along a direction that is truly flat they never agree.
MOST_EVALUATIONS = 120  # of one descent, after which fresh axes serve better than more steps


class Optimum(NamedTuple):
    """`root` is a matrix R such that RRᵀ is the covariance of `point`."""

    point: Array
    cost: float
    root: Array
    converged: bool


def find_optimum(objective: Objective, start: Array) -> Optimum:
    """Descend from `start` until a Newton step promises next to nothing.

    >>> found = find_optimum(lambda p: (2 * (p[0] - 3) ** 2, 4 * (p - 3)), np.zeros(1))
    >>> found.point.round(6).tolist(), abs(found.root).round(6).tolist(), found.converged
    ([3.0], [[0.5]], True)
    """
    point, root = start, 0.1 * np.eye(len(start))
    for round_ in range(ROUNDS + 1):
        cost, gradient = objective(point)
        root = _rescale(objective, point, gradient, root)
        if round_ == ROUNDS or (round_ and _promised(gradient, root) < NEGLIGIBLE / 100):
            # This looks like the end, but only a Hessian that has been confirmed can say so.
            root = _settle(objective, point, gradient, root)
            if round_ == ROUNDS or _promised(gradient, root) < NEGLIGIBLE / 100:
                break
        point = descend(objective, point, _shortened(root, point, 1.0), NEGLIGIBLE, MOST_EVALUATIONS)[0]
    return Optimum(point, cost, root, _promised(gradient, root) < 100 * NEGLIGIBLE)


def _promised(gradient: Array, root: Array) -> float:
    """How much a Newton step would lower the cost, were the cost quadratic."""
    return float(((gradient @ root) ** 2).sum() / 2)


def _settle(objective: Objective, point: Array, gradient: Array, root: Array) -> Array:
    """Measure the Hessian along the axes of the last measurement, until the standard errors agree."""
    for _ in range(MEASUREMENTS):
        before, root = root, _rescale(objective, point, gradient, root)
        if np.allclose(np.linalg.norm(root, axis=1), np.linalg.norm(before, axis=1), rtol=SETTLED, atol=0):
            break
    return root


def _shortened(axes: Array, point: Array, reach: float) -> Array:
    """Along a flat direction a standard error is vast, and no guide to how far it is safe to go."""
    lengths = abs(axes / (1 + abs(point[:, None]))).max(0)
    return axes * np.minimum(1, reach / lengths)


def _rescale(objective: Objective, point: Array, gradient: Array, root: Array) -> Array:
    """New axes, each one standard error long, from the change of the gradient along the old ones."""
    axes, step = _shortened(root, point, 0.1), 1e-3
    hessian = np.array([objective(point + step * axis)[1] - gradient for axis in axes.T]) @ axes / step
    curvature, turn = np.linalg.eigh(np.nan_to_num(hessian + hessian.T) / 2)
    return axes @ turn / np.sqrt(np.maximum(abs(curvature), 1e-10))


def descend(
    objective: Objective, point: Array, axes: Array, slope: float, evaluations: int
) -> tuple[Array, float, bool]:
    """Go downhill by BFGS, in the span of the columns of `axes`, until none is steeper than `slope`.

    It gives up after about so many `evaluations`. Return the point reached, its cost, and whether the
    ground there is as level as was asked.
    """

    def along_axes(distances: Array) -> tuple[float, Array]:
        """The cost and its gradient, so far along each axis."""
        cost, gradient = objective(point + axes @ distances)
        return cost, gradient @ axes

    options = {"gtol": slope, "ftol": 1e-15, "maxfun": evaluations, "maxcor": 30}
    found = minimize(along_axes, np.zeros(axes.shape[1]), jac=True, method="L-BFGS-B", options=options)
    return point + axes @ found.x, float(found.fun), bool(abs(found.jac).max() <= slope)
