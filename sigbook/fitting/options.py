"""Turn the arguments that `fit`, `fit_many` and `fit_groups` share into readings and settings.

A box holds the bounds of P parameters as an array shaped (2, P): a row of least values, and a row of
greatest. The two are equal for a parameter that is fixed.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from .. import inputs
from ..curves import CENTER, LOWER, PLATEAUS, RATE, SHAPES, UPPER, Curve, as_curve
from ..errors import InputError
from ..kernels import Array
from ..notes import Note, Option, Place
from .estimate import Settings
from .formulas import Formula
from .noise import NOISES, Noise, Unknown
from .readings import Readings

Values = Mapping[str, Any] | None  # something for each of some parameters, by name


def choose_noise(noise: str | None, trials: Any, weights: Any, cumulative: bool = False) -> Noise:
    """The kind of noise that the user named, or else the one that the other arguments imply."""
    if cumulative and (noise is not None or trials is not None or weights is not None):
        raise InputError(
            Note(
                "{option} has its own model of the noise, so leave out noise, trials and weights.",
                option=Option("cumulative"),
            )
        )
    if noise:
        name = noise
    elif cumulative:
        name = "poisson"
    elif trials is not None:
        name = "binomial"
    else:
        return Unknown()
    if name not in NOISES:
        raise InputError(f"Unknown noise {noise!r}. Choose from {', '.join(NOISES)}.")
    if NOISES[name].has_trials != (trials is not None) or (trials is not None and weights is not None):
        sentence = "Binomial noise takes the counts as y and their totals as {option}, and no weights."
        raise InputError(Note(sentence, option=Option("trials", "")))
    return NOISES[name]


def one_series(
    x: Any, y: Any, data: Any, noise: Noise, weights: Any, trials: Any, cumulative: bool = False
) -> tuple[Readings, np.ndarray]:
    """Check one series of data. Return its complete rows, and a mask that says which of the rows those are.

    x, y, weights and trials are each numbers, or the name of a column in `data`.
    """
    x, epoch = inputs.days(inputs.column(x, data))
    x = inputs.vector(x, "x")
    y = inputs.vector(inputs.column(y, data), "y", len(x))
    used = ~(np.isnan(x) | np.isnan(y))

    name, weights = weights_or_trials(weights, trials)
    if weights is None:
        weights = np.ones(len(x))
    else:
        weights = inputs.check_amounts(inputs.vector(inputs.column(weights, data), name, len(x)), name)
        used &= weights > 0
    if trials is not None:  # binomial noise is fitted to the fraction of the trials that succeeded
        inputs.check_counts(y[used], weights[used], np.flatnonzero(used))
        y = y / weights
    if not cumulative:  # running totals may start anywhere, and are checked as they become increments
        _check_possible(y, used, noise)
    # Indexing copies, so the fit owns its data whatever the caller later does to the table.
    return Readings(x[used], y[used, None], weights[used, None], noise, epoch), used


def weights_or_trials(weights: Any, trials: Any) -> tuple[str, Any]:
    """The name and the value of the argument that weights the readings. A number of trials is a weight."""
    return ("weights", weights) if trials is None else ("trials", trials)


def _check_possible(y: Array, used: np.ndarray, noise: Noise) -> None:
    """Refuse the first of the `used` readings that this noise cannot give, such as a negative count."""
    impossible = used & ~noise.allows(y)
    if impossible.any():
        raise InputError(
            Note(
                "{kind} noise needs {needs}, but y {place} is not.",
                kind=noise.name.capitalize(),
                needs=noise.needs,
                place=Place([impossible.argmax()]),
            )
        )


def count_free(box: Array) -> int:
    """How many of the parameters are not fixed."""
    low, high = box
    return int((low < high).sum())


def points_needed(box: Array) -> int:
    """The fewest points that can be fitted: one for each free parameter, and two to give x a range."""
    return max(count_free(box), 2)


def check_enough(count: int, box: Array, left_out: int = 0) -> None:
    """Refuse `count` points if they are too few. The message mentions any that were `left_out`."""
    if count < points_needed(box):
        missing = f" ({left_out} more had a missing value)" if left_out else ""
        raise InputError(
            f"Too few points: {count}{missing}, and {count_free(box)} free parameters need at least "
            f"{points_needed(box)}. Measure more, or fix a parameter."
        )


def curve_settings(
    curve: str | Curve | sp.Expr,
    log_x: bool,
    mirror: bool,
    fixed: Values,
    bounds: Values,
    start: Values,
    noise: Noise,
    cumulative: bool = False,
    independent: bool = False,
) -> Settings:
    """Check `fit`'s options for an S-curve, and gather them into the curve, its box and its start."""
    curve, fixed, bounds = as_curve(curve, log_x, mirror), dict(fixed or {}), bounds or {}
    # A probability runs from 0 to 1, unless the user has said otherwise.
    assumed = tuple(
        k for k in (LOWER, UPPER) if noise.has_trials and curve.parameters[k] not in {*fixed, *bounds}
    )
    fixed |= {curve.parameters[k]: (noise.low, noise.high)[k] for k in assumed}

    # Each parameter must lie both where the user wants it and where it makes sense.
    wanted_low, wanted_high = inputs.box(curve.parameters, fixed, bounds)
    least, greatest = _possible_values(curve, noise, cumulative)
    low, high = np.maximum(wanted_low, least), np.minimum(wanted_high, greatest)
    for index, name in enumerate(curve.parameters):
        if low[index] > high[index]:
            raise InputError(f"{name} must lie between {least[index]:g} and {greatest[index]:g} here.")
    if low[LOWER] >= high[UPPER]:
        raise InputError(
            "lower must be below upper. A falling curve has a negative rate, not swapped plateaus."
        )
    if low[RATE] == high[RATE] == 0 or (curve.log_x and high[CENTER] == 0):
        raise InputError("A rate of 0, or a center of 0 on a log axis, leaves no curve to fit.")

    first = _start(start, curve.parameters) if start else None
    return Settings(curve, np.array([low, high]), first, cumulative, independent, assumed)


