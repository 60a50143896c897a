"""For which values of its letters does a hypothesis hold?

The answer is settled here, once. The page prints it, and the prover and the evaluator both work to it.

- Y[k] > 0 holds for all k, unless the claim has a free k or another hypothesis, such as k <= N, singles one
  out. `Ne(k, j)` beside it leaves out one value.
- A hypothesis about unknown functions of t holds for all t, in an interval that includes every time that
  is mentioned. The exception is an equation that merely gives the function a value, such as P(t) = K/2.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import UsageError
from .notation import Named
from .structure import as_real, letters, parts, plain, relation


@dataclass(frozen=True)
class Hypothesis:
    """A relation that holds for all `indices`, save the pairs in `other_than`, and for all `time`."""

    relation: sp.Rel
    indices: frozenset[sp.Symbol] = frozenset()
    time: sp.Symbol | None = None
    other_than: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()

    def is_bound_on(self, time: sp.Symbol) -> bool:
        """Does it only say where the time lies, as t > 0 does?"""
        return time in letters(self.relation) and not self.relation.has(AppliedUndef)


@dataclass(frozen=True)
class Claim:
    """A relation that is said to hold wherever the hypotheses do and its two sides are defined."""

    relation: sp.Rel
    given: tuple[Hypothesis, ...] = ()

    def about(self, other: sp.Rel, also: Iterable[sp.Rel] = ()) -> Claim:
        """Another relation under the same hypotheses, and perhaps some more."""
        return Claim(other, (*self.given, *map(Hypothesis, also)))

    @property
    def whole(self) -> sp.Tuple:
        return sp.Tuple(self.relation, *(each.relation for each in self.given))


def relations(given: Any) -> list[sp.Rel]:
    """A flat list of relations. A True, which is what SymPy makes of an obvious one, is left out."""
    if given is None or given is True or given is sp.true:
        return []
    if isinstance(given, sp.And):
        given = sorted(given.args, key=sp.default_sort_key)
    if isinstance(given, list | tuple):
        return [each for part in given for each in relations(part)]
    if not isinstance(given, sp.Rel):
        raise UsageError(f"{given} is not a relation that can hold, such as x > 0 or Eq(x, y)")
    return [given]


def _subscripts(given: Sequence[sp.Rel]) -> frozenset[sp.Symbol]:
    """The symbols that are a subscript in every hypothesis that mentions them."""
    inside = [
        letters(sp.Tuple(*(n for entry in each.atoms(sp.Indexed) for n in entry.indices))) for each in given
    ]
    elsewhere = (letters(each) - its for each, its in zip(given, inside, strict=True))
    found = frozenset().union(*inside) & letters(sp.Tuple(*given)) - frozenset().union(*elsewhere)
    return frozenset(each for each in found if isinstance(each, sp.Symbol))


def _exception(hypothesis: sp.Rel, candidates: frozenset[sp.Symbol]) -> tuple[sp.Symbol, sp.Expr] | None:
    """(k, j) if the hypothesis is k ≠ j, where only k is among the candidates."""
    for index, other in (hypothesis.args, hypothesis.args[::-1]) if hypothesis.rel_op == "!=" else ():
        if index in candidates and other.is_integer and not letters(other) & candidates:
            return index, other
    return None


def _with_indices(lines: sp.Tuple, given: list[sp.Rel]) -> list[Hypothesis]:
    unlike = [each for each in given if each.rel_op == "!=" and not each.has(sp.Indexed)]
    candidates = _subscripts([each for each in given if each not in unlike]) - letters(lines)
    exceptions = {each: pair for each in unlike if (pair := _exception(each, candidates))}
    kept = [each for each in given if each not in exceptions]
    general = _subscripts(kept) - letters(lines)
    exceptions = {each: pair for each, pair in exceptions.items() if pair[0] in general}
    found = []
    for each in (each for each in given if each not in exceptions):
        indices = general & letters(each)
        left_out = tuple(pair for pair in exceptions.values() if pair[0] in indices)
        found.append(Hypothesis(each, indices, other_than=left_out))
    return found


def _arguments(node: sp.Basic) -> Iterator[tuple[sp.Expr, ...]]:
    """The arguments of each use of an unknown function, or of a name for one, such as f.prime(t)."""
    if isinstance(node, AppliedUndef):
        yield node.args
    elif isinstance(node, Named) and node.arguments and node.definition.body.has(AppliedUndef):
        yield node.arguments
    for part in parts(node):
        yield from (each for each in _arguments(part) if letters(sp.Tuple(*each)) <= letters(node))


def _time(hypothesis: sp.Rel) -> sp.Symbol | None:
    """The one symbol of which the hypothesis's unknown functions are functions, unless it sets a value."""
    arguments = set(_arguments(hypothesis))
    symbols = {each[0] for each in arguments if each[0].is_Symbol and not each[0].is_integer}
    if len(symbols) != 1 or any(len(each) > 1 for each in arguments):
        return None
    time, calls = as_real(symbols.pop()), hypothesis.atoms(AppliedUndef)
    if hypothesis.rel_op == "==" and len(calls) == 1 and not hypothesis.has(sp.Derivative):
        elsewhere = plain(sp.Tuple(*hypothesis.args)).xreplace({calls.pop(): sp.Dummy()})
        return time if time in letters(elsewhere) else None
    return time


