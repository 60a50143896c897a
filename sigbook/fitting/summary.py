"""A fit in words: the verdict first, then the parameters, then whatever else the reader should know."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..notes import Note, Place
from ..report import Report, explain, number
from .estimate import Estimate
from .remarks import EXACT, is_exact, on_controls, on_errors, on_turn
from .verdict import FLAT, STATUSES

# A fitted step is steep but smooth, so it moves a little everywhere. It is said to jump only between
# points where it moves by more than this share of its height.
JUMP = 1e-4

# How many significant digits are shown.
USUAL_DIGITS = 4  # when there is no standard error to go by
FEWEST_DIGITS = 3  # of an estimate, however large its error
ERROR_DIGITS = 2  # of a standard error
EXACT_DIGITS = 8  # of an estimate from an exact fit
MOST_DIGITS = 12  # of anything, and so of a value that the user fixed
WRITTEN_OUT = 1e7  # a whole number below this is written without an exponent
MINUTE = 1e-3  # in days, roughly: a date that is known better than this is shown to the second


class Counts(NamedTuple):
    """What became of the user's rows."""

    used: int
    missing: int
    outliers: list[int]  # the positions of the rows that were left out as outliers
    out_of_line: list[int]  # and of running totals that were passed over
    freed: Sequence[int]  # the plateaus that were set free because of the controls


def report(
    estimate: Estimate,
    title: str,
    names: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
    rss: float,
    counts: Counts,
    warning: str = "",
) -> Report:
    """The headline, table and notes for one fit.

    Each parameter has a name and a row in the user's units: its estimate, its standard error, and the
    two ends of its interval. `rss` is the residual sum of squares.
    """
    table = [["parameter", "estimate", "standard error", "95% interval"]]
    table += [[name, *_cells(estimate, index, *rows[index])] for index, name in enumerate(names)]
    status = STATUSES[estimate.verdict.status[0]]
    fitted = f"{title}, fitted to {counts.used} points"
    cost = _cost(estimate, rss)
    notes = [*_notes_on_rows(counts), *_notes_on_counts(estimate, counts), *on_errors(estimate)]
    if warning:  # the advice that goes with the status would be beside the point
        return Report(warning, table, [f"{fitted}: {status}. {cost}", *notes])
    if status == "ok":
        return Report(f"{fitted}: ok.", table, [cost, *notes])
    # Any other verdict needs explaining, and that takes over the headline.
    undetermined = [name for name, (value, *_) in zip(names, rows, strict=True) if pd.isna(value)]
    return Report(_explanation(status, estimate, undetermined), table, [f"{fitted}. {cost}", *notes])


def _cost(estimate: Estimate, rss: float) -> str:
    """A sentence that says how far the readings are from the curve."""
    noise = estimate.problem.noise
    if noise.is_constant or estimate.problem.totals:
        return f"Residual sum of squares {0 if is_exact(estimate) else number(rss)}."
    deviance = 0 if is_exact(estimate) else number(float(estimate.deviance()[0]))
    df = estimate.pooled.count[0] - estimate.free.sum()
    return f"{noise.name.capitalize()} noise; deviance {deviance} on {df} degrees of freedom."


def _cells(estimate: Estimate, index: int, value: Any, error: float, low: Any, high: Any) -> list[str]:
    """A parameter's estimate, standard error and interval, each with the digits that mean something.

    The value and the ends of the interval are floats, or else dates.
    """
    if not estimate.free[index]:
        return [number(value, MOST_DIGITS), "fixed", ""]

    # If the noise is learnt from the residuals and there are none, then there is no error to show.
    noise_is_learnt = estimate.errors.df[0] < np.inf
    if is_exact(estimate) and noise_is_learnt and np.isfinite(error):
        shown = _exact_value(estimate, index, value)
        return [shown, "0", f"{shown} to {shown}"]

    if estimate.at_bound[index, 0]:
        error_text = "at a bound"
    elif np.isfinite(error):
        error_text = _with_digits(error, ERROR_DIGITS) + ("" if isinstance(value, float) else " days")
    else:
        error_text = "–"
    interval = "withheld" if pd.isna(low) else f"{_end(low, value, error)} to {_end(high, value, error)}"
    return [_rounded(value, error), error_text, interval]


def _exact_value(estimate: Estimate, index: int, value: Any) -> str:
    """A parameter of an exact fit, shown as 0 if it differs from that only by rounding."""
    scaled_unit = estimate.pooled.units.stretch(estimate.kinds[index], estimate.best.params[index])
    if isinstance(value, float) and abs(value) < EXACT * np.max(scaled_unit):
        return "0"
    return number(value, EXACT_DIGITS)


