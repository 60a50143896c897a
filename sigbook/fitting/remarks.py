"""What the reader should know of how a fit's errors were found. One fit and a table of many both say it."""

from collections.abc import Iterator

import numpy as np

from ..curves import LOWER
from ..notes import Detail, ForPython, Note, Option
from ..report import number
from .estimate import Estimate
from .scatter import EVEN, FALLS, GROWS, PEAKS
from .subjects import Subjects
from .trend import VERY_FEW_DF
from .turning import Turn
from .units import Units
from .verdict import NOT_S_SHAPED, STEP

# In scaled units y is about 1, and what is smaller than this is taken for rounding error: the residuals of
# an exact fit, or a parameter of that fit that is truly 0.
EXACT = 1e-10
FEW_POINTS = 6  # a step through so few is what pure noise usually looks like
MOSTLY_RISING = 0.9  # readings may be running totals if this share are no lower than the one before

KINDS = {
    GROWS: "grows with the height of the curve",
    FALLS: "is greatest where the curve is lowest",
    PEAKS: "is greatest half-way up, as that of a percentage is",
}
MAY_BE_NOISE = "With so few points, a step may be only noise."
BETTER_IN_LOG = Note(
    "These x look like doses, and the curve fits far better in log x. Fit the `hill` curve, or add {option}.",
    option=Option("log_x"),
)
TOTALS = Note(
    "The readings never turn back, and their errors add up as those of a running total do. So errors and "
    "intervals are withheld. If y is a running total, fit it with {option}.",
    option=Option("cumulative"),
)


def is_exact(estimate: Estimate) -> bool:
    """Does the curve pass through every reading, but for rounding?"""
    return bool(estimate.best.cost[0] + np.sum(estimate.pooled.within) < EXACT**2)


def may_be_noise(estimate: Estimate) -> np.ndarray:
    """Which problems (B,) are steps through too few points to tell from noise?"""
    is_few = (estimate.pooled.count <= FEW_POINTS) | (estimate.errors.df < VERY_FEW_DF)
    return (estimate.verdict.status == STEP) & is_few & np.isfinite(estimate.errors.df)


def on_controls(plateau: int) -> str:
    """Why this plateau is not the 0 or 1 that a chance usually has."""
    name, share, usual = ("lower", "Some", 0) if plateau == LOWER else ("upper", "Not all", 1)
    return f"{share} of the controls responded, so `{name}` is estimated and not held at {usual}."


def on_turn(turn: Turn, units: Units) -> str:
    """What the readings do at their turn, and at what x. Of several groups, the first that turns speaks."""
    first = (turn.direction != 0).argmax()
    place = number(units.as_x(float(units.unscaled("center", turn.t[first]))))
    if turn.direction[first] > 0:
        return f"rise to a peak near x = {place} and then fall"
    return f"fall to a trough near x = {place} and then rise"


def on_scatter(estimate: Estimate) -> np.ndarray:
    """For each problem (B,): what was learnt of its scatter, or an empty string if that is nothing new."""
    errors, sentences = estimate.errors, np.full(len(estimate.best.cost), "", object)
    if errors.scatter is not None:
        sentences[errors.is_learnt] = list(map(_found, *errors.scatter.findings()))
    return np.where(_has_scatter(estimate), sentences, "")


def _has_scatter(estimate: Estimate) -> np.ndarray:
    """Whose residuals (B,) are mere scatter, and not drift or a shape that the curve has missed?"""
    errors = estimate.errors
    return (errors.correlation == 0) & ~errors.are_totals & (estimate.verdict.status != NOT_S_SHAPED)


def _found(kind: int, is_shared: bool) -> str:
    findings = [] if kind == EVEN else [f"the scatter {KINDS[kind]}"]
    if is_shared:
        findings.append("replicates share part of their error")
    said = ", and ".join(findings) or "the scatter may be uneven"
    return f"The residuals suggest that {said}. The errors allow for it."


def on_errors(estimate: Estimate) -> Iterator[str]:
    """Sentences on the errors of one fit."""
    errors, noise = estimate.errors, estimate.problem.noise
    if estimate.verdict.status[0] == NOT_S_SHAPED and np.isnan(estimate.verdict.values[estimate.free]).all():
        return  # there are no errors to speak of
    if may_be_noise(estimate)[0]:
        yield MAY_BE_NOISE
    if errors.are_totals[0]:
        yield TOTALS
    elif errors.correlation[0]:
        yield _on_drift(estimate)
    elif isinstance(errors.spread, Subjects):
        yield f"Errors and intervals count the {len(errors.spread.pulls)} subjects, not their readings."
        if np.isnan(errors.stderr()).any() and errors.spread.unwitnessed.any():
            yield "They are withheld for a group with one subject, which cannot give its own error."
    elif errors.df[0] <= 0:
        yield "There are no more points than parameters, so nothing is known of the noise."
    elif noise.is_learnt and _has_scatter(estimate)[0] and not is_exact(estimate):
        yield on_scatter(estimate)[0] or "The residuals are in keeping with even, independent scatter."


def _on_drift(estimate: Estimate) -> str:
    """Why the errors are widened or withheld, and what would help."""
    errors = estimate.errors
    sentence = (
        "Neighbouring residuals are correlated{size}, so errors and intervals are {outcome}. "
        "This curve may be the wrong shape, or the readings may drift."
    )
    if errors.is_withheld[0]:
        sentence += " One smooth trace cannot give its own error, but replicate wells or animals can{how}."
    if (np.diff(estimate.problem.y[:, 0]) >= 0).mean() > MOSTLY_RISING:
        sentence += " If y is a running total, fit it with {option}."
    return Note(
        sentence,
        size=Detail(f" ({number(float(errors.correlation[0]), 2)})"),
        outcome="withheld" if errors.is_withheld[0] else "widened to allow for it",
        how=ForPython(": give them all to `fit_groups`, and name each in subjects="),
        option=Option("cumulative"),
    )
