"""Questions about an expression as it was written: its letters, what they were declared to be, its scopes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from .notation import Named, Notation, Over, Power, bound_variables

# What a letter may be declared to be, besides real. Within a row, the first that applies says the most.
SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<=", "nonzero": "!="}
KINDS = ("prime", "even", "odd", "integer", "rational")


def relation(left: sp.Basic, sign: str, right: sp.Basic) -> sp.Rel:
    """A relation that SymPy does not try to decide."""
    return sp.Rel(left, right, sign, evaluate=False)


def declarations(letter: sp.Basic) -> list[str]:
    """The sign and the kind of number that a symbol, an entry or a function was declared to have."""
    applying = ([fact for fact in row if getattr(letter, f"is_{fact}")] for row in (SIGNS, KINDS))
    return [facts[0] for facts in applying if facts]


def as_real(symbol: sp.Symbol) -> sp.Symbol:
    """Every symbol is real, so Symbol("x") and Symbol("x", real=True) are one letter."""
    return symbol if symbol.is_real or symbol.is_Dummy else sp.Symbol(symbol.name, real=True)


def plain(node: sp.Basic) -> sp.Basic:
    """The expression without names or `keep`. Unlike `unfold`, it carries out no operation."""
    return node.replace(lambda each: isinstance(each, Notation), lambda each: each.unfolded())


def parts(node: sp.Basic) -> tuple[sp.Basic, ...]:
    """The expressions inside one, without the names that SymPy keeps among an entry's or a matrix's."""
    if isinstance(node, sp.Limit):
        return node.args[:3]  # the side is kept as a symbol
    return node.args[1:] if isinstance(node, sp.Indexed | sp.MatrixSymbol) else node.args


def letter_of(node: sp.Basic) -> sp.Basic | None:
    """The x of x, the z of z[k], the f of f(t) or the A of a matrix. None for any other expression."""
    if isinstance(node, sp.Symbol):
        return as_real(node)
    if isinstance(node, sp.Indexed):
        return node.base
    if isinstance(node, AppliedUndef):
        return node.func
    return node if isinstance(node, sp.MatrixSymbol) else None


def _binds(node: sp.Basic) -> tuple[set[sp.Basic], tuple[sp.Basic, ...]]:
    """The variables that a node binds, and its parts in which they stay free, such as a limit's point."""
    bound = set(map(as_real, bound_variables(node)))
    if isinstance(node, sp.Limit | sp.Subs):
        return bound, (node.args[2],)
    return bound, node.args[-1][1:] if bound else ()


@lru_cache(maxsize=4096)
def letters(node: sp.Basic) -> frozenset[sp.Basic]:
    """The letters on which an expression depends, among them those inside its abbreviations."""
    bound, outside = _binds(node)
    inside = frozenset().union(*map(letters, parts(node))) - bound
    return inside.union(*map(letters, outside), {letter_of(node)} - {None})


@lru_cache(maxsize=4096)
def loose_symbols(node: sp.Basic) -> frozenset[sp.Basic]:
    """The symbols that occur other than in a subscript, at an end of a sum, or as the size of a matrix."""
    if isinstance(node, sp.Indexed | sp.MatrixSymbol | sp.Identity | sp.ZeroMatrix):
        return frozenset()
    if isinstance(node, sp.Symbol):
        return frozenset({as_real(node)})
    inside = node.args[:1] if isinstance(node, Named | sp.Sum | sp.Product) else parts(node)
    return frozenset().union(*map(loose_symbols, inside)) & letters(node)


def on_view(node: sp.Basic) -> Iterator[sp.Basic]:
    """Every part of an expression that the page shows: not the body of an abbreviation."""
    yield node
    for part in node.args[1:] if isinstance(node, Named) and not node.is_altered else parts(node):
        yield from on_view(part)


@lru_cache(maxsize=4096)
def derivative_order(node: sp.Basic, letter: sp.Basic | None = None) -> int:
    """The greatest number of times that anything, or this letter, is differentiated."""
    if letter is not None and not node.has(letter):
        return 0
    own = node.derivative_count if isinstance(node, sp.Derivative) else 0
    return int(own) + max((derivative_order(part, letter) for part in parts(node)), default=0)


def is_antiderivative(node: sp.Basic) -> bool:
    return isinstance(node, sp.Integral) and len(node.limits[-1]) == 1


class StandIn(sp.Symbol):
    """A bound variable, seen from inside its scope. It prints alike, but no hypothesis speaks of it."""


