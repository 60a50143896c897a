"""State a claim, have it checked, and get it back typeset."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from ..errors import InputError, UsageError
from . import layout
from .decision import Decision, general_indices, is_antiderivative, judge, relations
from .layout import Line, Shown
from .meaning import conditions
from .notation import Definition
from .typeset import text

SIGNS = {"=": "==", "<": "<", "<=": "<=", ">": ">", ">=": ">="}


class ProofError(AssertionError):
    """A claim was not established. `decision` holds the verdict."""

    def __init__(self, message: str, decision: Decision) -> None:
        super().__init__(message)
        self.decision = decision


class Refuted(ProofError):
    """There is a counterexample."""


class Undecided(ProofError):
    """Neither a proof nor a counterexample was found."""


def _require(decision: Decision, what: str, claim: sp.Rel) -> None:
    if decision.status == "refuted":
        raise Refuted(f"{what} is false: {text(claim)}\n{layout.evidence(decision).text}", decision)
    if decision.status == "undecided":
        advice = decision.remark or "Take a smaller step, or state a missing hypothesis in given=."
        raise Undecided(f"{what} is undecided, neither proved nor refuted: {text(claim)}\n{advice}", decision)


def _written(value: Any) -> sp.Basic:
    if isinstance(value, bool) or value is sp.true or value is sp.false:
        raise UsageError(f"SymPy has already reduced this relation to {value}: wrap one side in keep(...)")
    return sp.sympify(value, strict=True)


def _relation(left: sp.Basic, sign: str, right: sp.Basic) -> sp.Rel:
    return sp.Rel(left, right, sign, evaluate=False)


def _claims(left: Any, right: Any) -> list[sp.Rel]:
    if right is not None:
        return [_relation(_written(left), "==", _written(right))]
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
    claims, hypotheses = _claims(lhs, rhs), relations(given)
    every = general_indices(sp.Tuple(*claims), hypotheses)
    for claim in claims:
        _require(judge(claim, hypotheses, every), "The claim", claim)
    return layout.statement(claims, hypotheses, every)


def _line(step: Any, number: int) -> Line:
    if not (isinstance(step, tuple | list) and len(step) in (2, 3) and isinstance(step[-1], str)):
        raise UsageError(f'step {number} must be (expression, "reason") or ("<=", expression, "reason")')
    sign = step[0] if len(step) == 3 else "="
    if sign not in SIGNS:
        raise InputError(f"step {number} has the sign {sign!r}, which is not one of {', '.join(SIGNS)}")
    return Line(SIGNS[sign], _written(step[-2]), step[-1])


def derive(start: Any, *steps: Any, given: Any = None) -> Shown:
    """Show a chain of steps with their reasons. Raise `ProofError` at the first step that is not proved.

    A step is `(expression, reason)` or `(sign, expression, reason)`. If `start` is a relation, it is assumed,
    and each step is a relation that must follow from the one above.

    >>> x = sp.Symbol("x", real=True)
    >>> derive((1 + x) ** 2, (1 + 2 * x + x**2, "multiply out"), (">=", 1 + 2 * x, "drop a square"))
    (1 + x)^2
      = 1 + 2*x + x^2   [multiply out]
      >= 1 + 2*x   [drop a square]
    """
    start, hypotheses = _written(start), relations(given)
    lines = [_line(step, number) for number, step in enumerate(steps, start=1)]
    if not lines:
        raise UsageError("a derivation needs at least one step")
    if any(line.content.is_Relational != start.is_Relational for line in lines):
        raise UsageError("the lines of a derivation must be all expressions or all relations")
    signs = {line.sign[0] for line in lines}
    if {"<", ">"} <= signs:
        raise InputError("a chain that goes both up and down shows nothing")
    every = general_indices(sp.Tuple(start, *(line.content for line in lines)), hypotheses)

    above = start
    for number, line in enumerate(lines, start=1):
        what = f'Step {number} ("{line.reason}")'
        if start.is_Relational:
            for needed in [*dict.fromkeys(conditions(line.content)), line.content]:
                which = what if needed is line.content else f"{what} needs a condition that"
                _require(judge(needed, [*hypotheses, above], every), which, needed)
        else:
            claim = _relation(above, line.sign, line.content)
            _require(judge(claim, hypotheses, every), what, claim)
        above = line.content
    if not start.is_Relational and len(lines) > 1:
        _require_ends_to_agree(start, lines, hypotheses, every)
    return layout.chain(start, lines, hypotheses, every)


def _require_ends_to_agree(start: sp.Expr, lines: list[Line], given: list[sp.Rel], every: frozenset) -> None:
    """A step holds only where it is defined, so a middle line could hide a point at which the ends differ."""
    if any(is_antiderivative(line.content) for line in lines[:-1]):
        raise InputError(
            "an indefinite integral is known only up to a constant, so it must begin or end a chain"
        )
    ends = sp.Tuple(start, lines[-1].content)
    middle = {each for line in lines[:-1] for each in conditions(line.content)} - set(conditions(ends))
    if any(not judge(each, given, every) for each in middle):
        sign = next((line.sign[0] + "=" for line in lines if line.sign != "=="), "==")
        claim = _relation(start, sign, lines[-1].content)
        _require(judge(claim, given, every), "The chain as a whole", claim)


def refute(lhs: Any, rhs: Any = None, *, given: Any = None, at: Mapping | None = None) -> Shown:
    """Show a false claim with a counterexample, some or all of which `at` may choose.

    Raise `ProofError` if no counterexample is found.

    >>> x = sp.Symbol("x", real=True)
    >>> refute((1 + x) ** 2, 1 + x**2, at={x: 1})
    False: (1 + x)^2 = 1 + x^2
    At x = 1, the left side is 4 and the right side is 2.
    """
    claims, hypotheses = _claims(lhs, rhs), relations(given)
    if len(claims) != 1:
        raise UsageError("refute takes one claim")
    every = general_indices(claims[0], hypotheses)
    decision = judge(claims[0], hypotheses, every, at)
    if decision:
        raise ProofError(f"The claim cannot be refuted, because it is true: {text(claims[0])}", decision)
    if decision.status == "undecided":
        _require(decision, "The claim", claims[0])
    return layout.verdict(claims[0], hypotheses, every, decision)


def check_derivative(
    f: Any, x: sp.Expr, claim: Any, *, given: Any = None, at: Mapping | None = None
) -> Shown:
    """Judge whether `claim` is the derivative of f with respect to x. The verdict is truthy only if it is.

    >>> x = sp.Symbol("x", real=True)
    >>> check_derivative(x**3, x, 3 * x, at={x: 2})
    False: d/dx x^3 = 3*x
    At x = 2, the left side is 12 and the right side is 6.
    """
    relation, hypotheses = _claims(sp.Derivative(_written(f), x), claim)[0], relations(given)
    every = general_indices(relation, hypotheses)
    decision = judge(relation, hypotheses, every, at)
    if at and decision.status == "undecided":
        decision = judge(relation, hypotheses, every)
    return layout.verdict(relation, hypotheses, every, decision)


def definition(*names: Any, given: Any = None) -> Shown:
    """Show what abbreviations stand for. An equation with one letter on its left counts as one too."""
    equations = []
    for name in names:
        if isinstance(name, Definition):
            name = name._use(name.indices, name.arguments)
        equations.append(name if isinstance(name, sp.Eq) else _relation(name, "==", name.unfolded()))
    return layout.unproved(equations, relations(given), frozenset(), "definition")


def suppose(lhs: Any, rhs: Any = None, *, given: Any = None) -> Shown:
    """Show an assumption, such as a law of growth, after the word "Suppose"."""
    return layout.unproved(_claims(lhs, rhs), relations(given), frozenset(), "supposition")


def on_trial(lhs: Any, rhs: Any = None, *, given: Any = None) -> Shown:
    """Show a claim that is yet to be judged, with a question mark over its sign."""
    return layout.unproved(_claims(lhs, rhs), relations(given), frozenset(), "on trial")
