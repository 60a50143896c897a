"""Expressions that stay as they were written: abbreviations, and arithmetic that is not carried out.

SymPy sorts and simplifies as it builds an expression. It leaves the nodes of this module alone, because it
knows nothing about them. Each can say what it stands for, in `unfolded`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import sympy as sp

from ..errors import UsageError


def _operator(build: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> Callable[[sp.Expr, Any], sp.Expr]:
    def method(self: sp.Expr, other: Any) -> sp.Expr:
        try:
            other = sp.sympify(other, strict=True)
        except sp.SympifyError:
            return NotImplemented
        return build(self, other) if isinstance(other, sp.Expr) and not other.is_Matrix else NotImplemented

    return method


class Notation(sp.Expr):
    """An expression whose arithmetic is recorded and not carried out."""

    is_commutative = True
    is_number = False
    _op_priority = 10.005  # above SymPy's expressions, below its matrices
    printers: ClassVar[
        dict[str, Callable]
    ] = {}  # the display fills this in, and SymPy's printers then use it

    def unfolded(self) -> sp.Expr:
        """What this node stands for."""
        raise NotImplementedError

    __add__ = _operator(lambda a, b: Terms(*Terms.parts(a), *Terms.parts(b)))
    __radd__ = _operator(lambda a, b: a if b == 0 else Terms(b, *Terms.parts(a)))
    __sub__ = _operator(lambda a, b: Terms(*Terms.parts(a), Factors(sp.S.NegativeOne, b)))
    __rsub__ = _operator(lambda a, b: Terms(b, Factors(sp.S.NegativeOne, a)))
    __mul__ = _operator(lambda a, b: Factors(*Factors.parts(a), b))
    __rmul__ = _operator(lambda a, b: a if b == 1 else Factors(b, a))  # Sum multiplies its term by 1
    __truediv__ = _operator(lambda a, b: Over(a, b))
    __rtruediv__ = _operator(lambda a, b: Over(b, a))
    __pow__ = _operator(lambda a, b: Power(a, b))
    __rpow__ = _operator(lambda a, b: Power(b, a))

    def __neg__(self) -> sp.Expr:
        return Factors(sp.S.NegativeOne, self)

    def doit(self, **hints: Any) -> sp.Expr:
        return unfold(self)

    def _eval_derivative(self, variable: sp.Expr) -> sp.Expr:
        return unfold(self).diff(variable)

    def _eval_evalf(self, precision: int) -> sp.Expr | None:
        return None if self.free_symbols else self.doit()._eval_evalf(precision)

    def _latex(self, printer: Any) -> str:
        return self.printers["latex"](self)

    def _sympystr(self, printer: Any) -> str:
        return self.printers["text"](self)

    @classmethod
    def parts(cls, expression: sp.Expr) -> tuple[sp.Expr, ...]:
        return expression.args if isinstance(expression, cls) else (expression,)

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.doit())})"

    _numpycode = _mpmathcode = _lambdacode = _pythoncode  # so that lambdify sees through


class Kept(Notation):
    precedence = 0

    def unfolded(self) -> sp.Expr:
        return self.args[0]


class Terms(Notation):
    precedence = 40

    def unfolded(self) -> sp.Expr:
        return sp.Add(*self.args)


class Factors(Notation):
    precedence = 50

    def unfolded(self) -> sp.Expr:
        return sp.Mul(*self.args)


class Over(Notation):
    precedence = 50

    def unfolded(self) -> sp.Expr:
        return sp.Mul(self.args[0], sp.Pow(self.args[1], -1))


class Power(Notation):
    precedence = 60

    def unfolded(self) -> sp.Expr:
        return sp.Pow(*self.args)


class Named(Notation):
    """One use of an abbreviation. Its `args` are its body, then its indices, then its arguments."""

    definition: ClassVar[Definition]
    _diff_wrt = True

    def unfolded(self) -> sp.Expr:
        return self.args[0]

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        return self.args[1 : 1 + len(self.definition.indices)]

    @property
    def arguments(self) -> tuple[sp.Expr, ...]:
        return self.args[1 + len(self.definition.indices) :]

    @property
    def is_altered(self) -> bool:
        """Has a substitution changed the body, so that the name would now mislead?"""
        return self.args[0] != self.definition.body_at(self.args[1:])


class Definition:
    """An abbreviation that awaits its indices, its arguments or both: `S[i]`, `sigma(x)`, `f[i](x)`."""

    __iter__ = None  # or Python would iterate for ever through __getitem__

    def __init__(self, name: str, body: sp.Expr, indices: tuple, arguments: tuple) -> None:
        self.name, self.body, self.indices, self.arguments = name, body, indices, arguments
        self._node = type(f"Named {name}", (Named,), {"definition": self})
        self._prime: Definition | None = None

    def __repr__(self) -> str:
        return f"define({self.name!r}, ...)"

    def __call__(self, *arguments: Any) -> sp.Expr:
        return self._use((), arguments)

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        if self.arguments:
            return lambda *arguments: self._use(indices, arguments)
        return self._use(indices, ())

    @property
    def prime(self) -> Definition:
        """The derivative of a function of one argument, written with a prime."""
        if len(self.arguments) != 1:
            raise UsageError(f"{self.name} is not a function of one argument, so it has no prime")
        if self._prime is None:
            slope = sp.Derivative(self.body, *self.arguments)
            self._prime = Definition(self.name + "'", slope, self.indices, self.arguments)
        return self._prime

    def _use(self, indices: tuple, arguments: tuple) -> sp.Expr:
        if (len(indices), len(arguments)) != (len(self.indices), len(self.arguments)):
            raise UsageError(f"{self.name} takes the indices {self.indices} and arguments {self.arguments}")
        values = tuple(sp.sympify(value, strict=True) for value in indices + arguments)
        return self._node(self.body_at(values), *values)

    def as_defined(self) -> sp.Expr:
        """The use with the definition's own letters, such as S[i] or sigma(x)."""
        return self._use(self.indices, self.arguments)

    def body_at(self, values: tuple) -> sp.Expr:
        pairs = zip(self.indices + self.arguments, values, strict=True)
        return _substitute(self.body, {old: new for old, new in pairs if old != new})


