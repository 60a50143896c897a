"""Do the data determine the curve? If not, what happened, and which parameters still mean something?

The verdict is read off g at the points, which says how far up the best curve each of them lies. If the
points cover enough of the rise, the status is "ok". Otherwise it is the first of these that applies.

    too few distinct x   there are fewer points than parameters
    flat                 the curve does not rise at all
    step                 too few points lie between the plateaus to fix both rate and center
    no plateau           both plateaus are out of sight
    no upper plateau     or just one of them is
    no lower plateau
    sharp corner         the shape has run to infinity
"""

from typing import NamedTuple

import numpy as np

from ..curves import CENTER, COMMON, LOWER, RATE, SHAPES, UPPER, Curve
from ..kernels import Array
from ..report import STATUSES
from .best import LOWER_TAIL, NO_TAIL, UPPER_TAIL, Best
from .curve_problem import CurveProblem
from .problem import FAR

# A status is stored as its index in STATUSES.
OK = STATUSES.index("ok")
TOO_FEW = STATUSES.index("too few distinct x")
FLAT = STATUSES.index("flat")
STEP = STATUSES.index("step")
NO_PLATEAU = STATUSES.index("no plateau")
NO_UPPER = STATUSES.index("no upper plateau")
NO_LOWER = STATUSES.index("no lower plateau")
SHARP_CORNER = STATUSES.index("sharp corner")
NOT_S_SHAPED = STATUSES.index("not S-shaped")

ON_PLATEAU = 1e-5  # a point within this share of the rise from a plateau says nothing of rate or center
NO_RISE = 1e-9  # where y spans about 2, a curve that rises by less than this is flat but for rounding
OUT_OF_SIGHT = 1e3  # a plateau this many times the data's range beyond them is not in sight
CORNER = 1e3  # with a larger shape, Richards' curve is an exponential that stops dead


class Verdict(NamedTuple):
    """What the data say of each of B curves with P parameters."""

    status: np.ndarray  # (B,): an index into STATUSES
    values: Array  # (P, B): the parameters, infinite where they run off and NaN where undetermined
    needed: np.ndarray  # (P, B): those that it takes to describe the curve near the data


class Coverage(NamedTuple):
    """Which part of each curve its points cover. Every array is shaped (B,)."""

    bottom: Array  # the least g at any point
    top: Array  # and the greatest
    on_lower: np.ndarray  # how many points lie on the lower plateau
    on_upper: np.ndarray  # on the upper one
    between: np.ndarray  # and on neither


def judge(problem: CurveProblem, best: Best, g: Array, free: np.ndarray, loose: np.ndarray) -> Verdict:
    """Give the verdict on the best curves, whose g at the points is shaped (n, B).

    `free` (P, 1) marks the parameters that are not fixed, and `loose` (P, B) those of them that are not
    on a bound either.
    """
    values = best.params.copy()
    values[: len(COMMON)] = np.where(best.tail == NO_TAIL, values[: len(COMMON)], best.tail_params)
    coverage = _coverage(g, problem.weights > 0)
    status = _status(coverage, values, best.tail, free, loose)
    if (status == OK).all():
        return Verdict(status, values, loose)

    # Strike out what each status leaves undetermined. A shape means something only in a whole curve.
    verdict = Verdict(status, values.copy(), loose.copy())
    verdict.values[SHAPES, status != OK] = np.nan
    verdict.needed[SHAPES, status != OK] = False
    direction = np.sign(values[RATE])
    _mark_missing_plateaus(verdict, problem.curve, direction, best.tail)
    _mark_steps(verdict, problem, direction, best.tail, coverage)
    _mark_corners(verdict, direction)
    no_curve = (status == TOO_FEW) | (status == FLAT)
    verdict.values[:, no_curve] = np.nan

    # A fixed parameter keeps its value. So does one on a bound, unless it could as well be elsewhere.
    held = ~free | (~loose & ~no_curve & (status != STEP))
    return verdict._replace(values=np.where(held, values, verdict.values))


def _coverage(g: Array, present: np.ndarray) -> Coverage:
    """Summarise g, shaped (n, B), over the points that are present."""
    if not present.all():
        g = np.where(present, g, np.nan)  # fmin and fmax skip NaN, and any comparison with it is false
    bottom, top = np.fmin.reduce(g), np.fmax.reduce(g)
    margin = ON_PLATEAU * (top - bottom)
    on_lower, on_upper = (g <= margin).sum(axis=0), (g >= 1 - margin).sum(axis=0)
    return Coverage(bottom, top, on_lower, on_upper, present.sum(axis=0) - on_lower - on_upper)


