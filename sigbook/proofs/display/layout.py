"""Arrange claims on the page, in no more than the width of a printed one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ..notation import Named
from ..quantifiers import Claim, Hypothesis
from ..verdict import Decision
from .provisos import SIGNS, Words, declared, for_all, phrase, provisos, stated, written
from .spacing import PAGE, aligned, prose, sentences, small, width, with_mathematics, wrapped
from .typeset import latex, text

Given = Sequence[Hypothesis]
VERDICTS = {"proved": "Proved", "refuted": "False", "undecided": "Undecided"}


class Line(NamedTuple):
    sign: str
    content: sp.Basic
    reason: str


@dataclass(frozen=True, repr=False)
class Shown:
    """A claim, ready for display. `result` is its last line. It is truthy only if it was proved."""

    result: sp.Basic
    latex: str
    text: str
    decision: Decision = Decision("proved")

    @property
    def status(self) -> str:
        return self.decision.status

    @property
    def counterexample(self) -> dict | None:
        return self.decision.counterexample

    def __bool__(self) -> bool:
        return bool(self.decision)

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"

    def _repr_mimebundle_(self, **_: object) -> tuple[dict, dict]:
        """Mark the output as the kit's own, so that the book's tests can tell it from a stray equation."""
        return {}, {"sigbook": self.status}


def _for(conditions: list[Words], room: float = PAGE, lead: str = "for ") -> tuple[list[str], str]:
    if not conditions:
        return [], ""
    rows = wrapped(rf"\text{{{lead}}} ", [each.latex for each in conditions], room)
    return rows, lead + ", ".join(each.text for each in conditions)


def _rows(statements: list[Words], claims: Sequence[sp.Rel] = ()) -> list[str]:
    """The statements on one row if they fit. Otherwise each has a row, and a single long claim has two."""
    if sum(width(each.latex) + 4 for each in statements) <= PAGE + 4:
        return [r", \qquad ".join(each.latex for each in statements)]
    if len(claims) != 1:
        return [each.latex for each in statements]
    return [latex(claims[0].lhs), rf"\quad {SIGNS[claims[0].rel_op]} {latex(claims[0].rhs)}"]


def _with_provisos(
    rows: list[str], statements: list[Words], conditions: list[Words], lead: str = "for "
) -> tuple[str, str]:
    """The LaTeX and the plain text of some rows, with the conditions beside them if there is room."""
    below, proviso = _for(conditions, lead=lead)
    if len(rows) == len(below) == 1 and width(rows[0]) + width(below[0]) + 4 <= PAGE:
        rows, below = [rf"{rows[0]} \qquad {below[0]}"], []
    whole = aligned([f"& {row}" for row in rows + below]) if len(rows + below) > 1 else rows[0]
    return whole, f"{', '.join(each.text for each in statements)}   {proviso}".strip()


def statement(claims: list[sp.Rel], given: Given) -> Shown:
    words = written(claims)
    return Shown(claims[-1], *_with_provisos(_rows(words, claims), words, provisos(claims, given)))


def definitions(equations: list[sp.Rel], given: Given) -> Shown:
    """Of the declared signs, only those of its arguments limit a definition."""
    words = [phrase(each.lhs, Words(" := ", " := "), each.rhs) for each in equations]
    arguments = sp.Tuple(
        *(part for each in equations if isinstance(each.lhs, Named) for part in each.lhs.arguments)
    )
    shown = _with_provisos(_rows(words), words, [*stated(given), *declared(arguments)])
    return Shown(equations[-1], *shown, Decision("defined"))


def suppositions(supposed: Given, given: Given) -> Shown:
    claims, (first, *others) = [each.relation for each in supposed], stated(supposed, given)
    words = [phrase("Suppose ", first), *others]
    shown = _with_provisos(_rows(words), words, provisos(claims, given), lead="with ")
    return Shown(claims[-1], *shown, Decision("supposed"))


def trial(claims: list[sp.Rel], given: Given) -> Shown:
    signs = [
        Words(rf" \overset{{?}}{{{SIGNS[each.rel_op]}}} ", f" {each.rel_op.replace('==', '=')}? ")
        for each in claims
    ]
    words = [phrase(each.lhs, sign, each.rhs) for each, sign in zip(claims, signs, strict=True)]
    return Shown(
        claims[-1], *_with_provisos(_rows(words), words, provisos(claims, given)), Decision("on trial")
    )


def chain(start: sp.Basic, lines: list[Line], given: Given) -> Shown:
    """Rows of left side, right side and reason. If they are too wide, the start and then the reasons move."""
    head = latex(start)
    rights = [f"{SIGNS[line.sign]} {latex(line.content)}" for line in lines]
    reasons = [prose(line.reason) if line.reason else "" for line in lines]
    left, right, reason = width(head), max(map(width, rights)), max(map(width, reasons))
    rows, is_beside = [], right + reason + 4 <= PAGE
    if left + right + (reason + 4) * is_beside > PAGE:
        rights = [("" if left <= right else r"\quad ") + each for each in rights]
        is_beside &= left + reason + 3 <= PAGE
        rows, head, left = [f"& {head}"], "", 0
    for place, (one, why) in enumerate(zip(rights, reasons, strict=True)):
        rows += _step(f"{'' if place else head} &{one}", why, is_beside, "")
    conditions = provisos([start, *(line.content for line in lines)], given)
    below, proviso = _for(conditions, max(right, PAGE - 8 - left - (reason + 8) * is_beside))
    plain = [f"  {line.sign.replace('==', '=')} {text(line.content)}   [{line.reason}]" for line in lines]
    whole = aligned(rows + [rf"& \quad {row}" for row in below])
    return Shown(lines[-1].content, whole, "\n".join([text(start), *plain, proviso]).strip())


def _step(row: str, why: str, is_beside: bool, indent: str) -> list[str]:
    if not why:
        return [row]
    return [rf"{row} && \quad {why}"] if is_beside else [row, rf"{indent}& \qquad {why}"]


def deduction(supposed: Hypothesis, lines: list[Line], given: Given) -> Shown:
    """Rows of relations, the first of which is supposed, and each of which follows from the one above."""
    steps, scope = [supposed.relation, *(line.content for line in lines)], for_all(supposed, given)
    leads = [r"\text{Suppose }", *[r"\Rightarrow"] * len(lines)]
    lefts = [latex(step.lhs) for step in steps]
    rights = [f"{SIGNS[step.rel_op]} {latex(step.rhs)}" for step in steps]
    reasons = [scope.latex and small(scope.latex), *(line.reason and prose(line.reason) for line in lines)]
    left, right, reason = (max(map(width, column)) for column in (lefts, rights, reasons))
    left += width(leads[0]) + 2
    rows, is_beside = [], left + right + reason + 4 <= PAGE
    for lead, one, other, why in zip(leads, lefts, rights, reasons, strict=True):
        rows += _step(f"{lead} && {one} &{other}", why, is_beside, "&& ")
    below, proviso = _for(provisos(steps, given), max(right, PAGE - 4 - left - (reason + 8) * is_beside))
    plain = [f"Suppose {text(steps[0])}   {scope.text}".strip()]
    plain += [f"  => {text(line.content)}   [{line.reason}]" for line in lines]
    whole = aligned(rows + [rf"&& & \quad {row}" for row in below])
    return Shown(steps[-1], whole, "\n".join([*plain, proviso]).strip())


def _figures(values: tuple[sp.Expr, ...]) -> list[sp.Expr]:
    """Simple numbers as they are, and others to as many digits as will tell them apart."""
    for digits in range(4, 25):
        rounded = [each if each.is_Rational and each.q <= 20 else each.evalf(digits) for each in values]
        if len({str(each.evalf(digits)) for each in values}) == len(set(values)):
            break
    return rounded


def evidence(decision: Decision) -> Words:
    """Where a claim fails, and what its two sides come to there."""
    point = sorted((decision.counterexample or {}).items(), key=lambda pair: text(pair[0]))
    short = [(variable, value.evalf(6) if value.has(sp.Float) else value) for variable, value in point]
    where = written([sp.Eq(*pair, evaluate=False) for pair in short])
    left, right = _figures(decision.values)
    sides = "he left side is ${}$ and the right side is ${}$."
    rows = wrapped(r"\text{At } ", [each.latex for each in where], PAGE) if where else []
    rows.append(prose(("t" if where else "T") + sides.format(latex(left), latex(right))))
    lead = f"At {', '.join(each.text for each in where)}, t" if where else "T"
    return Words(" \\\\\n& ".join(rows), lead + sides.replace("$", "").format(text(left), text(right)))


def verdict(claim: Claim, decision: Decision, heading: str = "") -> Shown:
    """A claim with what became of it."""
    heading = heading or VERDICTS[decision.status]
    below, proviso = _for(provisos([claim.relation], claim.given))
    rows = _rows(written([claim.relation]), [claim.relation]) + below
    title = with_mathematics(heading + ":", r"\textbf")
    rows[:1] = [rf"{title} \quad {rows[0]}"] if len(heading) + width(rows[0]) <= PAGE else [title, rows[0]]
    plain = [f"{heading}: {text(claim.relation)}   {proviso}".strip()]
    if decision.status == "refuted":
        found = evidence(decision)
        rows, plain = [*rows, found.latex], [*plain, found.text]
    elif decision.status == "undecided":
        remark = decision.remark or "Neither a proof nor a counterexample was found."
        rows, plain = [*rows, *sentences(remark)], [*plain, remark]
    return Shown(claim.relation, aligned([f"& {row}" for row in rows]), "\n".join(plain), decision)
