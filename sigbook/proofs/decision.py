"""The verdict on one relation: proved, refuted or undecided."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from ..errors import InputError, UsageError
from .algebra import is_undefined
from .counterexamples import Statement, Trial, trials
from .hypotheses import Situation
from .matrices import follows, two_by_two
from .meaning import conditions, meaning
from .nodes import CORNERS, Switch, Unknown
from .patience import OutOfTime, patience
from .prover import establish
from .signs import ALLOWED, NONZERO, POSITIVE, ZERO, Signs, declared


@dataclass(frozen=True)
class Decision:
    """`status` is "proved", "refuted" or "undecided". Only "proved" is truthy.

    A refutation has a `counterexample`, from variables to exact numbers, and the two sides' `values` there.
    """

    status: str
    counterexample: dict[sp.Expr, sp.Expr] | None = None
    values: tuple[sp.Expr, ...] = field(default=(), repr=False)
    remark: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return self.status == "proved"


def relations(given: Any) -> list[sp.Rel]:
    """A flat list of relations. A True, which is what SymPy makes of an obvious one, is left out."""
    if given is None or given is True or given is sp.true:
        return []
    if isinstance(given, sp.And):
        given = sorted(given.args, key=sp.default_sort_key)
    if isinstance(given, list | tuple):
        return [relation for each in given for relation in relations(each)]
    if not isinstance(given, sp.Rel):
        raise UsageError(f"{given} is not a relation that can hold, such as x > 0 or Eq(x, y)")
    return [given]


def general_indices(claim: sp.Basic, given: list[sp.Rel]) -> frozenset[sp.Symbol]:
    """The indices that are free only as subscripts in hypotheses. These hold for all their values."""

    def loose(node: sp.Basic) -> set[sp.Basic]:
        if isinstance(node, Unknown) and not node.orders:
            return set()
        return (set().union(*map(loose, node.args)) if node.args else {node}) & node.free_symbols

    scalars = [each for each in given if not each.has(sp.MatrixSymbol)]
    sides = sp.Tuple(*(meaning(side) for each in scalars for side in each.args))
    in_claim = {meaning(symbol) for symbol in claim.free_symbols if symbol.is_Symbol}
    return frozenset(sides.free_symbols - loose(sides) - in_claim)


def _entries(left: sp.Basic, right: sp.Basic) -> list[sp.Tuple]:
    left, right = meaning(left), meaning(right)
    if not (left.is_Matrix or right.is_Matrix):
        return [sp.Tuple(left, right)]
    if getattr(left, "shape", None) != getattr(right, "shape", None):
        raise InputError("the two sides are not matrices of one shape")
    return [sp.Tuple(*pair) for pair in zip(left, right, strict=True)]


def _statements(given: list[sp.Rel]) -> list[Statement]:
    found = [(a - b, ALLOWED[each.rel_op]) for each in given for a, b in _entries(*each.args)]
    return [(gap, signs) for gap, signs in dict.fromkeys(found) if not declared(gap) <= signs]


def _functions(expression: sp.Basic) -> list[Unknown]:
    return sorted((each for each in expression.atoms(Unknown) if each.orders), key=str)


def _time(statement: Statement) -> sp.Symbol | None:
    """The t for all of which a hypothesis about functions of t holds. P(t) = 3 speaks of one moment."""
    expression, signs = statement
    functions = _functions(expression)
    times = {each.args for each in functions if each.free_symbols}
    if len(times) != 1 or len(time := times.pop()) != 1 or not time[0].is_Symbol:
        return None
    if signs == ZERO and len(functions) == 1 and not any(functions[0].orders):
        return time[0] if expression.xreplace({functions[0]: sp.Dummy()}).has(time[0]) else None
    return time[0]


def _excludes(hypotheses: list[Statement], time: sp.Symbol, moment: sp.Expr) -> bool:
    """Does a hypothesis about the time itself, such as t > 5, keep it away from this moment?"""
    bounds = [(each, signs) for each, signs in hypotheses if each.has(time) and not _functions(each)]
    return any(not declared(each.xreplace({time: moment})) <= signs | ZERO for each, signs in bounds)


def _consequences(hypotheses: list[Statement], sides: sp.Tuple) -> Iterator[Statement]:
    """Differentiate equations as often as the claim needs, and repeat hypotheses at its other times."""

    def order(expression: sp.Basic) -> int:
        return max((sum(each.orders) for each in _functions(expression)), default=0)

    needed = order(sp.Tuple(sides, *(each for each, _ in hypotheses)))
    moments = dict.fromkeys(each.args[0] for each in _functions(sides) if each.args[0].is_number)
    fixed = sp.Tuple(*(each for each, signs in hypotheses if signs == ZERO and not _functions(each)))
    for expression, signs in hypotheses:
        yield expression, signs
        if (time := _time((expression, signs))) is not None and not fixed.has(time):
            reached = (moment for moment in moments if not _excludes(hypotheses, time, moment))
            yield from ((expression.xreplace({time: moment}), signs) for moment in reached)
            for _ in range(needed - order(expression) if signs == ZERO else 0):
                expression = expression.diff(time)
                yield expression, signs


@dataclass(frozen=True)
class _Problem:
    sides: sp.Tuple
    allowed: Signs
    hypotheses: list[Statement]
    every: frozenset[sp.Symbol]

    def proves(self, sides: sp.Tuple, allowed: Signs) -> bool:
        waiting = tuple(_consequences(self.hypotheses, sides))
        return establish(Situation(sides, waiting, every=self.every), allowed)

    def tried(self, attempts: range, domain: list[Statement], at: dict) -> Iterator[Trial]:
        hypotheses = [*_consequences(self.hypotheses, self.sides), *domain]
        return trials(self.sides, hypotheses, self.every, attempts, at)

    def is_broken_by(self, trial: Trial) -> bool:
        return trial.sign is not None and trial.sign not in self.allowed

    def by_integration(self) -> bool:
        """Two smooth functions of t are equal if they agree at one time and have the same derivative."""
        gap = self.sides[0] - self.sides[1]
        functions = [each for each in _functions(gap) if len(each.args) == 1]
        ends = [end for each in gap.atoms(sp.Integral) for end in each.limits[0][1:]]
        moments = sorted({*(each.args[0] for each in functions), *ends}, key=str)
        if self.allowed != ZERO or gap.has(Switch, *CORNERS):
            return False
        for time in (each for each in moments if each.is_Symbol and each in gap.free_symbols):
            lasting = [each for each in self.hypotheses if not each[0].has(time) or _time(each) == time]
            always = _Problem(self.sides, ZERO, lasting, self.every)
            for start in (each for each in moments if each.is_Rational):
                inside = declared(start) <= declared(time) | ZERO and not _excludes(
                    self.hypotheses, time, start
                )
                if inside and always._is_smooth(gap):
                    checks = (gap.diff(time), gap.xreplace({time: start}))
                    if all(always.proves(sp.Tuple(each, 0), ZERO) for each in checks):
                        return True
        return False

    def _is_smooth(self, gap: sp.Expr) -> bool:
        needs = [(each.args[0], POSITIVE) for each in gap.atoms(sp.log)]
        for power in gap.atoms(sp.Pow):
            if not (power.exp.is_Integer and power.exp > 0):
                needs.append((power.base, NONZERO if power.exp.is_Integer else POSITIVE))
        tame = all(isinstance(each, Unknown | sp.exp | sp.log) for each in gap.atoms(sp.Function))
        return tame and all(self.proves(sp.Tuple(each, 0), signs) for each, signs in needs)

    def decision(self, domain: list[Statement], at: dict, prove: bool) -> Decision:
        slow = self.sides.has(sp.Limit, sp.Integral)
        witnessed = False
        for stage, attempts in enumerate([range(1 if slow else 3), range(1, 6) if slow else range(3, 40)]):
            for trial in self.tried(attempts, domain, at):
                if self.is_broken_by(trial):
                    point = {_as_written(variable): value for variable, value in trial.point.items()}
                    return Decision("refuted", point, trial.values)
                witnessed = True
            if stage == 0 and prove and (self.by_integration() or self.proves(self.sides, self.allowed)):
                return Decision("proved") if witnessed else self._unless_empty(domain)
        return Decision("undecided")

    def _unless_empty(self, domain: list[Statement]) -> Decision:
        if self.proves(sp.Tuple(1, 0), ZERO):
            return Decision("undecided", remark="The hypotheses contradict each other.")
        if any(self.proves(sp.Tuple(divisor, 0), ZERO) for divisor, _ in domain):
            return Decision("undecided", remark="It divides by zero.")
        return Decision("proved")


def _as_written(variable: sp.Expr) -> sp.Expr:
    if not isinstance(variable, Unknown):
        return variable
    if not variable.orders:
        return sp.IndexedBase(variable.label)[variable.args]
    return sp.Function(variable.label + "'" * sum(variable.orders))(*variable.args)


def is_antiderivative(expression: sp.Basic) -> bool:
    return isinstance(expression, sp.Integral) and len(expression.limits[-1]) == 1


def judge(relation: sp.Rel, given: list[sp.Rel], every: frozenset, at: Mapping | None = None) -> Decision:
    """Decide one relation. `every` holds the general indices, and `at` any part of a counterexample."""
    try:
        with patience():
            if sp.Tuple(relation, *given).has(sp.MatrixSymbol):
                return _judge_matrices(relation, given)
            return _judge_entries(relation, given, every, at or {}, prove=True)
    except NotImplementedError as gap:
        return Decision("undecided", remark=f"Not supported: {gap}.")
    except OutOfTime:
        return Decision("undecided", remark="The search took too long. Take a smaller step.")


def _judge_entries(
    relation: sp.Rel, given: list[sp.Rel], every: frozenset, at: Mapping, prove: bool
) -> Decision:
    """Decide a relation between scalars or explicit matrices. With prove=False, only try to refute it."""
    left, right = relation.args
    integrals = [side for side in relation.args if is_antiderivative(side)]
    if integrals and relation.rel_op == "==":
        left, right = (sp.Derivative(side, integrals[0].limits[-1][0]) for side in relation.args)
    hypotheses = _statements([*given, *(each for one in given for each in conditions(one))])
    domain = _statements([each for each in conditions(relation) if each.rel_op == "!="])
    chosen = {meaning(key): meaning(sp.sympify(value)) for key, value in at.items()}
    verdict = Decision("proved")
    for sides in _entries(left, right):
        if {sp.nan, sp.zoo} & set(sides) or any(is_undefined(each) for each, _ in hypotheses):
            return Decision("undecided", remark="Part of it is undefined.")
        decision = _Problem(sides, ALLOWED[relation.rel_op], hypotheses, every).decision(
            domain, chosen, prove
        )
        if decision.status == "refuted":
            return decision
        verdict = verdict and decision
    return verdict


def _judge_matrices(relation: sp.Rel, given: list[sp.Rel]) -> Decision:
    scalars = [each for each in given if not each.has(sp.MatrixSymbol)]
    if not relation.has(sp.MatrixSymbol):
        return Decision("proved") if judge(relation, scalars, frozenset()) else Decision("undecided")

    def is_nonzero(value: sp.Expr) -> bool:
        return bool(judge(sp.Ne(value, 0, evaluate=False), scalars, frozenset()))

    equations = [each for each in given if each.rel_op == "==" and each not in scalars]
    if relation.rel_op == "==" and follows(relation, equations, is_nonzero):
        return Decision("proved")
    small, *hypotheses = two_by_two([relation, *given])
    decision = _judge_entries(small, hypotheses, frozenset(), {}, prove=False)
    return decision if decision.status == "refuted" else Decision("undecided")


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
    claims, hypotheses = relations(relation), relations(given)
    every = general_indices(sp.Tuple(*claims), hypotheses)
    decisions = [judge(claim, hypotheses, every) for claim in claims]
    return min(decisions, key=lambda each: ("refuted", "undecided", "proved").index(each.status))
