"""The functions and constants that the evaluator knows, each with its counterpart in mpmath."""

import operator
from collections.abc import Callable

import sympy as sp

from .calculus import Number, Undefined, mp

SMOOTH = """exp sin cos tan cot sec csc asin acos atan acot sinh cosh tanh coth sech csch asinh acosh atanh
    erf erfc erfinv gamma loggamma factorial binomial beta polygamma digamma harmonic zeta polylog""".split()  # noqa: SIM905
FUNCTIONS: dict[type, Callable] = {getattr(sp, name): getattr(mp, name) for name in SMOOTH}
FUNCTIONS |= {sp.log: mp.log, sp.LambertW: mp.lambertw, sp.Abs: abs}
BY_CASES: dict[type, Callable] = {  # these take only real numbers
    sp.Max: lambda *values: max(values),
    sp.Min: lambda *values: min(values),
    sp.sign: mp.sign,
    sp.floor: mp.floor,
    sp.ceiling: mp.ceil,
    sp.Mod: operator.mod,
    sp.atan2: mp.atan2,
    sp.Heaviside: lambda value, at_zero=0.5: mp.mpf(at_zero if value == 0 else value > 0),
    sp.KroneckerDelta: lambda one, other: mp.mpf(one == other),
}
CONSTANTS = {sp.pi: mp.pi, sp.E: mp.e, sp.EulerGamma: mp.euler, sp.oo: mp.inf, -sp.oo: -mp.inf}

HUGE = 10**100  # an exponent beyond this would fill the memory
FLATTENING, FLAT = (sp.tanh, sp.coth, sp.erf), 10**4  # beyond this, these are ±1 in every digit that we use


def _far_out(kind: type, argument: Number) -> Number:
    """An argument that is too large for mpmath counts as infinite, if the function levels off there."""
    is_real = isinstance(argument, mp.mpf)
    if kind in (sp.log, sp.Abs) or (is_real and kind is sp.asinh):
        return argument
    if is_real and (kind in (sp.atan, *FLATTENING) or (kind is sp.exp and argument < 0)):
        return mp.sign(argument) * mp.inf
    raise Undefined


def apply(kind: type, first: Number, *others: Number) -> Number:
    """The principal value of one of FUNCTIONS."""
    if abs(first) > (FLAT if kind in FLATTENING else HUGE):
        first = _far_out(kind, first)
    value = FUNCTIONS[kind](first, *others)
    if mp.isinf(value) and mp.isfinite(first):  # a pole, such as log 0
        raise Undefined
    return value
