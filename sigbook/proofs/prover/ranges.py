"""Make sums over different ranges comparable: shift their indices, and cut them where other sums end."""

from collections.abc import Callable, Iterator

import sympy as sp

from .nodes import Total, Unknown, total
from .normal_form import normal
from .sums import Within, collected, opened


def _renumbered(node: Total, way: sp.Expr, offset: sp.Expr) -> sp.Expr:
    """The same sum, over the index way·k + offset, where way is 1 or -1."""
    term, index, low, high = opened(node)
    low, high = (way * end + offset for end in (low, high)[:: int(way)])
    new = sp.Dummy("k", integer=True, positive=low.is_positive or None)
    return total(term.xreplace({index: way * (new - offset)}), new, low, high)


def _by_subscript(node: Total) -> sp.Expr:
    """Number the terms by their first subscript, so that a sum of z[k - 1] becomes one of z[k]."""
    term, index = node.args[:2]
    subscripts = {part for each in term.atoms(Unknown) for part in each.args if part.has(index)}
    for subscript in sorted(subscripts, key=sp.default_sort_key):
        offset, moving = subscript.as_independent(index, as_Add=True)
        if (
            moving in (index, -index)
            and offset.is_integer
            and not any(s.name[0] == "#" for s in offset.free_symbols)
        ):
            return _renumbered(node, moving / index, offset)
    return node


def _from_one(node: Total) -> sp.Expr:
    return _renumbered(node, sp.S.One, 1 - node.args[2])


def _outermost(expression: sp.Basic, change: Callable[[Total], sp.Expr]) -> sp.Basic:
    if isinstance(expression, Total):
        return change(expression)
    parts = [_outermost(part, change) for part in expression.args if expression.has(Total)]
    return expression.func(*parts) if parts else expression


def _cut(expression: sp.Basic, within: Within) -> sp.Basic:
    """Cut every sum after each value at which some sum ends, or before which one begins."""
    ends = {end for each in expression.atoms(Total) for end in (each.args[2] - 1, each.args[3])}
    for end in sorted(
        (each for each in ends if each.free_symbols <= expression.free_symbols), key=sp.default_sort_key
    ):

        def in_two(node: Total, end: sp.Expr = end) -> sp.Expr:
            term, index, low, high = opened(node)
            if end in (low - 1, high) or not within(end, low - 1, high):
                return node
            later = sp.Dummy("k", integer=True, positive=(end + 1).is_positive or None)
            return total(term, index, low, end) + total(term.xreplace({index: later}), later, end + 1, high)

        expression = _outermost(expression, in_two)
    return expression


def recut(expression: sp.Basic, within: Within) -> Iterator[sp.Basic]:
    """Yield other ways to write the sums in an expression, in which more of them may be the same."""
    split = collected(expression, within)
    seen = {expression, split}
    for renumber in (_by_subscript, _from_one):
        other = collected(normal(_cut(_outermost(split, renumber), within)), within)
        if other not in seen:
            seen.add(other)
            yield other
