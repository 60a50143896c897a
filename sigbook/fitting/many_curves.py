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
    x = inputs.vector(x, "x")
    y = _table(Y, len(x))
    weights = _weights(weights, trials, y.shape)

    # The user gives a row for each curve, and the fitter wants a column.
    y, weights = y.T, weights.T
    if trials is not None:  # what is not a count spoils its own curve, as an infinite value does
        y = np.where(inputs.are_counts(y, weights) | np.isnan(y), y / weights, np.inf)
    has_x = ~np.isnan(x)
    options.check_enough(int(has_x.sum()), settings.box)
    table = estimate_columns(Readings(x, y, weights, kind, epoch).rows(has_x), settings, robust)
    return table.set_axis(Y.index) if isinstance(Y, pd.DataFrame) else table


def _table(rows: Any, points: int) -> Array:
    """Y as numbers, shaped (curves, points). Text counts as infinite, so that it spoils only its own row."""
    may_hold_text = np.asarray(rows).dtype.kind in "OUS"  # objects, strings or bytes
    if may_hold_text:
        cells = np.array(rows, dtype=object)
        is_text = np.array([isinstance(cell, str) for cell in cells.flat], bool).reshape(cells.shape)
        rows = np.where(is_text, np.inf, cells)
    y = inputs.numbers(rows, "Y")
    if y.ndim != 2 or y.shape[1] != points:
        raise InputError(
            f"Y needs a row for each curve and {points} columns, one for each x, but its shape is {y.shape}."
        )
    return y


def _weights(weights: Any, trials: Any, shape: tuple[int, ...]) -> Array:
    """The weights or the trials for a Y of this shape: a row for each curve, or one row for them all."""
    name, given = options.weights_or_trials(weights, trials)
    amounts = inputs.check_amounts(inputs.numbers(1 if given is None else given, name), name)
    _, points = shape
    if amounts.shape not in ((), (points,), shape):
        raise InputError(
            f"{name} must be one for each x, or shaped like Y, but its shape is {amounts.shape}."
        )
    return amounts if amounts.shape == shape else np.full((1, points), amounts)
