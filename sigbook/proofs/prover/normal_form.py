"""Normal forms for expressions in exp, log and powers, and a test for zero.

Each exponential, radical or other function becomes a new variable, which leaves a ratio of polynomials.
If its numerator is zero, so is the expression. A logarithm or a power is split over a product only where
the factors are known to be positive, so no branch is lost.
"""

from functools import lru_cache
from math import lcm

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction
from sympy.polys.rings import PolyRing

UNDEFINED = (sp.nan, sp.zoo, sp.oo, -sp.oo)


def is_undefined(expression: sp.Basic) -> bool:
    """Is there a 0/0 or an infinity here, other than as the end of an integral or the point of a limit?"""
    if isinstance(expression, sp.Integral | sp.Limit | sp.Sum):
        return is_undefined(expression.args[0])
    return expression in UNDEFINED or any(map(is_undefined, expression.args))


class Rational:
    """An expression as a ratio of polynomials, `self.form`, in variables that stand for `self.atoms`."""

    def __init__(self, expression: sp.Expr) -> None:
        self._roots: dict[tuple, int] = {}  # (base, m) -> n, where the variable stands for base^(m/n)
        self._scan(expression)
        keys = sorted(self._roots, key=sp.default_sort_key)
        self._variables = {key: sp.Symbol(f"#g{place}") for place, key in enumerate(keys)}
        self.atoms = {self._variables[key]: key[0] ** (key[1] / self._roots[key]) for key in keys}
        self.form = self._convert(expression)

    @staticmethod
    def _is_arithmetic(node: sp.Expr) -> bool:
        return node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer)

    @staticmethod
    def _as_power(node: sp.Expr) -> tuple[tuple, sp.Rational]:
        base, exponent = node.as_base_exp() if isinstance(node, sp.exp) else (node, sp.S.One)
        if node.is_Pow:
            base, exponent = node.args
        multiple, rest = exponent.as_coeff_Mul(rational=True)
        return (base, rest), multiple

    def _scan(self, node: sp.Expr) -> None:
        if self._is_arithmetic(node):
            for part in node.args:
                self._scan(part)
        elif not node.is_Rational:
            key, multiple = self._as_power(node)
            self._roots[key] = lcm(self._roots.get(key, 1), multiple.q)
            if node.is_Pow and node.exp.is_Rational:
                self._scan(node.base)

    def _convert(self, node: sp.Expr) -> sp.Expr:
        if self._is_arithmetic(node):
            return node.func(*map(self._convert, node.args))
        if node.is_Rational:
            return node
        key, multiple = self._as_power(node)
        return self._variables[key] ** (multiple * self._roots[key])

    def restore(self, form: sp.Expr) -> sp.Expr:
        return form.xreplace(self.atoms)

    def reduced(self, polynomial: sp.Expr) -> sp.Expr:
        """Multiply out, using (ⁿ√b)ⁿ = b. The result is right up to a factor that is not zero."""
        if not self.atoms:
            return polynomial
        ring = PolyRing(list(self.atoms), sp.QQ)
        result = ring.from_expr(polynomial)
        for base, power in sorted(self._roots, key=lambda key: -sp.count_ops(key[0])):
            if power == 1 and self._roots[base, power] > 1 and self._is_radicand(base):
                root = ring.from_expr(self._variables[base, power])
                top, bottom = map(ring.from_expr, sp.together(self._convert(base)).as_numer_denom())
                result = result.prem(bottom * root ** self._roots[base, power] - top, root)
        return result.as_expr()

    def _is_radicand(self, base: sp.Expr) -> bool:
        return base.is_Rational or self._is_arithmetic(base)


def is_zero(expression: sp.Expr) -> bool:
    """Is an expression in normal form zero wherever it is defined? False means only "not shown"."""
    if expression == 0 or is_undefined(expression):
        return expression == 0
    ratio = Rational(expression)
    top, bottom = sp.together(ratio.form).as_numer_denom()
    divisors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(bottom))
    return ratio.reduced(top) == 0 and all(ratio.reduced(divisor) != 0 for divisor in divisors)


