"""One call from readings to the population of curves, the individuals and a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..curves import COMMON
from ..fitting.estimate import Settings
from ..fitting.readings import Readings
from ..fitting.units import Units
from ..kernels import Array
from .choice import choose
from .groups import Groups
from .maximum import Maximum, maximise
from .panel import Panel
from .profile import Profile
from .start import Variation, prepare
from .verdict import judge


@dataclass(frozen=True)
class MixedEstimate:
    """In the coordinates of `panel.space`."""

    panel: Panel
    units: Units
    variation: Variation  # what varies, after any search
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
    profile: Profile


def estimate_population(
    readings: Readings, groups: Groups, labels: pd.Index, settings: Settings, variation: Variation
) -> MixedEstimate:
    """Settle what varies, maximise the likelihood and judge the result. Readings are sorted by individual."""

    def fit(variation: Variation) -> Maximum:
        """The best population in which just these parameters vary."""
        return maximise(prepare(readings, groups, labels, settings, variation), variation)

    best = choose(fit, variation) if variation.optional else fit(variation)

    # The intervals allow for a spread that the search may have missed. A shape is excepted, since a shared
    # one has a different coordinate from one that varies.
    dropped = [name for name in COMMON if name in variation.random and name not in best.variation.random]
    profile = Profile(best, settings.curve, doubtful=np.isin(best.start.names, dropped))
    points = best.points
    status, lost = judge(best, profile)

    # Maximum likelihood divides a variance among n individuals by n, where n − 1 would make it unbiased.
    # A model that the user chose keeps the plain errors, which other programs can confirm.
    root, count = best.root, len(groups.sizes)
    if variation.optional:
        root = root * np.where(best.factor.any(axis=1), np.sqrt(count / (count - 1)), 1)[:, None]
    return MixedEstimate(
        panel=best.start.panel,
        units=best.start.units,
        variation=best.variation,
        mean=best.mean,
        stderr=np.linalg.norm(root, axis=1),
        root=root,
        covariance=best.factor @ best.factor.T,
        points=points,
        scatter=best.start.panel.scatter.size(best.nu),
        loglik=-best.optimum.cost,
        size=len(best.optimum.point),
        status=status,
        lost=lost,
        profile=profile,
    )
