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

from .errors import InputError
from .kernels import Array, kernel
from .notes import ForPython, Note

u = sp.Symbol("u", real=True)
shape = sp.Symbol("shape", nonnegative=True)
COMMON = ("lower", "upper", "rate", "center")
# Where they stand in an array of parameters. Any shape parameters come after them.
LOWER, UPPER, RATE, CENTER = range(len(COMMON))
PLATEAUS, SHAPES = slice(None, RATE), slice(len(COMMON), None)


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
        if set(shapes) != set(self.parameters[4:]):
            raise InputError(f"The {self.name} curve takes {', '.join(['u', *self.parameters[4:]])}.")
        with np.errstate(all="ignore"):
            return self.evaluate(np.asarray(argument, float), [shapes[str(s)] for s in self.shapes])

    def mirrored(self) -> "Curve":
        """1 − g(−u): the same curve, leaning the other way."""
        return replace(self, g=1 - self.g.subs(u, -u), name=f"mirrored {self.name}")

    def evaluate(
        self, argument: Array, shapes: Sequence[Any] | Array = (), slope: bool = True
    ) -> list[Array]:
        """g and, if wanted, its slope ∂g/∂u. This is the fitter's inner loop."""
        function = kernel(self.g, (u, *self.shapes), (u,) if slope else ())
        within_reach = np.minimum(np.maximum(argument, -self._reach), self._reach)
        return function(within_reach, *(self._off_zero(shapes, 1e-17) if self.shapes else ()))

    def shape_derivatives(self, argument: Array, shapes: Sequence[Any] | Array) -> list[Array]:
        """∂g/∂shape, for each shape parameter."""
        if not self.shapes:
            return []
        derivatives = kernel(self.g, (u, *self.shapes), self.shapes)
        return derivatives(argument.clip(-self._reach, self._reach), *self._off_zero(shapes, 1e-7))[1:]

    def jacobian(self, params: Array, x: Array) -> tuple[Array, Array]:
        """The whole curve at x, and its derivatives with respect to the parameters, by the chain rule."""
        lower, upper, rate, center = params[:4]
        distance = x - center
        argument = rate * distance
        g, slope = self.evaluate(argument, params[4:])
        height = upper - lower
        jacobian = np.empty((len(params), *g.shape))
        np.subtract(1, g, out=jacobian[0])
        jacobian[1] = g
        np.multiply(slope, height * distance, out=jacobian[2])
        np.multiply(slope, -height * rate, out=jacobian[3])
        for row, derivative in zip(jacobian[4:], self.shape_derivatives(argument, params[4:]), strict=True):
            row[:] = height * derivative
        return lower + height * g, jacobian

    def inverse(self, level: ArrayLike, shapes: Sequence[Any] | Array = ()) -> Array:
        """The u at which g(u) = level."""
        return crossing(lambda argument: self.evaluate(argument, shapes)[0], np.asarray(level), reach=32)

    @cached_property
    def heavy_tails(self) -> np.ndarray:
        """Does g approach 0, and does it approach 1, as slowly as a power of u?

        An exponential tail is within rounding of its plateau long before |u| = 10,000, and a power is not.
        """
        with np.errstate(all="ignore"):
            far = self.evaluate(np.array([-1e4, 1e4]), [1.0] * len(self.shapes))[0]
        return abs(far - [0, 1]) > 1e-13

    def _off_zero(self, shapes: Sequence[Any] | Array, least: float) -> list[Any]:
        """A formula such as Richards' is 0/0 at shape = 0, so its limit is taken from just beside it."""
        pairs = zip(self.shapes, shapes, strict=True)
        return [np.maximum(value, least) if symbol.is_nonnegative else value for symbol, value in pairs]

    @cached_property
    def _reach(self) -> float:
        """How far from 0 the formula can be evaluated. Where it overflows, g has long been 0 or 1."""
        function, reaches = kernel(self.g, (u, *self.shapes), (u,)), np.geomspace(2e15, 10, 100)
        with np.errstate(all="ignore"):
            outputs = function(np.outer([-1, 1], reaches), *[1.0] * len(self.shapes))
        return float(reaches[np.isfinite(np.broadcast_arrays(*outputs)).all((0, 1)).argmax()] / 2)


_logistic = 1 / (1 + sp.exp(-u))
CURVES: dict[str, Curve] = {
    curve.name: curve
    for curve in (
        Curve((1 + u / sp.sqrt(1 + u**2)) / 2, "algebraic"),
        Curve(_logistic, "logistic"),
        Curve(sp.erfc(-u / sp.sqrt(2), evaluate=False) / 2, "probit"),
        Curve(sp.exp(-sp.exp(-u)), "gompertz"),
        Curve((1 + shape * sp.exp(-u)) ** (-1 / shape), "richards"),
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
    if not (np.diff(scaled).min() > -1e-9 and scaled[70] < 1e-4 and scaled[-70] > 1 - 1e-4):
        raise InputError(
            f"{formula} is not S-shaped: it must run from one plateau to another without turning back."
        )
    if abs(low) + abs(high - 1) < 1e-12:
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
