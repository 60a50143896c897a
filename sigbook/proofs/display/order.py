"""The order in which a person would write the terms of a sum and the factors of a product."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..notation import Factors, Kept, Named, Over, Power, Terms


def _name(node: sp.Expr) -> str:
    """How a thing reads as plain text, which settles the order among things of one kind."""
    return str(Kept(node))


def bare(node: sp.Basic) -> sp.Basic:
    """Look through `keep`, and through a name that no longer fits its body."""
    while isinstance(node, Kept) or (isinstance(node, Named) and node.is_altered):
        node = node.args[0]
    return node


def _place_in_product(factor: sp.Expr) -> tuple:
    base = bare(factor.args[0] if factor.is_Pow or isinstance(factor, Power) else factor)
    kinds = [
        sp.Number,
        sp.NumberSymbol,
        sp.Symbol,
        sp.KroneckerDelta,
        sp.Indexed,
        Named | AppliedUndef,
        sp.exp,
    ]
    kinds += [sp.Add | Terms, sp.Function, sp.Derivative | sp.Subs]
    place = next((place for place, kind in enumerate(kinds) if isinstance(base, kind)), len(kinds))
    is_root = factor.is_Pow and factor.exp.is_Rational and not factor.exp.is_Integer
    name = _name(base)
    return (
        7.5 if is_root and not base.is_Number else place,
        name[0] in "txyz" and name != "xi",
        name.lower(),
        name,
    )


def _place_in_sum(term: sp.Expr, counting: bool) -> tuple:
    """Positive terms come before negative ones, and simple before complicated: 1 - p, a + bx, but n + 1."""
    negative, size = signed(term)
    if size.is_Number:
        return negative, 1000 if counting else -1, ""
    weight = sum(1.0 for node in sp.preorder_traversal(size) if node.is_Symbol or node.is_Function)
    weight += sum(float(abs(power.exp)) - 1 for power in size.atoms(sp.Pow) if power.exp.is_Rational)
    return negative, weight, _name(size.as_coeff_Mul()[1]), _name(size)


def arranged(node: sp.Basic) -> sp.Basic:
    """One of SymPy's own sums or products as Terms, Factors or Over, in a tidy order."""
    node = bare(node)
    if isinstance(node, sp.MatMul):
        return _product([part for factor in node.args for part in Factors.parts(arranged(factor))])
    if isinstance(node, sp.MatAdd):
        return Terms(*sorted(node.args, key=lambda term: signed(node.args[0])[0] and signed(term)[0]))
    if isinstance(node, sp.MatPow):
        return Power(node.base, node.exp)
    if node.is_Add and not node.is_Matrix:
        return Terms(*sorted(node.args, key=lambda term: _place_in_sum(term, bool(node.is_integer))))
    if node.is_Rational and not node.is_Integer:
        return Over(sp.Integer(node.p), sp.Integer(node.q))
    if node.is_Matrix or not (node.is_Mul or (node.is_Pow and node.exp.is_Rational and node.exp < 0)):
        return node
    top, bottom = [], []
    for factor in sp.Mul.make_args(node):
        if factor.is_Rational:
            top += [sp.Integer(factor.p)] * (factor.p != 1)
            bottom += [sp.Integer(factor.q)] * (factor.q != 1)
        elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
            bottom.append(
                factor.base if factor.exp == -1 else sp.Pow(factor.base, -factor.exp, evaluate=False)
            )
        else:
            top.append(factor)
    above, below = (_product(sorted(part, key=_place_in_product)) for part in (top, bottom))
    return Over(above, below) if bottom else above


def _product(factors: Any) -> sp.Expr:
    return Factors(*factors) if len(factors) > 1 else factors[0] if factors else sp.S.One


def signed(node: sp.Expr) -> tuple[bool, sp.Expr]:
    """Whether an expression is written with a leading minus, and what follows that sign."""
    shape = arranged(node)
    if shape.is_Number and shape.is_extended_negative:
        return True, -shape
    if isinstance(shape, Factors | Over):
        negative, first = signed(shape.args[0])
        if negative and isinstance(shape, Over):
            return True, Over(first, shape.args[1])
        if negative:
            return True, _product(shape.args[1:] if first == 1 else (first, *shape.args[1:]))
    return False, node
