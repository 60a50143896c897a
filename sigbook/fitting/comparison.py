"""Which of several fits to the same data is best?"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from ..errors import InputError
from ..kernels import Array
from .readings import Readings
from .results import Result, quietly
from .subjects import Subjects, whitening

# A larger model can cost more than its special case by this share, since the solver stops short of a limit.
SOLVER_ERROR = 1e-6


class NestedTest(NamedTuple):
    statistic: float  # F, or χ² for counts whose variance is known
    df: int  # how many parameters the larger model adds
    p_value: float


def _order(readings: Readings) -> np.ndarray:
    """An order of the readings that does not depend on how they were given."""
    return np.lexsort((readings.x, readings.y[:, 0], readings.weights[:, 0]))


def _check_comparable(fits: list[Result]) -> None:
    def data(fit: Result) -> tuple[object, ...]:
        kept = fit._source.kept

        return (
            kept.noise.counts,
            fit._estimate.problem.totals,
            fit._estimate.problem.constraints,
            np.column_stack([kept.x, kept.y, kept.weights])[_order(kept)].tobytes(),
        )

    if len({data(fit) for fit in fits}) != 1:
        raise InputError(
            "Fits can be compared only on the same points, weights and outliers. Running totals "
            "must also agree on whether `lower` is fixed, and counts cannot be compared with measurements."
        )


def _overdispersion(fit: Result) -> float:
    """How many times over the likelihood counts its evidence.

    That is more than once if counts vary more than counts should, or if readings share their errors.
    """
    found = fit._estimate
    excess = (found.errors.dispersion * found.cost_unit).item() if found.problem.noise.counts else 1
    return float(np.fmax(1, excess * (1 if found.errors.correlation[0] else found.errors.redundancy[0])))


def compare(fits: Mapping[str, Result]) -> pd.DataFrame:
    """Rank named fits by AICc, best first. `weight` is each one's share of the evidence.

    Where counts are overdispersed, or replicates or subjects share their errors, the log-likelihoods are
    divided by the least of the fits' dispersions (QAICc).

    >>> import sigbook as sb
    >>> data = sb.load("nist_rat42")
    >>> fits = {curve: sb.fit("growing_time", "pasture_yield", curve, data=data, fixed={"lower": 0})
    ...         for curve in ("gompertz", "logistic")}
    >>> compare(fits)["weight"].round(2).to_dict()
    {'logistic': 0.99, 'gompertz': 0.01}
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError("Give compare at least two fits, as a dictionary from names to fits.")
    _check_comparable(list(fits.values()))
    dispersion = min(map(_overdispersion, fits.values()))
    rows = []
    for fit in fits.values():
        free = int(fit._estimate.free.sum())
        size = fit._size(overdispersed=dispersion > 1)
        room = fit.df + free - size - 1
        aic = 2 * size - 2 * fit.loglik / dispersion
        aicc = aic + 2 * size * (size + 1) / room if room > 0 else np.inf
        rows.append((free, fit.rss, fit.loglik, aic, aicc, fit.status))
    table = pd.DataFrame(rows, list(fits), ["parameters", "rss", "loglik", "aic", "aicc", "status"])
    table["delta"] = table["aicc"] - table["aicc"].min()
    table["weight"] = np.exp(-table["delta"] / 2) / np.exp(-table["delta"] / 2).sum()
    errors = fits[table["aicc"].idxmin()]._estimate.errors
    if errors.correlation[0] or errors.is_withheld[0]:
        table["weight"] = np.nan  # correlated residuals are worth fewer points than AICc counts
    return table.sort_values("aicc")


def nested_test(smaller: Result, larger: Result) -> NestedTest:
    """Test whether the larger model, of which the smaller is a special case, fits better than chance allows.

    >>> import sigbook as sb
    >>> run = sb.load("dnase_elisa").query("run == 1")
    >>> three, four = (sb.fit("concentration", "optical_density", "hill", data=run, fixed=fixed,
    ...                       noise="constant")
    ...                for fixed in ({"lower": 0}, None))
    >>> round(nested_test(three, four).p_value, 4)
    0.6551
    """
    _check_comparable([smaller, larger])
    found, extra, drop = larger._estimate, smaller.df - larger.df, smaller.deviance - larger.deviance
    if (
        extra < 1
        or drop < -SOLVER_ERROR * larger.deviance
        or type(smaller._estimate.problem.noise).variance is not type(found.problem.noise).variance
    ):
        raise InputError(
            "These fits are not nested: the second needs more parameters, the same noise and no more cost."
        )
    if isinstance(smaller._estimate.errors.spread, Subjects) and not isinstance(
        found.errors.spread, Subjects
    ):
        raise InputError("The test takes its errors from the larger fit, so give that one subjects= too.")
    variance, top_df, df = _chance_drop(smaller, larger, extra)
    if not (variance > 0 and df > 0):
        raise InputError(
            "The larger fit gives no usable noise level: it is exact, a group has only one subject, or its "
            "residuals are correlated. If animals or wells were read many times, name them in subjects=."
        )
    statistic = max(drop, 0) / (variance * found.cost_unit.item())
    if np.isinf(df):
        return NestedTest(statistic, extra, float(chdtrc(extra, statistic)))
    return NestedTest(statistic / extra, extra, float(fdtrc(top_df, df, statistic / extra)))


@quietly
def _chance_drop(smaller: Result, larger: Result, extra: int) -> tuple[float, float, float]:
    """How far the scaled cost falls by chance for each extra parameter, and the F test's degrees of freedom.

    The fall is the sum of the squares of `extra` contrasts. If their variances differ, or they hang
    together, it varies as a sum of fewer would. That is Box's approximation.
    """
    errors = larger._estimate.errors
    if errors.spread is None or errors.correlation[0]:
        return float(errors.inflation[0]), extra, float(errors.df[0])
    contrasts = _contrasts(smaller, larger, extra)
    covariance = contrasts.T @ errors.covariance[:, :, 0] @ contrasts
    df, count = 1 / np.mean(1 / errors.df_of(contrasts)), np.trace(covariance) ** 2 / (covariance**2).sum()
    if isinstance(errors.spread, Subjects):
        # Few subjects make the contrasts seem to hang together. Huynh and Feldt's formula undoes that.
        # Each contrast that remains then brings its own degrees of freedom.
        count = np.clip(((df + 1) * count - 2) / (df - count), 1, extra) if df > count else extra
        df *= count
    return float(np.trace(covariance)) / extra, float(count), float(df)


def _contrasts(smaller: Result, larger: Result, extra: int) -> Array:
    """Gradients (P, extra) of what only the larger model can do, each with a unit variance of 1."""
    found, kept = larger._estimate, larger._source.kept
    (_, theirs), (mean, own) = smaller._at_readings(), larger._at_readings()
    root = found.pooled.root_weights(kept, mean)
    in_order = np.empty_like(theirs)
    in_order[:, _order(kept)] = theirs[:, _order(smaller._source.kept)]
    own, theirs = (
        np.where(fit._estimate.verdict.needed, jacobian * root, 0)
        for fit, jacobian in ((larger, own), (smaller, in_order))
    )

    # Of the directions in which the larger model can move its curve, take those furthest from the smaller's.
    # A larger model that is at a limit has fewer such directions than extra parameters.
    basis = whitening(own).T @ own
    overlap = basis @ theirs.T @ whitening(theirs)
    nearness, directions = np.linalg.eigh(overlap @ overlap.T)
    return own @ basis.T @ directions[:, : np.clip((nearness < 0.5).sum(), 1, extra)]