def _status(
    coverage: Coverage, values: Array, tail: np.ndarray, free: np.ndarray, loose: np.ndarray
) -> np.ndarray:
    """Return the status of each curve, shaped (B,)."""
    bottom, top, on_lower, on_upper, between = coverage
    rise = top - bottom
    no_upper = loose[UPPER] & ((tail == LOWER_TAIL) | (1 - top > OUT_OF_SIGHT * rise))
    no_lower = loose[LOWER] & ((tail == UPPER_TAIL) | (bottom > OUT_OF_SIGHT * rise))
    cases = {
        TOO_FEW: on_lower + between + on_upper < free.sum(),
        # A curve that the user has fixed completely is taken as it is, however flat.
        FLAT: ((values[UPPER] - values[LOWER]) * rise < NO_RISE) & free[: len(COMMON)].any(),
        # Rate and center each need a point between the plateaus, unless they are fixed or on a bound.
        STEP: between < loose[RATE : CENTER + 1].sum(axis=0),
        NO_PLATEAU: no_upper & no_lower,
        NO_UPPER: no_upper,
        NO_LOWER: no_lower,
        SHARP_CORNER: (loose[SHAPES] & (values[SHAPES] > CORNER)).any(axis=0),
    }
    status = np.full(len(rise), OK)
    for case, applies in reversed(cases.items()):  # so that the first to apply is the last to be written
        status[applies] = case
    return status


def _mark_missing_plateaus(verdict: Verdict, curve: Curve, direction: Array, tail: np.ndarray) -> None:
    """Send each plateau that is out of sight to infinity, and say what becomes of rate and center."""
    status, values, needed = verdict
    line, no_upper, no_lower = status == NO_PLATEAU, status == NO_UPPER, status == NO_LOWER
    one_missing = no_upper | no_lower
    values[LOWER, line | no_lower] = -np.inf
    values[UPPER, line | no_upper] = np.inf

    # Only in a logistic tail is the exponential's rate the curve's own.
    values[RATE, line] = np.nan
    if curve.name not in ("logistic", "hill"):
        values[RATE, one_missing] = np.nan

    # In a light tail, the center runs off along with the plateau. A heavy tail such as 1/u² need not let
    # it go: rate and height can grow together, towards the power law 1/(x − center)² with its pole at a
    # finite center. The data then see no middle of a rise, but they do not put it at infinity either.
    heavy = (no_upper & curve.heavy_tails[LOWER_TAIL]) | (no_lower & curve.heavy_tails[UPPER_TAIL])
    values[CENTER, line | one_missing] = np.nan
    if not curve.log_x:
        runs_off = one_missing & ~heavy
        values[CENTER, runs_off] = (np.where(no_upper, direction, -direction) * np.inf)[runs_off]

    # One parameter now only repeats what the height does: a power law's rate, or an exponential's center.
    power_law = heavy & (tail == NO_TAIL) & needed[RATE]
    needed[RATE, power_law] = False
    needed[CENTER, (line | one_missing) & ~power_law] = False


def _mark_steps(
    verdict: Verdict, problem: CurveProblem, direction: Array, tail: np.ndarray, coverage: Coverage
) -> None:
    """Give each step an infinite rate and no center, and strike out a plateau that rests on one point."""
    status, values, needed = verdict
    step = status == STEP
    values[RATE, step] = direction[step] * np.inf
    values[CENTER, step] = np.nan

    # A lone point beyond a jump could be anywhere on the way to its plateau, unless its dose is zero.
    zero_dose = (problem.t[0, 0] == FAR) & (problem.weights[0] > 0)
    lower_is_known = (coverage.on_lower > 1) | (zero_dose & (direction > 0))
    upper_is_known = (coverage.on_upper > 1) | (zero_dose & (direction < 0))
    values[LOWER, step & ~lower_is_known] = np.nan
    values[UPPER, step & ~upper_is_known] = np.nan

    # The center still does some work if it sets the height at which a finite curve passes through a point.
    needed[RATE, step] = False
    needed[CENTER, step & ((coverage.between == 0) | (tail != NO_TAIL))] = False


def _mark_corners(verdict: Verdict, direction: Array) -> None:
    """Give each sharp corner an infinite rate and shape."""
    corner = verdict.status == SHARP_CORNER
    verdict.values[RATE, corner] = direction[corner] * np.inf
    verdict.values[SHAPES, corner] = np.inf
