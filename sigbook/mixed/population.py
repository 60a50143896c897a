"""One call from readings to the population of curves, the individuals and a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..fitting.estimate import Settings
from ..fitting.readings import Readings
from ..fitting.units import Units
from ..fitting.verdict import CORNER, STATUSES
from ..kernels import Array
from .groups import Groups
from .laplace import Population
from .optimum import NEGLIGIBLE, find_optimum
from .panel import Panel
from .start import Start, Variation, prepare

RESTARTS = 4
VAGUE = 30  # a standard error this many times the data's range says that nothing is known


@dataclass(frozen=True)
class MixedEstimate:
    """In the coordinates of `panel.space`."""

    panel: Panel
    units: Units
    mean: Array
    stderr: Array
    root: Array  # R such that RRᵀ is the covariance of the estimate of `mean`
    covariance: Array  # between individuals
    points: Array  # a row for each individual
    scatter: float
    loglik: float  # in scaled units
    size: int  # the number of parameters estimated
    status: str
    lost: np.ndarray  # the coordinates that the data do not determine


def estimate_population(
    readings: Readings, groups: Groups, labels: pd.Index, settings: Settings, variation: Variation
) -> MixedEstimate:
    """Maximise the likelihood. The readings are sorted by individual."""
    start = prepare(readings, groups, labels, settings, variation)
    panel, names = start.panel, np.array(settings.curve.parameters)[start.panel.space.free]
    varies = np.isin(names, variation.random)
    diagonal = np.eye(len(names), dtype=bool)[:, varies]
    below = np.tri(len(names), dtype=bool)[:, varies] & varies[:, None]
    population = Population(panel, below if variation.correlated else diagonal)
    first = population.pack(panel.space.start(), start.spread[:, None] * diagonal, start.nu)
    found = find_optimum(population, first)
    for _ in range(RESTARTS):
        if not population.find_better_modes(found.point):
            break
        found = find_optimum(population, found.point)

    mean, factor, nu = population.unpack(found.point)
    mean, factor = mean.copy(), factor.copy()

    def no_worse(mean: Array, factor: Array) -> bool:
        return population(population.pack(mean, factor, nu))[0] < found.cost + NEGLIGIBLE

    # The search only approaches an edge. Step on to it, if that costs nothing.
    for index in np.flatnonzero(panel.space.squared):
        mean[index] *= not no_worse(mean * (np.arange(len(mean)) != index), factor)
    for index in np.flatnonzero(varies):
        factor[index] *= not no_worse(mean, factor * (np.arange(len(mean)) != index)[:, None])
    points = population.modes(population.pack(mean, factor, nu)).points

    root = found.root[: len(mean)]
    stderr = np.linalg.norm(root, axis=1)
    status, lost = _verdict(start, names, mean, stderr, points, found.converged)
    if status == "ok":
        status = _edge(factor[varies])
    scatter = panel.scatter.size(nu)
    return MixedEstimate(
        panel,
        start.units,
        mean,
        stderr,
        root,
        factor @ factor.T,
        points,
        scatter,
        -found.cost,
        len(first),
        status,
        lost,
    )


def _verdict(
    start: Start, names: np.ndarray, mean: Array, stderr: Array, points: Array, converged: bool
) -> tuple[str, np.ndarray]:
    """Do the data determine the population's curve? If not, which coordinates mean nothing?"""
    panel, everything = start.panel, np.ones(len(names), bool)
    if len(np.unique(panel.t)) < len(names):
        return "too few distinct x", everything
    if STATUSES[start.pooled.verdict.status[0]] == "flat" and _individuals_are_flat(panel, points):
        return "flat", everything
    # A rate is naturally large for a steep curve, so its error is measured against its own size too.
    lost = ~(stderr < VAGUE * np.where(names == "rate", 1 + abs(mean) / VAGUE, 1))
    gone = set(names[lost])
    plateaus = [name for name in ("lower", "upper") if name in gone]
    if plateaus:
        status = f"no {plateaus[0]} plateau" if len(plateaus) == 1 else "no plateau"
        return status, lost | (names == "center")
    shapes = panel.space.free > 3
    if (panel.space.params(mean[:, None])[0][panel.space.free[shapes]] > CORNER).any():
        return "sharp corner", lost | shapes | (names == "rate")
    if gone:
        return "undetermined", lost
    return ("ok", lost) if converged else ("not converged", everything)


def _individuals_are_flat(panel: Panel, points: Array) -> bool:
    """An F test of the curves against a level line for each individual."""
    groups, y, weights = panel.groups, panel.y, panel.weights
    level = weights @ (y - groups.repeat(groups.total(weights * y) / groups.total(weights))) ** 2
    curved = weights @ (y - panel.expected(points)[0]) ** 2
    extra, df = points.shape[1], len(y) - len(points)
    return not fdtrc(extra, df, max(level - curved, 0) / extra / (curved / df)) < 0.01


def _edge(factor: Array) -> str:
    """Is the covariance ΛΛᵀ on the edge of what is possible?"""
    spreads = np.linalg.norm(factor, axis=1)
    if not spreads.all():
        return "zero variance"
    return "perfect correlation" if np.linalg.svd(factor / spreads[:, None])[1][-1] < 2e-3 else "ok"
