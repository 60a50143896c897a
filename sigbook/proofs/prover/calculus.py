"""Work out the limits, definite integrals and infinite series in an expression.

SymPy does the integrals and series. It tends to assume that an integrand has no pole and that a series
converges, so we accept its answer only after checking those things.
"""

import sympy as sp

from .limits import at_infinity
from .nodes import Switch, Unknown
from .normal_form import is_zero, normal, terms
from .signs import POSITIVE, Facts


def evaluated(expression: sp.Expr, facts: Facts) -> sp.Expr:
    """Work out what can be trusted, and leave the rest as it is."""

    if isinstance(expression, sp.Limit):
        return _limit(expression, facts)
    if not expression.has(sp.Limit, sp.Integral, sp.Sum):
        return expression
    node = expression.func(*(evaluated(part, facts) for part in expression.args))
    if not isinstance(node, sp.Integral | sp.Sum) or len(node.limits[0]) < 3 or node.has(Switch):
        return node
    if isinstance(node, sp.Sum):
        return _series(node, facts)
    if not is_continuous(node, facts):
        return node
    varying = any(each.has(*node.variables) for each in node.atoms(Unknown))
    return _linear_integral(node) if varying else _without_exp(node).doit()


def is_continuous(integral: sp.Integral, facts: Facts) -> bool:
    """Is the integrand free of poles and branch points strictly between the ends?"""
    integrand = integral.function
    for variable, low, high in integral.limits:
        w = sp.Dummy("w", positive=True)
        if bool(low.is_infinite) != bool(high.is_infinite):
            end, way = (high, low) if low.is_infinite else (low, high)
            integrand = integrand.xreplace({variable: end + sp.sign(way) * w})
        elif not low.is_infinite:
            integrand = integrand.xreplace({variable: (low * w + high) / (1 + w)})
    for part in integrand.atoms(sp.Pow, sp.log):
        if part.free_symbols <= integral.free_symbols or (
            part.is_Pow and part.exp.is_Integer and part.exp > 0
        ):
            continue
        signs = facts.signs(normal(part.args[0]))
        if not (0 not in signs if part.is_Pow and part.exp.is_Integer else signs == POSITIVE):
            return False
    return not integrand.has(sp.tan, sp.cot, sp.sec, sp.csc, sp.coth, sp.csch)


def _linear_integral(integral: sp.Integral) -> sp.Expr:
    """Integrate term by term, leaving the terms with an unknown function. The range must be finite."""
    (variable, *ends), *outer = integral.limits
    if outer or any(end.is_infinite for end in ends):
        return integral
    parts = (term.as_independent(variable, as_Add=False) for term in terms(normal(integral.function)))
    pieces = [(constant, sp.Integral(varying, (variable, *ends))) for constant, varying in parts]
    return sp.Add(*(constant * (piece if piece.has(Unknown) else piece.doit()) for constant, piece in pieces))


def _without_exp(integral: sp.Integral) -> sp.Expr:
    """Substitute w = e^(±t), where that takes an exponential out of an exponent."""
    (t, low, high), *outer = integral.limits
    w = sp.Dummy("w", positive=True)
    for sign in (1, -1) if not outer else ():
        if any(each.exp.has(sp.exp(sign * t)) for each in normal(integral.function).atoms(sp.exp)):
            changed = normal(integral.function.xreplace({t: sign * sp.log(w)}) / w)
            ends = (sp.exp(sign * low), sp.exp(sign * high))
            return sp.Integral(changed, (w, *ends[::sign]))
    return integral


def _series(series: sp.Sum, facts: Facts) -> sp.Expr:
    """SymPy's value for an infinite series, if the condition for its convergence can be established."""
    (index, low, high), *outer = series.limits
    if series.has(Unknown) or outer:
        return series
    stand_in = sp.Dummy("q")
    bases = [each for each in series.function.atoms(sp.exp, sp.Pow) if each.exp.has(index)]
    powers = {each: normal(each.subs(index, index + 1) / each) for each in bases}
    if len(powers) != 1 or (common := next(iter(powers.values()))).has(index):
        return series.doit()
    term = series.function.xreplace({each: each.subs(index, 0) * stand_in**index for each in powers})
    value = sp.piecewise_fold(sp.Sum(term, (index, low, high)).doit())
    converges = isinstance(value, sp.Piecewise) and value.args[0].cond == (abs(stand_in) < 1)
    if converges and any(facts.signs(normal(1 - each)) == POSITIVE for each in (common**2, abs(common))):
        return value.args[0].expr.xreplace({stand_in: common})
    return series.doit()


def _limit(limit: sp.Limit, facts: Facts) -> sp.Expr:
    """Write the variable so that it nears its point as w grows, from each side that is asked for."""
    body, variable, point, side = limit.args
    w = sp.Symbol(f"#w{len(limit.atoms(sp.Limit))}", positive=True)
    places = (
        [sp.sign(point) * w]
        if point.is_infinite
        else [point + {"+": 1, "-": -1}[way] / w for way in str(side)]
    )
    one, *others = (
        at_infinity(evaluated(body.xreplace({variable: place}), facts), w, facts) for place in places
    )
    agree = one is not None and all(
        other == one or (other is not None and is_zero(normal(one - other))) for other in others
    )
    return one if agree else limit


def is_unfinished(expression: sp.Basic) -> bool:
    """Does it still hold a limit, or an integral or a series without end? That may not exist."""
    endless = (
        each
        for each in expression.atoms(sp.Integral, sp.Sum, sp.Product)
        if sp.Tuple(*each.limits).has(sp.oo, -sp.oo)
    )
    return expression.has(sp.Limit) or any(True for _ in endless)
