"""One attempt at a point that meets the hypotheses.

The point is drawn at random and then mended: by Newton's method for the equations, and by a new value for one
letter at a time for the rest. It counts only if the finer level confirms it.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from ..quantifiers import Claim
from ..structure import derivative_order, letter_of, letters
from .arithmetic import Reader, Record
from .calculus import FINE, ROUGH, Level, Number, Undefined, mp
from .conditions import NEARBY, Condition, Extent, Reading, certain_signs, instances
from .equations import solve
from .points import Point, Slot, as_rational

MOST_WORK = 100_000  # nodes evaluated in one attempt, which is about a second
REPAIRS = 12  # and two more for each hypothesis
CANDIDATES = 16  # values that one repair tries, besides those near the boundary
NOISE = 1e-30  # at the rough level, a smaller difference may be an error of the method
BETWEEN_TIMES = 1e-5  # how well an equation must hold between the times at which it was made to


class OutOfWork(Exception):
    """The attempt has done all that it was allowed."""


class Attempt:
    """`number` counts the attempts, which take turns in what they solve an equation for."""

    def __init__(self, claim: Claim, target: Condition, point: Point, number: int) -> None:
        self.claim, self.target, self.point, self.number = claim, target, point, number
        self.work, self.prefers_linear = 0, number % 3 < 2
        self.mended: list[Slot] = []  # an equation is solved for these only as a last resort
        self.extent = Extent(range(0), None)
        self.conditions: list[Condition] = []

    def read(self, condition: Condition, level: Level, record: Record | None = None) -> Reading | None:
        if self.work > MOST_WORK:
            raise OutOfWork
        record = record or Record()
        before = record.work
        try:
            return condition.read(self.point, level, record)
        except Undefined:
            return None
        finally:
            self.work += record.work - before

    def _survey(self) -> Record:
        """See which subscripts and times are in use, since general hypotheses must hold at them."""
        record = Record()
        if any(each.indices or each.time is not None for each in self.claim.given):
            self.read(self.target, ROUGH, record)
            for each in sorted(self.claim.given, key=lambda each: each.time is not None):
                now = Extent.of(record).moment
                bound = [(k, mp.one) for k in each.indices] + [(each.time, now)] * (
                    None not in (each.time, now)
                )
                self.read(Condition(each.relation, tuple(bound)), ROUGH, record)
        return record

    def _spell_out(self, level: Level) -> list[Condition]:
        reader = Reader(self.point, level)
        return [
            one
            for each in self.claim.given
            for one in instances(each, self.claim, reader, self.extent, level.times)
        ]

    # Equations

    def _settled_by_laws(self, equations: list[Condition]) -> list[Slot]:
        """A differential equation leaves a function's first coefficients free, and settles the next."""
        laws = [
            each.relation
            for each in self.claim.given
            if each.time is not None and each.relation.rel_op == "=="
        ]
        functions = sorted({call.func for law in laws for call in law.atoms(AppliedUndef)}, key=str)
        orders = {f: derivative_order(sp.Tuple(*laws), f) for f in functions}
        count = max((sum(each.relation == law for each in equations) for law in laws), default=0)
        self.point.terms = max([self.point.terms, *(order + count for order in orders.values())])
        governed = sorted(functions, key=lambda f: -orders[f])[: len(laws)]
        return [Slot(f, (orders[f] + n,)) for f in governed for n in range(count)]

    def _times(self) -> frozenset[sp.Basic]:
        """The letters that say when. Solving for one would move it from where the laws were made to hold."""
        if all(each.time is None for each in self.claim.given):
            return frozenset()
        whole = self.claim.whole
        moments = [each for call in whole.atoms(AppliedUndef) for each in call.args]
        return letters(sp.Tuple(*moments, *(each.point for each in whole.atoms(sp.Subs))))

    def _unknowns(self, equations: list[Condition], level: Level) -> list[Slot]:
        """The slots to solve for, in order of preference."""
        settled, record, times = self._settled_by_laws(equations), Record(), self._times()
        for each in equations:
            self.read(each, level, record)
        taken = {*settled, *self.point.fixed}
        free = [
            slot
            for slot in record.slots
            if not (slot.is_whole or slot in taken or Slot(slot.letter) == slot and slot.letter in times)
        ]
        self.point.random.shuffle(free)
        subjects = {letter_of(each.relation.lhs) for each in equations if self.number % 3 == 0}

        def reluctance(slot: Slot) -> tuple[bool, ...]:
            """Best is a value that was solved for already, and next the y of y = ..."""
            return isinstance(self.point[slot], sp.Expr), slot in self.mended, slot.letter not in subjects

        return settled + sorted(free, key=reluctance)

    def _solve(self, conditions: list[Condition], level: Level) -> bool:
        equations = [each for each in conditions if each.is_equation]

        def residuals() -> Number:
            readings = [self.read(each, level) for each in equations]
            if not all(each and each.record.is_real for each in readings):
                raise Undefined
            return mp.matrix([gap for each in readings if each for gap in each.gaps])

        linear_first = self.prefers_linear and not self.extent.times
        if not equations or solve(
            residuals, self.point, self._unknowns(equations, level), level, linear_first
        ):
            return True
        self.prefers_linear = False  # a linear factor, such as the r of rP(1 - P/K) = 0, is often a dead end
        return False

    # Everything else

    def _seems_to_hold(self, condition: Condition) -> bool:
        """Of the claim itself, we ask only that it be defined and real."""
        reading = self.read(condition, ROUGH)
        if reading is None or not reading.record.is_real:
            return False
        signs = (sign * (abs(gap) > NOISE) for sign, gap in zip(reading.signs(), reading.gaps, strict=True))
        return condition is self.target or all(map(condition.allows, signs))

    def _failing(self, conditions: list[Condition]) -> list[Condition]:
        return [each for each in conditions if not self._seems_to_hold(each)]

    def _near_boundary(self, condition: Condition, slot: Slot) -> Iterator[sp.Expr]:
        """Values at and beside the one at which the two sides would meet, if they were linear in the slot."""
        gaps = []
        for value in (1, 2):
            self.point.values[slot] = sp.Integer(value)
            reading = self.read(condition, ROUGH)
            gaps += reading.gaps[:1] if reading and reading.record.is_real else []
        if len(gaps) == 2 and gaps[0] != gaps[1] and all(map(mp.isfinite, gaps)):
            edge = as_rational(1 + gaps[0] / (gaps[0] - gaps[1]), 1) or sp.S.Zero
            steps = (sp.Rational(way, 10**power) for power in (0, 1, 2, 4, 6) for way in (1, -1))
            yield from (sp.floor(edge) + step if slot.is_whole else edge + step for step in (0, *steps))

    def _mend(self, failing: list[Condition]) -> None:
        """Change one number that a failing condition reads, if possible so that no other begins to fail."""
        condition, record = self.point.random.choice(failing), Record()
        self.read(condition, ROUGH, record)
        slots = [slot for slot in record.slots if slot in self.point.values and slot not in self.point.fixed]
        if not slots:
            raise Undefined
        order = derivative_order(condition.relation)  # a function's later coefficients hardly matter
        slot = self.point.random.choice(
            [each for each in slots if not each.is_coefficient or sum(each.place) <= order] or slots
        )
        holding = [each for each in self.conditions if each not in failing and not each.is_equation]
        candidates = self.point.candidates(slot)[:CANDIDATES]
        best = candidates[0]
        for value in filter(slot.allows, [*candidates, *self._near_boundary(condition, slot)]):
            self.point.values[slot] = value
            if self._seems_to_hold(condition):
                best = value
                if all(map(self._seems_to_hold, holding)):
                    break
        self.point.values[slot] = best
        self.mended += [] if condition.is_equation else [slot]

    def meet_hypotheses(self, *, with_real_sides: bool) -> None:
        """Mend the point until the hypotheses seem to hold, or raise Undefined."""
        for _ in range(REPAIRS + 2 * len(self.claim.given)):
            self.point.centres = {}
            record = self._survey()
            self.extent = Extent.of(record)
            if self.extent.times:  # expand every function about the middle, where its series is best
                middle = (as_rational(sum(self.extent.times) / 2, 1, 100) or sp.S.Zero,)
                self.point.centres = {
                    f: middle for f, calls in record.arguments.items() if len(calls[0]) == 1
                }
            self.conditions = self._spell_out(ROUGH)
            equations = [each for each in self.conditions if each.is_equation]
            others = [each for each in self.conditions if not each.is_equation] + [
                self.target
            ] * with_real_sides
            failing = []
            if settled := self._settled_by_laws(
                equations
            ):  # those are dear to solve, so first make a good start
                self.point.values |= {slot: sp.S.Zero for slot in settled if any(slot.place)}
                failing = self._failing([each for each in others if not derivative_order(each.relation)])
                if not failing:
                    self._solve([each for each in equations if each.bound], ROUGH)
            if not failing:
                failing = self._failing(others if self._solve(self.conditions, ROUGH) else others + equations)
            if not failing:
                return
            self._mend(failing)
        raise Undefined

    def confirm_hypotheses(self, rough: list[Reading | None]) -> None:
        """Solve and check at the fine level, or raise Undefined. `rough` is for `self.conditions`."""
        for (
            slot,
            value,
        ) in self.point.values.items():  # or an error left by the rough level would show at both
            self.point.values[slot] = value if isinstance(value, sp.Expr) else value * (1 + mp.mpf(NOISE))
        if not self._solve(self._spell_out(FINE), FINE):
            raise Undefined
        if not all(self._holds(*each) for each in zip(self.conditions, rough, strict=True)):
            raise Undefined
        before, now = self.extent, Extent.of(self._survey())  # in f(g(t)), solving for g moves the time of f
        moves = zip(before.times or [before.moment or 0], now.times or [now.moment or 0], strict=False)
        if any(abs(one - other) > NEARBY for one, other in moves):
            raise Undefined

    def _holds(self, condition: Condition, rough: Reading | None) -> bool:
        reading = self.read(condition, FINE)
        if rough is None or reading is None or not reading.record.is_real:
            return False
        if condition.is_equation and self.extent.times and condition.bound:
            return all(abs(gap) <= BETWEEN_TIMES for gap in reading.gaps)
        signs = certain_signs(rough, reading)
        is_doubtful = 0 in signs and not reading.record.is_mild
        return all(map(condition.allows, signs)) and not (
            is_doubtful and self._is_saturated(condition, reading)
        )

    def _is_saturated(self, condition: Condition, reading: Reading) -> bool:
        """Far out, tanh x = 1 holds in every digit. It gives itself away by holding further on too."""
        slots = [slot for slot in reading.record.slots if not slot.is_whole and slot in self.point.values]
        for slot in slots:
            start = self.point[slot]
            self.point.values[slot] = Reader(self.point, FINE).slot(slot) + mp.mpf(1) / 7
            moved = self.read(condition, FINE)
            self.point.values[slot] = start
            if moved is None or any(moved.signs()):
                return False
        return bool(slots)
