"""Outliers: find them with a robust loss, so that the final fit can leave them out.

A reading's *miss* is the size of its weighted residual. Least squares charges miss², so one wild reading
can drag the curve anywhere. Cauchy's loss, log(1 + (miss/scale)²), charges little more for a wild miss
than for a large one. It is minimised by least squares again and again, each time with every reading's
weight multiplied by its *trust*, 1/(1 + (miss/scale)²).

A wild reading can capture the first of those fits, so several starts run side by side, each blind to
different readings. In the shapes of arrays, m counts the readings and S the starts.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri, stdtr, stdtrit

from ..errors import InputError
from ..kernels import TINY, Array
from .estimate import Estimate, Settings, estimate
from .options import count_free
from .readings import Readings
from .scatter import learn
from .standard_errors import Spread
from .verdict import STEP

FALSE_ALARMS = 0.01  # the chance, about, that clean data lose a point

# Points needed beyond the free parameters: two to measure the scatter, and one to be judged by it.
SPARE_POINTS = 3

REWEIGHTINGS = 4  # enough for the curve to let go of an outlier; it need not settle to the last digit
ROUGH_TOLERANCE = 1e-7  # for the solver, in a fit that is only a start, or that only sorts the readings
CAUCHY_WIDTH = 2  # a reading is half trusted when its miss is this many typical misses
LEAST_MISS = 1e-9  # as a share of the range of y: a smaller miss is rounding error, and never an outlier

# The smallest misses understate the scatter of them all. It is raised by this many times the share of the
# misses that were left out.
TRIMMING_ALLOWANCE = 2

# Without its suspects, the scatter looks more even than it is. So they must be this many times less likely.
BENEFIT_OF_DOUBT = 5
QUARTILE = ndtri(0.75)  # a median miss over this is a standard deviation that wild readings cannot move

# The starts.
WINDOW = 5  # readings in the running median, which two wild neighbours cannot then capture
USUAL_SHARE = 0.7  # so many of the readings, those nearest that median, get at least half trust
LEAST_USUAL_MISS = 1e-3  # as a share of the range of y, since most counts may equal that median exactly
MOST_SUSPECTS = 12  # so many readings are each ignored by one start
SUSPECT_READINGS = 20_000  # but fewer, if those starts together would hold more readings than this
IGNORED = 1e-6  # the trust in a suspect


def find_outliers(readings: Readings, settings: Settings) -> np.ndarray:
    """Which readings (m,) of one problem lie too far from the robust curve to be noise."""
    size, free = len(readings.x), count_free(settings.box)
    if size < free + SPARE_POINTS:
        raise InputError(
            f"To tell an outlier from the curve takes at least {free + SPARE_POINTS} points, not {size}."
        )
    # Assume that this many readings are good: enough to fix the curve, and half of the rest.
    core = (size + free + 1) // 2
    least_miss = LEAST_MISS * np.ptp(readings.y) * np.sqrt(readings.weights.max()) + TINY

    def typical(misses: Array) -> Array:
        """For each start (S,), the largest miss in its core of best-fitted readings."""
        return np.maximum(np.sort(misses, axis=0)[core - 1], least_miss)

    # 1. From each start, minimise Cauchy's loss by reweighting.
    misses = _misses(readings, settings, _first_trust(readings))
    for _ in range(REWEIGHTINGS):
        misses = _misses(readings, settings, _trust(misses, CAUCHY_WIDTH * typical(misses)))

    # 2. Keep the start with the least loss, measuring them all on the same scale.
    losses = np.log1p((misses / typical(misses).min()) ** 2).sum(axis=0)
    misses = misses[:, losses.argmin()]

    # 3. Decide which of its misses are too large. Counts scatter by at least 1, whatever the core shows.
    least_scatter = 1.0 if readings.noise.counts else least_miss
    suspects = misses >= _first_wild_miss(np.sort(misses), core, free, least_scatter)

    # 4. That took the noise to be as the user named it. If none was named, see what else could explain them.
    return _still_wild(readings, settings, suspects) if readings.noise.is_learnt else suspects


def _still_wild(readings: Readings, settings: Settings, suspects: np.ndarray) -> np.ndarray:
    """Take back the suspects that the scatter of the others could explain, and then look again."""
    while suspects.any():
        is_credible = _chances(readings, settings, suspects) > FALSE_ALARMS / (
            BENEFIT_OF_DOUBT * len(suspects)
        )
        if not is_credible.any():
            break
        suspects[np.flatnonzero(suspects)[is_credible]] = False
    return suspects


def _chances(readings: Readings, settings: Settings, suspects: np.ndarray) -> Array:
    """For each suspect, the chance of so large a miss, averaged over the accounts of the others' scatter."""
    found = estimate(readings.rows(~suspects), settings, ROUGH_TOLERANCE)
    units, judged = found.pooled.units, readings.rows(suspects)
    t, y = units.scaled("center", judged.x)[:, None], units.scaled("lower", judged.y)
    mean, gradient = found.best.jacobian(found.problem, t)
    assert found.errors.residuals is not None
    # One reading has the same variance whether or not its replicates share some of it.
    scatter = learn(found.errors.residuals, independent=True)

    # A miss is made of the reading's noise and the error of the curve.
    own = scatter.of_reading(mean)[0][:, :, 0]
    of_curve = Spread(scatter, found.errors.unit_covariance).variances(gradient[:, :, 0])
    of_reading = own * found.pooled.weight_unit / judged.weights[:, 0]
    variance = np.maximum(of_reading, _least_variance(readings, suspects) / units.y_scale**2) + of_curve
    chances = 2 * scatter.chance[:, 0] @ stdtr(scatter.residuals.df, -abs(y - mean)[:, 0] / np.sqrt(variance))
    return np.where(_is_in_the_jump(found, t, y), 1, chances)


