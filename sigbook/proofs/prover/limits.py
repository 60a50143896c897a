"""The limit of an expression as w grows, for every value of its parameters at once.

SymPy's `limit` supposes that no parameter vanishes and that no two rates compete, so we ask it only about
expressions with no parameter. For the rest we find the leading term: a `size` and a `growth` such that

    expression = (size + something that tends to 0) · e^growth.

That stays true if the size happens to be 0. Whenever a step needs a sign, the sign is proved.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp

from .nodes import Switch, Total, Unknown, total, with_switches
from .normal_form import is_undefined, is_zero, normal, terms
from .signs import NEGATIVE, NONZERO, POSITIVE, Facts
from .sums import collected, opened

Lead = tuple[sp.Expr, sp.Expr]  # a size and a growth
INFINITIES = (sp.oo, -sp.oo)
CONTINUOUS = (sp.exp, sp.erf, sp.atan, sp.sin, sp.cos)  # on the whole line; normal form has no tanh
DEEPEST = 3  # times that leading terms may cancel


class Unsure(Exception):
    """The limit may not exist, or may depend on the parameters, or is beyond these rules."""


@lru_cache(maxsize=1024)
def _by_sympy(expression: sp.Expr, w: sp.Symbol) -> sp.Expr | None:
    try:
        value = sp.limit(expression, w, sp.oo)
    except (ValueError, TypeError, NotImplementedError, sp.PoleError):
        return None
    return (
        value
        if value in INFINITIES or not (value.has(sp.AccumBounds, sp.Limit) or is_undefined(value))
        else None
    )


@dataclass(frozen=True)
class _Limits:
    w: sp.Symbol
    facts: Facts
    depth: int = 0

    def _sign(self, constant: sp.Expr) -> int:
        signs = self.facts.signs(normal(constant))
        if signs not in (POSITIVE, NEGATIVE):
            raise Unsure
        return 1 if signs == POSITIVE else -1

    def _require(self, condition: object) -> None:
        if not condition:
            raise Unsure

    def levelled(self, node: sp.Expr) -> sp.Expr:
        """Take the leading term out of each logarithm, so that large logarithms cancel by arithmetic."""
        if not node.args or not node.has(self.w) or isinstance(node, sp.Integral | sp.Sum):
            return node
        node = node.func(*map(self.levelled, node.args))
        if node.is_Pow and node.exp.has(self.w):
            self._require(self._sign(self.lead(node.base)[0]) > 0)
            return sp.exp(node.exp * self.levelled(normal(sp.log(node.base))))
        with suppress(Unsure):
            if isinstance(node, sp.log) and node.args[0].is_Add:
                size, growth = self.lead(node.args[0])
                self._require(self._sign(size) > 0)
                rest = sp.Add(*(term * sp.exp(-growth) / size for term in node.args[0].args))
                return growth + normal(sp.log(size)) + sp.log(rest)
        return node

    def value(self, node: sp.Expr) -> sp.Expr:
        if not node.has(self.w):
            return node
        with suppress(Unsure):
            return self._from_parts(node)
        if node.free_symbols == {self.w} and not node.has(Unknown, Switch):
            self._require(_by_sympy(node, self.w) is not None)
            return _by_sympy(node, self.w)
        size, growth = self.lead(node)
        far = self.value(growth)
        return sp.oo * self._sign(size) if far == sp.oo else size * sp.exp(far)

    def _from_parts(self, node: sp.Expr) -> sp.Expr:
        """The limit of a sum is the sum of the limits, and so on, where that is no indeterminate form."""
        if node == self.w:
            return sp.oo
        if isinstance(node, Total):
            term, index, low, high = opened(node)
            value = self.value(term)
            self._require(value not in INFINITIES or self._sign(high - low + 1) > 0)
            return value if value in INFINITIES else total(value, index, low, high)
        self._require(not (node.is_Pow and node.exp.has(self.w)))
        self._require(node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, (sp.log, *CONTINUOUS)))
        values = [self.value(part) for part in node.args]
        is_finite = not any(each in INFINITIES for each in values)
        if node.is_Add and not is_finite:
            self._require(not set(INFINITIES) <= set(values))
            return next(each for each in values if each in INFINITIES)
        if node.is_Mul and not is_finite:
            return sp.Mul(*(each if each in INFINITIES else self._sign(each) for each in values))
        if node.is_Pow:
            return self._power(*values)
        if isinstance(node, sp.log):
            self._require(values[0] == sp.oo or (is_finite and self._sign(values[0]) > 0))
        self._require(is_finite or not isinstance(node, sp.sin | sp.cos))
        return node.func(*values)

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        """A finite or infinite number to a constant power, where the power is continuous."""
        if base in INFINITIES:
            self._require(base == sp.oo or exponent.is_Integer)
            return base ** (exponent if exponent.is_Integer else self._sign(exponent))
        if exponent.is_Integer:
            self._require(exponent > 0 or self.facts.signs(normal(base)) <= NONZERO)
        else:
            self._require(self._sign(exponent if base == 0 else base) > 0)
        return sp.S.Zero if base == 0 else base**exponent

    def lead(self, node: sp.Expr) -> Lead:
        if not node.has(self.w):
            return node, sp.S.Zero
        try:
            size, growth = self._lead_from_parts(node)
        except Unsure:
            size, growth = self._from_parts(node), sp.S.Zero
            self._require(size not in INFINITIES)
        if self.depth < DEEPEST and is_zero(normal(size)) and not node.is_Mul:
            with suppress(Unsure):
                return replace(self, depth=self.depth + 1)._next_term(node, growth)
        return size, growth

    def _lead_from_parts(self, node: sp.Expr) -> Lead:
        if node == self.w:
            return sp.S.One, sp.log(self.w)
        if node.is_Mul:
            sizes, growths = zip(*map(self.lead, node.args), strict=True)
            return sp.Mul(*sizes), sp.Add(*growths)
        if node.is_Add:
            return self._greatest([self.lead(term) for term in node.args])
        if isinstance(node, sp.exp):
            return self._lead_of_exp(node.exp)
        if node.is_Pow and not node.exp.has(self.w):
            size, growth = self.lead(node.base)
            self._require(node.exp.is_Integer or size != 0)
            return self._power(size, node.exp), growth * node.exp
        if isinstance(node, sp.log):
            size, growth = self.lead(node.args[0])
            self._require(self._sign(size) > 0)
            far = self.value(growth)
            if far in INFINITIES and growth == sp.log(self.w):
                return sp.S.One, sp.log(growth)
            return self._lead_of_growth(growth) if far in INFINITIES else (sp.log(size) + far, sp.S.Zero)
        if isinstance(node, Total):
            term, index, low, high = opened(node)
            size, growth = self.lead(term)
            self._require(not growth.has(index))
            return total(size, index, low, high), growth
        if isinstance(node, sp.sin | sp.cos) and node.args[0].is_real:
            with suppress(Unsure):
                return self._from_parts(node), sp.S.Zero
            return sp.S.Zero, sp.log(sp.log(self.w))  # it is bounded, and so far less than log w
        raise Unsure

    def _lead_of_growth(self, growth: sp.Expr) -> Lead:
        """A growth such as log log w is its own leading term, and asking again would never end."""
        is_scale = isinstance(growth, sp.log) and growth.free_symbols == {self.w}
        return (sp.S.One, sp.log(growth)) if is_scale else self.lead(growth)

    def _lead_of_exp(self, exponent: sp.Expr) -> Lead:
        """The terms of the exponent that settle give the size. The others are the growth."""
        settled, growth = sp.S.Zero, sp.S.Zero
        for term in terms(exponent):
            value = sp.oo
            with suppress(Unsure):
                value = self.value(term)
            settled, growth = (settled, growth + term) if value in INFINITIES else (settled + value, growth)
        return sp.exp(settled), growth

    def _greatest(self, leads: list[Lead]) -> Lead:
        """The leading term of a sum: that of its fastest terms."""
        for _, top in leads:
            with suppress(Unsure):
                gaps = [self.value(sp.Add(*terms(growth - top))) for _, growth in leads]
                if sp.oo not in gaps:
                    return sp.Add(
                        *(size * sp.exp(gap) for (size, _), gap in zip(leads, gaps, strict=True))
                    ), top
        raise Unsure

    def _next_term(self, node: sp.Expr, growth: sp.Expr) -> Lead:
        """When the leading terms cancel, what is left tends to 0, and so is the integral of its own slope."""
        rest = sp.Add(*terms(node * sp.exp(-growth)))
        top, bottom = sp.together(rest.diff(self.w)).as_numer_denom()
        slope = normal(sp.Add(*terms(top)) / bottom)
        self._require(not is_zero(slope))
        size, its_growth = self.lead(self.levelled(slope))
        power = self.value(sp.expand_mul(self.w * its_growth.diff(self.w)))
        if power == -sp.oo:  # faster than any power: the integral of e^h is about e^h / h'
            rate, rate_growth = self.lead(its_growth.diff(self.w))
            return size * self._power(rate, sp.S.NegativeOne), growth + its_growth - rate_growth
        self._require(power != sp.oo and self._sign(power + 1) < 0)
        return size / (power + 1), growth + its_growth + sp.log(self.w)

    def eventually(self, test: sp.Expr, below: sp.Expr, at: sp.Expr, above: sp.Expr) -> sp.Expr:
        """The case of a Switch that applies for all large w."""
        return above if self._sign(self.lead(self.levelled(normal(test)))[0]) > 0 else below

    def is_squeezed(self, node: sp.Expr) -> bool:
        """Does a quotient tend to 0 even with just one term of the positive sum that divides it?"""
        for divisor in (each for each in sp.Mul.make_args(node) if each.is_Pow and each.exp.is_negative):
            for term in self._positive_terms(divisor.base, node):
                with suppress(Unsure):
                    if self.value(self.levelled(normal(node / divisor * term**divisor.exp))) == 0:
                        return True
        return False

    def _positive_terms(self, whole: sp.Expr, context: sp.Expr) -> list[sp.Expr]:
        """Some terms of a sum, provided that all of its terms are positive."""
        if not isinstance(whole, Total):
            is_positive = whole.is_Add and all(self.facts.signs(each) == POSITIVE for each in whole.args)
            return list(whole.args) if is_positive else []
        term, index, low, high = opened(whole)
        known = sp.Tuple(context, *(fact for fact, _ in self.facts.known))
        indices = [*sorted((each for each in known.free_symbols if each.is_integer), key=str), low]
        inside = [each for each in indices if self.facts.within(each, low, high)]
        return [term.xreplace({index: each}) for each in inside if self.facts.signs(term) == POSITIVE]


def at_infinity(expression: sp.Expr, w: sp.Symbol, facts: Facts) -> sp.Expr | None:
    """The limit, finite or not, or None unless one formula can be shown to give it in every case."""
    limits = _Limits(w, facts)
    with suppress(Unsure, RecursionError):
        expression = with_switches(expression).replace(
            lambda node: isinstance(node, Switch) and node.args[0].has(w),
            lambda node: limits.eventually(*node.args),
        )
        expression = collected(normal(expression), facts.within)
        if is_undefined(expression) or expression.has(sp.Limit):
            return None
        if expression.free_symbols == {w} and not expression.has(Unknown, Switch):
            return limits.value(expression)
        with suppress(Unsure):
            return limits.value(limits.levelled(expression))
        return sp.S.Zero if limits.is_squeezed(expression) else None
    return None
