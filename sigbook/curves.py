"""The S-curves, each written once as a SymPy expression.

Every curve is  lower + (upper − lower)·g(rate·(x − center)),  where g rises from 0 to 1.
The formula on the page, the NumPy kernel and the Jacobian all come from g.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.codegen.cfunctions import expm1

from .errors import InputError
from .kernels import Array, kernel
from .notes import ForPython, Note

u = sp.Symbol("u", real=True)
shape = sp.Symbol("shape", nonnegative=True)
_level = sp.Symbol("level", positive=True)  # a value of g
COMMON = ("lower", "upper", "rate", "center")
# Where they stand in an array of parameters. Any shape parameters come after them.
LOWER, UPPER, RATE, CENTER = range(len(COMMON))
PLATEAUS, SHAPES = slice(None, RATE), slice(len(COMMON), None)

# A formula such as Richards' is 0/0 at shape = 0, so its limit is taken from just beside it.
BESIDE_ZERO = 1e-17  # for g, which is then right to the last digit
FURTHER_FROM_ZERO = 1e-7  # for ∂g/∂shape, a difference of terms that grow as 1/shape and take its digits
WIDEST = 32  # g is inverted out to u = ±sinh(32), or 4e13, since a heavy tail is slow to reach its plateau

# An exponential tail is within rounding of its plateau long before this |u|, and a power of u is not.
FAR_DOWN_THE_TAIL = 1e4
ON_THE_PLATEAU = 1e-12  # a g that differs from 0 or 1 by less than this differs only by rounding

# A reader's formula is S-shaped if it never falls by more than rounding could explain, and has levelled
# off: the outermost tenth of the places at which it is tried, on either side, sees next to none of its rise.
GREATEST_DIP = 1e-9
LEVELLED_OFF = 1e-4


@np.errstate(all="ignore")
def crossing(rising: Callable[[Array], Array], level: Array, reach: float) -> Array:
    """Where a rising function reaches each level, between −sinh(reach) and sinh(reach).

    This is bisection on the arsinh scale, which is even near 0 and logarithmic far from it.

    >>> crossing(np.exp, np.array([2.0, 10.0]), reach=5).round(6).tolist()
    [0.693147, 2.302585]
    """
    position, width = np.zeros(level.shape), float(reach)
    while width > np.finfo(float).eps:
        width /= 2
        position = position + np.where(rising(np.sinh(position)) < level, width, -width)
    return np.asarray(np.sinh(position))


@dataclass(frozen=True)
class Curve:
    """A standard shape g(u). Any symbol in it other than u is a further parameter to fit.

    >>> CURVES["logistic"].g
    1/(1 + exp(-u))
    >>> CURVES["richards"]([0, 1], shape=1).round(3)
    array([0.5  , 0.731])
    """

    g: sp.Expr
    name: str = "custom"
    log_x: bool = False
    g_inverse: sp.Expr | None = None  # u as a formula in the level of g. If there is none, `inverse` searches

    @cached_property
    def shapes(self) -> tuple[sp.Symbol, ...]:
        return tuple(sorted(self.g.free_symbols - {u}, key=str))

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return (*COMMON, *map(str, self.shapes))

    @property
    def title(self) -> str:
        """The name with its capitals, as in "Mirrored Gompertz"."""
        return self.name.capitalize().replace("gompertz", "Gompertz").replace("richards", "Richards")

    @property
    def axis(self) -> str:
        """What a heading must add to say that x is on a log scale. Hill's name says so already."""
        return " in log x" if self.log_x and "hill" not in self.name else ""

    def __call__(self, argument: ArrayLike, **shapes: float) -> Array:
        """g(u), for numbers."""
        return self._at(argument, shapes)[0]

    def slope(self, argument: ArrayLike, **shapes: float) -> Array:
        """g′(u), for numbers."""
        return self._at(argument, shapes)[1]

    def _at(self, argument: ArrayLike, shapes: Mapping[str, float]) -> list[Array]:
        if set(shapes) != set(self.parameters[SHAPES]):
            raise InputError(f"The {self.name} curve takes {', '.join(['u', *self.parameters[SHAPES]])}.")
        with np.errstate(all="ignore"):
            return self.evaluate(np.asarray(argument, float), [shapes[str(s)] for s in self.shapes])

    def mirrored(self) -> "Curve":
        """1 − g(−u): the same curve, leaning the other way."""
        g_inverse = None if self.g_inverse is None else -self.g_inverse.subs(_level, 1 - _level)
        return replace(self, g=1 - self.g.subs(u, -u), name=f"mirrored {self.name}", g_inverse=g_inverse)

    def evaluate(
        self, argument: Array, shapes: Sequence[Any] | Array = (), slope: bool = True
    ) -> list[Array]:
        """g and, if wanted, its slope ∂g/∂u. This is the fitter's inner loop."""
        function = kernel(self.g, (u, *self.shapes), (u,) if slope else ())
        within_reach = np.minimum(np.maximum(argument, -self._reach), self._reach)
        return function(within_reach, *(self._off_zero(shapes, BESIDE_ZERO) if self.shapes else ()))

    def shape_derivatives(self, argument: Array, shapes: Sequence[Any] | Array) -> list[Array]:
        """∂g/∂shape, for each shape parameter."""
        if not self.shapes:
            return []
        derivatives = kernel(self.g, (u, *self.shapes), self.shapes)
        return derivatives(
            argument.clip(-self._reach, self._reach), *self._off_zero(shapes, FURTHER_FROM_ZERO)
        )[1:]

    def jacobian(self, params: Array, x: Array) -> tuple[Array, Array]:
        """The whole curve at x, and its derivatives with respect to the parameters, by the chain rule."""
        lower, upper, rate, center = params[: len(COMMON)]
        distance = x - center
        argument = rate * distance
        g, slope = self.evaluate(argument, params[SHAPES])
        height = upper - lower
        jacobian = np.empty((len(params), *g.shape))
        np.subtract(1, g, out=jacobian[LOWER])
        jacobian[UPPER] = g
        np.multiply(slope, height * distance, out=jacobian[RATE])
        np.multiply(slope, -height * rate, out=jacobian[CENTER])
        for row, derivative in zip(
            jacobian[SHAPES], self.shape_derivatives(argument, params[SHAPES]), strict=True
        ):
            row[:] = height * derivative
        return lower + height * g, jacobian

    def inverse(self, level: ArrayLike, shapes: Sequence[Any] | Array = ()) -> Array:
        """The u at which g(u) = level."""
        level = np.asarray(level)
        if self.g_inverse is None:
            return crossing(lambda argument: self.evaluate(argument, shapes)[0], level, WIDEST)
        formula = kernel(self.g_inverse, (_level, *self.shapes), ())
        return formula(level, *self._off_zero(shapes, BESIDE_ZERO))[0]

    @cached_property
    def heavy_tails(self) -> np.ndarray:
        """Does g approach 0, and does it approach 1, as slowly as a power of u?"""
        with np.errstate(all="ignore"):
            far = self.evaluate(np.array([-FAR_DOWN_THE_TAIL, FAR_DOWN_THE_TAIL]), [1.0] * len(self.shapes))[
                0
            ]
        return abs(far - [0, 1]) > ON_THE_PLATEAU

    def _off_zero(self, shapes: Sequence[Any] | Array, least: float) -> list[Any]:
        """The shapes, with those that cannot be negative raised to at least this value."""
        pairs = zip(self.shapes, shapes, strict=True)
        return [np.maximum(value, least) if symbol.is_nonnegative else value for symbol, value in pairs]

    @cached_property
    def _reach(self) -> float:
        """How far from 0 the formula can be evaluated. Where it overflows, g has long been 0 or 1."""
        # Try a ladder of distances from the top down, and take half of the first that gives numbers.
        function, reaches = kernel(self.g, (u, *self.shapes), (u,)), np.geomspace(2e15, 10, 100)
        with np.errstate(all="ignore"):
            outputs = function(np.outer([-1, 1], reaches), *[1.0] * len(self.shapes))
        return float(reaches[np.isfinite(np.broadcast_arrays(*outputs)).all((0, 1)).argmax()] / 2)


