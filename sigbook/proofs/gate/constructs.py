"""Things that have no single meaning, or none that the kit knows."""

import re

import sympy as sp
from sympy.core.function import AppliedUndef

from ..display import text
from ..evaluator import understands
from ..notation import Named, bound_variables
from ..quantifiers import Claim
from ..structure import as_real, declarations, is_antiderivative, letters, on_view, parts, places
from .refusal import Refusal


def _check_known(node: sp.Basic) -> None:
    if node is sp.I:
        raise Refusal("Every quantity here is real. Write the real and the imaginary parts as two claims.")
    if not understands(node):
        raise Refusal(
            f"The kit does not know {type(node).__name__}, in {text(node)}. Write it with exp, log, powers, "
            "sums, integrals or Piecewise."
        )
    if isinstance(node, sp.Derivative) and not all(count.is_Integer for _, count in node.variable_count):
        raise Refusal("The order of a derivative must be a number. For an induction, differentiate once.")
    if isinstance(node, sp.Symbol) and not node.is_Dummy:
        again = sp.Symbol(node.name, real=True, **dict.fromkeys(declarations(node), True)).assumptions0
        if any(again.get(fact) != value for fact, value in node.assumptions0.items()):
            raise Refusal(
                f"The kit cannot show all that {node} was declared to be. Declare it real, or an integer, "
                "perhaps with a sign, and put the rest in given=."
            )
    for part in parts(node):
        _check_known(part)


def _check_matrices(relation: sp.Rel) -> None:
    left, right = (side.expr if isinstance(side, sp.Derivative) else side for side in relation.args)
    if not (left.is_Matrix or right.is_Matrix):
        return
    if relation.rel_op != "==":
        raise Refusal(
            f"Between matrices, {relation.rel_op} can mean several things. Compare their entries one by one, "
            "or a number made from them, such as a sum of squares."
        )
    if not (left.is_Matrix and right.is_Matrix and left.shape == right.shape):
        raise Refusal("The two sides are not matrices of one shape. For 0, write ZeroMatrix(rows, columns).")


def _check_antiderivatives(relation: sp.Rel, is_hypothesis: bool) -> None:
    """Each hides a constant. That is harmless only where the two sides of an equation are differentiated."""

    def is_exposed(node: sp.Basic) -> bool:
        return is_antiderivative(node) or (
            not isinstance(node, sp.Derivative) and any(map(is_exposed, node.args))
        )

    is_compared = relation.rel_op == "==" and any(map(is_antiderivative, relation.args)) and not is_hypothesis
    if is_exposed(relation) and not is_compared:
        raise Refusal(
            "An indefinite integral is known only up to a constant, so it can only be a whole side of an "
            "equation from which nothing more is concluded. Give it ends, as in Integral(f(s), (s, 0, t))."
        )


def _unknowns_in(body: sp.Basic, variable: sp.Symbol) -> list[sp.Basic]:
    """The unknown functions and sequences in a body that vary with a variable."""
    found = (each for each in body.atoms(AppliedUndef, sp.Indexed) if as_real(variable) in letters(each))
    return sorted(found, key=sp.default_sort_key)


def _check_limit(limit: sp.Limit) -> None:
    body, variable = limit.args[:2]
    hidden = [
        each for each in body.atoms(sp.Subs) if each.has(AppliedUndef) and as_real(variable) in letters(each)
    ]
    for unknown in _unknowns_in(body, variable) + hidden:
        raise Refusal(
            f"The limit depends on {text(unknown)}, which is unknown. Put its formula in, with define."
        )
    for each in body.atoms(sp.Sum, sp.Product):
        if as_real(variable) in letters(sp.Tuple(*(end for limit in each.limits for end in limit[1:]))):
            raise Refusal("Prove a formula for the sum and take the limit of that, or write a Sum up to oo.")


