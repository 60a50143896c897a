"""A relation at one value of each of its general subscripts and of its time, and whether it holds there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import sympy as sp

from ..quantifiers import Claim, Hypothesis
from ..structure import derivative_order
from .arithmetic import SIGNS, Reader, Record
from .calculus import NEGLIGIBLE, Level, Number, Undefined, mp
from .points import Point

VISIBLE = 1e-20  # two sides differ only if they do so in their first 20 digits
AGREEING = 1e-3  # a difference is real if it is the same, to this share of itself, at both levels
NEARBY = 1e-6  # times that lie this close together are one moment


@dataclass(frozen=True)
class Reading:
    """The two sides of a condition, as a pair of numbers for each entry, and what was met on the way."""

    pairs: list[tuple[Number, Number]]
    record: Record

    @property
    def gaps(self) -> list[Number]:
        return [0 if left == right else left - right for left, right in self.pairs]

    def signs(self) -> list[complex]:
        """The sign of each difference, as it appears at this level. 1j stands for "not real"."""
        found: list[complex] = []
        for gap, (left, right) in zip(self.gaps, self.pairs, strict=True):
            if mp.isfinite(gap) and abs(gap) <= VISIBLE * (abs(left) + abs(right)):
                found.append(0)
            else:
                found.append(1j if mp.im(left) or mp.im(right) else int(mp.sign(mp.re(gap))))
        return found


def certain_signs(rough: Reading, fine: Reading) -> list[complex | None]:
    """The signs on which the two levels agree, with None where the numbers cannot tell."""
    found: list[complex | None] = []
    for sign, before, gap in zip(fine.signs(), rough.gaps, fine.gaps, strict=True):
        if not (rough.record.is_settled and fine.record.is_settled):
            found.append(None)
        elif (
            sign
            and abs(gap) > fine.record.resolution
            and (before == gap or abs(before - gap) <= AGREEING * abs(gap) < mp.inf)
        ):
            found.append(sign)
        else:
            found.append(0 if abs(gap) <= NEGLIGIBLE else None)
    return found


@dataclass(frozen=True)
class Condition:
    """A relation with some symbols `bound` to numbers, and with both sides differentiated by `variables`."""

    relation: sp.Rel
    bound: tuple[tuple[sp.Symbol, Number], ...] = ()
    variables: tuple[sp.Symbol, ...] = ()

    @property
    def is_equation(self) -> bool:
        return self.relation.rel_op == "=="

    def read(self, point: Point, level: Level, record: Record) -> Reading:
        reader = Reader(point, level, record, dict(self.bound))
        sides = [reader.derivative(side, self.variables) for side in self.relation.args]
        entries = [list(side) if isinstance(side, mp.matrix) else [side] for side in sides]
        if len(entries[0]) != len(entries[1]):
            raise Undefined
        return Reading(list(zip(*entries, strict=True)), record)

    def allows(self, sign: complex | None) -> bool:
        return sign in SIGNS[self.relation.rel_op]


@dataclass(frozen=True)
class Extent:
    """The subscripts that a claim and its hypotheses use at a point, and the times at which they look."""

    subscripts: range
    times: tuple[Number, Number] | None  # the first and the last, or None if they look at one moment only
    moment: Number | None = None  # the first at which they look

    @classmethod
    def of(cls, record: Record) -> Extent:
        used = [n for slot in record.slots if isinstance(slot.letter, sp.IndexedBase) for n in slot.place]
        times = [each[0] for calls in record.arguments.values() for each in calls if len(each) == 1]
        is_wide = times and max(times) - min(times) > NEARBY
        subscripts = range(min([1, *used]), max([1, *used]) + 1)
        return cls(subscripts, (min(times), max(times)) if is_wide else None, times[0] if times else None)

    def spread(self, count: int) -> list[Number]:
        """Chebyshev's points, at which a polynomial that fits also fits in between."""
        low, high = self.times or (0, 0)
        return [low + (high - low) * mp.cospi(mp.mpf(2 * n + 1) / (4 * count)) ** 2 for n in range(count)]


def _at_all_times(
    hypothesis: Hypothesis, claim: Claim, reader: Reader, extent: Extent, count: int
) -> Iterator[tuple]:
    """Yield (bindings, variables). At one moment, an equation for all t holds with its derivatives."""
    time, is_equation = hypothesis.time, hypothesis.relation.rel_op == "=="
    if time is None:
        yield (), ()
        return
    now = reader(time) if extent.moment is None else extent.moment
    moments, orders = extent.spread(count) if extent.times else [], [0]
    if not is_equation:
        moments += [now, now - NEARBY, now + NEARBY, *(extent.times or ())]
    elif not extent.times:
        moments, orders = (
            [now],
            list(range(derivative_order(claim.whole) - derivative_order(hypothesis.relation) + 1)),
        )
    bounds = [each.relation for each in claim.given if each.is_bound_on(time)]

    def is_allowed(moment: Number) -> bool:
        return all(reader.binding(time, moment).holds(each) for each in bounds)

    if is_allowed(now) and not (is_allowed(now - NEARBY) or is_allowed(now + NEARBY)):
        raise Undefined  # the bounds leave a single time, and no interval
    for moment, order in product(moments, orders):
        if is_allowed(moment):
            yield ((time, moment),), (time,) * order


def instances(
    hypothesis: Hypothesis, claim: Claim, reader: Reader, extent: Extent, count: int
) -> list[Condition]:
    """A hypothesis at every subscript in use, and at `count` times if the claim looks at more than one."""
    indices, found = sorted(hypothesis.indices, key=str), []
    for values in product(extent.subscripts, repeat=len(indices)):
        chosen = dict(zip(indices, map(mp.mpf, values), strict=True))
        if not any(chosen[index] == reader(other) for index, other in hypothesis.other_than):
            for times, variables in _at_all_times(hypothesis, claim, reader, extent, count):
                found.append(Condition(hypothesis.relation, (*chosen.items(), *times), variables))
    return found
