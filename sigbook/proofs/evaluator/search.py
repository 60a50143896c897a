"""Try a claim at many points: is there one that meets its hypotheses, and is there one that breaks it?"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from ..quantifiers import Claim
from ..structure import as_real, derivative_order, is_antiderivative, relation
from .arithmetic import Record, digits_needed
from .attempt import Attempt, OutOfWork
from .calculus import FINE, ROUGH, Undefined, mp
from .conditions import Condition, certain_signs
from .points import SIGNED, SIMPLE, SMALL, UNROUND, WIDE, Point, Slot
from .reporting import described, readable

# Attempts take these in turn. There are 7 and 5 of them, and 8 pools, so that every mixture comes up.
COUNTS = [[2], [1, 2, 3], [1, 2], [2, 3], [-2, -1, 0, 1, 2], [1, 2, 3, 4], [1, 2, 3, 4, 5]]
DEGREES = [9, 9, 1, 9, 0]  # the most for an unknown function: a line or a constant meets many a hypothesis


@dataclass(frozen=True)
class Counterexample:
    point: dict[sp.Expr, sp.Expr]
    values: tuple[sp.Expr, sp.Expr]


class Search:
    """The same claim meets the same points on every run. `at` fixes some of the letters."""

    def __init__(self, claim: Claim, at: Mapping | None = None) -> None:
        self.chosen: dict[Slot, sp.Expr] = {}
        for variable, value in ((key, sp.sympify(value)) for key, value in (at or {}).items()):
            value = sp.Rational(str(value)) if value.is_Float else value
            if variable.is_Symbol and not isinstance(variable, sp.Indexed):
                self.chosen[Slot(as_real(variable))] = value
            elif isinstance(variable, sp.Indexed) and all(index.is_Integer for index in variable.indices):
                self.chosen[Slot(variable.base, tuple(map(int, variable.indices)))] = value
            else:
                claim = claim.about(claim.relation, [relation(variable, "==", value)])
        self.claim, self.whole = claim, claim.whole
        integrals = [side for side in claim.relation.args if is_antiderivative(side)]
        # An indefinite integral is known up to a constant, so it is the slopes that must agree.
        self.target = Condition(claim.relation, (), tuple(each.limits[-1][0] for each in integrals[:1]))
        self.attempts = self.work = 0
        self.met_hypotheses = False  # somewhere
        self.is_witnessed = False  # and both sides were real there

    def run(self, attempts: int, work: int, *, until_witnessed: bool = False) -> Counterexample | None:
        """Go on until so many attempts have been made in all, or so many nodes evaluated."""
        while self.attempts < attempts and self.work < work and not (until_witnessed and self.is_witnessed):
            attempt = Attempt(self.claim, self.target, self._point(), self.attempts)
            self.attempts += 1
            with suppress(Undefined, OutOfWork):
                if found := self._outcome(attempt):
                    return found
            self.work += attempt.work
        return None

    def _point(self) -> Point:
        """The first point is as simple as can be. Later ones have zeros, negatives and extremes."""
        constants = sorted({abs(each) for each in self.whole.atoms(sp.Rational)} - {0, 1})
        # A claim often turns at one of its own constants, or between two of them.
        near = [each + step for each in constants for step in (0, 1, -1)]
        near += [(one + other) / 2 for one, other in zip(constants, constants[1:], strict=False)]
        near += [-each for each in near]
        is_delicate = self.whole.has(sp.Limit, sp.Integral, sp.oo)  # far out, x^(1/100) is still near 1
        wide, small = (UNROUND, SIMPLE) if is_delicate else (WIDE, SMALL)
        pools = [SIMPLE, UNROUND, SIGNED, wide, SIGNED, UNROUND + SIGNED, near + SIGNED[1:4], small]
        pool, counts = (choices[self.attempts % len(choices)] for choices in (pools, COUNTS))
        if self.whole.has(sp.Subs, sp.Integral) and any(each.time is not None for each in self.claim.given):
            pool = [each / 4 for each in pool]  # a polynomial can follow a law only over a short time
        counts = [min(each, 3) for each in counts] if self.whole.has(sp.MatrixSymbol) else counts
        degree = min(derivative_order(self.whole) + 2, DEGREES[self.attempts % len(DEGREES)])
        point = Point(self.attempts, pool, list(map(sp.Integer, counts)), near, degree)
        point.values = {slot: value for slot, value in self.chosen.items() if slot.allows(value)}
        point.fixed = set(point.values)
        return point

    def _outcome(self, attempt: Attempt) -> Counterexample | None:
        """Note whether the point is a witness, and return it if it breaks the claim."""
        with mp.workdps(digits_needed(self.whole, ROUGH)):
            attempt.meet_hypotheses(with_real_sides=self.met_hypotheses and not self.is_witnessed)
            rough = attempt.read(self.target, ROUGH)
            if self.is_witnessed and (rough is None or all(map(self.target.allows, rough.signs()))):
                return None
            readings = [attempt.read(each, ROUGH) for each in attempt.conditions]
        with mp.workdps(digits_needed(self.whole, FINE)):
            attempt.confirm_hypotheses(readings)
            self.met_hypotheses = True
            if rough is None or (fine := attempt.read(self.target, FINE)) is None:
                return None
            self.is_witnessed |= fine.record.is_real
            for sign, (left, right) in zip(certain_signs(rough, fine), fine.pairs, strict=True):
                # A tie breaks "<", but far out it may be only a difference too small to see.
                if sign is not None and not self.target.allows(sign) and (sign or fine.record.is_mild):
                    used = Record(slots=fine.record.slots)
                    for each in attempt.conditions:
                        attempt.read(each, FINE, fine.record if not each.bound else used)
                    return Counterexample(
                        described(attempt.point, fine.record, self.whole), (readable(left), readable(right))
                    )
        return None
