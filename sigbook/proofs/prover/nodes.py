"""Three kinds of node that proofs use in place of SymPy's more general ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import sympy as sp

from ..structure import SIGNS


class Unknown(sp.Function):
    """An unspecified smooth real function, one of its derivatives, or an entry such as x[i]."""

    label: ClassVar[str]
    orders: ClassVar[tuple[int, ...]]  # how often it is differentiated in each argument; () for an entry
    is_number = False

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        if not self.orders:
            raise NotImplementedError("an index is not a continuous variable")
        orders = tuple(order + (place == argindex) for place, order in enumerate(self.orders, start=1))
        return unknown(self.label, orders)(*self.args)

    def _eval_evalf(self, precision: int) -> None:
        return None


def declared_sign(variable: sp.Basic) -> str:
    return next((sign for sign in SIGNS if getattr(variable, f"is_{sign}")), "real")


def unknown(label: str, orders: tuple[int, ...] = (), sign: str = "real") -> Any:
    return _unknown(label, orders, sign)


@cache
def _unknown(label: str, orders: tuple[int, ...], sign: str) -> Any:
    members = {"label": label, "orders": orders, f"is_{sign}": True}
    return type(f"{label}{list(orders)}", (Unknown,), members)


class Total(sp.Function):
    """Total(term, index, low, high) is a finite sum. It is written out once its length is known."""

    is_number = False

    @classmethod
    def eval(cls, term: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
        if (count := high - low + 1).is_Integer and count >= 0:
            return sp.Add(*(term.xreplace({index: low + n}) for n in range(count)))
        return None if term.has(index) else (high - low + 1) * term

    @property
    def free_symbols(self) -> set[sp.Basic]:
        term, index, low, high = self.args
        return (term.free_symbols - {index}) | low.free_symbols | high.free_symbols

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        if self.args[2].has(variable) or self.args[3].has(variable):
            raise NotImplementedError("the limit of a sum is not a continuous variable")
        return Total(self.args[0].diff(variable), *self.args[1:])

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_is_positive(self) -> bool | None:
        term, _, low, high = self.args
        return (term.is_positive and (high - low).is_nonnegative) or None

    _eval_is_extended_positive = _eval_is_positive


def fresh_index(low: sp.Expr) -> sp.Dummy:
    return sp.Dummy("k", integer=True, **({"positive": True} if low.is_positive else {}))


def total(term: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """A sum whose index is named after its depth, so that equal sums look equal."""
    depth = max((int(inner.args[1].name[1:]) for inner in term.atoms(Total)), default=0)
    standard = sp.Symbol(f"#{depth + 1}", **index.assumptions0)
    return Total(term.xreplace({index: standard}), standard, low, high)


def without_capture(expression: sp.Basic, substitute: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Substitute into an expression, whose sums meanwhile get indices that no other can share."""

    def apart(term: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        fresh = fresh_index(low)
        return Total(term.xreplace({index: fresh}), fresh, low, high)

    if not expression.has(Total):
        return substitute(expression)
    return substitute(expression.replace(Total, apart)).replace(Total, total)


class Switch(sp.Function):
    """Switch(test, below, at, above) takes one of three values, according to the sign of `test`."""

    @classmethod
    def eval(cls, test: sp.Expr, below: sp.Expr, at: sp.Expr, above: sp.Expr) -> sp.Expr | None:
        if test is sp.nan:
            return sp.nan
        if test.is_negative or test.is_positive:
            return below if test.is_negative else above
        return at if test.is_zero else None

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        """Where the cases meet there is a slope only if they agree, both in value and in slope."""
        test, *values = self.args
        below, middle, above = [each if each is sp.nan else each.diff(variable) for each in values]
        if not test.has(variable):
            return Switch(test, below, middle, above)
        jumps = [values[0] - values[1], values[2] - values[1], above - below]
        if not test.diff(variable).is_nonzero:  # the middle case may then hold at more than one point
            jumps.append(middle - below)
        at = below
        for jump in jumps:
            at = Switch(jump, sp.nan, at, sp.nan)
        return Switch(test, below, at, above)


def chosen(expression: sp.Expr, test: sp.Expr, case: int) -> sp.Expr:
    """The expression when the test is negative, zero or positive: for case 1, 2 or 3."""
    return expression.replace(
        lambda node: isinstance(node, Switch) and node.args[0] == test, lambda node: node.args[case]
    )


def tests_of(expression: sp.Expr) -> list[sp.Expr]:
    """The tests on which the whole expression can be split into cases, innermost first."""
    tests = {each.args[0] for each in expression.atoms(Switch)}
    free = (each for each in tests if each.free_symbols <= expression.free_symbols)
    return sorted(free, key=lambda each: (each.has(Switch), sp.default_sort_key(each)))


def by_cases(expression: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """Bring the cases that depend on a variable to the outside. Then x·|x| is seen to have no corner."""
    tests = [each for each in tests_of(expression) if each.has(variable) and not each.has(Switch)]
    if not tests or len(tests) > 3 or expression.has(sp.Limit, sp.Integral, sp.Sum):
        return expression
    return Switch(tests[0], *(by_cases(chosen(expression, tests[0], case), variable) for case in (1, 2, 3)))


def _choose(condition: sp.Basic, yes: sp.Expr, no: sp.Expr) -> sp.Expr:
    if condition in (sp.true, sp.false):
        return yes if condition else no
    first, *others = condition.args
    if isinstance(condition, sp.And):
        return _choose(first, _choose(sp.And(*others), yes, no), no)
    if isinstance(condition, sp.Or):
        return _choose(first, yes, _choose(sp.Or(*others), yes, no))
    if isinstance(condition, sp.Not):
        return _choose(first, no, yes)
    if isinstance(condition, sp.ITE):
        return _choose(first, *(_choose(each, yes, no) for each in others))
    if not condition.is_Relational:
        raise NotImplementedError(f"the condition {condition}")
    test = condition.lhs - condition.rhs
    return Switch(test, *(yes if condition.func(sign, 0) else no for sign in (-1, 0, 1)))


def _as_switch(node: sp.Expr) -> sp.Expr:
    first, *others = node.args
    if isinstance(node, sp.Piecewise):
        result = sp.nan
        for value, condition in reversed(node.args):
            result = _choose(condition, value, result)
        return result
    if isinstance(node, sp.Max | sp.Min):
        rest = with_switches(node.func(*others))
        low, high = (rest, first) if isinstance(node, sp.Max) else (first, rest)
        return Switch(first - rest, low, first, high)
    if isinstance(node, sp.Abs):
        return Switch(first, -first, 0, first)
    return Switch(first, *(node.func(sign, *others) for sign in (-1, 0, 1)))


CORNERS = (sp.Piecewise, sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside)


def with_switches(expression: sp.Basic) -> sp.Basic:
    """Write every function that is defined by cases as a Switch."""
    return expression.replace(lambda node: isinstance(node, CORNERS), _as_switch)
