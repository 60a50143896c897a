"""Which of several fits to the same data is best?"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from ..errors import InputError
from .results import Result

# A larger model can cost more than its special case by this share, since the solver stops short of a limit.
SOLVER_ERROR = 1e-6


class NestedTest(NamedTuple):
    statistic: float  # F, or χ² for counts whose variance is known
    df: int  # how many parameters the larger model adds
    p_value: float


def _check_comparable(fits: list[Result]) -> None:
    def data(fit: Result) -> tuple[object, ...]:
        kept = fit._source.kept
        rows = np.column_stack([kept.x, kept.y, kept.weights])
        return (
            kept.noise.counts,
            fit._estimate.problem.totals,
            fit._estimate.problem.constraints,
            rows[np.lexsort(rows.T)].tobytes(),
        )

    if len({data(fit) for fit in fits}) != 1:
        raise InputError(
            "Fits can be compared only on the same points, weights and outliers. Running totals "
            "must also agree on whether `lower` is fixed, and counts cannot be compared with measurements."
        )


def _overdispersion(fit: Result) -> float:
    """How much more the counts vary than their likelihood supposes; 1 for measurements."""
    found = fit._estimate
    return (
        max(1.0, float((found.errors.dispersion * found.cost_unit).item()))
        if found.problem.noise.counts
        else 1.0
    )


def compare(fits: Mapping[str, Result]) -> pd.DataFrame:
    """Rank named fits by AICc, best first. `weight` is each one's share of the evidence.

    For overdispersed counts the log-likelihoods are divided by the least dispersion (QAICc).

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
        size = free + (dispersion > 1 or not fit._estimate.problem.noise.counts)  # a noise level counts too
        room = fit.df + free - size - 1
        aic = 2 * size - 2 * fit.loglik / dispersion
        aicc = aic + 2 * size * (size + 1) / room if room > 0 else np.inf
        rows.append((free, fit.rss, fit.loglik, aic, aicc, fit.status))
    table = pd.DataFrame(rows, list(fits), ["parameters", "rss", "loglik", "aic", "aicc", "status"])
    table["delta"] = table["aicc"] - table["aicc"].min()
    table["weight"] = np.exp(-table["delta"] / 2) / np.exp(-table["delta"] / 2).sum()
    if fits[table["aicc"].idxmin()]._estimate.errors.correlation[0]:
        table["weight"] = np.nan  # correlated residuals are worth fewer points than AICc counts
    return table.sort_values("aicc")


def nested_test(smaller: Result, larger: Result) -> NestedTest:
    """Test whether the larger model, of which the smaller is a special case, fits better than chance allows.

    >>> import sigbook as sb
    >>> run = sb.load("dnase_elisa").query("run == 1")
    >>> three, four = (sb.fit("concentration", "optical_density", "hill", data=run, fixed=fixed)
    ...                for fixed in ({"lower": 0}, None))
    >>> round(nested_test(three, four).p_value, 4)
    0.6551
    """
    _check_comparable([smaller, larger])
    found, extra, drop = larger._estimate, smaller.df - larger.df, smaller.deviance - larger.deviance
    if (
        extra < 1
        or drop < -SOLVER_ERROR * larger.deviance
        or type(smaller._estimate.problem.noise) is not type(found.problem.noise)
    ):
        raise InputError(
            "These fits are not nested: the second needs more parameters, the same noise and no more cost."
        )
    variance, df = float((found.errors.inflation * found.cost_unit).item()), found.errors.df[0]
    if not variance > 0:
        raise InputError(
            "The larger fit gives no usable noise level: it is exact, or its residuals are correlated."
        )
    statistic = max(drop, 0) / variance
    if np.isinf(df):
        return NestedTest(statistic, extra, float(chdtrc(extra, statistic)))
    return NestedTest(statistic / extra, extra, float(fdtrc(extra, df, statistic / extra)))