def _possible_values(curve: Curve, noise: Noise, cumulative: bool) -> tuple[Array, Array]:
    """The least (P,) and the greatest (P,) value that makes sense for each parameter."""
    least, greatest = np.full(len(curve.parameters), -np.inf), np.full(len(curve.parameters), np.inf)
    if not cumulative:  # with running totals the noise limits the increments, and not the plateaus
        least[PLATEAUS], greatest[PLATEAUS] = noise.low, noise.high
    if curve.log_x:
        least[CENTER] = 0
    least[SHAPES] = [0 if shape.is_nonnegative else -np.inf for shape in curve.shapes]
    return least, greatest


def _start(start: Mapping[str, Any], names: tuple[str, ...]) -> Array:
    """The user's starting values (P,) in the order of `names`, with NaN where none is given."""
    inputs.check_names(start, names, "start")
    values = np.full(len(names), np.nan)
    for index, name in enumerate(names):
        if name in start:
            values[index] = inputs.parameter_value(start[name], f"The start of {name}")
    return values


def by_name(values: Values) -> dict[str, Any]:
    """The same values with strings as their keys, since the user may give SymPy symbols instead."""
    return {str(name): value for name, value in (values or {}).items()}


def is_formula(curve: Any, start: Values) -> bool:
    """Is this a whole model of x, and not a standard shape g(u)?"""
    if not isinstance(curve, sp.Expr) or not start:  # a whole model always comes with a start
        return False
    names = {symbol.name for symbol in curve.free_symbols}
    is_shape_of_u = "u" in names and "u" not in start  # with a start, u is just another parameter
    return len(names) > 1 and not is_shape_of_u


def formula_settings(
    expression: sp.Expr, fixed: Values, bounds: Values, start: Values
) -> tuple[Formula, Array, Array]:
    """A whole model's formula, its box (2, P) and its start (P,). The one symbol with no value is x."""
    given = {**(start or {}), **(fixed or {})}
    symbols = {symbol.name: symbol for symbol in expression.free_symbols}
    inputs.check_names(given, sorted(symbols), "start or fixed")
    spare = sorted(set(symbols) - set(given))
    if len(spare) != 1:
        raise InputError(f"Every symbol but x needs a value in start= or fixed=. Without one: {spare}.")
    formula = Formula(expression, symbols[spare[0]], tuple(symbols[name] for name in given))
    box = inputs.box(formula.parameters, fixed or {}, bounds or {})
    return formula, box, _start(given, formula.parameters)
