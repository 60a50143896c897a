"""What a written expression means: plain SymPy in real variables, with every derivative worked out.

A derivative with respect to an entry z[j], an abbreviation or an unknown function is found by nudging that
thing by ε wherever it occurs, and differentiating with respect to ε. For z[j], each z[k] moves by ε·δ(k, j).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import InputError
from .nodes import Switch, declared_sign, fresh_index, total, unknown, with_switches
from .notation import Named, Notation, Over, Power, bound_variables


def _signature(node: sp.Basic) -> tuple[object, tuple, tuple]:
    """What a variable is called, its indices and its arguments."""
    if isinstance(node, Named):
        return type(node), node.indices, node.arguments
    if isinstance(node, sp.Indexed):
        return str(node.base), node.indices, ()
    return node.func, (), node.args


@dataclass(frozen=True)
class _Reader:
    bound: dict = field(default_factory=dict)  # a bound variable -> its stand-in
    nudges: tuple = ()  # (name, indices, arguments, ε)

    def read(self, node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Symbol):
            return self.bound.get(node, node if node.is_real else sp.Symbol(node.name, real=True))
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
        return replace(self, bound=self.bound | variables)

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

    def _nudging(self, variable: sp.Expr, body: sp.Expr) -> tuple[_Reader, sp.Dummy]:
        if isinstance(variable, Named):
            _require_independent(variable, body)
        epsilon = sp.Dummy("epsilon", real=True)
        return replace(self, nudges=(*self.nudges, (*self._signed(variable), epsilon))), epsilon

    def _derivative(self, body: sp.Expr, variables: tuple) -> sp.Expr:
        if not variables:
            return self.read(body)
        *earlier, variable = variables
        if variable.is_Symbol:
            return with_switches(self._derivative(body, tuple(earlier))).diff(self.read(variable))
        nudged, epsilon = self._nudging(variable, body)
        slope = with_switches(nudged._derivative(body, tuple(earlier))).diff(epsilon)
        return slope.xreplace({epsilon: sp.S.Zero})

    def _substitution(self, node: sp.Subs) -> sp.Expr:
        inner, values = self, {}
        for variable, point in zip(node.variables, node.point, strict=True):
            if variable.is_Symbol:
                stand_in = sp.Dummy("v", real=True)
                inner, values[stand_in] = inner._binding({variable: stand_in}), self.read(point)
            else:
                inner, epsilon = inner._nudging(variable, node.expr)
                values[epsilon] = self.read(point) - self.read(variable)
        body = inner.read(node.expr)
        return body.subs(values) if body.has(sp.Derivative) else body.xreplace(values)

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


def _require_independent(variable: Named, body: sp.Basic) -> None:
    """Refuse ∂/∂u of an expression in which u is also spelled out, since the nudge would miss that copy."""

    def others(node: sp.Basic) -> set[sp.Basic]:
        if type(node) is type(variable):
            return set()
        parts = [node.expr] if isinstance(node, sp.Derivative) else node.args
        return set().union(*map(others, parts)) if parts else {node}

    own = {symbol for symbol in variable.free_symbols if symbol.is_Symbol and not symbol.is_integer}
    if own and own <= others(body) and not isinstance(variable.unfolded(), AppliedUndef):
        raise InputError(f"to treat {variable} as a variable, write {body} in terms of {variable} alone")


def meaning(expression: sp.Basic) -> sp.Basic:
    """The expression in plain SymPy. Limits and integrals are left until the hypotheses are known."""
    return _Reader().read(expression)


def conditions(expression: sp.Basic) -> Iterator[sp.Rel]:
    """Yield what must hold for an expression to be defined: no zero divisor, no logarithm of x ≤ 0."""
    if isinstance(expression, Over):
        yield sp.Ne(expression.args[1], 0, evaluate=False)
    elif isinstance(expression, sp.Pow | Power) and meaning(expression.args[1]).is_negative:
        yield sp.Ne(expression.args[0], 0, evaluate=False)
    elif isinstance(expression, sp.log):
        yield sp.Gt(expression.args[0], 0, evaluate=False)
    bound = expression.variables if isinstance(expression, sp.Subs) else bound_variables(expression)
    for part in expression.args[:1] if isinstance(expression, Named) else expression.args:
        yield from (condition for condition in conditions(part) if not condition.has(*bound))