def _with_times(lines: sp.Tuple, given: list[Hypothesis]) -> list[Hypothesis]:
    whole = sp.Tuple(lines, *(each.relation for each in given))
    if len({each.args for each in whole.atoms(AppliedUndef)}) < 2 and not whole.has(sp.Derivative, sp.Subs):
        return given  # the functions are taken at one place, so it makes no difference
    found = [_time(each.relation) for each in given]
    times = set(found) - {None}
    if len(times) > 1:  # f(a) < 0 < f(b) speaks of two places, and f'(t) > 0 beside it of all
        times = {time for time, each in zip(found, given, strict=True) if each.relation.has(sp.Derivative)}
    for each in (each for each in given if each.relation.rel_op == "=="):  # as in t = 3
        times = {time for time in times if not each.is_bound_on(time)}
    return [
        replace(each, time=time) if time in times else each for time, each in zip(found, given, strict=True)
    ]


def _inverses(whole: sp.Basic) -> list[sp.Rel]:
    """A matrix whose inverse is written anywhere is assumed to have one."""
    powers = sorted(whole.atoms(sp.MatPow), key=sp.default_sort_key)
    inverted = dict.fromkeys(each.base for each in powers if each.exp.is_negative and letters(each.base))
    return [relation(sp.Determinant(matrix), "!=", sp.S.Zero) for matrix in inverted]


def quantified(
    lines: Sequence[sp.Basic], given: Any, supposed: Sequence[sp.Rel] = ()
) -> tuple[Hypothesis, ...]:
    """The hypotheses of one display, as they are meant. Any of its lines that are `supposed` come last."""
    page, listed = sp.Tuple(*lines), relations(given)
    listed += [each for each in _inverses(sp.Tuple(page, *listed)) if each not in listed]
    return tuple(_with_times(page, [*_with_indices(page, listed), *map(Hypothesis, supposed)]))


def established(line: sp.Rel, premises: Sequence[Hypothesis]) -> Hypothesis:
    """A line that follows from the premises. It holds for all t only if none of them speaks of one moment."""
    for time in sorted({each.time for each in premises if each.time is not None}, key=str):
        about_it = [each for each in premises if time in letters(each.relation)]
        lasting = all(each.time == time or each.is_bound_on(time) for each in about_it)
        if lasting and time in letters(line) and line.has(AppliedUndef):
            return Hypothesis(line, time=time)
    return Hypothesis(line)
