"""Given y = x², what is dy/dx? SymPy holds y still and says 0, and a reader says 2x. So we refuse to say.

The same goes for a limit, an integral, a sum or a substitution in x. An equation that only picks out the
point at which a derivative is taken, such as x = -b/2a, is let through.
"""

from collections.abc import Iterator

import sympy as sp

from ..display import text
from ..evaluator import Search
from ..notation import Kept, bound_variables
from ..quantifiers import Claim, Hypothesis
from ..structure import as_real, letter_of, letters, loose_symbols
from .refusal import Refusal

EFFORT = (12, 30_000)  # as for a first look at any claim


def _quantities(node: sp.Basic) -> set[sp.Basic]:
    """The letters that stand for values, and not for subscripts, counts or functions."""
    return {each for each in letters(node) if isinstance(each, sp.IndexedBase)} | loose_symbols(node)


def _operations(whole: sp.Basic) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Each operation that varies something, and what it varies."""
    kinds = (sp.Derivative, sp.Subs, sp.Limit, sp.Integral, sp.Sum, sp.Product)
    for node in sorted(whole.atoms(*kinds), key=sp.default_sort_key):
        for variable in bound_variables(node) if isinstance(node, sp.Limit) else node.variables:
            yield node, variable


def _alone(side: sp.Expr) -> set[sp.Basic]:
    """The letter that makes up one side of an equation, if one does."""
    return {letter_of(side.args[0] if isinstance(side, Kept) else side)} & _quantities(side)


def _tied(equation: Hypothesis, varying: set[sp.Basic], is_present: bool) -> set[sp.Basic]:
    """The letters that an equation makes vary with those that already do.

    A law such as P' = rP(1 - P/K) mentions t, but leaves r and K constant.
    It ties only a letter that it gives a formula for.
    """
    mentioned, (left, right) = _quantities(equation.relation) - equation.indices, equation.relation.args
    if not mentioned & varying:
        return set()
    if equation.time is None and not equation.relation.has(sp.Derivative):
        return mentioned
    return _alone(left) | (set() if is_present else _alone(right))


def _subjects(equation: sp.Rel, varied: set[sp.Basic]) -> set[sp.Basic]:
    """The y of y = ... or of ... = y, unless the equation is of the form x = ..."""
    left, right = map(_alone, equation.args)
    return set() if left & varied else left or right


def _picks_a_point(claim: Claim, ties: list[Hypothesis]) -> bool:
    """Does the claim hold where the equations do, and not elsewhere? Then they only say where."""
    without = Claim(claim.relation, tuple(each for each in claim.given if each not in ties))
    return not Search(claim).run(*EFFORT) and bool(Search(without).run(*EFFORT))


def check(claim: Claim) -> None:
    equations = [each for each in claim.given if each.relation.rel_op == "=="]
    for node, variable in _operations(claim.whole) if equations else ():
        body = node.args[0]
        varied = {as_real(variable)} if variable.is_Symbol else _quantities(variable)
        is_present = bool(letters(body) & varied)
        others = [each for each in equations if not each.relation.has(node)]
        varying = set(varied)
        for each in others * len(others):  # often enough to follow any chain of equations
            varying |= _tied(each, varying, is_present)
        if not (held := (varying - varied) & _quantities(body)):
            continue
        ties = [each for each in others if _tied(each, varying, is_present)]
        subjects = held & set().union(*(_subjects(each.relation, varied) for each in ties))
        if isinstance(node, sp.Derivative) and is_present and not subjects and _picks_a_point(claim, ties):
            continue
        name, x = str(min(subjects or held, key=str)), text(variable)
        raise Refusal(
            f"A hypothesis ties {name} to {x}, and yet {text(node)} would hold {name} constant. "
            f'If it varies, write {name} = define("{name}", ...), or make it an unknown function of {x}. '
            f"For a value at one point, write Subs(..., {x}, point)."
        )
