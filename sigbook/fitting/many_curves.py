"""`fit_many`: the same curve through each row of a table."""

from typing import Any

import numpy as np
import pandas as pd
import sympy as sp

from .. import inputs
from ..curves import Curve
from ..errors import InputError
from ..kernels import Array
from . import options
from .batches import estimate_columns
from .options import Values
from .readings import Readings


@np.errstate(all="ignore")
def fit_many(
    x: Any,
    Y: Any,
    curve: str | Curve | sp.Expr = "logistic",
    *,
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
) -> pd.DataFrame:
    """Fit each row of Y, an array or a DataFrame with one column for each x. The options are `fit`'s.

    The result keeps Y's row labels. It has the parameters, their standard errors (`upper_stderr`
    and so on), `rss`, `status`, the number of points used `n`, and a `note`. A row that cannot be
    fitted gets the status "too few points" or "invalid data". Weights and trials are one for each x,
    or shaped like Y.

    >>> rows = pd.DataFrame([[0, 1, 3, 7, 9, 10], [0, 0, 0, 5, 5, 5]], index=["slow", "sudden"])
    >>> fit_many(range(6), rows)["status"].to_dict()
    {'slow': 'ok', 'sudden': 'step'}
    """
    fixed, bounds, start = map(options.by_name, (fixed, bounds, start))
    kind = options.choose_noise(noise, trials, weights, cumulative)
    settings = options.curve_settings(
        curve, log_x, mirror, fixed, bounds, start, kind, cumulative, independent
    )
    x, epoch = inputs.days(x)
    x, y = inputs.vector(x, "x"), _table(Y)
    if y.ndim != 2 or y.shape[1] != len(x):
        raise InputError(
            f"Y needs a row for each curve and {len(x)} columns, one for each x, but its shape is {y.shape}."
        )
    name, weights = ("weights", weights) if trials is None else ("trials", trials)
    weights = inputs.check_amounts(inputs.numbers(1 if weights is None else weights, name), name)
    if weights.shape not in ((), x.shape, y.shape):
        raise InputError(
            f"{name} must be one for each x, or shaped like Y, but its shape is {weights.shape}."
        )
    weights = np.atleast_2d(weights + 0 * x).T
    y = y.T
    if trials is not None:  # what is not a count spoils its own row, as an infinite value does
        y = np.where(inputs.are_counts(y, weights) | np.isnan(y), y / weights, np.inf)
    known = ~np.isnan(x)
    options.check_enough(int(known.sum()), settings.box)
    table = estimate_columns(Readings(x, y, weights, kind, epoch).rows(known), settings, robust)
    return table.set_axis(Y.index) if isinstance(Y, pd.DataFrame) else table


def _table(rows: Any) -> Array:
    """Text spoils only its own row, where it counts as an infinite value."""
    array = np.asarray(rows)
    if array.dtype.kind in "OUS":
        cells = np.array(rows, dtype=object)
        rows = np.where(
            np.frompyfunc(lambda cell: isinstance(cell, str), 1, 1)(cells).astype(bool), np.inf, cells
        )
    return inputs.numbers(rows, "Y")