_logistic = 1 / (1 + sp.exp(-u))
# The inverse of Richards' curve is log(shape) − log(eᶻ − 1). This form of it cannot overflow.
_z = -shape * sp.log(_level)
_richards_inverse = sp.log(shape) - _z - sp.log(-expm1(-_z))
CURVES: dict[str, Curve] = {
    curve.name: curve
    for curve in (
        Curve((1 + u / sp.sqrt(1 + u**2)) / 2, "algebraic"),
        Curve(_logistic, "logistic"),
        Curve(sp.erfc(-u / sp.sqrt(2), evaluate=False) / 2, "probit"),
        Curve(sp.exp(-sp.exp(-u)), "gompertz"),
        Curve((1 + shape * sp.exp(-u)) ** (-1 / shape), "richards", g_inverse=_richards_inverse),
        Curve(_logistic, "hill", log_x=True),
    )
}


def as_curve(curve: str | Curve | sp.Expr, log_x: bool = False, mirror: bool = False) -> Curve:
    """Look a curve up by name, or make one from a reader's formula."""
    if isinstance(curve, sp.Expr):
        curve = _from_formula(curve)
    elif isinstance(curve, str) and curve.lower() in CURVES:
        curve = CURVES[curve.lower()]
    elif not isinstance(curve, Curve):
        sentence = "Unknown curve {curve!r}. Choose from {names}{other}."
        other = ForPython(", or give a SymPy expression")
        raise InputError(Note(sentence, curve=curve, names=", ".join(CURVES), other=other))
    if log_x and not curve.log_x:
        curve = replace(curve, log_x=True)
    return curve.mirrored() if mirror else curve


