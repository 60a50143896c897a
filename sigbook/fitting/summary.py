"""A fit in words: the verdict first, then the parameters, then whatever else the reader should know."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..notes import Detail, Note, Option, Place
from ..report import Report, explain, number
from .estimate import Estimate
from .verdict import STATUSES


class Counts(NamedTuple):
    used: int
    missing: int
    outliers: list[int]


def report(
    estimate: Estimate,
    title: str,
    names: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
    rss: float,
    counts: Counts,
) -> Report:
    table = [["parameter", "estimate", "standard error", "95% interval"]]
    table += [[name, *_cells(estimate, index, *rows[index])] for index, name in enumerate(names)]
    status, fitted = STATUSES[estimate.verdict.status[0]], f"{title}, fitted to {counts.used} points"
    notes = [_cost(estimate, rss), *_notes(estimate, counts)]
    if status == "ok":
        return Report(f"{fitted}: ok.", table, notes)
    undetermined = [name for name, row in zip(names, rows, strict=True) if row[0] != row[0]]
    headline = _explanation(status, estimate, undetermined)
    return Report(headline, table, [f"{fitted}. {notes[0]}", *notes[1:]])


def _is_exact(estimate: Estimate) -> bool:
    return bool(estimate.best.cost[0] + np.sum(estimate.pooled.within) < 1e-20)


def _cost(estimate: Estimate, rss: float) -> str:
    noise = estimate.problem.noise
    if noise.is_constant or estimate.problem.totals:
        return f"Residual sum of squares {0 if _is_exact(estimate) else number(rss)}."
    deviance = 0 if _is_exact(estimate) else number(float(estimate.deviance()[0]))
    df = estimate.pooled.count[0] - estimate.free.sum()
    return f"{noise.name.capitalize()} noise; deviance {deviance} on {df} degrees of freedom."


def _cells(estimate: Estimate, index: int, value: Any, error: float, low: Any, high: Any) -> list[str]:
    """A parameter's estimate, standard error and interval, each with the digits that mean something."""
    if not estimate.free[index]:
        return [number(value, 12), "fixed", ""]
    unit = "" if isinstance(value, float) else " days"
    if _is_exact(estimate) and estimate.errors.df[0] < np.inf and np.isfinite(error):
        size = estimate.pooled.units.stretch(estimate.kinds[index], estimate.best.params[index])
        shown = "0" if not unit and abs(value) < 1e-9 * np.max(size) else number(value, 8)
        return [shown, "0", f"{shown} to {shown}"]
    error_text = _rounded(error, np.inf, least=2) + unit if np.isfinite(error) else "–"

    def end(place: Any) -> str:  # an end that lies far out deserves fewer digits
        far = isinstance(place, float) and not unit and np.isfinite(value)
        return _rounded(place, max(error, abs(place - value) / 10) if far else error)

    interval = "withheld" if low != low else f"{end(low)} to {end(high)}"
    return [_rounded(value, error), "at a bound" if estimate.at_bound[index, 0] else error_text, interval]


def _rounded(value: Any, error: float, least: int = 3) -> str:
    """Down to the place of the error's second digit, and to no fewer than `least` digits."""
    if not isinstance(value, float):
        return (
            f"{value:%Y-%m-%d}" if error > 1 else number(value) if error < 1e-3 else f"{value:%Y-%m-%d %H:%M}"
        )
    if not 0 < abs(value) < np.inf:
        return number(value)
    wanted = np.floor(np.log10(abs(value))) - np.floor(np.log10(error)) + 2 if error > 0 else 4
    digits = int(np.clip(wanted, least, 12))
    text = f"{value:#.{digits}g}"
    return f"{float(text):.0f}" if 10 ** (digits - 1) <= abs(float(text)) < 1e7 else text


def _explanation(status: str, estimate: Estimate, undetermined: Sequence[str]) -> str:
    rising = estimate.mean[-1, 0] > estimate.mean[0, 0]
    return explain(
        status,
        distinct=int((estimate.problem.weights > 0).sum()),
        free=estimate.free.sum(),
        level=number(float(estimate.pooled.units.unscaled("lower", estimate.mean).mean())),
        jump=_place_of_jump(estimate) if status == "step" else "",
        and_intervals=", and the intervals say what they rule out",
        towards_upper="larger" if rising else "smaller",
        towards_lower="smaller" if rising else "larger",
        undetermined=", ".join(undetermined),
        remedy="Try another start, or bounds.",
    )


def _place_of_jump(estimate: Estimate) -> str:
    units, mean = estimate.pooled.units, estimate.mean[:, 0]
    moving = np.flatnonzero(abs(np.diff(mean)) > 1e-4 * np.ptp(mean))
    first, last = (
        units.as_x(float(units.unscaled("center", estimate.problem.t[i, 0])))
        for i in (moving[0], moving[-1] + 1)
    )
    digits = max(4, int(np.log10(abs(last) / (last - first) + 1)) + 2) if isinstance(first, float) else 4
    return f"between x = {number(first, digits)} and {number(last, digits)}"


def _notes(estimate: Estimate, counts: Counts) -> list[str]:
    errors, problem, notes = estimate.errors, estimate.problem, []
    if counts.missing:
        rows = "1 row was" if counts.missing == 1 else f"{counts.missing} rows were"
        notes.append(f"{rows} left out for a missing value or a weight of zero.")
    if counts.outliers:
        place = Place(counts.outliers, ", counting from 0")
        notes.append(
            Note("Left out as outliers: {count} ({place}).", count=len(counts.outliers), place=place)
        )
    excess = number(float((errors.dispersion * estimate.cost_unit).item()), 2)
    if problem.totals:
        notes.append(
            f"Fitted to the increments, whose variance is about {excess} times that of Poisson counts."
        )
        if revised := counts.used - problem.totals:
            notes.append(f"Totals passed over because a later one is lower: {revised}.")
    elif problem.noise.counts and np.isfinite(errors.df[0]) and not errors.correlation[0]:
        notes.append(f"The counts vary {excess} times as much as they should. The intervals allow for it.")
    if errors.correlation[0]:
        outcome = "withheld" if np.isnan(errors.inflation[0]) else "widened to allow for it"
        could_be_totals = (np.diff(problem.y[:, 0]) >= 0).mean() > 0.9
        sentence = (
            "Neighbouring residuals are correlated{size}, so errors and intervals are {outcome}. "
            "This curve may be the wrong shape, or the readings may drift."
        )
        if could_be_totals:
            sentence += " If y is a running total, fit it with {option}."
        size = Detail(f" ({errors.correlation[0]:.2f})")
        notes.append(Note(sentence, size=size, outcome=outcome, option=Option("cumulative")))
    elif errors.df[0] <= 0:
        notes.append("There are no more points than parameters, so nothing is known of the noise.")
    return notes