@dataclass(frozen=True)
class Place:
    """A part of an expression. `given` says where the variables bound by the nodes `within` it can be."""

    node: sp.Basic
    given: tuple[sp.Rel, ...] = ()
    within: tuple[type, ...] = ()

    def stand_in(self, variable: sp.Symbol, **facts: bool | None) -> StandIn:
        is_taken = variable.name in {each.name for each in self.node.atoms(StandIn)}
        return StandIn(variable.name + "'" * is_taken * len(self.within), real=True, **facts)

    def inner(self, node: sp.Basic, *given: sp.Rel) -> Place:
        return Place(node, (*self.given, *given), (*self.within, type(self.node)))


def _inside_range(place: Place) -> Iterator[Place]:
    node = place.node
    *inner, (variable, *ends) = node.limits
    body = node.func(node.function, *inner) if inner else node.function
    if len(ends) != 2:
        yield place.inner(body)
        return
    low, high = ends
    yield from (Place(end, place.given, place.within) for end in ends)
    if isinstance(node, sp.Integral):
        fresh = place.stand_in(variable)
        bounds = [(low, "<", fresh), (fresh, "<", high)] if plain(high - low).is_extended_positive else []
    else:
        fresh = place.stand_in(
            variable, integer=True, positive=low.is_positive or None, nonnegative=low.is_nonnegative or None
        )
        bounds = [(low, "<=", fresh), (fresh, "<=", high)]
    finite = (relation(*each) for each in bounds if not (each[0].is_infinite or each[2].is_infinite))
    yield place.inner(body.xreplace({variable: fresh}), *finite)


def _inside(place: Place) -> Iterator[Place]:
    """The places one level down."""
    node = place.node
    if isinstance(node, sp.Sum | sp.Product | sp.Integral):
        yield from _inside_range(place)
    elif isinstance(node, sp.Limit):
        body, variable, point, side = node.args
        fresh = place.stand_in(variable)
        if point.is_infinite:
            approach = relation(fresh, ">" if point > 0 else "<", sp.S.Zero)
        else:
            approach = relation(fresh, {"+": ">", "-": "<", "+-": "!="}[str(side)], point)
        yield place.inner(body.xreplace({variable: fresh}), approach)
    elif isinstance(node, sp.Subs):
        points = {old: new for old, new in zip(node.variables, node.point, strict=True) if old.is_Symbol}
        fresh_ones = {old: place.stand_in(old, integer=old.is_integer) for old in points}
        yield from (Place(point, place.given, place.within) for point in node.point)
        settings = (relation(fresh_ones[old], "==", new) for old, new in points.items())
        yield place.inner(node.expr.xreplace(fresh_ones), *settings)
    elif isinstance(node, sp.Piecewise):
        failed: list[sp.Rel] = []
        for value, condition in node.args:
            met = [each for each in sp.And.make_args(condition) if each.is_Relational]
            yield place.inner(condition, *failed)
            yield place.inner(value, *failed, *met)
            failed += [condition.negated] if condition.is_Relational else []
    else:
        yield from (Place(part, place.given, place.within) for part in parts(node))


def places(expression: sp.Basic) -> list[Place]:
    """Every part of an expression that is not a bare letter or number, from the outside in."""
    found: dict[Place, None] = {}
    waiting = [Place(expression)]
    while waiting:
        place = waiting.pop()
        if place.node.args and place not in found:
            found[place] = None
            waiting += reversed(list(_inside(place)))
    return list(found)


def needs(node: sp.Basic) -> list[sp.Rel]:
    """What this very node needs in order to be defined: no division by 0, no logarithm of x ≤ 0."""
    if isinstance(node, Over):
        return [relation(node.args[1], "!=", sp.S.Zero)]
    if isinstance(node, sp.Pow | Power) and plain(node.args[1]).is_negative:
        return [relation(node.args[0], "!=", sp.S.Zero)]
    return [relation(each, ">", sp.S.Zero) for each in node.args] if isinstance(node, sp.log) else []


def conditions(expression: sp.Basic) -> list[Place]:
    """The relations that must hold for an expression to be defined, outside its limits and integrals."""
    reached = (place for place in places(expression) if not {sp.Limit, sp.Integral} & set(place.within))
    found = (Place(need, place.given, place.within) for place in reached for need in needs(place.node))
    return list(dict.fromkeys(found))
