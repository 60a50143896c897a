"""Derivatives, limits, integrals and series of a function that can only be called.

Every method here errs a little, and errs differently at another `Level`. That is how an error is told from
a real difference between two sides: only the real difference is the same at both levels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath

mp: Any = mpmath.MPContext()  # our own, so that the reader's precision is left alone
Number = Any  # mpmath's real or complex numbers, or a matrix of them
Function = Callable[[Number], Number]


@dataclass(frozen=True)
class Level:
    """How finely to work."""

    digits: int  # of a derivative, and of a solution of equations
    reach: int  # a limit is sampled at this multiple of the usual distances
    nodes: int  # of quadrature, in each unit of the transformed variable
    terms: int  # of an infinite series
    times: int  # at which a differential equation is made to hold


ROUGH, FINE = Level(40, 2, 10, 96, 10), Level(64, 3, 18, 160, 14)
DISTANCES = [10**48, 10**24, 10**12, 10**6, 1000, 36, 12, 4]  # the last few are for e^(e^x) and its like
SETTLED = 1e-9  # two estimates that agree this well have converged
NEGLIGIBLE = 1e-50


class Undefined(Exception):
    """The expression has no value here, or none that we can compute."""


def size(value: Number) -> Number:
    return mp.mnorm(value, 1) if isinstance(value, mp.matrix) else abs(value)


def slope(values: list[Number], step: Number) -> Number:
    """From the values here, a step back and a step on: the mean of two slopes, which differ at a corner."""
    here, back, on = values
    left, right = (here - back) / step, (on - here) / step
    if size(right - left) > mp.sqrt(step) * (1 + size(right + left)):
        raise Undefined
    return (left + right) / 2


def _trusted(f: Function, distance: int) -> Number | None:
    """Each call of f rounds differently, so two calls show how many digits have survived."""
    try:
        one, other = f(distance), f(distance)
    except Undefined:
        return None
    return one if abs(one - other) <= SETTLED**2 * abs(one) + NEGLIGIBLE else None


def limit(f: Function, level: Level) -> tuple[Number, bool]:
    """The limit as the argument grows, from the farthest samples to be had, and whether they settle it."""
    samples = (_trusted(f, level.reach * distance) for distance in DISTANCES)
    usable = (each for each in samples if each is not None)
    far, near = next(usable, None), next(usable, None)
    if far is None or near is None:
        raise Undefined
    if abs(far - near) <= SETTLED * abs(far):
        return far, True
    if abs(far) < NEGLIGIBLE or abs(far) < SETTLED * min(1, abs(near)):
        return mp.zero, True
    if abs(far) * SETTLED > max(1, abs(near)) and mp.sign(far) == mp.sign(near) in (1, -1):
        return mp.sign(far) * mp.inf, True
    return far, False


@cache
def _abscissae(nodes: int, precision: int) -> list[tuple[Number, Number]]:
    """s = sinh t and ds at evenly spaced t. In s, each substitution below leaves tails that die quickly."""
    steps = (mp.mpf(n) / nodes for n in range(-4 * nodes, 4 * nodes + 1))
    return [(2 * mp.sinh(t), 2 * mp.cosh(t) / nodes) for t in steps]


def _substitution(low: Number, high: Number, s: Number) -> tuple[Number, Number]:
    """x and dx/ds, where x runs from low to high as s runs over the whole line."""
    if mp.isinf(low) and mp.isinf(high):
        return mp.sinh(s), mp.cosh(s)
    grown = mp.exp(s)
    if mp.isinf(low) or mp.isinf(high):
        return (high - grown if mp.isinf(low) else low + grown), grown
    return (low + high * grown) / (1 + grown), (high - low) * grown / (1 + grown) ** 2


def integral(f: Function, low: Number, high: Number, level: Level) -> tuple[Number, bool]:
    """The double-exponential rule. It has settled if every second node gives nearly the same answer."""
    if low == high:
        return mp.zero, True
    if low > high:
        value, settled = integral(f, high, low, level)
        return -value, settled
    pieces = []
    for s, ds in _abscissae(level.nodes, mp.prec):
        x, stretch = _substitution(low, high, s)
        try:
            pieces.append(f(x) * stretch * ds)
        except Undefined:
            if abs(s) < 4:  # further out, a part of the integrand may overflow where the whole is negligible
                raise
            pieces.append(mp.zero)
    value, bulk = mp.fsum(pieces), mp.fsum(pieces, absolute=True)
    # The rule doubles its digits as the nodes double, so the error is about the square of this difference.
    return value, abs(value - 2 * mp.fsum(pieces[::2])) <= bulk / 100 and abs(pieces[0]) + abs(
        pieces[-1]
    ) <= SETTLED * bulk


def _extrapolated(partial: dict[int, Number]) -> Number:
    """The value at 1/n = 0 of the polynomial in 1/n through some partial sums, by Lagrange's formula."""
    return mp.fsum(
        value * mp.fprod(mp.mpf(n) / (n - m) for m in partial if m != n) for n, value in partial.items()
    )


def series(term: Function, level: Level) -> tuple[Number, bool]:
    """term(0) + term(1) + ..., and whether the sum has settled."""
    terms = [term(n) for n in range(level.terms)]
    partial = {n: mp.fsum(terms[:n]) for n in range(level.terms // 2, level.terms + 1, 8)}
    late = mp.fsum(terms[level.terms // 2 :], absolute=True)
    if late <= SETTLED * abs(partial[level.terms]):
        return partial[level.terms], True
    value, fewer = _extrapolated(partial), _extrapolated(dict(list(partial.items())[1:]))
    shrinking = abs(terms[-1]) < 0.9 * abs(terms[level.terms // 2 - 1])
    if shrinking and abs(value - fewer) <= SETTLED * abs(value):
        return value, True
    return partial[level.terms], False
