"""Use a hypothesis by changing variables until it holds of itself.

If x > a, then x = a + t for some positive t. If also x < b, then t = (b - a)/(1 + s) for some positive s.
An equation is solved for one of its unknowns, provided that its coefficient cannot be zero. What cannot be
used in these ways is kept as a fact about signs.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy as sp

from .nodes import Total, Unknown, unknown, without_capture
from .normal_form import factors, is_undefined, normal
from .signs import (
    ANY,
    NEGATIVE,
    NONZERO,
    POSITIVE,
    REAL,
    ZERO,
    Facts,
    Signs,
    atoms_of,
    declared,
    linear,
    times,
)
from .sums import collected


class Contradiction(Exception):
    """The hypotheses cannot all hold."""


@dataclass(frozen=True)
class Situation:
    """The two sides of a claim, and what may be assumed about their variables."""

    sides: sp.Tuple
    waiting: tuple[tuple[sp.Expr, Signs], ...] = ()  # hypotheses not yet used
    facts: Facts = Facts()
    every: frozenset[sp.Symbol] = frozenset()  # a hypothesis holds for every value of these indices
    changes: int = 0

    def assuming(self, expression: sp.Expr, signs: Signs) -> Situation:
        return replace(self, waiting=((expression, signs), *self.waiting))

    def _changing(self, variable: sp.Expr, value: sp.Expr) -> Situation:
        general = isinstance(variable, Unknown) and variable.has(*self.every)

        def put_in(expression: sp.Basic) -> sp.Basic:
            if general:
                return expression.replace(variable.func, sp.Lambda(variable.args, value))
            return expression.xreplace({variable: value})

        def change(expression: sp.Basic) -> sp.Basic:
            return (
                without_capture(expression, put_in)
                if value.has(Total) and not isinstance(variable, Total)
                else put_in(expression)
            )

        waiting = [(change(each), signs) for each, signs in self.waiting]
        waiting += [(change(each), signs) for each, signs in self.facts.known if change(each) != each]
        facts = Facts(tuple(fact for fact in self.facts.known if change(fact[0]) == fact[0]))
        return Situation(change(self.sides), tuple(waiting), facts, self.every, self.changes + 1)

    def _fresh(self, like: sp.Expr, sign: str, suffix: str = "") -> sp.Expr:
        name = f"#t{self.changes}{suffix}"
        if like.has(*self.every):
            return unknown(name, (), sign)(*like.args)
        return sp.Symbol(name, **{sign: True})

    def _unknowns(self, expression: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
        """Yield (v, a, b) where the expression is a·v + b, starting with derivatives and free variables."""

        def rank(atom: sp.Expr) -> tuple:
            order = sum(atom.orders) if isinstance(atom, Unknown) else -1
            return -max(order, 0), not isinstance(atom, Total), -len(declared(atom)), -order

        general = expression.free_symbols & self.every
        for atom in sorted(atoms_of(expression), key=rank):
            if not isinstance(atom, sp.Symbol | Unknown | Total) or not (parts := linear(expression, atom)):
                continue
            if general:  # the change must suit every index at once
                indices = atom.args if isinstance(atom, Unknown) else ()
                if set(indices) != general or len(indices) != len(general) or sp.Tuple(*parts).has(atom.func):
                    continue
            yield atom, *parts

    def _essence(self, expression: sp.Expr, signs: Signs) -> tuple[sp.Expr, Signs]:
        """The same hypothesis, without its denominator and the factors whose sign is known."""
        essence = sp.S.One
        for base, power in factors(expression):
            known = self.facts.signs(base, 0 if signs == ZERO else 1)
            if known in (POSITIVE, NEGATIVE):
                signs = times(signs, known) if power % 2 else signs
            elif signs == ZERO:
                essence *= base if power > 0 and 0 in known else 1
            else:
                essence *= base**power
        return essence, signs

    def settled(self) -> Situation:
        """Use all the hypotheses except equations between real quantities, which offer a choice."""
        for place, (expression, signs) in sorted(enumerate(self.waiting), key=lambda item: _turn(*item[1])):
            if signs == ZERO and not expression.is_integer:
                break
            rest = replace(self, waiting=self.waiting[:place] + self.waiting[place + 1 :])
            return rest._using(normal(expression), signs).settled()
        return self

    def _is_news(self, expression: sp.Expr, signs: Signs) -> bool:
        known = self.facts.signs(expression, 0 if signs == ZERO else 1)
        if not known & signs or expression.has(sp.zoo):
            raise Contradiction
        return not known <= signs and not is_undefined(expression)

    def _using(self, expression: sp.Expr, signs: Signs) -> Situation:
        if not self._is_news(expression, signs):
            return self
        if expression.is_integer:
            for variable, slope, rest in self._unknowns(expression) if signs == ZERO else ():
                if abs(slope) == 1:
                    return self._changing(variable, -rest / slope).assuming(-rest / slope, declared(variable))
            offset, count = expression.as_coeff_Add()
            if count.is_Symbol and offset < -1 and signs <= POSITIVE | ZERO:  # N ≥ 4 makes N = 3 + a count
                fresh = sp.Symbol(f"#t{self.changes}", integer=True, positive=True)
                return self._changing(count, fresh - offset - int(0 in signs))
        elif signs <= REAL and self.changes < 40:
            expression, signs = self._essence(expression, signs)
            if -1 in signs:
                expression, signs = -expression, times(NEGATIVE, signs)
            if -1 not in signs and (changed := self._bounding(expression, strict=0 not in signs)):
                return changed
        return replace(self, facts=self.facts.including(expression, signs))

    def _bounding(self, expression: sp.Expr, strict: bool) -> Situation | None:
        """Change a variable so that the expression is positive, or at least not negative."""
        for variable, slope, rest in self._unknowns(expression):
            direction, own, bound = self.facts.signs(slope, 1), declared(variable), -rest / slope
            if direction not in (POSITIVE, NEGATIVE) or variable.is_integer or isinstance(variable, Total):
                continue
            gap = self._fresh(variable, "positive" if strict else "nonnegative")
            value = bound + gap if direction == POSITIVE else bound - gap
            if own in (REAL, ANY) or self.facts.signs(normal(value), 1) <= own:
                return self._changing(variable, value)
            if own == POSITIVE and direction == NEGATIVE:
                return self._changing(variable, bound / (1 + gap)).assuming(bound, POSITIVE)
            if own == POSITIVE | ZERO and direction == NEGATIVE:
                share = self._fresh(variable, "nonnegative", "b")
                changed = self._changing(variable, bound * share / (share + gap))
                return changed.assuming(bound, POSITIVE if strict else own)
        return None

    def solutions(self) -> Iterator[Situation]:
        """Yield different ways to use the next equation. Each of them loses no case."""
        (equation, _), *others = self.waiting
        rest, equation = replace(self, waiting=tuple(others)), normal(equation)
        if equation.has(Total):
            sides = normal(self.sides)
            for whole, slope, other in self._unknowns(equation):  # first, a sum just as it stands
                if isinstance(whole, Total) and sides.has(whole) and self.facts.signs(slope, 1) <= NONZERO:
                    yield replace(rest, sides=sides)._changing(whole, -other / slope)
                    break
            equation = collected(equation, self.facts.within)
            rest = replace(rest, sides=collected(normal(self.sides), self.facts.within))
            waiting = tuple((collected(normal(each), self.facts.within), signs) for each, signs in others)
            rest = replace(rest, waiting=waiting)
        if not self._is_news(equation, ZERO):
            yield rest
            return
        equation, _ = self._essence(equation, ZERO)
        for variable, slope, other in self._unknowns(equation):
            if self.facts.signs(slope, 2) <= NONZERO:
                value = -other / slope
                changed, own = rest._changing(variable, value), declared(variable)
                yield changed if own in (REAL, ANY) else changed.assuming(value, own)
        for atom in atoms_of(equation) if self.changes < 40 else ():
            parts = linear(equation, atom)
            if parts and self.facts.signs(parts[0], 2) <= NONZERO:
                undone = _undone(atom, -parts[1] / parts[0])
                if undone is not None:
                    yield replace(rest, changes=self.changes + 20).assuming(undone, ZERO)
        yield replace(rest, facts=self.facts.including(equation, ZERO))


def _turn(expression: sp.Expr, signs: Signs) -> tuple:
    """Whole numbers come first, then inequalities from the simplest, and last the equations."""
    if expression.is_integer:
        return 0, signs != ZERO
    return (3, 0) if signs == ZERO else (1 if signs <= REAL else 2, sp.count_ops(expression))


def _undone(atom: sp.Expr, value: sp.Expr) -> sp.Expr | None:
    """Something that is zero if atom = value, with the atom's exp, log or root undone."""
    base, exponent = atom.as_base_exp()
    if isinstance(atom, sp.log):
        return atom.args[0] - sp.exp(value)
    if exponent == sp.S.Half:
        return base - value**2
    if exponent != 1 and base.is_positive and exponent.is_real:
        return exponent * sp.log(base) - sp.log(value)
    return None
