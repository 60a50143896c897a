"""A claim between two scalars, and the use of hypotheses that hold for all t or for all k."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp

from .hypotheses import Situation
from .nodes import CORNERS, Switch, Total, Unknown, declared_sign, total, unknown
from .normal_form import is_undefined
from .signs import NONZERO, POSITIVE, REAL, ZERO, Signs, declared, linear
from .sums import opened
from .tactics import establish, establish_by_cutting


class Statement(NamedTuple):
    """A hypothesis: an expression takes these signs, for all `time`, and where no k = j in `other_than`."""

    expression: sp.Expr
    signs: Signs
    time: sp.Symbol | None = None
    other_than: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()

    def where(self, variable: sp.Symbol, value: sp.Expr) -> Statement:
        return Statement(self.expression.xreplace({variable: value}), self.signs)


def _functions(expression: sp.Basic) -> list[Unknown]:
    return sorted((each for each in expression.atoms(Unknown) if each.orders), key=str)


def _entries(expression: sp.Basic) -> list[Unknown]:
    return sorted((each for each in expression.atoms(Unknown) if not each.orders), key=str)


def _order(expression: sp.Basic) -> int:
    return max((sum(each.orders) for each in _functions(expression)), default=0)


@dataclass(frozen=True)
class Problem:
    """`every` holds the subscripts for all of whose values the hypotheses hold."""

    sides: sp.Tuple
    allowed: Signs
    hypotheses: tuple[Statement, ...]
    every: frozenset[sp.Symbol]

    def is_proved(self) -> bool:
        if self._by_integration() or self._is_proved_as_it_stands():
            return True
        return (other := self._without_exceptions()) is not self and other._is_proved_as_it_stands()

    def situation(self) -> Situation:
        usable = [each for each in self.hypotheses if not each.other_than]
        more = [
            one for each in usable for one in (*self._at_other_times(each), *self._at_other_subscripts(each))
        ]
        waiting = dict.fromkeys(each[:2] for each in usable + more if not is_undefined(each.expression))
        return Situation(self.sides, tuple(waiting), every=self.every)

    def _is_proved_as_it_stands(self) -> bool:
        situation = self.situation()
        has_sums = sp.Tuple(self.sides, *(each.expression for each in self.hypotheses)).has(Total)
        return establish(situation, self.allowed) or (
            has_sums and establish_by_cutting(situation, self.allowed)
        )

    def _shows(self, expression: sp.Expr, signs: Signs) -> bool:
        return replace(self, sides=sp.Tuple(expression, 0), allowed=signs)._is_proved_as_it_stands()

    # For all t

    def _bounds(self, time: sp.Symbol) -> list[Statement]:
        """What is said of the time itself, such as t > 5."""
        given = [
            each for each in self.hypotheses if each.expression.has(time) and not _functions(each.expression)
        ]
        return given + [Statement(time, declared(time))] * (declared(time) != REAL)

    def _is_reached(self, time: sp.Symbol, moment: sp.Expr, *, or_approached: bool) -> bool:
        """Is this moment among those that the bounds allow, or else at an end of them?"""
        slack = ZERO if or_approached else frozenset()
        return all(
            declared(each.where(time, moment).expression) <= each.signs | slack for each in self._bounds(time)
        )

    def _is_interval(self, time: sp.Symbol) -> bool:
        """Do the bounds leave no gap, as t² > 1 or t ≠ 0 would?"""
        return all(linear(each.expression, time) and not {-1, 1} <= each.signs for each in self._bounds(time))

    def _at_other_times(self, statement: Statement) -> Iterator[Statement]:
        """Differentiate an equation as often as is needed, and repeat a hypothesis at the other moments."""
        expression, signs, time, _ = statement
        if time is None:
            return
        given = sp.Tuple(*(each.expression for each in self.hypotheses))
        whole, family = sp.Tuple(self.sides, given), [statement]
        for _ in range(_order(whole) - _order(expression) if signs == ZERO else 0):
            family.append(Statement(family[-1].expression.diff(time), ZERO))
        yield from family[1:]
        others = sp.Tuple(self.sides, *(each.expression for each in self.hypotheses if each.time is None))
        for moment in dict.fromkeys(each.args[0] for each in _functions(others) if len(each.args) == 1):
            # Only a law of change is carried to another letter: f(a) > 0 was hardly meant to give f(b) > 0.
            if (
                moment == time
                or not (moment.is_number or _order(given))
                or not moment.free_symbols <= whole.free_symbols
            ):
                continue
            if self._is_reached(time, moment, or_approached=False):
                yield from (each.where(time, moment) for each in family)
            elif self._is_interval(time) and self._is_reached(time, moment, or_approached=True):
                yield from (each.where(time, moment)._replace(signs=each.signs | ZERO) for each in family)

    def _by_integration(self) -> bool:
        """Two smooth functions of t are equal if they agree at one time and have the same derivative."""
        gap = self.sides[0] - self.sides[1]
        if self.allowed != ZERO or gap.has(Switch, *CORNERS):
            return False
        given = sp.Tuple(*(each.expression for each in self.hypotheses))
        ends = [end for each in gap.atoms(sp.Integral) for end in each.limits[0][1:]]
        calls = [each.args[0] for each in _functions(sp.Tuple(gap, given)) if len(each.args) == 1]
        moments = sorted({*calls, *ends}, key=str)
        for time in (each for each in moments if each.is_Symbol and each in gap.free_symbols):
            bounds = self._bounds(time)
            lasting = [
                each
                for each in self.hypotheses
                if not each.expression.has(time) or each.time == time or each in bounds
            ]
            always = replace(self, hypotheses=tuple(lasting))
            for start in (each for each in moments if each.is_Rational and self._is_interval(time)):
                if self._is_reached(time, start, or_approached=True) and always._is_smooth(gap, time):
                    checks = (gap.diff(time), gap.xreplace({time: start}))
                    if all(always._shows(each, ZERO) for each in checks):
                        return True
        return False

    def _is_smooth(self, gap: sp.Expr, time: sp.Symbol) -> bool:
        needs = [(each.args[0], POSITIVE) for each in gap.atoms(sp.log)]
        for power in gap.atoms(sp.Pow):
            if not (power.exp.is_Integer and power.exp > 0):
                needs.append((power.base, NONZERO if power.exp.is_Integer else POSITIVE))
        kinds = Unknown | sp.exp | sp.log | sp.sin | sp.cos | sp.tanh
        tame = all(isinstance(each, kinds) for each in gap.atoms(sp.Function))
        constants = gap.free_symbols - {time}
        return tame and all(
            self._shows(each, signs) for each, signs in needs if not each.free_symbols <= constants
        )

    # For all k

    def _free_subscripts(self) -> set[sp.Expr]:
        """The subscripts that the claim uses, other than those over which a sum runs."""
        free = self.sides.free_symbols
        return {part for each in _entries(self.sides) for part in each.args if part.free_symbols <= free}

    def _at_other_subscripts(self, statement: Statement) -> Iterator[Statement]:
        """Repeat, where it is needed, a hypothesis such as a recurrence that gives no entry outright."""
        general, entries = statement.expression.free_symbols & self.every, _entries(statement.expression)
        is_solvable = len({each.func for each in entries}) == len(entries) and all(
            set(each.args) <= self.every for each in entries if each.has(*general)
        )
        if len(general) != 1 or is_solvable:
            return
        index = general.pop()
        is_only_a_subscript = not statement.expression.xreplace({each: sp.Dummy() for each in entries}).has(
            index
        )
        offsets = {part - index for each in entries for part in each.args if (part - index).is_Integer}
        used = self._free_subscripts()
        for value in sorted({part - offset for part in used for offset in offsets}, key=sp.default_sort_key):
            if is_only_a_subscript or declared(value) <= declared(index):
                yield statement.where(index, value)

    def _without_exceptions(self) -> Problem:
        """Use a hypothesis that holds for all k ≠ j, by taking term j out of each sum.

        In the other terms, each entry z[k] is replaced by one of a copy of z. We are free to say what the
        copy's entry j is, so we make it like the rest. The hypothesis then holds of the copy for all k.
        """
        guarded = [each for each in self.hypotheses if each.other_than]
        if len({each.other_than for each in guarded}) != 1 or len(guarded[0].other_than) != 1:
            return self
        ((index, left_out),) = guarded[0].other_than
        moving = {entry for each in guarded for entry in _entries(each.expression) if entry.has(index)}
        if any(entry.args != (index,) for entry in moving):
            return self

        def copied(expression: sp.Expr, subscript: sp.Symbol) -> sp.Expr:
            copies = {
                each.func(subscript): unknown(f"#{each.label}", (), declared_sign(each))(subscript)
                for each in moving
            }
            return expression.xreplace(copies)

        def split(*parts: sp.Expr) -> sp.Expr:
            term, running, low, high = opened(Total(*parts))
            if not all(self._shows(gap, POSITIVE | ZERO) for gap in (left_out - low, high - left_out)):
                return Total(*parts)
            weight = unknown("#others", (), "nonnegative")(running)  # 0 for term j, and 1 for the rest
            return term.xreplace({running: left_out}) + total(
                weight * copied(term, running), running, low, high
            )

        unlike = [each.expression for each in self.hypotheses if 0 not in each.signs]
        others = [
            part
            for part in self._free_subscripts()
            if (part - left_out).is_nonzero or part - left_out in unlike or left_out - part in unlike
        ]
        added = [Statement(copied(each.expression, index), each.signs) for each in guarded]
        added += [each.where(index, part) for each in guarded for part in sorted(others, key=str)]
        return replace(self, sides=self.sides.replace(Total, split), hypotheses=(*self.hypotheses, *added))
