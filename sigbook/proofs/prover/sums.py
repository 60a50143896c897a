"""Finite sums with symbolic limits: a normal form, and the merging of several sums into one."""

from collections.abc import Callable
from itertools import permutations

import sympy as sp

from .nodes import Total, fresh_index, total
from .normal_form import factors, normal, terms

Ranges = dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]
Within = Callable[[sp.Expr, sp.Expr, sp.Expr], bool]  # is an index known to lie between two limits?


def collected(expression: sp.Basic, within: Within) -> sp.Basic:
    """Split sums term by term, take out constant factors, collapse deltas and order nested sums."""
    for _ in range(4):
        previous, expression = expression, normal(_collect(expression, within, {}))
        if expression == previous:
            break
    return expression


def opened(node: Total) -> tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Expr]:
    """The parts of a sum, with an index that occurs nowhere else."""
    term, index, low, high = node.args
    fresh = fresh_index(low)
    return term.xreplace({index: fresh}), fresh, low, high


def _collect(node: sp.Basic, within: Within, outer: Ranges) -> sp.Basic:
    if not node.has(Total):
        return node
    if not isinstance(node, Total):
        return node.func(*(_collect(part, within, outer) for part in node.args))
    summand, index, low, high = opened(node)
    ranges = {index: (low, high)}
    summand = _collect(summand, within, outer | ranges).replace(_is_reciprocal, _factored)
    return sp.Add(*(_sum_of_product(term, ranges, within, outer) for term in terms(summand)))


def _is_reciprocal(node: sp.Basic) -> bool:
    return node.is_Pow and node.base.is_Add and node.exp.is_Integer and node.exp < 0


def _factored(power: sp.Pow) -> sp.Expr:
    return sp.Mul(*(base ** (n * power.exp) for base, n in factors(power.base)))


def _sum_of_product(term: sp.Expr, ranges: Ranges, within: Within, outer: Ranges) -> sp.Expr:
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if not (power.is_Integer and power > 0 and base.has(*ranges)):
            continue
        if isinstance(base, sp.KroneckerDelta):
            for index, other in permutations(base.args):
                if index in ranges and not other.has(index):
                    rest = {each: ends for each, ends in ranges.items() if each != index}
                    if (outer | rest).get(other) == ranges[index] or within(other, *ranges[index]):
                        return _sum_of_product(term.xreplace({index: other}), rest, within, outer)
        elif isinstance(base, Total) and not sp.Tuple(*base.args[2:]).has(*ranges):
            summand, index, low, high = opened(base)
            return _sum_of_product(term / base * summand, ranges | {index: (low, high)}, within, outer)
    return _separated(term, ranges)


def _separated(term: sp.Expr, ranges: Ranges) -> sp.Expr:
    """Write a multiple sum of a product as a product of sums that have no index in common."""
    result, rest, waiting = sp.S.One, list(sp.Mul.make_args(term)), list(ranges)
    while waiting:
        linked = [waiting.pop()]
        for index in linked:
            sharing = sp.Tuple(*(factor for factor in rest if factor.has(index)))
            linked += [other for other in waiting if sharing.has(other)]
            waiting = [other for other in waiting if other not in linked]
        product = sp.Mul(*(factor for factor in rest if factor.has(*linked)))
        rest = [factor for factor in rest if not factor.has(*linked)]
        nestings = (_nested(product, order, ranges) for order in permutations(linked))
        result *= min(nestings, key=sp.default_sort_key)
    return result * sp.Mul(*rest)


def _nested(term: sp.Expr, order: tuple, ranges: Ranges) -> sp.Expr:
    for index in order:
        constant, varying = term.as_independent(index, as_Add=False)
        term = constant * total(varying, index, *ranges[index])
    return term


def merged(expression: sp.Expr, low: sp.Expr, high: sp.Expr, index: sp.Symbol) -> sp.Expr:
    """A term whose sum from low to high is the expression. The range must not be empty."""

    def is_sum(node: sp.Expr) -> bool:
        if node.is_Add or node.is_Mul:
            return any(map(is_sum, node.args))
        return isinstance(node, Total) and node.args[2:] == (low, high)

    if not is_sum(expression):
        return expression / (high - low + 1)
    if expression.is_Add:
        return sp.Add(*(merged(part, low, high, index) for part in expression.args))
    if expression.is_Mul:
        parts = list(expression.args)
        chosen = parts.pop(list(map(is_sum, parts)).index(True))
        return sp.Mul(*parts, merged(chosen, low, high, index))
    return expression.args[0].xreplace({expression.args[1]: index})