@lru_cache(maxsize=4096)
def factors(expression: sp.Expr) -> tuple[tuple[sp.Expr, int], ...]:
    """Pairs (factor, whole power) whose product is the expression."""
    if expression.is_Atom or is_undefined(expression):
        return ((expression, 1),)
    ratio = Rational(expression)
    found = []
    for part in sp.Mul.make_args(sp.factor(ratio.form)):
        base, power = part.args if part.is_Pow else (part, 1)
        found.append((ratio.restore(base), int(power)))
    return tuple(found)


def terms(expression: sp.Expr) -> list[sp.Expr]:
    """Multiply out sums and products, but not denominators or the arguments of functions."""
    if expression.is_Add:
        return [term for part in expression.args for term in terms(part)]
    if expression.is_Mul:
        parts = expression.args
    elif expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        parts = (expression.base,) * int(expression.exp)
    else:
        return [expression]
    product = [sp.S.One]
    for part in parts:
        expanded = terms(part)
        product = list(sp.Add.make_args(sp.Add(*(old * new for old in product for new in expanded))))
    return product


def _tidy(expression: sp.Expr) -> sp.Expr:
    return sp.Add(*terms(sp.Mul(*(base**power for base, power in factors(expression)))))


def _positive_factors(expression: sp.Expr) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr]:
    """Write an expression as a product of real powers of positive bases, times a remainder."""
    positive, rest = [], sp.S.One
    for base, power in factors(expression):
        if base.is_negative:
            base, rest = -base, rest * sp.S.NegativeOne**power
        if base.is_Rational and base > 0:
            positive += [(sp.Integer(prime), n * power) for prime, n in sp.factorrat(base).items()]
        elif base.is_positive:
            inner, exponent = base.as_base_exp()
            splits = inner.is_positive and exponent.is_real
            positive.append((inner, exponent * power) if splits else (base, sp.Integer(power)))
        else:
            rest *= base**power
    return positive, rest


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base^(p + q) as base^p · base^q, with e^(p log b) as b^p."""
    result = sp.S.One
    for term in sp.Add.make_args(_tidy(exponent)):
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        result *= logs[0].args[0] ** (term / logs[0]) if base is sp.E and len(logs) == 1 else base**term
    return result


@lru_cache(maxsize=4096)
def normal(expression: sp.Basic) -> sp.Basic:
    """Rewrite from the inside out, so that equal exponentials, logarithms and powers look equal."""
    if not expression.args or isinstance(expression, sp.Limit | sp.Piecewise | sp.Derivative):
        return expression
    node = expression.func(*map(normal, expression.args))
    if isinstance(node, HyperbolicFunction):
        return normal(node.rewrite(sp.exp, deep=False))
    if isinstance(node, InverseHyperbolicFunction):
        return normal(node.rewrite(sp.log, deep=False))
    if isinstance(node, sp.erfc):
        return 1 - normal(sp.erf(*node.args))
    if isinstance(node, sp.Abs):
        positive, rest = _positive_factors(node.args[0])
        return sp.Mul(*(base**power for base, power in positive), abs(rest))
    if isinstance(node, sp.exp):
        return _power(sp.E, node.exp)
    if isinstance(node, sp.log):
        positive, rest = _positive_factors(node.args[0])
        return sp.Add(*(power * sp.log(base) for base, power in positive), sp.log(rest))
    if node.is_Pow and not node.exp.is_Integer:
        positive, rest = _positive_factors(node.base)
        return sp.Mul(*(_power(base, power * node.exp) for base, power in positive), _power(rest, node.exp))
    if isinstance(node, sp.Function) and len(node.args) == 1:
        return node.func(_tidy(node.args[0]))
    return node
