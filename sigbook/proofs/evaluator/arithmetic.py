"""The value of an expression, just as it was written, at a point."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial, reduce
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.matrices.expressions.matexpr import MatrixElement

from ..notation import Factors, Kept, Named, Over, Power, Terms
from ..structure import as_real, derivative_order, letters
from . import calculus
from .calculus import Level, Number, Undefined, mp
from .functions import BY_CASES, CONSTANTS, FUNCTIONS, HUGE, apply
from .points import Point, Slot

SIGNS: dict[str, set[complex]] = {
    "==": {0},
    "!=": {-1, 1, 1j},
    "<": {-1},
    "<=": {-1, 0},
    ">": {1},
    ">=": {0, 1},
}

MOST_TERMS = 2000  # of a finite sum
MOST_ROWS = 64  # or columns, of a matrix
MILD = 8  # erf(8) is within 1e-28 of 1: beyond it, a function may come closer to its limit than we can see


def digits_needed(whole: sp.Basic, level: Level) -> int:
    """Working digits. Each derivative loses as many as its step has zeros, and more far out in a limit."""
    far = 100 * whole.has(sp.Limit)
    return 2 * level.digits + 2 * far + derivative_order(whole) * (level.digits + far) // 2


@dataclass
class Record:
    """What an evaluation met on its way."""

    slots: dict[Slot, None] = field(default_factory=dict)
    arguments: dict[Any, list] = field(default_factory=lambda: defaultdict(list))  # of each function
    is_real: bool = True  # throughout, and not merely at the end
    is_mild: bool = True
    is_settled: bool = True
    resolution: float = 0  # a smaller difference than this cannot be seen
    work: int = 0


@lru_cache(maxsize=4096)
def _rational(value: sp.Rational, precision: int) -> Number:
    return mp.mpf(value.p) / value.q


@dataclass(frozen=True)
class Reader:
    """Evaluates expressions. A sum, a limit or a derivative makes a copy with its own variable bound."""

    point: Point
    level: Level
    record: Record = field(default_factory=Record)
    bound: dict[sp.Symbol, Number] = field(default_factory=dict)
    nudges: tuple[tuple[tuple, Number], ...] = ()  # what is added to an entry, a function or an abbreviation
    coefficients: dict[Any, dict] = field(default_factory=dict)  # of each function, once looked up
    moving: frozenset[sp.Symbol] = frozenset()  # the variables of the limits that we are inside
    closeness: int = 1  # how near they have come to their points, or how far out

    def __call__(self, node: sp.Basic) -> Number:
        self.record.work += 1
        if self.moving and not self.moving & letters(node):
            return replace(self, moving=frozenset())(node)
        try:
            return _method(node.__class__)(self, node)
        except (ArithmeticError, ValueError, mp.NoConvergence) as error:
            raise Undefined from error

    def binding(self, variable: sp.Symbol, value: Number) -> Reader:
        return replace(self, bound=self.bound | {as_real(variable): value})

    def real(self, node: sp.Basic) -> Number:
        value = self(node)
        if isinstance(value, mp.mpc):
            raise Undefined
        return value

    def whole(self, node: sp.Basic) -> int:
        value = self.real(node)
        if not mp.isint(value):
            raise Undefined
        return int(value)

    def _computed(self, value: Number) -> Number:
        """Note a complex result. Inside a limit, shake the last digits, so that lost precision shows."""
        if isinstance(value, mp.matrix):
            return value
        if mp.isnan(value):
            raise Undefined
        if isinstance(value, mp.mpc):
            self.record.is_real = False
            value = value.real if abs(value.imag) <= mp.sqrt(mp.eps) * abs(value.real) else value
        return value * (1 + 1e6 * mp.eps * self.point.random.uniform(-1, 1)) if self.moving else value

    # Letters and numbers

    def _number(self, node: sp.Expr) -> Number:
        if node.is_Rational:
            return _rational(node, mp.prec)
        if node in (sp.nan, sp.zoo):
            raise Undefined
        return mp.mpf(str(node)) if node.is_Float else +CONSTANTS[node]

    def slot(self, slot: Slot) -> Number:
        self.record.slots[slot] = None
        value = self.point[slot]
        return self(value) if isinstance(value, sp.Expr) else value

    def _symbol(self, node: sp.Symbol) -> Number:
        symbol = as_real(node)
        return self.bound[symbol] if symbol in self.bound else self.slot(Slot(symbol))

    def _identity(self, node: sp.Expr) -> tuple:
        """Which entry, function or abbreviation this is, for a nudge to find it."""
        if isinstance(node, sp.Indexed):
            return node.base, *map(self.whole, node.indices)
        if isinstance(node, Named):
            return type(node), node.arguments, *map(self.whole, node.indices)
        return (node,)

    def _nudged(self, node: sp.Expr, value: Number) -> Number:
        identity = self._identity(node) if self.nudges else None
        return sum((amount for other, amount in self.nudges if other == identity), value)

    def _entry(self, node: sp.Indexed) -> Number:
        return self._nudged(node, self.slot(Slot(node.base, tuple(map(self.whole, node.indices)))))

    def _named(self, node: Named) -> Number:
        return self._nudged(node, self(node.args[0]))

    def _unknown_function(self, node: AppliedUndef) -> Number:
        arguments = [self.real(each) for each in node.args]
        self.record.arguments[node.func].append(arguments)
        centre = self.point.centre(node.func, arguments)
        offsets = [argument - self(each) for argument, each in zip(arguments, centre, strict=True)]
        if node.func not in self.coefficients:
            slots = (Slot(node.func, powers) for powers in self.point.powers(len(offsets)))
            self.coefficients[node.func] = {slot.place: self.slot(slot) for slot in slots}
        terms = self.coefficients[node.func]
        self.record.work += len(terms) // 4  # about what a node costs
        if len(offsets) == 1:
            value = reduce(
                lambda higher, each: higher * offsets[0] + each, reversed(terms.values())
            )  # by Horner
        else:
            value = mp.fsum(
                each * mp.fprod(map(operator.pow, offsets, powers)) for powers, each in terms.items()
            )
        if not Slot(node.func, (0,) * len(offsets)).allows(value):
            raise Undefined
        return self._nudged(node, self._computed(value))

    # Arithmetic

    def total(self, values: list[Number]) -> Number:
        """A sum. What is left when the terms cancel in every digit is rounding, and counts as 0."""
        if values and isinstance(values[0], mp.matrix):
            return reduce(operator.add, values)
        value = mp.fsum(values)
        if not self.moving and value and mp.isfinite(value):
            value *= mp.mag(value) > max(map(mp.mag, values)) - mp.prec + 32
        return self._computed(value)

    def _add(self, node: sp.Expr) -> Number:
        return self.total([self(term) for term in node.args])

    def _multiply(self, node: sp.Expr) -> Number:
        return self._computed(reduce(operator.mul, map(self, node.args)))

    def _divide(self, node: Over) -> Number:
        return self._computed(self(node.args[0]) / self(node.args[1]))

    def _power(self, node: sp.Expr) -> Number:
        base, exponent = map(self, node.args)
        if abs(exponent) > HUGE or (base == 0 and mp.re(exponent) < 0):
            raise Undefined
        self.record.is_mild &= node.args[1].is_Number or abs(exponent) <= MILD
        return self._computed(base**exponent)

    def _function(self, node: sp.Function) -> Number:
        if type(node) in BY_CASES:
            return BY_CASES[type(node)](*map(self.real, node.args))
        arguments = [self(each) for each in node.args]
        self.record.is_mild &= isinstance(node, sp.log | sp.Abs) or abs(arguments[0]) <= MILD
        return self._computed(apply(type(node), *arguments))

    def holds(self, condition: sp.Basic) -> bool:
        if condition.is_Relational:
            return (
                mp.sign(self.total([self.real(condition.lhs), -self.real(condition.rhs)]))
                in SIGNS[condition.rel_op]
            )
        truths = [self.holds(each) for each in condition.args]
        if isinstance(condition, sp.ITE):
            return truths[1] if truths[0] else truths[2]
        if isinstance(condition, sp.Not):
            return not truths[0]
        return (any if isinstance(condition, sp.Or) else all)(truths) if truths else bool(condition)

    def _piecewise(self, node: sp.Piecewise) -> Number:
        for value, condition in node.args:
            if self.holds(condition):
                return self(value)
        raise Undefined

    # Matrices

    def _matrix(self, node: sp.MatrixExpr) -> Number:
        rows, columns = map(self.whole, sp.Tuple(*node.shape))
        if not (0 < rows <= MOST_ROWS and 0 < columns <= MOST_ROWS):
            raise Undefined

        self.record.work += rows * columns * max(rows, columns)  # for the products that it will be part of

        def entry(row: int, column: int) -> Number:
            if isinstance(node, sp.MatrixSymbol):
                return self.slot(Slot(node, (row + 1, column + 1)))
            if isinstance(node, sp.MatrixBase):
                return self(node[row, column])
            return int(isinstance(node, sp.Identity) and row == column)

        return mp.matrix([[entry(row, column) for column in range(columns)] for row in range(rows)])

    def _of_matrix(self, node: sp.Expr) -> Number:
        matrix = self(node.args[0])
        if isinstance(node, sp.Transpose):
            return matrix.T
        if isinstance(node, sp.Trace):
            return self.total([matrix[n, n] for n in range(matrix.rows)])
        if isinstance(node, MatrixElement):
            row, column = map(self.whole, node.args[1:])
            if not (0 <= row < matrix.rows and 0 <= column < matrix.cols):
                raise Undefined
            return matrix[row, column]
        if isinstance(node, sp.MatPow) and self.whole(node.exp) >= 0:
            return matrix ** self.whole(node.exp)
        determinant = _determinant(self, matrix.tolist())
        if isinstance(node, sp.Determinant):
            return determinant
        if not determinant:
            raise Undefined
        return matrix ** self.whole(node.exp)

    # Sums and calculus

    def _moved(self, variable: sp.Expr, amount: Number) -> Reader:
        if variable.is_Symbol:
            return self.binding(variable, self(variable) + amount)
        return replace(self, nudges=(*self.nudges, (self._identity(variable), amount)))

    def derivative(self, node: sp.Basic, variables: tuple) -> Number:
        if not variables:
            return self(node)
        step = mp.mpf(10) ** -(self.level.digits // 2) / self.closeness

        @cache
        def slope_at(order: int, steps: tuple[int, ...]) -> Number:
            """The derivative by the first `order` variables, when each has been moved by so many steps."""
            if order == 0:
                reader = self
                for variable, count in zip(variables, steps, strict=True):
                    reader = reader._moved(variable, count * step) if count else reader
                return reader(node)
            n = variables.index(variables[order - 1])  # a repeated variable comes to the same places again
            places = ((*steps[:n], steps[n] + way, *steps[n + 1 :]) for way in (0, -1, 1))
            return calculus.slope([slope_at(order - 1, each) for each in places], step)

        return slope_at(len(variables), (0,) * len(variables))

    def _derivative(self, node: sp.Derivative) -> Number:
        return self.derivative(node.expr, node.variables)

    def _substitution(self, node: sp.Subs) -> Number:
        inner = self
        for variable, point in zip(node.variables, node.point, strict=True):
            if variable.is_Symbol:
                inner = inner.binding(variable, self(point))
            else:
                inner = inner._moved(variable, self(point) - self(variable))
        return inner(node.expr)

    def _settled(self, value: Number, is_settled: bool) -> Number:
        self.record.is_settled &= is_settled
        self.record.is_mild, self.record.resolution = False, calculus.SETTLED
        return value

    def _limit(self, node: sp.Limit) -> Number:
        body, variable, end, side = node.args
        target, moving = self.real(end), self.moving | {as_real(variable)}

        def sample(way: int, distance: int) -> Number:
            place = mp.sign(target) * distance if mp.isinf(target) else target + mp.mpf(way) / distance
            return replace(self.binding(variable, place), moving=moving, closeness=self.closeness * distance)(
                body
            )

        ways = [{"+": 1, "-": -1}[each] for each in str(side)]
        one, *others = (self._settled(*calculus.limit(partial(sample, way), self.level)) for way in ways)
        if self.record.is_settled and not all(mp.almosteq(one, other, calculus.SETTLED) for other in others):
            raise Undefined
        return one

    def _over_range(self, node: sp.Expr, depth: int | None = None) -> Number:
        """A sum, a product or an integral, over its `depth` innermost ranges."""
        depth = len(node.limits) if depth is None else depth
        if depth == 0:
            return self(node.function)
        variable, *ends = node.limits[depth - 1]

        def f(value: Number) -> Number:
            return self.binding(variable, mp.mpf(value))._over_range(node, depth - 1)

        if len(ends) < 2:
            return self._antiderivative(node, variable, f)
        low, high = map(self.real, ends)
        if isinstance(node, sp.Integral):
            return self._settled(*calculus.integral(f, low, high, self.level))
        if isinstance(node, sp.Sum) and mp.isfinite(low) and high == mp.inf:
            return self._settled(*calculus.series(lambda n: f(low + n), self.level))
        low, high = map(self.whole, ends)
        if not -1 <= high - low < MOST_TERMS:
            raise Undefined
        values = [f(index) for index in range(low, high + 1)]
        return self.total(values) if isinstance(node, sp.Sum) else self._computed(mp.fprod(values))

    def _antiderivative(self, node: sp.Integral, variable: sp.Symbol, f: Callable) -> Number:
        """Some constant, plus the integral over the tiny distance by which the variable has been moved."""
        start, end = self.slot(Slot(as_real(variable))), self(variable)
        if abs(end - start) > calculus.SETTLED:
            raise Undefined
        middle, half = (start + end) / 2, (end - start) / 2
        return sp.count_ops(node) + half * (f(middle - half / mp.sqrt(3)) + f(middle + half / mp.sqrt(3)))


def _determinant(reader: Reader, rows: list[list]) -> Number:
    """By cofactors, so that a singular matrix gives exactly 0. That is too slow for a large one."""
    if len(rows) > 5:
        try:
            return mp.det(rows)
        except TypeError:  # mpmath 1.3, on a column of zeros
            return mp.zero
    minors = ([[*row[:n], *row[n + 1 :]] for row in rows[1:]] for n in range(len(rows)))
    terms = [(-1) ** n * rows[0][n] * _determinant(reader, minor) for n, minor in enumerate(minors)]
    return reader.total(terms) if rows else mp.one


METHODS: list[tuple[Any, Callable]] = [
    (sp.Number | sp.NumberSymbol | type(sp.zoo), Reader._number),
    (sp.Symbol, Reader._symbol),
    (sp.Indexed, Reader._entry),
    (Named, Reader._named),
    (AppliedUndef, Reader._unknown_function),
    (sp.Add | Terms | Kept, Reader._add),
    (sp.Mul | Factors, Reader._multiply),
    (Over, Reader._divide),
    (sp.Pow | Power, Reader._power),
    ((*FUNCTIONS, *BY_CASES), Reader._function),
    (sp.Piecewise, Reader._piecewise),
    (sp.MatrixSymbol | sp.MatrixBase | sp.Identity | sp.ZeroMatrix, Reader._matrix),
    (sp.Transpose | sp.MatPow | sp.Trace | sp.Determinant | MatrixElement, Reader._of_matrix),
    (sp.Derivative, Reader._derivative),
    (sp.Subs, Reader._substitution),
    (sp.Limit, Reader._limit),
    (sp.Sum | sp.Product | sp.Integral, Reader._over_range),
]
CONNECTIVES = (sp.Tuple, sp.Rel, sp.And, sp.Or, sp.Not, sp.ITE, ExprCondPair, type(sp.true), type(sp.false))


@lru_cache(maxsize=1024)
def _method(kind: Any) -> Any:
    return next((method for kinds, method in METHODS if issubclass(kind, kinds)), None)


def understands(node: sp.Basic) -> bool:
    """Can this very node be evaluated, given the values of its parts?"""
    if isinstance(node, sp.NumberSymbol):
        return node in CONSTANTS
    return isinstance(node, CONNECTIVES) or _method(node.__class__) is not None
