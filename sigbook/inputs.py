"""Check what the user gives us, once, at the door."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError
from .kernels import Array
from .notes import Note, Option, Place

EPOCH = pd.Timestamp("1970-01-01")
DAY = pd.Timedelta(days=1)


def column(value: Any, data: Any) -> Any:
    """The column of `data` that a string names. Anything else stands for itself."""
    if not isinstance(value, str):
        return value
    if data is None:
        raise InputError(f"{value!r} is text. To use it as a column's name, pass the table as data=.")
    if value not in data:
        raise InputError(f"There is no column {value!r}. The columns are: {', '.join(map(str, data))}.")
    return data[value]


def label(values: Any, default: str) -> str:
    name = values if isinstance(values, str) else values.name if isinstance(values, pd.Series) else None
    return default if name is None else str(name)


def numbers(values: Any, name: str, advice: str = "") -> Array:
    """An array of floats, in which NaN marks a missing value. `advice` is added to any complaint.

    >>> numbers([1, None, True], "x").tolist()
    [1.0, nan, 1.0]
    """
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must hold real numbers, in rows of equal length: {error}") from None
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(values.mask, np.array(None), array)
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    cells = np.array(values if array.dtype.kind in "US" else array, dtype=object)
    cells[pd.isna(cells)] = np.nan
    wrong = [
        (index, cell)
        for index, cell in enumerate(cells.flat)
        if isinstance(cell, str | bytes | complex)
        or not hasattr(cell, "__float__")
        or array.dtype.kind in "mM"
    ]
    if wrong:
        # One "12a" makes a reader of files keep the whole column as text, and it is the cell to point at.
        looks_numeric = pd.to_numeric(pd.Series([str(cell) for _, cell in wrong]), errors="coerce").notna()
        index, cell = wrong[looks_numeric.argmin()]
        kind = "text" if isinstance(cell, str) else "not a real number"
        sentence = "{name} must hold numbers, but {cell!r} {place} is {kind}.{advice}"
        raise InputError(Note(sentence, name=name, cell=cell, place=Place([index]), kind=kind, advice=advice))
    return cells.astype(float)


def check_amounts(amounts: Array, name: str) -> Array:
    """Weights, or numbers of trials."""
    if (amounts < 0).any() or np.isinf(amounts).any():
        raise InputError(f"{name} must be finite and not negative.")
    return amounts


def are_counts(successes: Array, trials: Array) -> np.ndarray:
    """Which are a whole number of successes in a whole number of trials?

    A count that was computed as a proportion times a total may be a rounding error away from a whole number.
    """
    is_whole = np.isclose(successes, np.round(successes), rtol=1e-12) & np.isclose(
        trials, np.round(trials), rtol=1e-12
    )
    return is_whole & (successes >= 0) & (successes <= trials)


def check_counts(successes: Array, trials: Array, positions: np.ndarray) -> None:
    """`positions` says where each row stood in the user's input."""
    if (wrong := np.flatnonzero(~are_counts(successes, trials))).size:
        first, are_fractions = wrong[0], ((successes >= 0) & (successes <= 1)).all()
        sentence = (
            "With {option}, y counts the successes, a whole number from 0 to the whole number of trials, "
            "but y {place} is {count}."
        )
        if are_fractions:
            sentence += " If these are fractions, multiply them by the trials."
        count, place = f"{successes[first]:g} of {trials[first]:g}", Place([positions[first]])
        raise InputError(Note(sentence, option=Option("trials", ""), place=place, count=count))


def group_labels(groups: Any, length: int, name: str = "groups") -> pd.Series:
    """One label of any type for each of `length` rows.

    >>> group_labels([("plot", 1), None], 2).isna().tolist()
    [False, True]
    """
    if not pd.api.types.is_list_like(groups) or getattr(groups, "ndim", 1) != 1:
        raise InputError(f"{name} must be one column of labels, which say whose reading each row is.")
    labels = pd.Series(groups)
    if len(labels) != length:
        raise InputError(f"There are {length} rows, but {name} has {len(labels)} labels.")
    if labels.dtype == object and not all(map(pd.api.types.is_hashable, labels)):
        raise InputError(f"{name} must hold one label for each row, not a list.")
    return labels


def vector(values: Any, name: str, length: int | None = None) -> Array:
    """One column of numbers, finite or missing."""
    array = numbers(values, name)
    if array.ndim == 0 and length is not None:
        array = np.full(length, array)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one column of numbers, but its shape is {array.shape}.")
    if length is not None and len(array) != length:
        raise InputError(
            f"x and {name} must have the same length, but x has {length} values and {name} {len(array)}."
        )
    if np.isinf(array).any():
        sentence = "{name} is infinite {place}. Mend that value, or mark it missing with NaN."
        raise InputError(Note(sentence, name=name, place=Place([int(np.isinf(array).argmax())])))
    return array


def days(values: Any) -> tuple[Any, pd.Timestamp | None]:
    """Dates and durations become days; the second result is day 0, for dates. Other values pass through."""
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biuf":
        return values, None
    flat = [values] if np.ndim(values) == 0 else values
    kind = pd.api.types.infer_dtype(flat)
    if kind == "period":
        flat = pd.PeriodIndex(flat).to_timestamp()
    if kind in ("date", "datetime", "datetime64", "period"):
        dates = pd.DatetimeIndex(flat)
        epoch = EPOCH if dates.tz is None else EPOCH.tz_localize("UTC").tz_convert(dates.tz)
        return np.reshape(((dates - epoch.as_unit("s")) / DAY).to_numpy(), np.shape(values)), epoch
    if kind in ("timedelta", "timedelta64"):
        return np.reshape((pd.TimedeltaIndex(flat) / DAY).to_numpy(), np.shape(values)), None
    return values, None


def check_names(given: Mapping[str, Any] | Sequence[str], known: Sequence[str], option: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(
                f"Unknown parameter {name!r} in {option}. The parameters are: {', '.join(known)}."
            )


def parameter_value(value: Any, name: str) -> float:
    number: Any = value if isinstance(value, Real) else numbers(days(value)[0], name)
    if np.ndim(number) or np.isnan(number):
        raise InputError(f"{name} must be one number, not {value!r}.")
    return float(number)


def box(names: Sequence[str], fixed: Mapping[str, Any], bounds: Mapping[str, Any]) -> Array:
    """The lowest and the highest value of each parameter, as two rows."""
    check_names(fixed, names, "fixed")
    check_names(bounds, names, "bounds")
    limits = np.array([[-np.inf], [np.inf]]).repeat(len(names), 1)
    for index, name in enumerate(names):
        pair = bounds.get(name, (None, None))
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"The bounds of {name} must be a pair (low, high), not {pair!r}.")
        for side, value in enumerate(pair):
            if value is not None:
                limits[side, index] = parameter_value(value, f"A bound of {name}")
        low, high = limits[:, index]
        if low > high:
            raise InputError(f"The bounds of {name} are the wrong way round: {pair!r}.")
        if name in fixed:
            value = limits[:, index] = parameter_value(fixed[name], f"The fixed {name}")
            if np.isinf(value) or not low <= value <= high:
                raise InputError(
                    f"{name} is fixed at {fixed[name]!r}, which is infinite or outside its bounds."
                )
    return limits


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