def _check_range(node: sp.Expr) -> None:
    for variable, *ends in node.limits:
        if len(ends) == 1:
            raise Refusal(f"Give both ends of {text(node)}.")
        if any(end.is_infinite for end in ends) and (unknowns := _unknowns_in(node.function, variable)):
            raise Refusal(
                f"Whether {text(node)} converges depends on what {text(unknowns[0])} is. Give it finite ends."
            )


def _check_named_variable(variable: Named, body: sp.Expr) -> None:
    """Refuse ∂/∂u of an expression in which a letter of u also stands outside u."""

    def outside(node: sp.Basic) -> frozenset[sp.Basic]:
        if type(node) is type(variable) and node.arguments == variable.arguments:
            return frozenset()
        inside = (
            [node.expr]
            if isinstance(node, sp.Derivative)
            else node.args[:1]
            if isinstance(node, Named)
            else node.args
        )
        return (
            frozenset().union(*map(outside, inside)) if node.has(type(variable)) and inside else letters(node)
        )

    own = {each for each in letters(variable) if not (isinstance(each, sp.Symbol) and each.is_integer)}
    if isinstance(variable.unfolded(), AppliedUndef) and body.has(variable):
        own = {variable.unfolded().func}  # in t·P(t), P may be varied while t stands still
    if own & outside(body):
        raise Refusal(
            f"To treat {text(variable)} as a variable, write {text(body)} in terms of {text(variable)} alone."
        )


def _check_subscripts_in_names(node: sp.Expr) -> None:
    """Symbol("x_i") looks as if it varied with i, and does not."""
    indices = {each.name for each in bound_variables(node)}
    for symbol in (each for each in on_view(node.args[0]) if isinstance(each, sp.Symbol)):
        subscript = symbol.name.partition("_")[2].strip("{}")
        is_word = re.search("[a-zA-Z]{3}", subscript)  # such as the "min" of x_min
        if not is_word and (named := indices & set(subscript)):
            raise Refusal(
                f"{symbol} is one symbol, and would not vary with {min(named)} in {text(node)}. "
                f"Write IndexedBase({symbol.name.partition('_')[0]!r})[{min(named)}], or rename it."
            )


def check_unambiguous(claim: Claim) -> None:
    """A hypothesis that was read at one place may have been meant for all. Then a counterexample is none."""
    running = letters(
        sp.Tuple(*(index for each in claim.relation.atoms(sp.Sum, sp.Product) for index in each.variables))
    )
    for hypothesis in claim.given:
        relation = hypothesis.relation
        particular = letters(relation) - letters(claim.relation) - hypothesis.indices - {hypothesis.time}
        subscripts = (
            letters(sp.Tuple(*(n for each in relation.atoms(sp.Indexed) for n in each.indices))) & running
        )
        arguments = letters(sp.Tuple(*(x for each in relation.atoms(AppliedUndef) for x in each.args)))
        if doubtful := sorted(
            str(each) for each in particular & (subscripts | arguments) if isinstance(each, sp.Symbol)
        ):
            raise Refusal(
                f"{text(relation)} is read as holding for just one {doubtful[0]}, and then the claim fails. "
                "If it is meant for all, leave out any condition on a subscript other than Ne(k, j), "
                "or give the instances that you need."
            )


def check(claim: Claim) -> None:
    _check_known(claim.whole)
    for relation in claim.whole:
        _check_matrices(relation)
    for place, relation in enumerate(claim.whole):
        _check_antiderivatives(relation, is_hypothesis=place > 0)
    for node in (place.node for place in places(claim.whole)):
        if bound_variables(node):
            _check_subscripts_in_names(node)
        if isinstance(node, sp.Limit):
            _check_limit(node)
        elif isinstance(node, sp.Sum | sp.Product | sp.Integral):
            _check_range(node)
        elif isinstance(node, sp.Derivative | sp.Subs):
            for variable in node.variables:
                if isinstance(variable, Named):
                    _check_named_variable(variable, node.expr)
                elif not isinstance(variable, sp.Symbol | sp.Indexed | AppliedUndef):
                    raise Refusal(
                        f"{text(variable)} cannot be a variable. Use one of its entries, or a symbol."
                    )
