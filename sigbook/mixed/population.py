"""One call from readings to the population of curves, the individuals and a verdict."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..curves import COMMON
from ..fitting.estimate import Settings
from ..fitting.readings import Readings
from ..fitting.turning import Turn
from ..fitting.units import Units
from ..kernels import Array
from .choice import choose
from .groups import Groups
from .maximum import maximise
from .panel import Panel
from .profile import Profile
from .start import Start, Variation, prepare
from .verdict import common_turn, judge

# The search for what varies looks at no more individuals than this. A spread that so many miss seldom has
# a tenth of the variance that noise gives an individual's estimate, which would add 5% to an error.
MOST_SEARCHED = 500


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
    turn: Turn
    profile: Profile


def estimate_population(
    readings: Readings, groups: Groups, labels: pd.Index, settings: Settings, variation: Variation
) -> MixedEstimate:
    """Settle what varies, maximise the likelihood and judge the result. Readings are sorted by individual."""
    count = len(groups.sizes)
    everyone = np.arange(count)

    def start(which: np.ndarray, variation: Variation) -> Start:
        """Prepare the readings of the individuals with these numbers."""
        theirs = readings.rows(groups.repeat(np.isin(everyone, which)))
        return prepare(theirs, Groups(groups.sizes[which]), labels[which], settings, variation)

    # Search if need be. In a crowd a sample will do for that, and the model chosen is then fitted to all.
    if not variation.optional:
        best = maximise(start(everyone, variation), variation)
    elif count <= MOST_SEARCHED:
        best = choose(partial(start, everyone), variation)
    else:
        sample = np.sort(np.random.default_rng(0).choice(count, MOST_SEARCHED, replace=False))
        chosen = choose(partial(start, sample), variation).variation
        best = maximise(start(everyone, chosen), chosen)

    # The intervals allow for a spread that the search may have missed. A shape is excepted, since a shared
    # one has a different coordinate from one that varies.
    dropped = [name for name in COMMON if name in variation.random and name not in best.variation.random]
    profile = Profile(best, settings.curve, doubtful=np.isin(best.start.names, dropped))
    points = best.points
    turn = common_turn(best)
    status, lost = judge(best, profile, turn)

    # Maximum likelihood divides a variance among n individuals by n, where n − 1 would make it unbiased.
    # A model that the user chose keeps the plain errors, which other programs can confirm.
    root = best.root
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
        turn=turn,
        profile=profile,
    )
