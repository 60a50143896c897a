"""Given y = x², what is dy/dx? SymPy holds y still and says 0, and a reader says 2x. So we refuse to say.

The same goes for a limit, an integral, a sum or a substitution in x. An equation that only picks out the
point at which a derivative is taken, such as a stationary point, is let through.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ..display import text
from ..evaluator import Search
from ..notation import Kept, Named, bound_variables
from ..quantifiers import Claim, Hypothesis
from ..structure import as_real, letter_of, letters, loose_symbols, plain
from .refusal import Refusal

EFFORT = (12, 30_000)  # as for a first look at any claim
Letters = set[sp.Basic]


def _refusal(name: str, variable: sp.Expr, node: sp.Expr) -> Refusal:
    x = text(variable)
    return Refusal(
        f"A hypothesis ties {name} to {x}, and yet {text(node)} would hold {name} constant. "
        f'If it varies, put its formula in with define("{name}", ...), '
        f"or make it an unknown function of {x}. For a value at one point, write Subs(..., {x}, point)."
    )


def _side_letter(side: sp.Expr) -> sp.Basic | None:
    """The y of a side that is only y, y[k] or y(t)."""
    return letter_of(plain(side) if isinstance(side, Kept) or isinstance(plain(side), AppliedUndef) else side)


@dataclass(frozen=True)
class Operation:
    """A derivative, a limit or the like, with one of its variables."""

    node: sp.Expr
    variable: sp.Expr

    @property
    def varied(self) -> Letters:
        letter = _side_letter(self.variable)
        return self.quantities(self.variable) if letter is None else {letter}

    def quantities(self, expression: sp.Basic) -> Letters:
        """The letters that stand for values: no subscript or count, nor a function that varies of itself."""
        own = {as_real(self.variable)} if isinstance(self.variable, sp.Symbol) else set()
        calls = expression.atoms(AppliedUndef)
        moving = {call.func for call in calls | self.node.atoms(AppliedUndef) if letters(call) & own}
        families = {each for each in letters(expression) if isinstance(each, sp.IndexedBase)}
        return families | loose_symbols(expression) | ({call.func for call in calls} - moving)

    def alone(self, side: sp.Expr) -> Letters:
        return {_side_letter(side)} & self.quantities(side)

    def tied_by(self, hypothesis: Hypothesis, varying: Letters) -> Letters:
        """The letters that a hypothesis makes vary with those that already do.

        A law such as P' = rP(1 - P/K) mentions t, but leaves r and K constant. It ties only its functions,
        which depend on r and K, and a letter that it gives a formula for.
        """
        relation = hypothesis.relation
        mentioned = self.quantities(relation) - hypothesis.indices
        if not mentioned & varying:
            return set()
        if hypothesis.time is None and not relation.has(sp.Derivative):
            return mentioned
        functions = mentioned & {call.func for call in relation.atoms(AppliedUndef)}
        is_present = letters(self.node.args[0]) & self.varied
        return functions | self.alone(relation.lhs) | (set() if is_present else self.alone(relation.rhs))


def _operations(whole: sp.Basic) -> Iterator[Operation]:
    kinds = (sp.Derivative, sp.Subs, sp.Limit, sp.Integral, sp.Sum, sp.Product)
    for node in sorted(whole.atoms(*kinds), key=sp.default_sort_key):
        for variable in bound_variables(node) if isinstance(node, sp.Limit) else node.variables:
            yield Operation(node, variable)


def _picks_a_point(claim: Claim, ties: list[Hypothesis]) -> bool:
    """Is it a claim that a slope is 0, or one made "at u = 0", which is true there and not elsewhere?"""
    at_a_value = all(isinstance(each.relation.lhs, Named) and each.relation.rhs.is_number for each in ties)
    if not (at_a_value or sp.S.Zero in claim.relation.args):
        return False
    without = Claim(claim.relation, tuple(each for each in claim.given if each not in ties))
    return not Search(claim).run(*EFFORT) and bool(Search(without).run(*EFFORT))


def _check_letters(claim: Claim, operation: Operation) -> None:
    node, varied = operation.node, operation.varied
    # As x runs off to a limit or along an integral, 0 < y < x would have to take y with it.
    travels = isinstance(node, sp.Limit | sp.Integral)
    others = [each for each in claim.given if not each.relation.has(node)]
    links = [
        each
        for each in others
        if each.relation.rel_op == "==" or (travels and letters(each.relation) & varied)
    ]
    varying = set(varied)
    for each in links * len(links):  # often enough to follow any chain of equations
        varying |= operation.tied_by(each, varying)
    if not (held := (varying - varied) & operation.quantities(node.args[0])):
        return
    ties = [each for each in links if operation.tied_by(each, varying)]
    sides = [[operation.alone(side) for side in each.relation.args] for each in ties]
    subjects = held & set().union(*(left or right for left, right in sides if not left & varied))
    is_plain_slope = isinstance(node, sp.Derivative) and letters(node.expr) & varied and not subjects
    if not (is_plain_slope and _picks_a_point(claim, ties)):
        functions = {each for each in held if not isinstance(each, sp.Symbol)}
        raise _refusal(min(map(str, subjects or functions or held)), operation.variable, node)


def _check_entries(claim: Claim, operation: Operation) -> None:
    """Given z[k + 1] = r·z[k], one entry of z is tied to another."""
    family, node = operation.variable.base, operation.node
    for relation in (each.relation for each in claim.given if each.relation.rel_op == "=="):
        entries = [each for each in relation.atoms(sp.Indexed) if each.base == family]
        free = {each for each in entries if letters(each) <= letters(relation)}
        in_body = {each for each in node.args[0].atoms(sp.Indexed) if each.base == family}
        if len(free) > 1 and not relation.has(node) and (others := in_body - {operation.variable}):
            raise _refusal(min(map(text, others)), operation.variable, node)


def _check_laws(claim: Claim) -> None:
    """A law is differentiated with its letters constant. Beside P' = rP, r = 1 - P/K says that one is not."""
    for law in (each for each in claim.given if each.time is not None and each.relation.rel_op == "=="):
        for other in (each.relation for each in claim.given if each != law and each.relation.rel_op == "=="):
            subject = _side_letter(other.lhs)
            if subject in loose_symbols(law.relation) - {law.time} and law.time in letters(other.rhs):
                raise _refusal(str(subject), law.time, law.relation)


def check(claim: Claim) -> None:
    _check_laws(claim)
    for operation in _operations(claim.whole) if claim.given else ():
        _check_letters(claim, operation)
        if isinstance(operation.variable, sp.Indexed):
            _check_entries(claim, operation)
