"""Do the data determine the curve? If not, what happened, and which parameters still mean something?"""

from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..report import STATUSES
from .curve_problem import CurveProblem
from .search import Best

OUT_OF_SIGHT = 1e3  # a plateau this many times the data's range beyond them is not in sight
CORNER = 1e3  # with a larger shape, Richards' curve is an exponential that stops dead


class Verdict(NamedTuple):
    status: np.ndarray  # an index into STATUSES, for each problem
    values: Array  # (P, B): the parameters, infinite or NaN where undetermined
    needed: np.ndarray  # (P, B): those that it takes to describe the curve near the data


def judge(problem: CurveProblem, best: Best, g: Array, free: np.ndarray, loose: np.ndarray) -> Verdict:
    """Read the verdict off g at the data. A parameter is `loose` if it is neither fixed nor on a bound."""
    values = best.params.copy()
    convex, concave = best.tail == 0, best.tail == 1
    values[:4] = np.where(best.tail < 0, values[:4], best.tail_params)
    present = problem.weights > 0
    seen = g if present.all() else np.where(present, g, np.nan)
    bottom, top = np.fmin.reduce(seen), np.fmax.reduce(seen)
    rise = top - bottom
    margin = 1e-5 * rise
    below, above = (seen <= margin).sum(0), (seen >= 1 - margin).sum(0)
    distinct = present.sum(0) + np.zeros_like(below)

    few = distinct < free.sum()
    flat = ((values[1] - values[0]) * rise < 1e-9) & free[:4].any()
    step = distinct - below - above < loose[2:4].sum(0)
    no_upper = loose[1] & (convex | (1 - top > OUT_OF_SIGHT * rise))
    no_lower = loose[0] & (concave | (bottom > OUT_OF_SIGHT * rise))
    corner = (loose[4:] & (values[4:] > CORNER)).any(0)
    cases = np.array([few, flat, step, no_upper & no_lower, no_upper, no_lower, corner])
    status = np.where(cases.any(0), cases.argmax(0) + 1, 0)
    if not status.any():
        return Verdict(status, values, loose)

    def is_(*names: str) -> np.ndarray:
        return np.isin(status, [STATUSES.index(name) for name in names])

    shown, needed, sign = values.copy(), loose.copy(), np.sign(values[2])
    shown[4:, status > 0] = np.nan
    needed[4:, status > 0] = False

    which = is_("no plateau", "no upper plateau", "no lower plateau")
    shown[0, which & no_lower], shown[1, which & no_upper] = -np.inf, np.inf
    shown[3, which] = np.nan if problem.curve.log_x else (sign * (1.0 * no_upper - no_lower) * np.inf)[which]
    # Only in a logistic tail is the exponential's rate the curve's own.
    shown[2, is_("no plateau") | (which & (problem.curve.name not in ("logistic", "hill")))] = np.nan
    needed[3, which] = False

    # A lone reading beyond a jump could be anywhere on the way to its plateau, unless its dose is zero.
    which = is_("step")
    zero_dose = (problem.t[0, 0] < -2) & present[0]
    shown[0, which & (below < 2) & ~(zero_dose & (sign > 0))] = np.nan
    shown[1, which & (above < 2) & ~(zero_dose & (sign < 0))] = np.nan
    shown[2, which], shown[3, which] = (sign * np.inf)[which], np.nan
    needed[2, which] = False
    needed[3, which & ((distinct == below + above) | (best.tail >= 0))] = False

    which = is_("sharp corner")
    shown[2, which], shown[4:, which] = (sign * np.inf)[which], np.inf

    shown[:, is_("too few distinct x", "flat")] = np.nan
    held = ~free | (~loose & ~is_("too few distinct x", "flat", "step"))
    return Verdict(status, np.where(held, values, shown), needed)
