"""Arrange checked claims on the page, in no more than the width of a printed one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from .decision import Decision, is_antiderivative
from .nodes import declared_sign
from .typeset import latex, text

PAGE = 66  # about 14 cm, in the widths of an average symbol
SIGNS = {"==": "=", "!=": r"\neq", "<": "<", "<=": r"\leq", ">": ">", ">=": r"\geq"}
DECLARED = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<=", "nonzero": "!="}


class Line(NamedTuple):
    sign: str
    content: sp.Basic
    reason: str


class Words(NamedTuple):
    latex: str
    text: str


@dataclass(frozen=True, repr=False)
class Shown:
    """A checked claim, ready for display. `result` is its last line. It is truthy only if it was proved."""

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


def width(written: str) -> float:
    """Estimate the width of some LaTeX, by reducing its innermost groups to runs of x."""
    written = re.sub(r"\\text\{([^{}]*)\}", lambda match: "x" * round(0.75 * len(match[1])), written)
    written = re.sub(
        r"\\begin\{(\w+)\}(.*?)\\end\{\1\}", lambda m: max(m[2].split(r"\\"), key=width), written
    )
    written = re.sub(r"\\(left|right|scriptstyle|operatorname|mathrm|,)| ", "", written)
    written = re.sub(r"\\(log|exp|lim|tanh|sum|quad)|[-+=<>&]", "xx", written)
    written = re.sub(r"\\(?!frac)[a-zA-Z]+", "x", written)
    while True:
        shorter = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", lambda m: max(m[1], m[2], key=len) + "x", written)
        if shorter == written:
            shorter = re.sub(r"[_^]\{([^{}]*)\}", lambda match: "x" * round(0.6 * len(match[1])), written)
        if shorter == written:
            shorter = re.sub(r"(?<![}_^])(?<!\\frac)\{([^{}]*)\}", r"\1", written)
        if shorter == written:
            return len(written)
        written = shorter


def _small(written: str) -> str:
    """Small type. It has no space around relations and signs, so we put that back."""
    pieces = re.split(r"(\\text\{[^{}]*\})", written)
    pieces[::2] = [re.sub(r" ([-+=<>]|\\[lgn]eq?) ", r"\\,\1\\,", piece) for piece in pieces[::2]]
    return rf"{{\scriptstyle {''.join(pieces)}}}"


def _prose(words: str) -> str:
    """Words, with any $mathematics$ among them, in small type."""
    pieces = words.split("$")
    pieces[::2] = [rf"\text{{{piece}}}" if piece else "" for piece in pieces[::2]]
    return _small("".join(pieces))


def _aligned(rows: list[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def _relations(claims: list[sp.Rel], every: frozenset = frozenset()) -> list[Words]:
    """Write relations, with x > a followed by x < b as a < x < b."""
    runs: list[list] = []
    for claim in claims:
        run, last = [claim.lhs, claim.rel_op, claim.rhs], runs[-1] if runs else []
        if len(last) == 3 and last[0] == claim.lhs and last[1][0] + claim.rel_op[0] == "><":
            runs[-1] = [last[2], last[1].replace(">", "<"), *run]
        else:
            runs.append(run)
    written = []
    for run in runs:
        typeset = " ".join(SIGNS[part] if n % 2 else latex(part) for n, part in enumerate(run))
        plain = " ".join(part.replace("==", "=") if n % 2 else text(part) for n, part in enumerate(run))
        if general := sorted(every & sp.Tuple(*run[::2]).free_symbols, key=str):
            typeset += rf"\text{{ (all }}{', '.join(map(latex, general))}\text{{)}}"
            plain += f" (all {', '.join(map(text, general))})"
        written.append(Words(typeset, plain))
    return written


def _provisos(content: sp.Basic, given: list[sp.Rel], every: frozenset) -> list[Words]:
    """The hypotheses: those given, and the signs with which variables were declared."""
    whole = sp.Tuple(content, *given)
    variables = {each for each in whole.free_symbols if each.is_Symbol and not each.is_integer}
    variables |= whole.atoms(AppliedUndef) | {each.base.label for each in whole.atoms(sp.Indexed)}
    signed = sorted((each for each in variables if declared_sign(each) in DECLARED), key=text)
    declared = [sp.Rel(each, 0, DECLARED[declared_sign(each)], evaluate=False) for each in signed]
    return _relations(given, every) + _relations(declared)


def _wrapped(lead: str, items: list[str], room: float) -> list[str]:
    """Rows of small type that list the items."""
    rows = [lead]
    for place, item in enumerate(items):
        if place and 0.85 * width(rows[-1] + item) > room:
            rows.append("")
        rows[-1] += item + (r",\quad " if place + 1 < len(items) else "")
    return [_small(row.strip()) for row in rows]


def _for(provisos: list[Words], room: float = PAGE) -> tuple[list[str], str]:
    if not provisos:
        return [], ""
    rows = _wrapped(r"\text{for } ", [each.latex for each in provisos], room)
    return rows, "for " + ", ".join(each.text for each in provisos)


def _rows(claims: list[sp.Rel]) -> list[str]:
    """The claims on one row if they fit. Otherwise each has a row, or two."""
    written = [each.latex for each in _relations(claims)]
    if sum(width(each) + 4 for each in written) <= PAGE + 4:
        return [r", \qquad ".join(written)]
    if len(claims) > 1:
        return written
    return [latex(claims[0].lhs), rf"\quad {SIGNS[claims[0].rel_op]} {latex(claims[0].rhs)}"]


def _up_to_a_constant(*sides: sp.Basic) -> list[Words]:
    words = "some constant of integration"
    return [Words(rf"\text{{{words}}}", words)] if any(map(is_antiderivative, sides)) else []


def statement(claims: list[sp.Rel], given: list[sp.Rel], every: frozenset) -> Shown:
    sides = [side for claim in claims for side in claim.args]
    small, proviso = _for(_provisos(sp.Tuple(*claims), given, every) + _up_to_a_constant(*sides))
    rows = _rows(claims) + small
    if len(rows) == 2 and small and width(rows[0]) + width(rows[1]) + 4 <= PAGE:
        rows = [r" \qquad ".join(rows)]
    written = rows[0] if len(rows) == 1 else _aligned([f"& {row}" for row in rows])
    plain = ", ".join(each.text for each in _relations(claims))
    return Shown(claims[-1], written, f"{plain}   {proviso}".strip())


def chain(start: sp.Basic, lines: list[Line], given: list[sp.Rel], every: frozenset) -> Shown:
    """Rows of left side, right side and reason. If they are too wide, the start and then the reasons move."""
    if start.is_Relational:
        steps = [Line("", start, ""), *lines]
        lefts = [latex(step.content.lhs) for step in steps]
        rights = [f"{SIGNS[step.content.rel_op]} {latex(step.content.rhs)}" for step in steps]
    else:
        steps = lines
        lefts = [latex(start)] + [""] * (len(lines) - 1)
        rights = [f"{SIGNS[step.sign]} {latex(step.content)}" for step in steps]
    reasons = [_prose(step.reason) if step.reason else "" for step in steps]
    left, right, reason = (max(map(width, column)) for column in (lefts, rights, reasons))

    rows = []
    beside = right + reason + 4 + (left + 4 if start.is_Relational else 0) <= PAGE
    if not start.is_Relational and left + right + (reason + 4) * beside > PAGE:
        reach = "" if left <= right else r"\quad "
        rows, lefts[0], left = [f"& {lefts[0]}"], "", 0
        rights = [reach + each for each in rights]
        beside &= width(rows[0]) + reason + 2 <= PAGE
    arrow, blank = (r"\Rightarrow && ", "&& ") if start.is_Relational else ("", "")
    for n, (one, other, why) in enumerate(zip(lefts, rights, reasons, strict=True)):
        rows.append(
            f"{arrow if n else blank}{one} &{other}" + (rf" && \quad {why}" if why and beside else "")
        )
        rows += [rf"{blank}& \qquad {why}"] if why and not beside else []
    content = sp.Tuple(start, *(line.content for line in lines))
    provisos = _provisos(content, given, every) + _up_to_a_constant(start, lines[-1].content)
    small, proviso = _for(provisos, max(right, PAGE - 8 - left - (reason + 8) * beside))
    rows += [rf"{blank}& \quad {row}" for row in small]

    signs = ["=>" if start.is_Relational else line.sign.replace("==", "=") for line in lines]
    plain = [
        f"  {sign} {text(line.content)}   [{line.reason}]" for sign, line in zip(signs, lines, strict=True)
    ]
    return Shown(lines[-1].content, _aligned(rows), "\n".join([text(start), *plain, proviso]).strip())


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
    where = _relations([sp.Eq(variable, value, evaluate=False) for variable, value in point])
    left, right = _figures(decision.values)
    sides = "he left side is ${}$ and the right side is ${}$."
    rows = _wrapped(r"\text{At } ", [each.latex for each in where], PAGE) if where else []
    rows.append(_prose(("t" if where else "T") + sides.format(latex(left), latex(right))))
    lead = f"At {', '.join(each.text for each in where)}, t" if where else "T"
    return Words(" \\\\\n& ".join(rows), lead + sides.replace("$", "").format(text(left), text(right)))


def verdict(claim: sp.Rel, given: list[sp.Rel], every: frozenset, decision: Decision) -> Shown:
    word = {"proved": "Proved", "refuted": "False", "undecided": "Undecided"}[decision.status]
    small, proviso = _for(_provisos(claim, given, every))
    rows = _rows([claim]) + small
    rows[0] = rf"\textbf{{{word}:}} \quad {rows[0]}"
    plain = [f"{word}: {text(claim)}   {proviso}".strip()]
    if decision.status != "proved":
        unsure = decision.remark or "Neither a proof nor a counterexample was found."
        note = evidence(decision) if decision.status == "refuted" else Words(_prose(unsure), unsure)
        rows, plain = [*rows, note.latex], [*plain, note.text]
    return Shown(claim, _aligned([f"& {row}" for row in rows]), "\n".join(plain), decision)


def unproved(claims: list[sp.Rel], given: list[sp.Rel], every: frozenset, kind: str) -> Shown:
    """A "definition", a "supposition" or a claim "on trial", each marked so that it looks like no result."""
    written, plain = [], []
    for claim in claims:
        sign, plain_sign = SIGNS[claim.rel_op], claim.rel_op.replace("==", "=")
        if kind == "definition":
            sign = plain_sign = ":="
        elif kind == "on trial":
            sign, plain_sign = rf"\overset{{?}}{{{sign}}}", plain_sign + "?"
        written.append(f"{latex(claim.lhs)} {sign} {latex(claim.rhs)}")
        plain.append(f"{text(claim.lhs)} {plain_sign} {text(claim.rhs)}")
    lead = "Suppose " if kind == "supposition" else ""
    written[0] = (rf"\text{{{lead}}}" if lead else "") + written[0]
    fits = sum(width(each) + 4 for each in written) <= PAGE + 4
    small, proviso = _for(_provisos(sp.Tuple(*claims), given, every))
    rows = ([r", \qquad ".join(written)] if fits else written) + small
    whole = rows[0] if len(rows) == 1 else _aligned([f"& {row}" for row in rows])
    return Shown(claims[-1], whole, f"{lead}{', '.join(plain)}   {proviso}".strip(), Decision(kind))
