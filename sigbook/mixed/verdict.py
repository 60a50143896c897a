"""Do the data determine the population's curve? If not, what happened, and what still means something?"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from ..curves import COMMON, LOWER, UPPER
from ..fitting.curve_problem import CurveProblem
from ..fitting.noise import Noise
from ..fitting.readings import Readings, pool
from ..fitting.turning import Turn, find_turn
from ..fitting.units import Units
from ..fitting.verdict import CORNER, STATUSES
from .maximum import Maximum
from .profile import Profile
from .start import Start

LEVEL = 0.95  # of the intervals that are displayed, and by which a plateau is judged to be in sight
VAGUE = 30  # a standard error this many times the data's range says that nothing is known
FLAT_CHANCE = 0.01  # curves must beat level lines by more than chance would this often
DEPENDENT = 2e-3  # a singular value below this, for spreads scaled to 1, is 0 but for the search's error

# With these statuses there is no best curve from which an interval could be measured.
NO_CURVE = ("too few distinct x", "flat", "not S-shaped", "not converged")


def judge(maximum: Maximum, profile: Profile, turn: Turn) -> tuple[str, np.ndarray]:
    """Return the status, and a mask of the coordinates that the data do not determine."""
    start, mean = maximum.start, maximum.mean
    panel, names = start.panel, np.array(start.names)
    everything = np.ones(len(names), bool)
    if len(np.unique(panel.t)) < len(names):
        return "too few distinct x", everything
    if turn.direction.any():
        return "not S-shaped", everything
    if is_flat_when_pooled(start) and individuals_are_flat(maximum):
        return "flat", everything

    # A rate is naturally large for a steep curve, so its error is measured against its own size too.
    stderr = np.linalg.norm(maximum.root, axis=1)
    lost = ~(stderr < VAGUE + np.where(names == "rate", abs(mean), 0))

    # A standard error describes the likelihood only near its peak, so a plateau is judged by its profile.
    missing = [COMMON[plateau] for plateau in (LOWER, UPPER) if profile.is_open(plateau, LEVEL)]
    if missing:
        gone = [*missing, "center", "rate"] if profile.loses_rate(LEVEL) else [*missing, "center"]
        status = f"no {missing[0]} plateau" if len(missing) == 1 else "no plateau"
        return status, lost | np.isin(names, gone)

    shapes = ~np.isin(names, COMMON)
    if (panel.space.params(mean[:, None])[0][panel.space.free[shapes]] > CORNER).any():
        return "sharp corner", lost | shapes | (names == "rate")
    if lost.any():
        return "undetermined", lost
    if not maximum.optimum.converged:
        return "not converged", everything
    return _edge(maximum), lost


def common_turn(maximum: Maximum) -> Turn:
    """Do the individuals rise and then fall, or the reverse? Running totals cannot.

    Each reading is moved from its individual's curve to the typical one. Otherwise the mean would fall
    whenever the largest individuals left the study.
    """
    panel = maximum.start.panel
    if panel.increments:
        return Turn(np.zeros(1, int), np.zeros(1))
    typical = panel.expected(np.broadcast_to(maximum.mean, maximum.points.shape))[0]
    y = panel.y - panel.expected(maximum.points)[0] + typical
    pooled = pool(Readings(panel.t, y[:, None], panel.weights[:, None], Noise()), Units())
    problem = replace(maximum.start.pooled.problem, t=pooled.t, y=pooled.y, weights=pooled.weights)
    assert isinstance(problem, CurveProblem)
    return find_turn(pooled, problem)


def is_flat_when_pooled(start: Start) -> bool:
    """Does one curve through all the readings show no rise or fall?"""
    return STATUSES[start.pooled.verdict.status[0]] == "flat"


def individuals_are_flat(maximum: Maximum) -> bool:
    """An F test of the curves against a level line for each individual."""
    panel, points = maximum.start.panel, maximum.points
    groups, y, weights = panel.groups, panel.y, panel.weights
    level = weights @ (y - groups.repeat(groups.total(weights * y) / groups.total(weights))) ** 2
    curved = weights @ (y - panel.expected(points)[0]) ** 2
    extra, df = points.shape[1], len(y) - len(points)
    return not fdtrc(extra, df, max(level - curved, 0) / extra / (curved / df)) < FLAT_CHANCE


def _edge(maximum: Maximum) -> str:
    """Is the covariance ΛΛᵀ on the edge of what is possible?"""
    factor = maximum.factor[np.isin(maximum.start.names, maximum.variation.random)]
    spreads = np.linalg.norm(factor, axis=1)
    if not (spreads.size and spreads.all()):
        return "zero variance"
    # The search keeps slight spreads on purpose, and these often follow from the others. That is worth a
    # warning only to someone who asked for them.
    if maximum.variation.optional:
        return "ok"
    return "perfect correlation" if np.linalg.svd(factor / spreads[:, None])[1][-1] < DEPENDENT else "ok"
