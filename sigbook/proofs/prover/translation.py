"""A written expression as the prover sees it: plain SymPy in real variables, its derivatives worked out.

A derivative with respect to an entry z[j], an abbreviation or an unknown function is found by nudging that
thing by ε wherever it occurs, and differentiating with respect to ε. For z[j], each z[k] moves by ε·δ(k, j).
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import sympy as sp
from sympy.core.function import AppliedUndef

from ..notation import Named, Notation
from ..structure import as_real
from .nodes import (
    Switch,
    Total,
    by_cases,
    declared_sign,
    fresh_index,
    total,
    unknown,
    with_switches,
    without_capture,
)


def _signature(node: sp.Basic) -> tuple[object, tuple, tuple]:
    """What a variable is called, its indices and its arguments."""
    if isinstance(node, Named):
        return type(node), node.indices, node.arguments
    if isinstance(node, sp.Indexed):
        return str(node.base), node.indices, ()
    return node.func, (), node.args


def _nudged_term_apart(node: Total, variable: sp.Symbol) -> sp.Expr:
    """In a sum of terms with corners, only the term that is nudged can be at a corner that matters.

    So its change is written outside the sum, times a count that is 1 if that term is in range and else 0.
    """
    term, index, low, high = node.args
    deltas = [each for each in term.atoms(sp.KroneckerDelta) if index in each.args]
    if (
        len(deltas) != 1
        or not term.has(Switch)
        or (rest := term.xreplace({deltas[0]: sp.S.Zero})).has(variable)
    ):
        return node
    (other,) = set(deltas[0].args) - {index}
    change = (term.xreplace({deltas[0]: sp.S.One}) - rest).xreplace({index: other})
    return Total(rest, index, low, high) + change * Total(deltas[0], index, low, high)


def _slope(expression: sp.Basic, variable: sp.Symbol) -> sp.Basic:
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(lambda entry: _slope(entry, variable))
    if expression is sp.nan:
        return sp.nan
    switched = with_switches(expression).replace(
        Total, lambda *parts: _nudged_term_apart(Total(*parts), variable)
    )
    return by_cases(switched, variable).diff(variable)


@dataclass(frozen=True)
class _Reader:
    bound: dict = field(default_factory=dict)  # a bound variable -> its stand-in
    nudges: tuple = ()  # (name, indices, arguments, ε)

    def read(self, node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Symbol):
            return self.bound.get(as_real(node), as_real(node))
        if isinstance(node, sp.Float):
            return sp.Rational(str(node))
        if isinstance(node, sp.MatrixBase):
            return sp.ImmutableMatrix(node).applyfunc(self.read)
        if isinstance(node, Named | sp.Indexed | AppliedUndef):
            return self._variable(node)
        if isinstance(node, sp.Derivative):
            return self._derivative(node.expr, node.variables)
        if isinstance(node, sp.Subs):
            return self._substitution(node)
        if isinstance(node, sp.Sum | sp.Product | sp.Integral):
            return self._accumulation(node)
        if isinstance(node, sp.Limit):
            body, variable, point, side = node.args
            moving = sp.Dummy("h", real=True)
            return sp.Limit(self._binding({variable: moving}).read(body), moving, self.read(point), side)
        if not node.args:
            return node
        result = node.func(*map(self.read, node.args))
        if isinstance(result, sp.MatrixExpr | sp.Determinant | sp.Trace):
            result = result.doit()
            if sp.Tuple(*getattr(result, "shape", ())).free_symbols:
                raise NotImplementedError(f"{result}, of no fixed size")
            return result.as_explicit() if isinstance(result, sp.MatrixExpr) else result
        return result.unfolded() if isinstance(result, Notation) else result

    def _binding(self, variables: dict) -> _Reader:
        return replace(self, bound=self.bound | {as_real(old): new for old, new in variables.items()})

    def _signed(self, node: sp.Basic) -> tuple[object, tuple, tuple]:
        name, indices, arguments = _signature(node)
        return name, tuple(map(self.read, indices)), tuple(map(self.read, arguments))

    def _variable(self, node: sp.Expr) -> sp.Expr:
        if isinstance(node, Named) and not self.nudges:
            return self.read(node.unfolded())
        name, indices, arguments = self._signed(node)
        if isinstance(node, Named):
            value = self.read(node.unfolded())
        else:
            value = unknown(str(name), (0,) * len(arguments), declared_sign(node))(*indices, *arguments)
        for other, its_indices, its_arguments, epsilon in self.nudges:
            if (other, its_arguments) == (name, arguments):
                deltas = (sp.KroneckerDelta(*pair) for pair in zip(indices, its_indices, strict=True))
                value += epsilon * sp.Mul(*deltas)
        return value

    def _nudging(self, variable: sp.Expr) -> tuple[_Reader, sp.Dummy]:
        epsilon = sp.Dummy("epsilon", real=True)
        return replace(self, nudges=(*self.nudges, (*self._signed(variable), epsilon))), epsilon

    def _derivative(self, body: sp.Expr, variables: tuple) -> sp.Expr:
        if not variables:
            return self.read(body)
        *earlier, variable = variables
        if variable.is_Symbol:
            return _slope(self._derivative(body, tuple(earlier)), self.read(variable))
        nudged, epsilon = self._nudging(variable)
        slope = _slope(nudged._derivative(body, tuple(earlier)), epsilon)
        return slope.xreplace({epsilon: sp.S.Zero})

    def _substitution(self, node: sp.Subs) -> sp.Expr:
        inner, values = self, {}
        for variable, point in zip(node.variables, node.point, strict=True):
            if variable.is_Symbol:
                stand_in = sp.Dummy("v", real=True)
                inner, values[stand_in] = inner._binding({variable: stand_in}), self.read(point)
            else:
                inner, epsilon = inner._nudging(variable)
                values[epsilon] = self.read(point) - self.read(variable)
        body = inner.read(node.expr)
        if body.has(sp.Derivative):
            raise NotImplementedError("a value of a derivative that SymPy cannot work out")
        return without_capture(body, lambda inside: inside.xreplace(values))

    def _accumulation(self, node: sp.Expr) -> sp.Expr:
        *inner, (variable, *ends) = node.limits
        body = node.func(node.function, *inner) if inner else node.function
        ends = [self.read(end) for end in ends]
        if len(ends) != 2:
            return sp.Integral(self.read(body), self.read(variable))
        running = sp.Dummy("s", real=True) if isinstance(node, sp.Integral) else fresh_index(ends[0])
        body = self._binding({variable: running}).read(body)
        if isinstance(node, sp.Integral):
            standard = sp.Symbol(f"#s{len(body.atoms(sp.Integral))}", real=True)
            return sp.Integral(body.xreplace({running: standard}), (standard, *ends))
        if any(end.is_infinite for end in ends):
            return node.func(body, (running, *ends))
        if isinstance(node, sp.Sum):
            return total(body, running, *ends)
        if all(end.is_Integer for end in ends):
            return sp.Product(body, (running, *ends)).doit(deep=False)
        logarithm = Switch(body, sp.nan, sp.nan, sp.log(body))  # undefined until the factors prove positive
        return sp.exp(total(logarithm, running, *ends))


def meaning(expression: sp.Basic) -> sp.Basic:
    """The expression in plain SymPy. Limits and integrals are left until the hypotheses are known."""
    return _Reader().read(expression)