def _from_formula(formula: sp.Expr) -> Curve:
    """Check that a formula is S-shaped, and rescale it if its plateaus are not 0 and 1."""
    symbols = formula.free_symbols
    variables = [symbol for symbol in symbols if len(symbols) == 1 or symbol.name == "u"]
    if len(variables) != 1 or {symbol.name for symbol in symbols - set(variables)} & set(COMMON):
        raise InputError(
            "A shape is a formula in one symbol, or in u and shape parameters with names of their own. "
            "To fit any other model of x, give each parameter a value in start=."
        )
    curve = Curve(formula.subs(variables[0], u))
    with np.errstate(all="ignore"):
        places = np.sinh(np.linspace(-1, 1, 701) * np.arcsinh(curve._reach))
        values = curve.evaluate(places, [1.0] * len(curve.shapes))[0] + 0 * places
        low, high = values[0], values[-1]
        scaled = (values - low) / (high - low)
    tenth = len(places) // 10
    has_levelled_off = scaled[tenth] < LEVELLED_OFF and scaled[-tenth] > 1 - LEVELLED_OFF
    if not (has_levelled_off and np.diff(scaled).min() > -GREATEST_DIP):
        raise InputError(
            f"{formula} is not S-shaped: it must run from one plateau to another without turning back."
        )
    if abs(low) + abs(high - 1) < ON_THE_PLATEAU:
        return curve
    return Curve((curve.g - float(low)) / float(high - low))


def to_abcd(params: Mapping[str, float]) -> tuple[float, float, float, float]:
    """The a, b, c, d for which an algebraic curve is c·u/√(1 + u²) + d, with u = a + bx.

    >>> to_abcd({"lower": 0, "upper": 10, "rate": 2, "center": 3})
    (-6, 2, 5.0, 5.0)
    """
    lower, upper, rate, center = (params[name] for name in COMMON)
    return -rate * center, rate, (upper - lower) / 2, (upper + lower) / 2


def from_abcd(a: float, b: float, c: float, d: float) -> dict[str, float]:
    """The inverse of `to_abcd`. Changing the signs of a, b and c gives the same curve.

    >>> from_abcd(6, -2, -5, 5)
    {'lower': 0, 'upper': 10, 'rate': 2, 'center': 3.0}
    """
    if b == 0:
        raise InputError("With b = 0 the curve is flat, and has no center.")
    return {"lower": d - abs(c), "upper": d + abs(c), "rate": b if c >= 0 else -b, "center": -a / b}