def _end(end: Any, value: Any, error: float) -> str:
    """One end of an interval. If it lies far out, it gets one digit more than its distance would."""
    if isinstance(end, float) and isinstance(value, float) and np.isfinite(value):
        error = max(error, abs(end - value) / 10)
    return _rounded(end, error)


def _rounded(value: Any, error: float) -> str:
    """A number down to the place of its error's last digit, or a date to the day, minute or second."""
    if not isinstance(value, float):  # a date, whose error is in days
        if error > 1:
            return f"{value:%Y-%m-%d}"
        return number(value) if error < MINUTE else f"{value:%Y-%m-%d %H:%M}"
    if not (error > 0 and 0 < abs(value) < np.inf):
        return _with_digits(value, USUAL_DIGITS)
    places_above_error = np.floor(np.log10(abs(value))) - np.floor(np.log10(error))
    return _with_digits(value, int(np.clip(places_above_error + ERROR_DIGITS, FEWEST_DIGITS, MOST_DIGITS)))


def _with_digits(value: float, digits: int) -> str:
    """A number with this many significant digits, trailing zeros included.

    >>> _with_digits(1.5, 3), _with_digits(12345.0, 3)
    ('1.50', '12300')
    """
    if not 0 < abs(value) < np.inf:
        return number(value)
    text = f"{value:#.{digits}g}"
    has_no_decimals = 10 ** (digits - 1) <= abs(float(text)) < WRITTEN_OUT
    return f"{float(text):.0f}" if has_no_decimals else text


def _explanation(status: str, estimate: Estimate, undetermined: Sequence[str]) -> str:
    """What a status other than "ok" means for these data. Each status uses only some of the details."""
    rising = estimate.mean[-1, 0] > estimate.mean[0, 0]
    return explain(
        status,
        distinct=int((estimate.problem.weights > 0).sum()),
        free=estimate.free.sum(),
        level=number(float(estimate.pooled.units.unscaled("lower", estimate.mean).mean())),
        jump=_place_of_jump(estimate) if status == "step" else "",
        turn=on_turn(estimate.turn, estimate.pooled.units) if estimate.turn else "",
        and_intervals=", and the intervals say what they rule out",
        towards_upper="larger" if rising else "smaller",
        towards_lower="smaller" if rising else "larger",
        undetermined=", ".join(undetermined),
        remedy="Try another start, or bounds.",
    )


def _place_of_jump(estimate: Estimate) -> str:
    """Name the last x before a step and the first x after it."""
    units, mean, t = estimate.pooled.units, estimate.mean[:, 0], estimate.problem.t[:, 0]
    moving = np.flatnonzero(abs(np.diff(mean)) > JUMP * np.ptp(mean))
    before = units.as_x(float(units.unscaled("center", t[moving[0]])))
    after = units.as_x(float(units.unscaled("center", t[moving[-1] + 1])))
    digits = USUAL_DIGITS
    if isinstance(before, float):  # show enough digits to tell the two apart
        shared_digits = int(np.log10(abs(after) / (after - before) + 1))
        digits = max(digits, shared_digits + 2)
    return f"between x = {number(before, digits)} and {number(after, digits)}"


def _notes_on_rows(counts: Counts) -> Iterator[str]:
    """Sentences on the rows that were left out, if any were."""
    if counts.missing:
        rows = "1 row was" if counts.missing == 1 else f"{counts.missing} rows were"
        yield f"{rows} left out for a missing value or a weight of zero."
    if counts.outliers:
        place = Place(counts.outliers, ", counting from 0")
        yield Note("Left out as outliers: {count} ({place}).", count=len(counts.outliers), place=place)


def _notes_on_counts(estimate: Estimate, counts: Counts) -> Iterator[str]:
    """Sentences on running totals, and on counts that vary more than counts should."""
    if estimate.verdict.status[0] != FLAT:
        yield from map(on_controls, counts.freed)
    errors, problem = estimate.errors, estimate.problem
    excess = number(float((errors.dispersion * estimate.cost_unit).item()), ERROR_DIGITS)
    if problem.totals:
        yield f"Fitted to the increments, whose variance is about {excess} times that of Poisson counts."
        if counts.out_of_line:
            place = Place(counts.out_of_line, ", counting from 0")
            sentence = "Totals passed over, so that the rest never fall: {count} ({place})."
            yield Note(sentence, count=len(counts.out_of_line), place=place)
    elif (
        problem.noise.counts and np.isfinite(errors.df[0]) and not errors.correlation[0] and not errors.spread
    ):
        yield f"The counts vary {excess} times as much as they should. The intervals allow for it."
