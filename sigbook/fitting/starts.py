"""Where to start, without a guess.

With the plateaus solved exactly, a shape's cost takes a few sums, and a whole grid of shapes takes
one matrix product. The grid has levels of steepness, and on each level the curve passes every data
point at several heights. Each valley in the grid that might hold the best curve gives a start.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ..curves import Curve
from ..kernels import Array
from .curve_problem import CurveProblem
from .noise import NOISES
from .plateaus import Sums, best_plateaus
from .problem import FAR, dot

BINS = 24
SAME_PLACE = 1e-9  # a center this near an x was meant to be on it, and differs by rounding


def least_squares(problem: CurveProblem) -> CurveProblem:
    """A problem with constant noise that is near enough to this one to start from."""
    if problem.noise.is_constant:
        return problem
    if problem.totals:
        y, weights = problem.y.cumsum(0), np.ones_like(problem.t)
    else:
        y, weights = problem.y, problem.precision(0.9 * problem.y + 0.1 * problem.y.mean(0))
    return replace(problem, y=y, weights=weights, noise=NOISES["constant"], totals=0, constraints=())


def binned(problem: CurveProblem, bins: int, around: float | None = None) -> CurveProblem:
    """The same problem on fewer points, each the mean of its neighbours.

    The two ends stay apart, and the bins shrink to single points `around` a place that may be steep.
    """
    t = problem.t[:, 0]
    if len(t) <= bins:
        return problem
    edges: list[ArrayLike] = [np.arange(bins) * len(t) // bins, [1, len(t) - 1]]
    if around is not None:
        offsets = np.geomspace(1, len(t), bins // 2).astype(int) - 1
        edges += [(np.searchsorted(t, around) + sign * offsets).clip(0, len(t) - 1) for sign in (-1, 1)]
    first = np.unique(np.concatenate(edges))
    weights = np.add.reduceat(problem.weights, first)
    y = np.add.reduceat(problem.weights * problem.y, first) / np.maximum(weights, 1e-300)
    middles = np.add.reduceat(t, first) / np.diff(first, append=len(t))
    return replace(problem, t=middles[:, None], y=y, weights=weights)


@lru_cache(maxsize=64)
def _crossings(curve: Curve, heights: tuple[float, ...]) -> tuple[Array, Array]:
    """Trial values of the shape parameters, and for each the u at which g has these heights."""
    trials = [(0.02, 1.0, 6.0) if symbol.is_nonnegative else (0.5, 1.0, 2.0) for symbol in curve.shapes]
    shapes = np.array(list(product(*trials))).T
    return shapes, curve.inverse(np.array(heights) + np.zeros((shapes.shape[1], 1)), shapes[:, :, None])


@lru_cache(maxsize=8)  # the wells of a plate share their x, and so do a fit and its intervals
def grid(curve: Curve, points: tuple[float, ...], *box: tuple[float, ...]) -> tuple[Array, Array]:
    """Trial parameters without the plateaus, shaped (P − 2, families, levels, positions), and their g."""
    t = np.array(points)
    anchors = t[t > FAR]
    heights = (0.03, 0.2, 0.5, 0.8, 0.97) if len(t) <= 13 else (0.1, 0.5, 0.9)
    shapes, crossings = _crossings(curve, heights)
    width = (crossings[:, -1] - crossings[:, 0])[:, None, None] / (7 if len(t) <= 13 else 4.4)
    # A curve can use any steepness that tells two x apart, or an x from a center that it is held to.
    gaps = np.diff(np.unique([*anchors, *(bound[1] for bound in box if np.isfinite(bound[1]))]))
    steepest = 3.5 / min(np.diff(anchors).min(initial=1.0), gaps[gaps > SAME_PLACE].min(initial=1.0))
    levels = int(np.clip(np.log(steepest / 0.8) / np.log(1.5 if len(t) <= 13 else 2.0) + 2, 4, 24))
    rates = width * (0.8 * (steepest / 0.8) ** (np.arange(levels) / (levels - 1)))[:, None]
    rates = np.concatenate([rates, -rates])  # each family is one set of shapes, rising or falling
    centers = anchors[:, None] - np.concatenate([crossings, crossings])[:, None, None, :] / rates[..., None]
    trials = np.empty((2 + len(shapes), len(rates), levels, len(anchors) * len(heights)))
    trials[0], trials[1] = rates, centers.reshape(len(rates), levels, -1)
    trials[2:] = np.concatenate([shapes, shapes], 1)[:, :, None, None]
    flat = trials.reshape(len(trials), -1).clip(*np.array(box)[:, :, None])
    # A few points at a time: memory for one large array takes longer to get than to fill.
    pieces = np.array_split(t[:, None], 1 + flat[0].size * len(t) // 10_000)
    g = [curve.evaluate(flat[0] * (piece - flat[1]), flat[2:], slope=False)[0] for piece in pieces]
    return flat.reshape(trials.shape), np.vstack(g).T


def scores(problem: CurveProblem, g: Array) -> Array:
    """The signed root of the share of each problem's spread that each row of g explains: (B, shapes)."""
    weights, box = problem.weights, problem.plateau_box()
    total = weights.sum(0)
    y_pivot, g_pivot = dot(weights, problem.y) / total, g @ (weights.sum(1) / total.sum())
    # With one plateau fixed, the line of y on g pivots about that plateau instead of about the means.
    low, high = problem.low[:2, 0], problem.high[:2, 0]
    held = [k for k in (0, 1) if low[k] == high[k] and low[1 - k] == -np.inf and high[1 - k] == np.inf]
    plain = weights.shape[1] == 1 and (box is None or bool(held))
    if plain and held:
        y_pivot, g_pivot = problem.low[held[0]], np.full(1, held[0])
    y, g = problem.y - y_pivot, g - g_pivot[:, None]
    spread, gg = np.maximum(dot(weights * y, y), 1e-30), np.maximum((g * g) @ weights, 1e-14 * total)
    if plain:  # the score is then a correlation
        return (weights * y / np.sqrt(spread)).T.astype("f4") @ (g / np.sqrt(gg)).T.astype("f4")
    g_mean = g @ weights / total
    gg = np.maximum(gg - total * g_mean**2, 1e-14 * total)
    sums = Sums(total, g_mean + g_pivot[:, None], y_pivot, gg, g @ (weights * y))
    lower, upper = best_plateaus(sums, box)
    share = (sums.gain(lower, upper - lower) / spread).T
    return np.sign(share) * np.sqrt(abs(share))


