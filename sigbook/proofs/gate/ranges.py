"""Sums, integrals and limits that may not exist, and definitions that are used outside their range."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from .. import prover
from ..display import text
from ..notation import Named
from ..quantifiers import Claim
from ..structure import (
    SIGNS,
    Place,
    StandIn,
    as_real,
    conditions,
    declarations,
    letters,
    loose_symbols,
    places,
    plain,
    relation,
)
from .refusal import Refusal


def _follows(claim: Claim, place: Place, needed: sp.Rel) -> bool:
    """Does something hold at a place inside the claim? SymPy's own assumptions settle most cases at once."""
    at_sight = sp.Rel(*map(plain, needed.args), needed.rel_op) if not needed.has(sp.nan, sp.zoo) else sp.false
    return at_sight is sp.true or prover.proves(claim.about(needed, place.given))


def _check_count(claim: Claim, place: Place) -> None:
    node = place.node
    _, low, high = node.limits[-1]
    if not all(plain(end).is_integer or end.is_infinite for end in (low, high)):
        raise Refusal(f"The ends of {text(node)} must be whole numbers. Declare them with integer=True.")
    if not _follows(claim, place, relation(high + 1, ">=", low)):
        raise Refusal(
            f"The range from {text(low)} to {text(high)} may run backwards, and books differ on what that "
            "means. Put the lesser end first, or say in given= which that is."
        )


def _check_terms(claim: Claim) -> None:
    """A term that depends on whole numbers alone, such as 1/(k - 2), must exist for every k in its range."""
    for place in conditions(claim.whole):
        whole_numbers = letters(place.node)
        is_summed = {sp.Sum, sp.Product} & set(place.within) and any(
            isinstance(each, StandIn) for each in whole_numbers
        )
        is_arithmetic = all(isinstance(each, sp.Symbol) and each.is_integer for each in whole_numbers)
        if is_summed and is_arithmetic and not _follows(claim, place, place.node):
            raise Refusal(
                f"A term needs {text(place.node)}, which may fail within the range. "
                "Narrow the range to leave out the pole."
            )


def _check_existence(claim: Claim, place: Place) -> None:
    node = place.node
    if prover.exists(claim.about(claim.relation, place.given), node):
        return
    question = "The limit" if isinstance(node, sp.Limit) else "Whether it converges"
    parameters = ", ".join(sorted(map(str, letters(node))))
    if parameters:
        raise Refusal(
            f"{text(node)} could not be worked out. {question} may depend on the values of {parameters}: "
            "state their signs, or which is the greater, in given=, and take the cases one at a time."
        )
    raise Refusal(
        f"{text(node)} could not be worked out, and may not exist. Simplify what is inside it first."
    )


def check(claim: Claim) -> None:
    _check_terms(claim)
    own = set(places(claim.relation))
    for place in places(claim.whole):
        node = place.node
        if isinstance(node, sp.Sum | sp.Product):
            _check_count(claim, place)
        ends = node.limits[-1][1:] if isinstance(node, sp.Sum | sp.Product | sp.Integral) else ()
        is_explicit_integral = isinstance(node, sp.Integral) and ends and not node.has(AppliedUndef)
        if is_explicit_integral and not prover.has_no_pole(claim.about(claim.relation, place.given), node):
            raise Refusal(
                f"The range of {text(node)} may hold a pole, or a place where the integrand is not real. "
                "State in given= where the ends lie."
            )
        is_endless = isinstance(node, sp.Limit) or any(end.is_infinite for end in ends)
        if is_endless and (place in own or not place.given):
            _check_existence(claim, place)


def _replacements(node: Named) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """The letters of a definition's body that have other values here, as arguments or in a limit."""
    definition = node.definition
    placeholders = definition.indices + definition.arguments
    yield from zip(placeholders, node.args[1:], strict=True)
    stand_ins = {each.name: each for each in node.atoms(StandIn)}
    for letter in sorted(loose_symbols(definition.body) - set(placeholders), key=str):
        if letter.name in stand_ins:
            yield letter, stand_ins[letter.name]


def check_arguments(claim: Claim) -> None:
    """SymPy simplifies a body by what its letters were declared to be: for ξ > 0, √ξ² is already ξ."""
    for place in (each for each in places(claim.whole) if isinstance(each.node, Named)):
        node, body = place.node, place.node.definition.body
        for letter, value in _replacements(node):
            if as_real(letter) in letters(body) - loose_symbols(body):
                continue  # a mere subscript or count takes no part in simplification
            facts = [each for each in declarations(letter) if each in SIGNS or not isinstance(value, StandIn)]
            for fact in (each for each in facts if not getattr(plain(value), f"is_{each}")):
                if fact not in SIGNS or not _follows(claim, place, relation(value, SIGNS[fact], sp.S.Zero)):
                    raise Refusal(
                        f"{text(node.definition.as_defined())} was defined for {fact} {letter} only, and "
                        f"is used at {text(value)}, which may not be {fact}. "
                        "Define it with a symbol that is only real, or say more in given=."
                    )
