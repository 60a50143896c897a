"""The verdict on one claim, from the gate and the two witnesses."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from . import gate, prover
from .evaluator import Counterexample, Search
from .quantifiers import Claim, quantified, relations
from .time_limit import OutOfTime, time_limit
from .verdict import Decision

# How hard the evaluator looks: attempts in all, and evaluations of a node. Counts, unlike seconds,
# give the same verdict on every machine.
BEFORE_PROOF, WITHOUT_PROOF = (10, 30_000), (80, 300_000)

NO_POINT = "No values were found at which the hypotheses hold, so they may contradict each other."
FOR_ALL_T = " One about a function of t holds for all t. To speak of one moment, write Subs(..., t, t_0)."
NOT_REAL = "No values were found at which the hypotheses hold and both sides are defined and real."
CORNER = "There may be a corner where two cases meet. Leave that point out, as in given=Ne(x, 0)."


def _refuted(claim: Claim, found: Counterexample) -> Decision:
    gate.check_refutation(claim)
    return Decision("refuted", found.point, found.values)


def _undecided(remark: str = "") -> Decision:
    return Decision("undecided", remark=remark)


def _judge(claim: Claim, at: Mapping | None, is_argued: bool) -> Decision:
    gate.check_wording(claim)
    search = Search(claim, at)
    if found := search.run(*BEFORE_PROOF):
        return _refuted(claim, found)
    try:
        gate.check_ranges(claim)
        is_argued, remark = is_argued or prover.proves(claim), ""
    except gate.Refusal as refusal:
        is_argued, remark = False, str(refusal)
    except NotImplementedError as gap:
        is_argued, remark = False, f"The prover cannot handle {gap}."
    if found := search.run(*WITHOUT_PROOF, until_witnessed=is_argued):
        return _refuted(claim, found)
    if is_argued and search.is_witnessed:
        return Decision("proved")
    if remark or search.is_witnessed:
        cases = (sp.Piecewise, sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside)
        has_corner = any(each.has(*cases) for each in claim.relation.atoms(sp.Derivative))
        return _undecided(remark or CORNER * has_corner)
    if search.met_hypotheses:
        return _undecided(NOT_REAL)
    return _undecided(NO_POINT + FOR_ALL_T * any(each.time is not None for each in claim.given))


def judge(claim: Claim, at: Mapping | None = None, *, is_argued: bool = False) -> Decision:
    """Decide a claim. `at` chooses part of a counterexample.

    It is proved if it passes the gate, the prover proves it, the evaluator finds a point at which the
    hypotheses hold and both sides are real, and the evaluator finds no point at which it fails.
    `is_argued` says that the prover has proved it already, in steps.
    """
    try:
        with time_limit():
            return _judge(claim, at, is_argued)
    except gate.Refusal as refusal:
        return _undecided(str(refusal))
    except NotImplementedError as gap:
        return _undecided(f"The prover cannot handle {gap}.")
    except (ValueError, sp.PolynomialError) as error:  # such as Max of something undefined
        return _undecided(f"SymPy could not work with part of it: {' '.join(str(error).split())}")
    except OutOfTime:
        return _undecided("The search took too long. Take a smaller step.")


def decide(relation: Any, given: Any = None) -> Decision:
    """Decide a relation between real quantities, wherever both its sides are defined.

    >>> x = sp.Symbol("x", real=True)
    >>> decide(x**2 >= x, given=x >= 1).status
    'proved'
    >>> decide(x**2 >= x, given=x >= 0).status
    'refuted'
    """
    if isinstance(relation, bool) or relation is sp.true or relation is sp.false:
        return Decision("proved") if relation else Decision("refuted", {})
    claims = relations(relation)
    hypotheses = quantified(claims, given)
    decisions = [judge(Claim(claim, hypotheses)) for claim in claims]
    return min(decisions, key=lambda each: ("refuted", "undecided", "proved").index(each.status))
