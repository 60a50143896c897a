"""A reader's own quantity: any SymPy expression in the parameters, in the reader's units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import sympy as sp

from ..curves import PLATEAUS
from ..kernels import Array, kernel
from .estimate import Estimate
from .quantities import Quantity, Value

MODERATE = 3.0  # in scaled units: a curve with a parameter beyond this is too extreme to take a scale from
FINE = 1e-3  # an end may be this much nearer to 0 than the estimate is, and still get all of its digits


@dataclass(frozen=True)
class Expression(Quantity):
    """A formula in the user's units, scaled as (formula − middle)/spread so that it is about 1 in size."""

    formula: sp.Expr
    symbols: tuple[sp.Symbol, ...]
    shifts: tuple[float, ...]  # a symbol's value is its shift, plus its stretch times the scaled parameter
    stretches: tuple[float, ...]
    is_logarithm: bool  # of the reader's expression
    middle: float = 0.0
    spread: float = 1.0
    usual_bottom: float = 1.0  # the size of its denominator

    def at(self, params: Array) -> Value:
        value, gradient = self._evaluate(self.formula, params)
        return Value((value - self.middle) / self.spread, gradient / self.spread)

    def miss(self, params: Array, target: Array) -> Value:
        """A fraction is on target when its top is the target times its bottom. That has no pole."""
        top, bottom = (self._evaluate(part, params) for part in _as_fraction(self.formula))
        wanted, scale = self.middle + self.spread * target, self.spread * self.usual_bottom
        return Value(
            (top.value - wanted * bottom.value) / scale, (top.gradient - wanted * bottom.gradient) / scale
        )

    def _evaluate(self, formula: sp.Expr, params: Array) -> Value:
        """A formula's value in the user's units, and its gradient along the scaled parameters."""
        shifts, stretches = np.array([self.shifts, self.stretches])[:, :, None]
        outputs = kernel(formula, self.symbols, self.symbols)(*(shifts + stretches * params))
        value, *derivatives, _ = np.broadcast_arrays(*outputs, params[0])
        return Value(value, np.array(derivatives) * stretches)

    @property
    def is_linear(self) -> bool:
        return _is_linear(self.formula, self.symbols[PLATEAUS])

    def uses(self, count: int) -> np.ndarray:
        return np.array([self.formula.has(symbol) for symbol in self.symbols])

    def size(self, estimate: Estimate) -> Array:
        return np.array([FINE])

    def unscaled(self, values: Array) -> Array:
        """From values of this quantity to those of the reader's expression."""
        values = self.middle + self.spread * values
        return np.exp(values) if self.is_logarithm else values


@lru_cache
def _as_fraction(formula: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Its top and its bottom. SymPy is slow, and the solver asks at every step."""
    return formula.as_numer_denom()


@lru_cache
def _is_linear(formula: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> bool:
    """Are its top and its bottom both linear in these symbols?"""
    return not any(part.diff(symbol).has(*symbols) for part in _as_fraction(formula) for symbol in symbols)


def in_scaled_units(expression: sp.Expr, names: Sequence[str], estimate: Estimate) -> Expression:
    """Prepare an expression, whose symbols are among `names`, for the profile."""
    # Rewrite it in real symbols of our own, one for each parameter.
    units, symbols = estimate.pooled.units, tuple(sp.Symbol(name, real=True) for name in names)
    meanings: dict[str, sp.Expr] = dict(zip(names, symbols, strict=True))
    if units.log_x:  # the symbol then stands for the logarithm of the center
        meanings["center"] = sp.exp(meanings["center"])
    formula = expression.xreplace({symbol: meanings[symbol.name] for symbol in expression.free_symbols})
    # The derivative of a jump is a Dirac delta, which has no value. That of each piece has one.
    formula = formula.replace(lambda part: isinstance(part, sp.sign | sp.Heaviside), _in_pieces)
    # What cannot be negative, such as a dose, may range over many powers of ten.
    is_logarithm = bool(formula.is_positive)
    formula = sp.expand_log(sp.log(formula)) if is_logarithm else formula
    # Each symbol is then a straight-line function of its scaled parameter.
    linear = replace(units, log_x=False)
    shifts = tuple(np.ravel(linear.unscaled(kind, np.zeros(1))).item() for kind in estimate.kinds)
    stretches = tuple(np.ravel(linear.stretch(kind, np.zeros(1))).item() for kind in estimate.kinds)
    unscaled = Expression(formula, symbols, shifts, stretches, is_logarithm)

    # Its spread is how far it moves when each parameter of a moderate curve changes by a moderate amount.
    params = _moderate(estimate)
    value, gradient = unscaled.at(params)
    spread = float(np.nansum(abs(gradient) * estimate.problem.sizes(params)))
    if not 0 < spread < np.inf:
        return unscaled
    is_far_from_zero = abs(value.item()) > spread  # as a year is
    bottom = unscaled._evaluate(_as_fraction(formula)[1], params).value.item()
    return replace(
        unscaled, middle=value.item() if is_far_from_zero else 0.0, spread=spread, usual_bottom=bottom
    )


def _in_pieces(jump: sp.Expr) -> sp.Expr:
    """A sign or a Heaviside step, as a Piecewise."""
    return sp.Piecewise((1, jump.args[0] > 0), (jump.func(-1), True))


def _moderate(estimate: Estimate) -> Array:
    """The best parameters, with those of an S-curve drawn in if they are on their way to a limit."""
    params = estimate.best.params.copy()
    for row, kind in enumerate(estimate.kinds):
        if kind == "rate":
            params[row] = np.copysign(abs(params[row]).clip(1 / MODERATE, MODERATE), params[row])
        elif kind != "plain":  # nothing is known of the size of a formula's parameter
            params[row] = params[row].clip(-MODERATE, MODERATE)
    return params


def peel(expression: sp.Expr) -> tuple[sp.Expr, list[Callable[[Array], Array]]]:
    """Take off the outer layers that act on one thing. Return the core, and the layers from the inside out.

    An interval for log(2)/rate is that of the rate, inverted and then multiplied by log 2.

    >>> core, layers = peel(sp.log(2) / sp.Symbol("rate"))
    >>> core, len(layers)
    (rate, 2)
    """
    varying = [part for part in expression.args if part.free_symbols]
    if len(varying) != 1 or not isinstance(expression, sp.Add | sp.Mul | sp.Pow | sp.exp | sp.log | sp.Abs):
        return expression, []
    core, layers = peel(varying[0])
    inner = sp.Symbol("inner")
    layer = expression.func(*(inner if part.free_symbols else part for part in expression.args))
    return core, [*layers, lambda values: kernel(layer, (inner,), ())(values)[0]]


def image(layer: Callable[[Array], Array], ends: Array) -> Array:
    """What a layer makes of an interval. Each is monotone on either side of 0, so only 0 needs a look."""
    low, high = ends
    just_below, just_above = [-0.0] if low < 0 <= high else [], [0.0] if low <= 0 < high else []
    values = layer(np.array([*(end for end in ends if end != 0), *just_below, *just_above] or [0.0]))
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