def _substitute(expression: sp.Basic, values: dict) -> sp.Basic:
    """Put in values, without disturbing a bound variable or the variable of a derivative."""
    if expression in values:
        return values[expression]
    values = {old: new for old, new in values.items() if old in expression.free_symbols}
    if not values:
        return expression
    incoming = sp.Tuple(*values.values()).free_symbols
    if isinstance(expression, sp.Derivative):
        variables = {variable for variable in expression.variables if variable.is_Symbol}
        if variables & (incoming | values.keys()):
            return sp.Subs(expression, tuple(values), tuple(values.values()))
    for bound in bound_variables(expression):
        if bound in incoming or bound in values:
            fresh = bound
            while fresh in incoming or expression.has(fresh):
                fresh = sp.Symbol(fresh.name + "'", **bound.assumptions0)
            expression = _rename(expression, bound, fresh)
    return expression.func(*(_substitute(part, values) for part in expression.args))


def bound_variables(expression: sp.Basic) -> list[sp.Symbol]:
    """The variables that this very node binds, such as the index of a sum."""
    if isinstance(expression, sp.Sum | sp.Product | sp.Integral):
        return [limit[0] for limit in expression.limits if len(limit) == 3]
    if isinstance(expression, sp.Subs):
        return [variable for variable in expression.variables if variable.is_Symbol]
    return [expression.args[1]] if isinstance(expression, sp.Limit) else []


def _rename(binder: sp.Basic, old: sp.Symbol, new: sp.Symbol) -> sp.Basic:
    """Rename a bound variable. Where it stands in the binder's own limits or point, it is free and stays."""
    body, *rest = binder.args
    if isinstance(binder, sp.Subs | sp.Limit):
        return binder.func(body.xreplace({old: new}), rest[0].xreplace({old: new}), *rest[1:])
    place = [limit[0] for limit in rest].index(old)
    inner = [limit.xreplace({old: new}) for limit in rest[:place]]
    return binder.func(body.xreplace({old: new}), *inner, (new, *rest[place][1:]), *rest[place + 1 :])


def unfold(expression: sp.Basic) -> sp.Basic:
    """Plain SymPy: names and `keep` are removed, and derivatives and substitutions are carried out.

    Unlike SymPy's `doit`, it does not search for a closed form of a sum up to m, which can take minutes.

    >>> x = sp.Symbol("x")
    >>> unfold(sp.Derivative(define("u", x**2), x) + keep(x))
    3*x
    """

    def carry_out(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Sum | sp.Product):
            finite = all((high - low).is_Integer for _, low, high in node.limits)
            return node.doit(deep=False) if finite else node
        if isinstance(node, sp.Derivative | sp.Subs | sp.Limit | sp.Integral):
            return node.doit(deep=False)
        return node.unfolded() if isinstance(node, Notation) else node

    variables = expression.variables if isinstance(expression, sp.Derivative | sp.Subs) else ()
    if any(isinstance(variable, Named) for variable in variables):
        return _by_name(expression)
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(unfold)
    return carry_out(expression.func(*map(unfold, expression.args))) if expression.args else expression


def _by_name(node: sp.Derivative | sp.Subs) -> sp.Basic:
    """Unfold a derivative or substitution whose variable is itself an abbreviation."""
    stand_ins = {each: sp.Dummy(real=True) for each in node.variables if isinstance(each, Named)}
    unfolded = unfold(node.xreplace(stand_ins))
    return unfolded.xreplace({dummy: unfold(name) for name, dummy in stand_ins.items()})


def keep(expression: Any) -> sp.Expr:
    """Mark an expression, so that arithmetic with it is left as written.

    >>> a, b = sp.symbols("a b")
    >>> 2 * (b + a), keep(2) * (keep(b) + a)
    (2*a + 2*b, 2*(b + a))
    """
    return Kept(sp.sympify(expression, strict=True))


def define(name: str, body: Any, *arguments: sp.Symbol, index: Any = ()) -> Any:
    """Name an expression. The name, which is LaTeX, appears on the page and the body is used in proofs.

    With `arguments` the result is called, and with `index` (a symbol or a tuple) it is subscripted.

    >>> a, b, x = sp.symbols("a b x")
    >>> u = define("u", a + b * x)
    >>> f = define("f", x**2, x)
    >>> 1 - f(u), f(u).doit()
    (1 - f(u), (a + b*x)**2)
    """
    indices = tuple(index) if isinstance(index, tuple | list) else (index,)
    body = sp.sympify(body, strict=True)
    if not isinstance(body, sp.Expr) or body.is_Matrix:
        raise UsageError(f"the body of {name} must be a scalar expression")
    if not all(isinstance(each, sp.Symbol) for each in indices + arguments):
        raise UsageError(f"the indices and arguments of {name} must be symbols")
    definition = Definition(name, body, indices, arguments)
    return definition if indices or arguments else definition()
