"""`fit_mixed`: a curve for each individual, and a population for them all."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp

from .. import inputs
from ..curves import Curve
from ..errors import InputError
from ..fitting import options
from ..fitting.estimate import Settings
from ..fitting.options import Values
from .curve_result import MixedFit
from .start import Variation

Names = str | Iterable[Any]


def _listed(names: Names) -> list[str]:
    """One name or several, which may be SymPy symbols, as a list of strings."""
    return [str(name) for name in (names if pd.api.types.is_list_like(names) else [names])]


def _variation(random: Names | None, lognormal: Names, correlated: bool, settings: Settings) -> Variation:
    """Check what the user said of how individuals differ, and fill in what follows from it."""
    curve, box, by_factors = settings.curve, settings.box, _listed(lognormal)
    inputs.check_names(by_factors, curve.parameters, "lognormal")
    if random is None:  # what is lognormal is known to vary, and any other free parameter may
        free = [name for name, low, high in zip(curve.parameters, *box, strict=True) if low < high]
        optional = [name for name in free if name not in by_factors]
        varying = [*by_factors, *optional]
        if not varying:
            raise InputError("Every parameter is fixed, so none can vary between individuals.")
    else:
        varying, optional = _listed(random), []
    inputs.check_names(varying, curve.parameters, "random")
    if not varying:
        raise InputError("random must name a parameter. If none varies between individuals, use fit.")
    for name in by_factors:
        if name not in varying:
            raise InputError(f"{name} is in lognormal, so it must be in random too.")
        if name == "center" and not curve.log_x:
            raise InputError("A center varies by factors only on a log axis. Pass log_x=True.")
    for name, low, high in zip(curve.parameters, *box, strict=True):
        if name in varying and low == high:
            raise InputError(f"{name} is fixed, so it cannot be random too. Say in random= what varies.")
        if name in varying and (low == 0 or (settings.cumulative and name == "upper")):
            by_factors.append(name)  # it cannot be negative
    return Variation(
        random=[name for name in curve.parameters if name in varying],
        lognormal=[name for name in curve.parameters if name in by_factors],
        correlated=correlated,
        optional=optional,
    )


@np.errstate(all="ignore")
def fit_mixed(
    x: Any,
    y: Any,
    groups: Any,
    curve: str | Curve | sp.Expr = "logistic",
    *,
    data: Any = None,
    fixed: Values = None,
    random: Names | None = None,
    lognormal: Names = (),
    correlated: bool = True,
    log_x: bool = False,
    mirror: bool = False,
    weights: Any = None,
    cumulative: bool = False,
) -> MixedFit:
    """Fit one S-curve to each individual and a population to them all, by maximum likelihood.

    groups: whose reading each row is, as labels of any type or the name of a column in `data`.
    random: the parameters that vary between individuals. The others are shared. If it is left out,
        they are found from the data, and the result's `random` lists them.
    lognormal: parameters that vary, and do so by factors. A parameter that cannot be negative always does.
    correlated: estimate the correlations between the random parameters, or take them to be 0.
    cumulative: y is each individual's running total of counts, from a `lower` of 0 unless that is fixed.
    The other arguments are those of `fit`.

    >>> import sigbook as sb
    >>> age, girth, tree = sb.load("orange_trees")[["age_days", "circumference_mm", "tree"]].to_numpy().T
    >>> fit = fit_mixed(age, girth, tree, fixed={"lower": 0}, random=["upper"])
    >>> fit.status, round(fit.params["upper"], 2), round(fit.loglik, 4)
    ('ok', 192.05, -131.5719)
    """
    noise = options.choose_noise(None, None, weights, cumulative)
    readings, used = options.one_series(x, y, data, noise, weights, None, cumulative)
    owners = inputs.group_labels(inputs.column(groups, data), len(used))[used]
    known = owners.notna().to_numpy()
    readings = replace(readings, x=readings.x[known], y=readings.y[known], weights=readings.weights[known])
    fixed = ({"lower": 0} if cumulative else {}) | options.by_name(fixed)
    settings = options.curve_settings(curve, log_x, mirror, fixed, None, None, noise, cumulative)
    variation, missing = _variation(random, lognormal, correlated, settings), len(used) - len(readings.x)
    options.check_enough(len(readings.x), settings.box, missing)
    labels = inputs.label(x, "x"), inputs.label(y, "y")
    return MixedFit(readings, owners[known], settings, variation, labels, missing)
