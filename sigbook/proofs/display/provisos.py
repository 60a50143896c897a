"""Put into words everything on which a claim rests: what was given, and what its letters were declared to be.

Two things go without saying. Every letter is real, and a subscript or a count is a positive whole number.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ..notation import Named
from ..quantifiers import Hypothesis
from ..structure import SIGNS as DECLARED
from ..structure import declarations, is_antiderivative, letters, loose_symbols, relation
from .typeset import latex, text

SIGNS = {"==": "=", "!=": r"\neq", "<": "<", "<=": r"\leq", ">": ">", ">=": r"\geq"}


class Words(NamedTuple):
    latex: str
    text: str


def phrase(*pieces: str | sp.Basic | Words) -> Words:
    """Plain words and mathematics, run together."""

    def written(piece: str | sp.Basic | Words) -> Words:
        if isinstance(piece, str):
            return Words(rf"\text{{{piece}}}" if piece else "", piece)
        return piece if isinstance(piece, Words) else Words(latex(piece), text(piece))

    return Words(*("".join(written(piece)[form] for piece in pieces) for form in (0, 1)))


def sign(operator: str) -> Words:
    return Words(f" {SIGNS[operator]} ", f" {operator.replace('==', '=')} ")


def for_all(hypothesis: Hypothesis, given: Sequence[Hypothesis]) -> Words:
    """Such as "for all k ≠ j", or nothing. Where t > 5 is given too, it is "for all such t"."""
    pieces: list = []
    for letter in [*sorted(hypothesis.indices, key=str), *filter(None, [hypothesis.time])]:
        is_limited = letter == hypothesis.time and any(each.is_bound_on(letter) for each in given)
        pieces += [(", " if pieces else "for all ") + "such " * is_limited, letter]
        pieces += [
            piece for k, other in hypothesis.other_than if k == letter for piece in (sign("!="), other)
        ]
    return phrase(*pieces)


def stated(hypotheses: Sequence[Hypothesis], given: Sequence[Hypothesis] = ()) -> list[Words]:
    """Write relations, with x > a followed by x < b as a < x < b."""
    runs: list[tuple[list, Words]] = []
    for each in hypotheses:
        left, operator, right = each.relation.lhs, each.relation.rel_op, each.relation.rhs
        scope = for_all(each, [*hypotheses, *given])
        last, last_scope = runs[-1] if runs else ([], None)
        if isinstance(left, sp.Determinant) and (operator, right) == ("!=", 0):
            runs.append(([left.arg, " invertible"], scope))
        elif (
            len(last) == 3
            and (last[0], last_scope) == (left, scope)
            and last[1].text[1] + operator[0] == "><"
        ):
            runs[-1] = (
                [last[2], sign(last[1].text.strip().replace(">", "<")), left, sign(operator), right],
                scope,
            )
        else:
            runs.append(([left, sign(operator), right], scope))
    return [
        phrase(*run, *((Words(r"\ (", " ("), scope, Words(")", ")")) if scope.text else ()))
        for run, scope in runs
    ]


def written(claims: Sequence[sp.Rel]) -> list[Words]:
    return stated([Hypothesis(claim) for claim in claims])


def _evidently_whole(content: sp.Basic, whole: sp.Basic) -> frozenset[sp.Basic]:
    """The counts, and the letters that the claim uses only as subscripts."""
    counts = [end for each in whole.atoms(sp.Sum, sp.Product) for limit in each.limits for end in limit[1:]]
    counts += [
        size for each in whole.atoms(sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix) for size in each.shape
    ]
    subscripts = [
        index for each in whole.atoms(sp.Indexed, Named, sp.KroneckerDelta) for index in each.indices
    ]
    comparisons = {each for cases in content.atoms(sp.Piecewise) for each in cases.atoms(sp.Eq, sp.Ne)}
    outside_deltas = content.xreplace(
        {each: sp.Dummy() for each in content.atoms(sp.KroneckerDelta) | comparisons}
    )
    return letters(sp.Tuple(*counts)) | (letters(sp.Tuple(*subscripts)) - loose_symbols(outside_deltas))


def declared(content: sp.Basic, given: Sequence[Hypothesis] = ()) -> Iterator[Words]:
    """What the letters were declared to be: "r > 0", "even n", "P > 0 (every entry)"."""
    whole = sp.Tuple(content, *(each.relation for each in given))
    evident = _evidently_whole(content, whole)
    found = [(each, each, "") for each in letters(whole) if isinstance(each, sp.Symbol)]
    found += [(each.base, sp.Symbol(str(each.base)), " (every entry)") for each in whole.atoms(sp.Indexed)]
    found += [(each, sp.Symbol(each.name), " (everywhere)") for each in whole.atoms(AppliedUndef)]
    described = {(name, scope, tuple(declarations(letter))) for letter, name, scope in found}
    for name, scope, facts in sorted(described, key=lambda each: (text(each[0]), *each[1:])):
        if facts and not (name in evident and set(facts) <= {"positive", "integer"}):
            kind = "".join(f"{fact} " for fact in facts if fact not in DECLARED)
            signs = written([relation(name, DECLARED[fact], sp.S.Zero) for fact in facts if fact in DECLARED])
            yield phrase(kind, *(signs or [name]), scope)


def provisos(lines: Sequence[sp.Basic], given: Sequence[Hypothesis]) -> list[Words]:
    sides = [side for line in lines for side in (line.args if line.is_Relational else [line])]
    constant = [phrase("some constant of integration")] * any(map(is_antiderivative, sides))
    return [*stated(given), *declared(sp.Tuple(*lines), given), *constant]
