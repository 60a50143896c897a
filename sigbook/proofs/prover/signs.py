"""Which signs can an expression take?

The answer is a set drawn from -1, 0, 1 and `1j`, which stands for "not real". Every rule gives a set that
is sure to hold the truth, so the answers of several rules may be intersected.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from .nodes import Total, fresh_index, total
from .normal_form import Rational, factors, is_undefined, is_zero, normal, terms
from .sums import merged, opened

Signs = frozenset[complex]
NEGATIVE, ZERO, POSITIVE = (frozenset[complex]({sign}) for sign in (-1, 0, 1))
REAL = NEGATIVE | ZERO | POSITIVE
ANY = REAL | {1j}
NONZERO = ANY - ZERO
ALLOWED = {
    "==": ZERO,
    "!=": NONZERO,
    ">": POSITIVE,
    ">=": POSITIVE | ZERO,
    "<": NEGATIVE,
    "<=": NEGATIVE | ZERO,
}


def times(first: Signs, second: Signs) -> Signs:
    if 1j in first | second:
        return ANY if 0 in first | second else NONZERO
    return frozenset(a * b for a in first for b in second)


def plus(first: Signs, second: Signs) -> Signs:
    if 1j in first | second:
        return ANY
    return frozenset().union(*(REAL if a * b == -1 else {a or b} for a in first for b in second))


def _raised(signs: Signs, power: int) -> Signs:
    signs = signs - ZERO if power < 0 else signs
    if 1j in signs:
        return signs | NONZERO
    return signs if power % 2 else frozenset(sign * sign for sign in signs)


@lru_cache(maxsize=4096)
def declared(expression: sp.Expr) -> Signs:
    """The signs that SymPy's own assumptions allow."""
    if is_undefined(expression):
        return ANY
    if not expression.is_real:
        return NONZERO if expression.is_zero is False else ANY
    answers = {-1: expression.is_negative, 0: expression.is_zero, 1: expression.is_positive}
    return frozenset(sign for sign, answer in answers.items() if answer is not False)


