"""Turn the arguments that `fit`, `fit_many` and `fit_groups` share into readings and settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from .. import inputs
from ..curves import Curve, as_curve
from ..errors import InputError
from ..kernels import Array
from ..notes import Note, Option, Place
from .estimate import Settings
from .formulas import Formula
from .noise import NOISES, Noise
from .readings import Readings

Values = Mapping[str, Any] | None


def choose_noise(noise: str | None, trials: Any, weights: Any, cumulative: bool = False) -> Noise:
    if cumulative and (noise is not None or trials is not None or weights is not None):
        raise InputError(
            Note(
                "{option} has its own model of the noise, so leave out noise, trials and weights.",
                option=Option("cumulative"),
            )
        )
    name = noise or ("poisson" if cumulative else "constant" if trials is None else "binomial")
    if name not in NOISES:
        raise InputError(f"Unknown noise {noise!r}. Choose from {', '.join(NOISES)}.")
    if NOISES[name].has_trials != (trials is not None) or (trials is not None and weights is not None):
        sentence = "Binomial noise takes the counts as y and their totals as {option}, and no weights."
        raise InputError(Note(sentence, option=Option("trials", "")))
    return NOISES[name]


def one_series(
    x: Any, y: Any, data: Any, noise: Noise, weights: Any, trials: Any, cumulative: bool = False
) -> tuple[Readings, np.ndarray]:
    """The complete rows, and a mask that says which those are."""
    x, epoch = inputs.days(inputs.column(x, data))
    x = inputs.vector(x, "x")
    y = inputs.vector(inputs.column(y, data), "y", len(x))
    name, weights = ("weights", weights) if trials is None else ("trials", trials)
    used = ~(np.isnan(x) | np.isnan(y))
    if weights is None:
        weights = np.ones(len(x))
    else:
        weights = inputs.check_amounts(inputs.vector(inputs.column(weights, data), name, len(x)), name)
        used &= weights > 0
    if trials is not None:
        inputs.check_counts(y[used], weights[used], np.flatnonzero(used))
        y = y / weights
    if not cumulative and not noise.allows(y)[used].all():
        position = (used & ~noise.allows(y)).argmax()
        raise InputError(
            Note(
                "{kind} noise needs {needs}, but y {place} is not.",
                kind=noise.name.capitalize(),
                needs=noise.needs,
                place=Place([position]),
            )
        )
    return Readings(x, y[:, None], weights[:, None], noise, epoch).rows(used), used


def check_enough(count: int, box: Array, left_out: int = 0) -> None:
    free = int((box[0] < box[1]).sum())
    if count < max(free, 2):
        missing = f" ({left_out} more had a missing value)" if left_out else ""
        raise InputError(
            f"Too few points: {count}{missing}, and {free} free parameters need at least {max(free, 2)}. "
            "Measure more, or fix a parameter."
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
    curve, fixed, bounds = as_curve(curve, log_x, mirror), dict(fixed or {}), bounds or {}
    names = curve.parameters
    if noise.has_trials:  # a probability runs from 0 to 1, unless the user gives a plateau room
        fixed = {name: value for name, value in (("lower", 0), ("upper", 1)) if name not in bounds} | fixed
    box = inputs.box(names, fixed, bounds)
    possible = np.array([[-np.inf], [np.inf]]).repeat(len(names), 1)
    if not cumulative:
        possible[:, :2] = [[noise.low], [noise.high]]
    possible[0, 3:] = [
        0 if floor else -np.inf for floor in (curve.log_x, *(s.is_nonnegative for s in curve.shapes))
    ]
    box = np.array([np.maximum(box[0], possible[0]), np.minimum(box[1], possible[1])])
    for index in np.flatnonzero(box[0] > box[1]):
        raise InputError(
            f"{names[index]} must lie between {possible[0, index]:g} and {possible[1, index]:g} here."
        )
    if box[0, 0] >= box[1, 1]:
        raise InputError(
            "lower must be below upper. A falling curve has a negative rate, not swapped plateaus."
        )
    if not box[:, 2].any() or (curve.log_x and box[1, 3] == 0):
        raise InputError("A rate of 0, or a center of 0 on a log axis, leaves no curve to fit.")
    return Settings(curve, box, _start(start, names) if start else None, cumulative, independent)


def _start(start: Mapping[str, Any], names: tuple[str, ...]) -> Array:
    inputs.check_names(start, names, "start")
    return np.array(
        [inputs.parameter_value(start[n], f"The start of {n}") if n in start else np.nan for n in names]
    )


def by_name(values: Values) -> dict[str, Any]:
    """Parameters may be named by strings or by their SymPy symbols."""
    return {str(name): value for name, value in (values or {}).items()}


def is_formula(curve: Any, start: Values) -> bool:
    """Is this a whole model of x, and not a standard shape g(u)?"""
    if not isinstance(curve, sp.Expr):
        return False
    names = {symbol.name for symbol in curve.free_symbols}
    return bool(start) and len(names) > 1 and "u" not in names - set(start or ())


def formula_settings(
    expression: sp.Expr, fixed: Values, bounds: Values, start: Values
) -> tuple[Formula, Array, Array]:
    """The formula, the bounds of its parameters and their start. The one symbol left over is x."""
    given = {**(start or {}), **(fixed or {})}
    symbols = {symbol.name: symbol for symbol in expression.free_symbols}
    inputs.check_names(given, sorted(symbols), "start or fixed")
    spare = sorted(set(symbols) - set(given))
    if len(spare) != 1:
        raise InputError(f"Every symbol but x needs a value in start= or fixed=. Without one: {spare}.")
    formula = Formula(expression, symbols[spare[0]], tuple(symbols[name] for name in given))
    return (
        formula,
        inputs.box(formula.parameters, fixed or {}, bounds or {}),
        _start(given, formula.parameters),
    )