def _least_variance(readings: Readings, suspects: np.ndarray) -> Array:
    """What each suspect's variance must be at least, whatever the account.

    Readings that come in steps, as the percentages of a few animals do, cannot miss by less than a step.
    And where a suspect's fellow replicates disagree among themselves, it is that x which is noisy.
    """
    x, y = readings.x, readings.y[:, 0]
    step = np.diff(np.unique(y)).min() if np.ptp(y[~suspects]) else 0  # equal readings show no steps
    least = np.full(suspects.sum(), step**2, float)
    for number, row in enumerate(np.flatnonzero(suspects)):
        fellows = y[(x == x[row]) & (np.arange(len(x)) != row)]
        if len(fellows) > 1:
            least[number] = max(
                least[number], np.median(abs(fellows - np.median(fellows))) ** 2 / QUARTILE**2
            )
    return least


def _is_in_the_jump(found: Estimate, t: Array, y: Array) -> np.ndarray:
    """If the other readings make a step, they say nothing of any that lie within its jump."""
    if found.verdict.status[0] != STEP:
        return np.zeros(len(t), bool)
    known, mean = found.problem.t[:, 0], found.mean[:, 0]
    before = mean[(np.searchsorted(known, t[:, 0], "left") - 1).clip(0)]
    after = mean[np.searchsorted(known, t[:, 0], "right").clip(max=len(known) - 1)]
    return (np.minimum(before, after) < y[:, 0]) & (y[:, 0] < np.maximum(before, after))


def _trust(misses: Array, scale: Array | float) -> Array:
    """The weights, between 0 and 1, that make least squares take a step towards the least Cauchy loss."""
    return 1 / (1 + (misses / scale) ** 2)


def _misses(readings: Readings, settings: Settings, trust: Array) -> Array:
    """Fit the curve once for each column of `trust` (m, S), and return the readings' misses (m, S)."""
    copies = replace(readings, y=readings.y.repeat(trust.shape[1], axis=1), weights=readings.weights * trust)
    found = estimate(copies.taken_as_named(), replace(settings, independent=True), ROUGH_TOLERANCE)
    units = found.pooled.units
    mean, _ = found.best.jacobian(found.problem, units.scaled("center", readings.x)[:, None])
    # The deviance is the squared residual, or what takes its place for another kind of noise.
    deviance = readings.noise.deviance(readings.y, units.unscaled("lower", mean))
    return np.sqrt(readings.weights * abs(deviance))


def _first_wild_miss(ordered: Array, core: int, free: int, least_scatter: float) -> float:
    """The first of the `ordered` (m,) misses that is too large given those before it, or else ∞.

    The first `core` of them are taken to be good. The curve has `free` parameters.
    """
    size = len(ordered)
    kept = np.arange(core, size)  # for each miss beyond the core, how many come before it
    df = kept - free
    # Estimate the standard deviation from those.
    scatter = np.sqrt(np.cumsum(ordered**2)[kept - 1] / df)
    scatter *= 1 + TRIMMING_ALLOWANCE * (size - kept) / size
    scatter = np.maximum(scatter, least_scatter)
    # The limit is that of Student's prediction interval. Any reading may raise a false alarm, on either
    # side of the curve, so the chance is shared among them. The last factor is for the curve's own error.
    student = stdtrit(df, 1 - FALSE_ALARMS / (2 * size))
    wild = kept[ordered[kept] > student * scatter * np.sqrt(1 + free / kept)]
    return ordered[wild[0]] if len(wild) else np.inf


def _first_trust(readings: Readings) -> Array:
    """The trust (m, S) in each reading at each start."""
    y = readings.y[:, 0]
    misses = _misses_from_running_median(readings.x, y)

    # One start trusts every reading, and one trusts those that are near the running median.
    usual_miss = np.quantile(misses, USUAL_SHARE) + LEAST_USUAL_MISS * np.ptp(y) + TINY
    starts = [np.ones(len(y)), _trust(misses, usual_miss)]

    # Each of the others ignores one suspect: one of the readings that are farthest from that median.
    suspects = np.argsort(-misses)[: min(MOST_SUSPECTS, SUSPECT_READINGS // len(y))]
    starts += [np.where(np.arange(len(y)) == suspect, IGNORED, 1.0) for suspect in suspects]
    return np.column_stack(starts)


def _misses_from_running_median(x: Array, y: Array) -> Array:
    """How far each y (m,) is from the median of itself and its neighbours in x. This needs no curve."""
    order = np.lexsort((y, x))  # by x, and replicates by y
    padded = np.pad(y[order], WINDOW // 2, mode="reflect")
    medians = np.empty(len(y))
    medians[order] = np.median(sliding_window_view(padded, WINDOW), axis=1)
    return abs(y - medians)
