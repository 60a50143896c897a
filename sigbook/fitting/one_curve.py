"""`fit`: one curve through one data set."""

from dataclasses import replace
from typing import Any, overload

import numpy as np
import sympy as sp

from .. import inputs
from ..curves import Curve
from ..errors import InputError
from . import options
from .controls import allow_for_controls, contradicted
from .curve_result import CurveFit
from .estimate import estimate
from .formulas import estimate_formula
from .options import Values
from .problem import LAST_DIGIT
from .results import Fit, Source
from .robust import find_outliers

# Data sets of up to FEW_READINGS are solved to the last digit. Beyond that each step costs more, so the
# tolerance eases quickly to one that leaves an error of a small fraction of a standard error.
FEW_READINGS = 20
EASING = 4  # the power of the number of readings by which it grows
LOOSEST_TOLERANCE = 1e-10


@overload
def fit(x: Any, y: Any, curve: str | Curve = ..., **options: Any) -> CurveFit: ...
@overload
def fit(x: Any, y: Any, curve: sp.Expr, **options: Any) -> Fit: ...
@np.errstate(all="ignore")  # type: ignore[misc]
def fit(
    x: Any,
    y: Any,
    curve: str | Curve | sp.Expr = "logistic",
    *,
    data: Any = None,
    fixed: Values = None,
    bounds: Values = None,
    start: Values = None,
    log_x: bool = False,
    mirror: bool = False,
    weights: Any = None,
    noise: str | None = None,
    trials: Any = None,
    cumulative: bool = False,
    robust: bool = False,
    independent: bool = False,
) -> Fit:
    """Fit an S-curve, with no starting guess, and return a `Fit`.

    x, y: numbers (x may be dates), or names of columns in `data`. Incomplete rows are left out.
    curve: a name in `CURVES`, a SymPy shape g(u), or, with `start`, any SymPy model of x.
    fixed, bounds, start: by parameter, as in {"lower": 0} and {"upper": (0, 100)}.
    log_x: the curve is S-shaped in log x. mirror: a lopsided curve leans the other way.
    weights: proportional to 1/variance.
    noise: "constant", "proportional", "poisson" or "binomial". If none is named, the curve is that of least
        squares, and its errors allow for whatever scatter the residuals show.
    trials: for binomial noise, the n of which y are the k.
    cumulative: y is a running total of counts. robust: find outliers, mark them and leave them out.
    independent: trust that the errors are independent even if the residuals say otherwise.

    >>> result = fit([1, 2, 3, 4, 5, 6, 7], [0.4, 1.3, 2.6, 5.1, 7.2, 8.9, 9.5], fixed={"lower": 0})
    >>> result.status, round(result.params["upper"], 1)
    ('ok', 10.0)
    """
    fixed, bounds, start = map(options.by_name, (fixed, bounds, start))
    kind = options.choose_noise(noise, trials, weights, cumulative)
    readings, used = options.one_series(x, y, data, kind, weights, trials, cumulative)
    source = Source(
        inputs.label(x, "x"), inputs.label(y, "y"), readings, used, np.zeros(len(readings.x), bool)
    )

    if options.is_formula(curve, start):
        if log_x or mirror or cumulative or robust:
            raise InputError(
                "log_x, mirror, cumulative and robust apply to S-curves, not to any other model of x."
            )
        formula, box, first = options.formula_settings(curve, fixed, bounds, start)
        options.check_enough(len(readings.x), box, source.n_missing)
        found = estimate_formula(readings, formula, box, first, independent)
        return Fit(found, formula.parameters, f"The model {formula.expression}", source)

    settings = options.curve_settings(
        curve, log_x, mirror, fixed, bounds, start, kind, cumulative, independent
    )
    settings = allow_for_controls(settings, contradicted(readings, settings))
    options.check_enough(len(readings.x), settings.box, source.n_missing)
    if robust:
        if cumulative:
            raise InputError(
                "Leaving out an increment would change the total, so robust and cumulative do not mix."
            )
        source = replace(source, wild=find_outliers(readings, settings))
    tolerance = min(LAST_DIGIT * max(1, len(readings.x) / FEW_READINGS) ** EASING, LOOSEST_TOLERANCE)
    return CurveFit(estimate(source.kept, settings, tolerance), settings, source)
