"""Turn a point that breaks a claim into SymPy's letters and numbers, for a person to read."""

from typing import Any

import sympy as sp

from ..structure import derivative_order
from .arithmetic import Record
from .calculus import Number, mp
from .points import Point, Slot, as_rational

MOST_VALUES = 3  # a function that was used at more places than this is given by its formula


def readable(value: Number) -> sp.Expr:
    """A fraction if the number is one, as far as 20 digits show, and otherwise a decimal."""
    if isinstance(value, sp.Expr):
        return value
    if isinstance(value, mp.mpc):
        return readable(value.real) + sp.I * readable(value.imag)
    if mp.isinf(value):
        return sp.oo if value > 0 else -sp.oo
    fraction = as_rational(value, max(1e-20 * abs(value), 1e-55))
    return sp.Float(mp.nstr(value, 30), 30) if fraction is None else fraction


def _function(point: Point, function: Any, calls: list[list], order: int) -> dict[sp.Expr, sp.Expr]:
    """An unknown function's values and derivatives where it was used, or else its formula."""
    count = len(calls[0])
    variables = sp.symbols("s" if count == 1 else f"s_1:{count + 1}", real=True, seq=True)
    offsets = [each - centre for each, centre in zip(variables, point.centres[function], strict=True)]
    terms = (
        readable(point[Slot(function, powers)]) * sp.prod(map(sp.Pow, offsets, powers))
        for powers in point.powers(count)
    )
    formula = sp.Add(*terms)
    places = {as_rational(each[0], 1e-9) for each in calls}
    if count > 1 or len(places) > MOST_VALUES or None in places:
        return {function(*variables): sp.expand(formula)}
    return {
        sp.Function(function.name + "'" * n)(place): formula.diff(variables[0], n).subs(variables[0], place)
        for place in places
        for n in range(order + 1)
    }


def described(point: Point, record: Record, whole: sp.Basic) -> dict[sp.Expr, sp.Expr]:
    """The part of a point that was used."""
    written = {each.name: each for each in whole.atoms(sp.Symbol) if not each.is_real}  # not declared real
    found = {}
    for letter, place in (slot for slot in record.slots if not slot.is_coefficient):
        if place:
            variable = (sp.IndexedBase(letter.name) if letter.is_Matrix else letter)[place]
        else:
            variable = letter if whole.has(letter) else written.get(letter.name, letter)
        found[variable] = readable(point[Slot(letter, place)])
    for function, calls in record.arguments.items():
        found |= _function(point, function, calls, derivative_order(whole, function))
    return found
