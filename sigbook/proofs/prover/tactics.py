"""Try to establish that the difference of two sides takes only the allowed signs."""

from dataclasses import replace
from itertools import islice

import sympy as sp

from .calculus import evaluated, is_unfinished
from .hypotheses import Contradiction, Situation
from .nodes import Switch, Total, Unknown, chosen, fresh_index, tests_of, with_switches
from .normal_form import factors, is_undefined, is_zero, normal
from .ranges import recut
from .signs import NEGATIVE, POSITIVE, REAL, ZERO, Facts, Signs
from .sums import collected, merged

INFINITIES = (sp.oo, -sp.oo)


def establish(situation: Situation, allowed: Signs) -> bool:
    """True means proved, and False only that no proof was found."""
    try:
        situation = situation.settled()
        if 0 in allowed and any(_is_multiple(situation, equation) for equation, _ in situation.waiting):
            return True
        if _outright(replace(situation, waiting=()), allowed):
            return True
        ways = islice(situation.solutions(), 4) if situation.waiting else ()
        return any(establish(way, allowed) for way in ways)
    except Contradiction:
        return True  # this case does not arise


def establish_by_cutting(situation: Situation, allowed: Signs) -> bool:
    """Try again with the sums cut into pieces of equal ranges, as an induction step needs."""
    try:
        situation = situation.settled()
    except Contradiction:
        return True
    expressions, signs = zip((situation.sides, ZERO), *situation.waiting, *situation.facts.known, strict=True)
    whole = normal(sp.Tuple(*expressions))
    for sides, *hypotheses in recut(whole, situation.facts.within):
        waiting = tuple(zip(hypotheses, signs[1:], strict=True))
        if establish(replace(situation, sides=sides, waiting=waiting, facts=Facts()), allowed):
            return True
    return False


def _is_multiple(situation: Situation, equation: sp.Expr) -> bool:
    """Is the claim this equation, multiplied by something finite? Most steps between equations are."""
    gap, equation = normal(situation.sides[0] - situation.sides[1]), normal(equation)
    if equation == 0 or is_undefined(gap) or is_unfinished(situation.sides):
        return False
    ratios = [gap / equation]
    for low, high in sorted({each.args[2:] for each in equation.atoms(Total)}, key=str):
        if (high - low).is_nonnegative:
            index = fresh_index(low)
            ratios.append(merged(gap, low, high, index) / merged(equation, low, high, index))
    for ratio in ratios:
        parts = factors(ratio)
        if any(base.has(sp.Dummy) or is_undefined(base) for base, _ in parts):
            continue  # the ratio varies from term to term
        if all(power > 0 or 0 not in situation.facts.signs(base, 0) for base, power in parts):
            return True
    return False


def _outright(situation: Situation, allowed: Signs) -> bool:
    facts = situation.facts
    left, right = (evaluated(side, facts) for side in situation.sides)
    if is_unfinished(sp.Tuple(left, right)):  # it may be possible to finish in each of the claim's cases
        return _case_by_case(situation, with_switches(situation.sides), allowed)
    if left in INFINITIES or right in INFINITIES:
        return left == right and 0 in allowed
    gap = normal(with_switches(normal(left - right)))
    if _by_algebra(gap, facts, allowed):
        return True
    if gap.has(Total):
        collapses = gap.has(sp.KroneckerDelta)  # then the sums seldom agree term by term
        if not collapses and _term_by_term(situation, gap, allowed):
            return True
        whole, gap = gap, collected(gap, facts.within)
        if _by_algebra(gap, facts, allowed) or _term_by_term(situation, gap, allowed):
            return True
        if collapses and _term_by_term(situation, whole, allowed):
            return True
    return _case_by_case(situation, sp.Tuple(gap, 0), allowed) or (0 in allowed and _by_sympy(gap))


def _by_algebra(gap: sp.Expr, facts: Facts, allowed: Signs) -> bool:
    if is_zero(gap):
        return 0 in allowed
    if allowed == ZERO:
        return any(signs == ZERO for _, signs in facts.known) and facts.signs(gap, 0) == ZERO
    return facts.signs(gap) <= allowed


def _term_by_term(situation: Situation, gap: sp.Expr, allowed: Signs) -> bool:
    """Write the whole difference as one sum, and establish the claim for its general term."""
    if not allowed <= REAL:
        return False
    for low, high in sorted({each.args[2:] for each in gap.atoms(Total)}, key=str):
        index = fresh_index(low)
        term = merged(gap, low, high, index)
        if term.has(index) and situation.facts.signs(high - low, 1) <= POSITIVE | ZERO:
            facts = situation.facts.including(high - index, POSITIVE | ZERO)
            inner = replace(situation, sides=sp.Tuple(term, 0), facts=facts, changes=situation.changes + 15)
            for fact, signs in situation.facts.known:
                if len(general := fact.free_symbols & situation.every) == 1:
                    inner = inner.assuming(fact.xreplace({general.pop(): index}), signs)
            if situation.changes < 30 and establish(inner, allowed):
                return True
    return False


def _case_by_case(situation: Situation, sides: sp.Tuple, allowed: Signs) -> bool:
    """Take the cases of one Kronecker delta, absolute value or piecewise function in turn."""
    sides = sides.replace(sp.KroneckerDelta, lambda i, j: _as_switch(i, j, sides.free_symbols))
    if not (tests := tests_of(sides)):
        return sides == sp.Tuple(0, 0) and 0 in allowed
    test = tests[0]
    if not situation.facts.signs(test) <= REAL:
        return False
    for place, signs in enumerate((NEGATIVE, ZERO, POSITIVE), start=1):
        if signs & situation.facts.signs(test):
            case = replace(situation, sides=chosen(sides, test, place)).assuming(test, signs)
            if not establish(case, allowed):
                return False
    return True


def _as_switch(i: sp.Expr, j: sp.Expr, free: set) -> sp.Expr:
    return Switch(i - j, 0, 1, 0) if (i - j).free_symbols <= free else sp.KroneckerDelta(i, j)


def _by_sympy(gap: sp.Expr) -> bool:
    """SymPy's `simplify` is the last resort, for functions and sums that the normal form does not know."""
    kinds = {type(each) for each in gap.atoms(sp.Function)} - {sp.exp, sp.log}
    if not kinds or gap.has(Unknown, Switch, sp.Limit, sp.Integral, sp.Sum) or is_undefined(gap):
        return False
    summed = gap.replace(Total, lambda term, *limits: sp.Sum(term, limits).doit())
    return sp.count_ops(summed) < 80 and sp.simplify(summed) == 0
