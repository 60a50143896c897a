"""Make equations hold, by Newton's method on as few of a point's numbers as possible.

The others keep their simple values, so that a counterexample can be checked by hand.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .calculus import Level, Number, Undefined, mp
from .points import Point, Slot, as_rational

Residuals = Callable[[], Number]  # a column of left sides less right sides, at the point as it now stands
STEPS = 30  # a simple root takes about 12
MOST_SETBACKS = (
    14  # steps that barely shrink. A double root gains one binary digit with each, and can then be rounded.
)
STILL_GOOD = 1e-4  # the slopes are dear, and are kept while each step is at most this share of the last
FEW = 8  # with more unknowns than this, a fresh start is cheaper than patience
INDEPENDENT = 1e-15  # the least share of a column that the columns before it must leave unexplained


def _current(point: Point, slot: Slot) -> Number:
    value = point[slot]
    return mp.mpf(value.p) / value.q if getattr(value, "is_Rational", False) else value


@contextmanager
def _trying(point: Point, changes: dict[Slot, Number]) -> Iterator[None]:
    saved = {slot: point[slot] for slot in changes}
    point.values.update(changes)
    try:
        yield
    finally:
        point.values.update(saved)


def _column(residuals: Residuals, point: Point, slot: Slot, now: Number, step: Number) -> Number:
    """How fast the residuals change with one slot."""
    with _trying(point, {slot: _current(point, slot) + step}):
        return (residuals() - now) / step


def _pivots(
    residuals: Residuals, point: Point, slots: list[Slot], level: Level, linear_first: bool
) -> list[Slot]:
    """The first slots in the list that move the residuals in independent directions, by Gram and Schmidt."""
    now = residuals()
    chosen: list[Slot] = []
    directions: list[Number] = []
    for only_linear in (True, False) if linear_first else (False,):
        for slot in (each for each in slots if each not in chosen and len(chosen) < len(now)):
            try:
                rest = column = _column(residuals, point, slot, now, mp.mpf(10) ** -level.digits)
                if only_linear and mp.norm(_column(residuals, point, slot, now, 1) - column) > INDEPENDENT:
                    continue
            except Undefined:
                continue
            for direction in directions:
                rest = rest - direction * mp.fdot(direction, rest)
            if mp.norm(rest) > INDEPENDENT * max(mp.norm(column), INDEPENDENT):
                chosen.append(slot)
                directions.append(rest / mp.norm(rest))
    return chosen


def _newton(residuals: Residuals, point: Point, pivots: list[Slot], level: Level) -> bool:
    """Move the pivots towards a root, and say whether the steps have died away."""
    tiny = mp.mpf(10) ** -level.digits
    slopes, last, setbacks = None, mp.inf, 0
    for _ in range(STEPS):
        now = residuals()
        if mp.norm(now) == 0:
            return True
        if slopes is None:
            slopes = mp.matrix([list(_column(residuals, point, slot, now, tiny)) for slot in pivots]).T
        try:
            steps = mp.lu_solve(slopes, now)
        except (ZeroDivisionError, ValueError, TypeError):  # mpmath's ways of saying "singular"
            return False
        point.values.update(
            {slot: _current(point, slot) - step for slot, step in zip(pivots, steps, strict=True)}
        )
        if mp.norm(steps) <= tiny:
            return True
        if mp.norm(steps) > last * STILL_GOOD:
            slopes = None
        setbacks += 1 if mp.norm(steps) > last / 3 else 0
        if setbacks > MOST_SETBACKS or (setbacks > 3 and len(pivots) > FEW):
            break
        last = mp.norm(steps)
    return False


def solve(residuals: Residuals, point: Point, slots: list[Slot], level: Level, linear_first: bool) -> bool:
    """Solve for the first of `slots` that will serve. If that fails, leave the point as it was."""

    def is_solved() -> bool:
        return mp.norm(residuals()) <= mp.mpf(10) ** (8 - level.digits)

    saved = dict(point.values)
    try:
        if is_solved():
            return True
        pivots = _pivots(residuals, point, slots, level, linear_first)
        converged = bool(pivots) and _newton(residuals, point, pivots, level)
        # Round to fractions: those that we have found, or those towards which we were creeping.
        error, largest = (10.0 ** (8 - level.digits), 10**6) if converged else (1e-3, 12)
        rounded = {slot: as_rational(_current(point, slot), error, largest) for slot in pivots}
        point.values.update({slot: value for slot, value in rounded.items() if value is not None})
        is_exact = None not in rounded.values()
        if (converged or is_exact) and is_solved() and all(slot.allows(point[slot]) for slot in pivots):
            return True
    except Undefined:
        pass
    point.values = point.values | saved
    return False