def best_of_each_level(problem: CurveProblem) -> tuple[Array, np.ndarray, Array]:
    """The grid, and for each problem and level the best position's number and unexplained share."""
    coarse = binned(least_squares(problem), BINS)
    keys = coarse.t[:, 0], coarse.low[2:, 0], coarse.high[2:, 0]
    trials, g = grid(coarse.curve, *(tuple(key.tolist()) for key in keys))
    flat = trials.reshape(len(trials), -1)
    count, positions = coarse.y.shape[1], trials.shape[-1]
    best = np.empty((count, len(g) // positions), int)
    score = np.empty(best.shape)
    width = max(16, 400_000 // len(g))
    for first in range(0, count, width):
        rows = np.arange(first, min(first + width, count))
        table = scores(coarse.take(rows), g)
        best[rows] = table.reshape(len(rows), -1, positions).argmax(2) + np.arange(0, len(g), positions)
        score[rows] = table[(rows - first)[:, None], best[rows]]
    shape = (count, *trials.shape[1:3])
    return flat, best.reshape(shape), (1 - score * abs(score)).reshape(shape)


def grid_starts(problem: CurveProblem) -> tuple[Array, np.ndarray]:
    """Starts, and the number of the problem that each belongs to. Every problem has at least one."""
    trials, best, cost = best_of_each_level(problem)
    least = cost.min((1, 2), keepdims=True)
    hopeful = cost <= least + 0.1 * abs(least) + 0.02
    # Of two neighbouring levels whose best curves bend at much the same place, the worse adds nothing.
    rate, center = trials[0, best], trials[1, best]
    same_valley = abs(center[..., 1:] - center[..., :-1]) * abs(rate[..., :-1]) < 2
    steeper_wins = cost[..., 1:] < cost[..., :-1]
    hopeful[..., 1:] &= ~(same_valley & ~steeper_wins)
    same_valley[..., -2] = False  # from the steepest two levels the solver may run on, past the best curve
    hopeful[..., :-1] &= ~(same_valley & steeper_wins)
    starts = trials.take(best[hopeful], 1)
    return np.concatenate([np.zeros((2, starts.shape[1])), starts]), hopeful.nonzero()[0]
