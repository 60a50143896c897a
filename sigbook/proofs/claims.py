"""State a claim, have it checked, and get it back typeset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from ..errors import InputError, UsageError
from . import gate
from .decision import judge
from .display import Line, Shown, layout, text
from .errors import ProofError, Refuted, Undecided
from .notation import Definition, Named
from .quantifiers import Claim, Hypothesis, established, quantified, relations
from .structure import conditions, is_antiderivative, letter_of, relation
from .verdict import Decision

SIGNS = {"=": "==", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
ADVICE = "It is neither proved nor refuted. Take a smaller step, or state a missing hypothesis in given=."


def _failure(claim: Claim, decision: Decision, what: str) -> ProofError:
    """`what` is the subject of the message, such as "The claim"."""
    error, word = (Refuted, "false") if decision.status == "refuted" else (Undecided, "undecided")
    decision = replace(decision, remark=decision.remark or ADVICE) if error is Undecided else decision
    shown = layout.verdict(claim, decision, f"{what} is {word}")
    return error(shown.text, decision, shown)


def _require(claim: Claim, what: str, *, is_argued: bool = False) -> None:
    if not (decision := judge(claim, is_argued=is_argued)):
        raise _failure(claim, decision, what)


def _require_distinct_names(lines: Sequence[sp.Basic], given: Sequence[Hypothesis]) -> None:
    """The gate sees one step at a time, but the reader sees the whole display."""
    try:
        gate.check_names(sp.Tuple(*lines, *(each.relation for each in given)))
    except gate.Refusal as refusal:
        raise Undecided(str(refusal), Decision("undecided", remark=str(refusal))) from None


def _written(value: Any) -> sp.Basic:
    if isinstance(value, bool) or value is sp.true or value is sp.false:
        raise UsageError(f"SymPy has already reduced this relation to {value}: wrap one side in keep(...)")
    try:
        return sp.sympify(value, strict=True)
    except sp.SympifyError:
        raise UsageError(f"{value!r} is not a SymPy expression or a number") from None


def _claims(left: Any, right: Any) -> list[sp.Rel]:
    if right is not None:
        return [relation(_written(left), "==", _written(right))]
    claims = relations([_written(each) for each in (left if isinstance(left, list | tuple) else [left])])
    if not claims:
        raise UsageError("there is no claim in the list")
    return claims


def prove(lhs: Any, rhs: Any = None, *, given: Any = None) -> Shown:
    """Show lhs = rhs, or a relation, or a list of relations. Raise `ProofError` unless it is proved.

    >>> p = sp.Symbol("p", real=True)
    >>> prove(p * (1 - p) > 0, given=[p > 0, p < 1])
    p*(1 - p) > 0   for 0 < p < 1
    """
    claims = _claims(lhs, rhs)
    hypotheses = quantified(claims, given)
    _require_distinct_names(claims, hypotheses)
    for claim in claims:
        _require(Claim(claim, hypotheses), "The claim")
    return layout.statement(claims, hypotheses)


def _line(step: Any, number: int) -> Line:
    if not (isinstance(step, tuple | list) and len(step) in (2, 3) and isinstance(step[-1], str)):
        raise UsageError(f'step {number} must be (expression, "reason") or ("<=", expression, "reason")')
    sign = step[0] if len(step) == 3 else "="
    if sign not in SIGNS:
        raise InputError(f"step {number} has the sign {sign!r}, which is not one of {', '.join(SIGNS)}")
    return Line(SIGNS[sign], _written(step[-2]), step[-1])


def derive(start: Any, *steps: Any, given: Any = None) -> Shown:
    """Show a chain of steps with their reasons. Raise `ProofError` at the first step that is not proved.

    A step is `(expression, reason)` or `(sign, expression, reason)`. If `start` is a relation, it is
    supposed, and each step is a relation that must follow from the one above.

    >>> x = sp.Symbol("x", real=True)
    >>> derive((1 + x) ** 2, (1 + 2 * x + x**2, "multiply out"), (">=", 1 + 2 * x, "drop a square"))
    (1 + x)^2
      = 1 + 2*x + x^2   [multiply out]
      >= 1 + 2*x   [drop a square]
    """
    start, lines = _written(start), [_line(step, number) for number, step in enumerate(steps, start=1)]
    if not lines:
        raise UsageError("a derivation needs at least one step")
    if any(line.content.is_Relational != start.is_Relational for line in lines):
        raise UsageError("the lines of a derivation must be all expressions or all relations")
    if {"<", ">"} <= {line.sign[0] for line in lines}:
        raise InputError("a chain that goes both up and down shows nothing")
    page = [start, *(line.content for line in lines)]
    hypotheses = quantified(page, given, supposed=[start] if start.is_Relational else [])
    _require_distinct_names(page, hypotheses)
    return _deduce(lines, hypotheses) if start.is_Relational else _calculate(start, lines, hypotheses)


def _deduce(lines: list[Line], premises: tuple[Hypothesis, ...]) -> Shown:
    """Each relation must be defined, and follow from the one above. The last premise is the first line."""
    *given, above = premises
    for number, line in enumerate(lines, start=1):
        claim, what = Claim(line.content, (*given, above)), f'Step {number} ("{line.reason}")'
        for need in conditions(line.content):
            _require(claim.about(need.node, need.given), f"{what} needs a condition that")
        _require(claim, what)
        above = established(line.content, premises)
    if len(lines) > 1:
        _require(Claim(lines[-1].content, premises), "The chain as a whole", is_argued=True)
    return layout.deduction(premises[-1], lines, given)


def _calculate(start: sp.Expr, lines: list[Line], given: tuple[Hypothesis, ...]) -> Shown:
    """Each expression must be equal to the one above, or on the side of it that its sign says."""
    if any(is_antiderivative(line.content) for line in lines[:-1]):
        raise InputError(
            "an indefinite integral is known only up to a constant, so it must begin or end a chain"
        )
    above = start
    for number, line in enumerate(lines, start=1):
        _require(Claim(relation(above, line.sign, line.content), given), f'Step {number} ("{line.reason}")')
        above = line.content
    if len(lines) > 1:
        signs = {line.sign for line in lines} - {"=="}
        whole = Claim(relation(start, min(signs, key=len, default="=="), above), given)
        # A step holds only where it is defined, so a middle line could hide a point at which the ends differ.
        at_ends = {need.node for need in conditions(whole.relation)}
        needs = conditions(sp.Tuple(*(line.content for line in lines[:-1])))
        has_no_gap = all(need.node in at_ends or judge(whole.about(need.node, need.given)) for need in needs)
        _require(whole, "The chain as a whole", is_argued=has_no_gap)
    return layout.chain(start, lines, given)


def refute(lhs: Any, rhs: Any = None, *, given: Any = None, at: Mapping | None = None) -> Shown:
    """Show a false claim with a counterexample, some or all of which `at` may choose.

    Raise `ProofError` if no counterexample is found.

    >>> x = sp.Symbol("x", real=True)
    >>> refute((1 + x) ** 2, 1 + x**2, at={x: 1})
    False: (1 + x)^2 = 1 + x^2
    At x = 1, the left side is 4 and the right side is 2.
    """
    claims = _claims(lhs, rhs)
    if len(claims) != 1:
        raise UsageError("refute takes one claim")
    claim = Claim(claims[0], quantified(claims, given))
    decision = judge(claim, at)
    if decision:
        raise ProofError(f"The claim cannot be refuted, because it is true: {text(claims[0])}", decision)
    if decision.status == "undecided":
        raise _failure(claim, decision, "The claim")
    return layout.verdict(claim, decision)


def check_derivative(
    f: Any, x: sp.Expr, claim: Any, *, given: Any = None, at: Mapping | None = None
) -> Shown:
    """Judge whether `claim` is the derivative of f with respect to x. The verdict is truthy only if it is.

    >>> x = sp.Symbol("x", real=True)
    >>> check_derivative(x**3, x, 3 * x, at={x: 2})
    False: d/dx (x^3) = 3*x
    At x = 2, the left side is 12 and the right side is 6.
    """
    equations = _claims(sp.Derivative(_written(f), x), claim)
    whole = Claim(equations[0], quantified(equations, given))
    decision = judge(whole, at)
    if at and decision.status != "refuted":  # the claim may fail elsewhere
        decision = judge(whole)
    return layout.verdict(whole, decision)


def _defining_equation(name: Any) -> sp.Rel:
    name = name.as_defined() if isinstance(name, Definition) else name
    if isinstance(name, Named) and not name.is_altered:
        return relation(name, "==", name.unfolded())
    if isinstance(name, sp.Eq) and letter_of(name.lhs) is not None and not name.rhs.has(name.lhs):
        return name
    raise UsageError(
        f"{name} is neither a name from define(...) nor an equation with one new letter on its left"
    )


def definition(*names: Any, given: Any = None) -> Shown:
    """Show what abbreviations stand for. An equation with one letter on its left is a definition too.

    >>> from sigbook.proofs import define
    >>> x = sp.Symbol("x", real=True)
    >>> definition(define("f", 1 - x**2, x))
    f(x) := 1 - x^2
    """
    if not names:
        raise UsageError("there is no name to show")
    equations = [_defining_equation(name) for name in names]
    return layout.definitions(equations, quantified(equations, given))


def suppose(lhs: Any, rhs: Any = None, *, given: Any = None) -> Shown:
    """Show an assumption, such as a law of growth, as it will be read when it is given as a hypothesis.

    >>> t = sp.Symbol("t", real=True)
    >>> P = sp.Function("P")(t)
    >>> suppose(sp.Derivative(P, t), P)
    Suppose d/dt P(t) = P(t) (for all t)
    """
    claims = _claims(lhs, rhs)
    hypotheses = quantified(claims, given, supposed=claims)
    return layout.suppositions(hypotheses[-len(claims) :], hypotheses[: -len(claims)])


def on_trial(lhs: Any, rhs: Any = None, *, given: Any = None) -> Shown:
    """Show a claim that is yet to be judged, with a question mark over its sign.

    >>> x = sp.Symbol("x", real=True)
    >>> on_trial((1 + x) ** 2, 1 + x**2)
    (1 + x)^2 =? 1 + x^2
    """
    claims = _claims(lhs, rhs)
    return layout.trial(claims, quantified(claims, given))
