"""A point at which to try a claim: a number for each letter, and a polynomial for each unknown function.

The numbers are drawn as they are first needed, from a generator with a fixed seed.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import UndefinedFunction

from ..structure import declarations
from .calculus import Number, Undefined, mp


def _rationals(listed: str) -> list[sp.Rational]:
    return [sp.Rational(each) for each in listed.split()]


SIMPLE = _rationals("2 3 1 4 1/2 1/4")
SIGNED = _rationals("0 0 1 -1 2 -2 1/2 -1/2 1/3 3/4 3 -3")
UNROUND = _rationals("2/7 -3/7 5/7 -6/7 9/7 -10/7 13/7 -16/7 19/7")  # no coincidence makes these agree
WIDE = [sign * size for size in _rationals("1/100 1/10 2/5 9/10 99/100 3/2 5 10 30") for sign in (1, -1)]
SMALL = _rationals("1/10 1/20 1/25 1/50 1/100")  # many of these make less than 1, as probabilities must
WHOLE = _rationals("1 2 3 4 0 -1 -2 5 6")


class Slot(NamedTuple):
    """One number of a point: a symbol, an entry of z or of a matrix, or a coefficient of a function."""

    letter: Any
    place: tuple[int, ...] = ()

    @property
    def is_coefficient(self) -> bool:
        return isinstance(self.letter, UndefinedFunction)

    @property
    def facts(self) -> tuple[str, ...]:
        """What the number was declared to be. Of a function's coefficients, only the first inherits that."""
        if isinstance(self.letter, sp.MatrixSymbol) or (self.is_coefficient and any(self.place)):
            return ()
        return _declared(self.letter, len(self.place))

    @property
    def is_whole(self) -> bool:
        return bool({"prime", "even", "odd", "integer"} & set(self.facts))

    def allows(self, value: Number) -> bool:
        if not self.facts:
            return True
        number = value if isinstance(value, sp.Expr) else sp.Float(str(mp.nstr(value, 20)))
        return all(getattr(number, f"is_{fact}") for fact in self.facts)


@lru_cache(maxsize=1024)
def _declared(letter: Any, subscripts: int) -> tuple[str, ...]:
    is_function = isinstance(letter, UndefinedFunction)
    return tuple(declarations(letter(*[0] * subscripts) if is_function else letter))


def as_rational(value: Number, error: float, largest: int = 10**6) -> sp.Rational | None:
    """The simple fraction from which a real number differs only by its error, if there is one."""
    if abs(value) > largest**2:
        return None
    near = Fraction(int(value * 10**30), 10**30).limit_denominator(largest)
    return sp.Rational(near) if abs(value - mp.mpf(near.numerator) / near.denominator) <= error else None


class Point:
    """`pool` holds the numbers to draw from first, and `degree` is that of a function drawn at random."""

    def __init__(self, seed: int, pool: list, counts: list, spare: list, degree: int) -> None:
        self.random = random.Random(seed)
        self.pool, self.counts, self.spare, self.degree = pool, counts, spare, degree
        self.values: dict[Slot, Number] = {}  # exact SymPy numbers, or mpmath's where an equation was solved
        self.fixed: set[Slot] = set()  # chosen by the author
        self.centres: dict[Any, tuple] = {}  # where each function is expanded: at its first use
        self.terms = degree + 1  # an equation may call for more than are drawn at random

    def candidates(self, slot: Slot) -> list[sp.Expr]:
        """Values for a slot, those of this point's own pool first."""
        pools = (
            [self.counts, WHOLE + self.spare] if slot.is_whole else [self.pool, SIGNED + WIDE + self.spare]
        )
        shuffled = (value for pool in pools for value in self.random.sample(pool, len(pool)))
        return [value for value in shuffled if slot.allows(value)]

    def __getitem__(self, slot: Slot) -> Number:
        if slot not in self.values:
            if slot.is_coefficient and sum(slot.place) > self.degree:
                return sp.S.Zero
            if not (found := self.candidates(slot)):
                raise Undefined
            self.values[slot] = found[0]
        return self.values[slot]

    def powers(self, arguments: int) -> list[tuple[int, ...]]:
        """The powers of the arguments in each term of a polynomial."""
        most = self.terms - 1 if arguments == 1 else self.degree
        return [each for each in product(range(most + 1), repeat=arguments) if sum(each) <= most]

    def centre(self, function: Any, arguments: Sequence[Number]) -> tuple:
        if function not in self.centres:
            self.centres[function] = tuple(as_rational(each, 1, 100) or sp.S.Zero for each in arguments)
        return self.centres[function]
