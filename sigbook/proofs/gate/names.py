"""One printed name, one object. Otherwise the page says one thing, and the proof is of another."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import sympy as sp
from sympy.core.function import AppliedUndef

from ..display import latex, text
from ..notation import Named
from ..structure import StandIn, as_real, letters, on_view, plain
from .refusal import Refusal

NAMED = (sp.Symbol, sp.Indexed, AppliedUndef, Named, sp.MatrixSymbol, sp.Identity, sp.KroneckerDelta)


def _as_printed(written: str) -> str:
    return re.sub(r"\\(operatorname|mathrm|text)\b|[{} ]|\\,", "", written)


def _names(node: sp.Basic) -> Iterator[str]:
    """How a thing is called. One with subscripts has the name of its family, such as z[], and its own."""
    if isinstance(node, Named):
        name, has_subscripts = node.definition.name, bool(node.indices)
    elif isinstance(node, sp.Indexed | sp.KroneckerDelta):
        name, has_subscripts = latex(node).rpartition("_{")[0], True
        name = latex(node.base.label) if isinstance(node, sp.Indexed) else name
    else:
        name, has_subscripts = latex(sp.Symbol(node.name) if isinstance(node, AppliedUndef) else node), False
    yield _as_printed(name) + "[]" * has_subscripts
    if has_subscripts and not getattr(node, "arguments", ()):
        yield _as_printed(latex(node))


def _identity(node: sp.Basic) -> object:
    if isinstance(node, sp.Indexed):
        return node.base, node.base.assumptions0, len(node.indices)
    if isinstance(node, AppliedUndef):
        return node.func, len(node.args)
    if isinstance(node, sp.Identity | sp.KroneckerDelta):
        return type(node)
    return as_real(node) if isinstance(node, sp.Symbol) else node


def _body(node: Named) -> tuple[sp.Expr, sp.Expr]:
    """What an abbreviation stands for: as it was defined, and with standard letters for its placeholders."""
    placeholders = node.definition.indices + node.definition.arguments
    body = plain(node.definition.body)
    return body, body.xreplace({old: sp.Symbol(f"#{n}") for n, old in enumerate(placeholders)})


def _are_one(one: sp.Basic, other: sp.Basic) -> bool:
    """An abbreviation may share its name with the very thing that it stands for, as in P = P(t)."""
    if isinstance(one, Named) and isinstance(other, Named):
        return bool(set(_body(one)) & set(_body(other))) or plain(one) == plain(other)
    one, other = (_body(each)[0] if isinstance(each, Named) else each for each in (one, other))
    return _identity(one) == _identity(other)


def _describe(node: sp.Basic) -> str:
    if isinstance(node, Named):
        return f"the abbreviation for {text(node.definition.body)}"
    if isinstance(node, sp.Symbol):
        facts = [
            fact
            for fact in ("positive", "negative", "nonnegative", "integer", "real")
            if getattr(node, f"is_{fact}")
        ]
        return f"a symbol declared {facts[0]}" if facts else "a symbol"
    return (
        "the number e" if node is sp.E else f"the {'matrix' if node.is_Matrix else 'expression'} {text(node)}"
    )


def _things(whole: sp.Basic) -> dict[sp.Basic, bool]:
    """Everything with a name, and whether it is on view. A variable bound out of sight is left out."""
    free = letters(whole)
    hidden = [each for each in whole.atoms(*NAMED) if not each.is_Symbol or as_real(each) in free]
    shown = [each for each in on_view(whole) if isinstance(each, NAMED)]
    shown += [sp.E] * any(each is sp.E or isinstance(each, sp.exp) for each in on_view(whole))
    shown += [sp.pi] * (sp.pi in on_view(whole))
    found = dict.fromkeys(sorted(hidden, key=sp.default_sort_key), False) | dict.fromkeys(shown, True)
    nameless = [each for each in found if isinstance(each, StandIn) or getattr(each, "is_altered", False)]
    return {each: seen for each, seen in found.items() if each not in nameless}


def check(whole: sp.Basic) -> None:
    things, by_name = _things(whole), defaultdict(list)
    for thing in things:
        for name in _names(thing):
            by_name[name].append(thing)
    for name, sharing in by_name.items():
        family, _, subscript = name.rpartition("_")
        if re.fullmatch("[1-9][0-9]*", subscript):  # z_1 is one of the z[k]
            sharing = sharing + by_name.get(family + "[]", [])[:1]
        for one, other in combinations(sharing, 2):
            is_private = not (things[one] or things[other]) and Named in (
                type(one).__base__,
                type(other).__base__,
            )
            if not is_private and not _are_one(one, other):
                raise Refusal(
                    f"Two different things are both printed as {name.removesuffix('[]').lstrip(chr(92))}: "
                    f"{_describe(one)}, and {_describe(other)}. Use one of them throughout, or rename one."
                )