def linear(expression: sp.Expr, atom: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """(a, b) such that the expression is a·atom + b, if there are such."""
    slope, rest = sp.S.Zero, sp.S.Zero
    for term in terms(expression):
        if atom in sp.Mul.make_args(term):
            slope += term / atom
        else:
            rest += term
    return None if slope == 0 or slope.has(atom) or rest.has(atom) else (slope, rest)


def atoms_of(expression: sp.Expr) -> list[sp.Expr]:
    """The symbols and functions of which an expression is a polynomial, in a fixed order."""
    found = {factor for term in terms(expression) for factor in sp.Mul.make_args(term)}
    return sorted((each for each in found if not each.is_Rational), key=sp.default_sort_key)


def _exponent(term: sp.Expr) -> sp.Expr:
    """The power of e in a product."""
    pairs = (part.as_base_exp() for part in sp.Mul.make_args(term))
    return sp.Add(*(exponent for base, exponent in pairs if base is sp.E))


@dataclass(frozen=True)
class Facts:
    """Expressions whose signs are given, and what follows from them."""

    known: tuple[tuple[sp.Expr, Signs], ...] = ()

    def including(self, expression: sp.Expr, signs: Signs) -> Facts:
        new = [(expression, signs)]
        if 0 not in signs:
            new += [(base, NONZERO) for base, _ in factors(expression) if base != expression]
        return Facts((*self.known, *((each, its) for each, its in new if not declared(each) <= its)))

    def within(self, index: sp.Expr, low: sp.Expr, high: sp.Expr) -> bool:
        return all(self.signs(gap, 1) <= POSITIVE | ZERO for gap in (index - low, high - index))

    def signs(self, expression: sp.Expr, effort: int = 3) -> Signs:
        """The signs that an expression in normal form may take, wherever it is defined."""
        result = declared(expression)
        if len(result) == 1 or is_undefined(expression):
            return result
        product, doubtful, certain = POSITIVE, sp.S.One, POSITIVE
        for base, power in factors(expression):
            signs = _raised(self._of_factor(base, effort), power)
            product = times(product, signs)
            if signs in (POSITIVE, NEGATIVE) or (power % 2 == 0 and signs <= REAL):
                certain = times(certain, signs)
            else:
                doubtful *= base**power
        if doubtful.is_Mul:
            product &= times(certain, self._given(doubtful, effort))
        return result & product or ANY  # an empty set means that the expression is defined nowhere

    def _of_factor(self, factor: sp.Expr, effort: int) -> Signs:
        result = declared(factor)
        rules = self._rules(factor, effort)
        while len(result) > 1 and (more := next(rules, None)) is not None:
            result &= more
        return result

    def _given(self, expression: sp.Expr, effort: int) -> Signs:
        result = ANY
        for fact, signs in self.known:
            if fact.free_symbols & expression.free_symbols:
                ratio = sp.Mul(*(base**power for base, power in factors(expression / fact)))
                if ratio.is_Rational or 0 not in signs:
                    result &= times(declared(ratio), signs)
                if effort and signs <= REAL:
                    result &= plus(declared(sp.Add(*terms(expression - fact))), signs)
                    result &= plus(declared(sp.Add(*terms(expression + fact))), times(NEGATIVE, signs))
        return result

    def _rules(self, factor: sp.Expr, effort: int) -> Iterator[Signs]:
        yield self._given(factor, effort)
        if effort == 0:
            return

        def signs(expression: sp.Expr) -> Signs:
            return self.signs(normal(expression), effort - 1)

        if isinstance(factor, Total):
            term, _, low, high = opened(factor)
            if signs(high - low) <= POSITIVE | ZERO:
                each = self.signs(term, effort)
                yield plus(each, each)
        elif isinstance(factor, sp.log) and signs(factor.args[0]) == POSITIVE:
            yield signs(factor.args[0] - 1) & REAL
        elif isinstance(factor, sp.erf):
            yield signs(factor.args[0]) if factor.is_real else ANY
        elif factor.is_Pow or isinstance(factor, sp.exp):
            base, exponent = factor.as_base_exp()
            if signs(exponent) <= REAL and signs(base) <= POSITIVE | ZERO:
                yield signs(base) | POSITIVE
        elif factor.is_Add:
            yield ZERO if is_zero(factor) else ANY
            termwise = ZERO
            for term in factor.args:
                termwise = plus(termwise, signs(term))
            yield termwise
            for low, high in sorted(
                {each.args[2:] for each in atoms_of(factor) if isinstance(each, Total)}, key=str
            ):
                term = merged(factor, low, high, index := fresh_index(low))
                if len(term.atoms(Total)) < len(factor.atoms(Total)) and term.has(index):
                    yield self._of_factor(total(normal(term), index, low, high), effort)
            if termwise <= REAL:
                yield from self._as_polynomial(factor, effort)
                for atom in atoms_of(factor):
                    if not atom.is_Symbol and (parts := linear(factor, atom)):
                        yield from self._as_linear(atom, *parts, effort)
                if effort > 1:
                    yield from self._by_tangents(factor)
                    yield from self._by_multiples(factor)

    def _as_polynomial(self, factor: sp.Expr, effort: int) -> Iterator[Signs]:
        """Count the roots of a polynomial in one variable, or complete the square."""
        ratio = Rational(factor)
        for variable, atom in ratio.atoms.items():
            polynomial = ratio.form.as_poly(variable)
            if polynomial is None or not atom.is_real:
                continue
            if polynomial.domain.is_Numerical and len(ratio.atoms) == 1:
                if polynomial.count_roots(0 if atom.is_nonnegative else None) == 0:
                    yield declared(polynomial.LC())
            elif polynomial.degree() == 2:
                a, b, c = map(ratio.restore, polynomial.all_coeffs())
                leading = self.signs(a, 0)
                if leading in (POSITIVE, NEGATIVE) and b.is_real:
                    yield times(leading, plus(POSITIVE | ZERO, self.signs(4 * a * c - b**2, effort - 1)))

    def _as_linear(self, atom: sp.Expr, slope: sp.Expr, rest: sp.Expr, effort: int) -> Iterator[Signs]:
        """The sign of slope·atom + rest, by comparing the atom with the level -rest/slope."""

        def signs(expression: sp.Expr) -> Signs:
            return self.signs(normal(expression), effort - 1)

        direction, level = self.signs(slope, 0), -rest / slope
        if direction not in (POSITIVE, NEGATIVE) or not signs(rest) <= REAL:
            return
        base, exponent = atom.as_base_exp()
        if exponent == sp.S.Half and signs(base) <= POSITIVE | ZERO:
            squares = signs(base - level**2)
            if squares <= POSITIVE | ZERO or signs(level) <= POSITIVE | ZERO:
                yield times(direction, squares if signs(level) <= POSITIVE | ZERO else squares | POSITIVE)
        elif exponent != 1 and base.is_positive and exponent.is_real and signs(level) == POSITIVE:
            yield times(direction, signs(exponent * sp.log(base) - sp.log(level)))
        elif isinstance(atom, sp.log) and signs(atom.args[0]) == POSITIVE:
            yield times(direction, signs(atom.args[0] - sp.exp(level)))
        elif isinstance(atom, sp.erf) and atom.is_real:
            yield times(direction, plus(POSITIVE, signs(-1 - level)) & plus(NEGATIVE, signs(1 - level)))
        elif isinstance(atom, Total):  # a sum of positive terms is at least any one of them
            term, index, low, high = opened(atom)
            if signs(term) == POSITIVE:
                others = POSITIVE if signs(high - low) == POSITIVE else POSITIVE | ZERO
                for one in sorted(level.free_symbols, key=str):
                    if one.is_integer and self.within(one, low, high):
                        yield times(direction, plus(others, signs(term.xreplace({index: one}) - level)))

    def _by_multiples(self, factor: sp.Expr) -> Iterator[Signs]:
        """Take away the multiple of a known quantity that removes one of its terms, such as a power."""
        for fact, signs in self.known:
            for atom in (each for each in atoms_of(fact) if not each.is_Symbol and signs <= REAL):
                if (ours := linear(factor, atom)) and (its := linear(fact, atom)) and its[0].is_nonzero:
                    multiple = ours[0] / its[0]
                    remainder = sp.Add(*terms(ours[1] - multiple * its[1]))
                    yield plus(times(self.signs(multiple, 1), signs), self.signs(remainder, 1))

    def _by_tangents(self, factor: sp.Expr) -> Iterator[Signs]:
        """Use e^m ≥ 1 + m, with equality only at m = 0, in its forms for exp and for log."""
        for term in factor.args:
            parts, power = sp.Mul.make_args(term), _exponent(term)
            shifts = dict.fromkeys([sp.S.Zero, *(_exponent(other) for other in factor.args if other != term)])
            candidates = [(term * sp.exp(shift - power), power - shift) for shift in shifts if power != 0]
            for atom in (part for part in parts if isinstance(part, sp.log) and linear(factor, part)):
                slope = sp.Add(*(each / atom for each in factor.args if atom in sp.Mul.make_args(each)))
                logs = sp.Add(*(each for each in factor.args if each.has(sp.log)))
                exponent = sp.cancel(logs / slope)
                candidates += [(-slope, exponent), (slope, -exponent)]
            for weight, exponent in candidates:
                gap = POSITIVE if 0 not in self.signs(exponent, 1) else POSITIVE | ZERO
                remainder = normal(factor - weight * (sp.exp(exponent) - 1 - exponent))
                if self.signs(exponent, 1) <= REAL:
                    yield plus(times(self.signs(weight, 0), gap), self.signs(remainder, 1))
