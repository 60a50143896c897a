"""Simpler problems whose best curves are close to those of the real one, and quicker to find."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import TINY, Array
from .curve_problem import CurveProblem
from .noise import NOISES


def least_squares(problem: CurveProblem) -> CurveProblem:
    """Return a weighted least-squares problem to stand in for one with any kind of noise."""
    if problem.noise.is_constant:
        return problem
    if problem.totals:
        # y holds increments. Add them up again, and fit the curve to the running totals themselves.
        y, weights = problem.y.cumsum(axis=0), np.ones_like(problem.t)
    else:
        # The variance depends on the curve, which is not known yet. The readings are a fair guess at it.
        y, weights = problem.y, problem.precision(problem.rough_mean())
    return replace(problem, y=y, weights=weights, noise=NOISES["constant"], totals=0, constraints=())


def binned(problem: CurveProblem, bins: int, around: float | None = None) -> CurveProblem:
    """Return the problem with its points merged into bins, if it has more than `bins` of them.

    Each bin becomes one point, with the mean t, the weighted mean y and the total weight of its members.
    There are at most bins + 2, or about twice as many if they are to be finer `around` some t.
    """
    t = problem.t[:, 0]
    if len(t) <= bins:
        return problem
    firsts = _first_of_each_bin(t, bins, around)
    weights = np.add.reduceat(problem.weights, firsts)
    y = np.add.reduceat(problem.weights * problem.y, firsts) / np.maximum(weights, TINY)
    middles = np.add.reduceat(t, firsts) / np.diff(firsts, append=len(t))
    return replace(problem, t=middles[:, None], y=y, weights=weights)


def _first_of_each_bin(t: Array, bins: int, around: float | None) -> np.ndarray:
    """Return the index in t at which each bin begins, in order."""
    last = len(t) - 1
    equal_shares = np.arange(bins) * len(t) // bins
    # Each end point has a bin to itself. The first may be a zero dose, which lies far from the others.
    firsts: list[ArrayLike] = [equal_shares, [1, last]]
    if around is not None:
        # The curve may be steep there, so begin with single points and let the bins grow to either side.
        nearest = np.searchsorted(t, around)
        offsets = np.geomspace(1, len(t), bins // 2).astype(int) - 1
        firsts += [(nearest - offsets).clip(0, last), (nearest + offsets).clip(0, last)]
    return np.unique(np.concatenate(firsts))
