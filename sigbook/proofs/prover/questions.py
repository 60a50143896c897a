"""The prover's answers. True means proved, and False only that no proof was found."""

from collections.abc import Iterator

import sympy as sp

from ..notation import Terms
from ..quantifiers import Claim, Hypothesis
from ..structure import conditions, is_antiderivative, letters, relation
from .calculus import is_continuous
from .hypotheses import Contradiction
from .matrices import follows
from .nodes import CORNERS
from .normal_form import is_undefined
from .problem import Problem, Statement
from .signs import ALLOWED, declared
from .translation import meaning


def _entries(left: sp.Basic, right: sp.Basic) -> list[sp.Tuple]:
    left, right = meaning(left), meaning(right)
    pairs = (
        [sp.Tuple(*pair) for pair in zip(left, right, strict=True)]
        if left.is_Matrix
        else [sp.Tuple(left, right)]
    )
    for left_over in sp.Tuple(*pairs).atoms(sp.Derivative, sp.Integral):
        if isinstance(left_over, sp.Derivative) or is_antiderivative(left_over):
            raise NotImplementedError("a derivative or an indefinite integral that SymPy cannot work out")
    return pairs


def _statements(hypothesis: Hypothesis) -> Iterator[Statement]:
    """A hypothesis, and that it is defined: to be given 1/x = y is to be told that x is not 0."""
    implied = [place.node for place in conditions(hypothesis.relation) if not place.within]
    for each in [hypothesis.relation, *implied]:
        for left, right in _entries(*each.args):
            if not declared(left - right) <= ALLOWED[each.rel_op]:
                yield Statement(left - right, ALLOWED[each.rel_op], hypothesis.time, hypothesis.other_than)


def _problems(claim: Claim) -> list[Problem]:
    """One problem for each entry of the claim. What is given about matrices of any size is of no use here."""
    left, right = claim.relation.args
    if integrals := [side for side in claim.relation.args if is_antiderivative(side)]:
        left, right = (sp.Derivative(side, integrals[0].limits[-1][0]) for side in claim.relation.args)
    usable = [each for each in claim.given if not each.relation.has(sp.MatrixSymbol)]
    statements = tuple(dict.fromkeys(statement for each in usable for statement in _statements(each)))
    every = frozenset(meaning(index) for each in usable for index in each.indices)
    return [
        Problem(sides, ALLOWED[claim.relation.rel_op], statements, every) for sides in _entries(left, right)
    ]


def proves(claim: Claim) -> bool:
    if not claim.relation.has(sp.MatrixSymbol):
        return all(not {sp.nan, sp.zoo} & set(each.sides) and each.is_proved() for each in _problems(claim))
    given = [each.relation for each in claim.given]
    equations = [each for each in given if each.rel_op == "==" and each.has(sp.MatrixSymbol)]
    return claim.relation.rel_op == "==" and follows(
        claim.relation, equations, lambda value: proves(claim.about(relation(value, "!=", sp.S.Zero)))
    )


def exists(claim: Claim, node: sp.Expr) -> bool:
    """Can a limit, or an integral or a series without end, be worked out in every case that is allowed?"""
    corners = (each for each in claim.relation.atoms(*CORNERS) if letters(each) <= letters(claim.relation))
    both = Terms(
        node, *sorted(corners, key=sp.default_sort_key)
    )  # so that the claim's own cases are taken in turn
    return proves(claim.about(relation(both, "==", both)))


def has_no_pole(claim: Claim, integral: sp.Integral) -> bool:
    """Is the integrand continuous between the ends?"""
    (problem,) = _problems(claim.about(relation(integral, "==", sp.S.Zero)))
    try:
        situation = problem.situation().settled()
    except Contradiction:
        return True
    written = situation.sides[0]
    return not is_undefined(written) and (
        not isinstance(written, sp.Integral) or is_continuous(written, situation.facts)
    )
