"""Exercises that mark themselves."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import wraps
from html import escape
from textwrap import shorten
from types import FunctionType
from typing import Any, Literal

import numpy as np

from ..errors import InputError, WrongAnswer
from .folding import fold_solutions
from .marking import Marker, Mismatch, Unanswered, Undecided, is_blank

HEADLINES = {
    "right": "Right.",
    "wrong": "Not right yet.",
    "unanswered": "Not answered yet.",
    "undecided": "SymPy can neither prove nor refute this answer.",
}


@dataclass(frozen=True, repr=False)
class Verdict:
    """What became of an answer. It is true only if the answer is right.

    >>> Verdict("wrong", hint="Use the chain rule.")
    Not right yet. Hint: Use the chain rule.
    """

    status: Literal["right", "wrong", "unanswered", "undecided"]
    detail: str = ""
    hint: str = ""

    def __bool__(self) -> bool:
        return self.status == "right"

    def _words(self, headline: str, detail: str) -> str:
        return " ".join(filter(None, [headline, detail, self.hint and f"Hint: {self.hint}"]))

    def __repr__(self) -> str:
        return self._words(HEADLINES[self.status], self.detail)

    def _repr_markdown_(self) -> str:
        # The detail may quote the reader's own error message, which is text and not markup.
        detail = "".join(f"&#{ord(c)};" if c in "\\`*_[]$" else c for c in escape(self.detail, quote=False))
        return self._words(f"**{HEADLINES[self.status]}**", detail)


class Exercise:
    """Holds the answer to an exercise, and marks attempts at it. `expected` says what kind it is.

    - A SymPy expression or matrix: any formula that is provably equal, under the hypotheses `given`.
    - A float or an array: numbers within `atol + rtol·|expected|`; by default three significant digits
      will do. An int has to be exact.
    - A string or a bool: the same word, in any case.
    - A tuple, list or dictionary: each part is marked by its own kind.
    - A function: the reader's has to agree with it on each of `inputs`, by default to six digits.
      An input that is a tuple holds several arguments.

    For anything else leave `expected` out and give `test`, a function that says whether an answer is right.

    >>> import sympy as sp
    >>> x = sp.Symbol("x", real=True)
    >>> exercise = Exercise(sp.diff(x**2 / 4, x), hint="Bring the exponent down.")
    >>> exercise.check(0.5 * x)
    Right.
    >>> exercise.check(x / 4)
    Not right yet. Hint: Bring the exponent down.
    >>> Exercise(abs, inputs=[2, -3], hint="Mind the sign.").check(lambda value: value)
    Not right yet. Your function goes wrong on the input -3. Hint: Mind the sign.
    """

    def __init__(
        self,
        expected: Any = None,
        *,
        hint: str,
        given: Any = (),
        inputs: Sequence[Any] = (),
        test: Callable[[Any], Any] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> None:
        import sympy

        if (expected is None) == (test is None):
            raise InputError("An exercise needs either an expected answer or a test, and not both.")
        is_function = callable(expected) and not isinstance(expected, sympy.Basic)
        if is_function != bool(len(inputs)):
            raise InputError("An expected function and the inputs to try it on have to be given together.")
        if rtol is None:
            rtol = 1e-6 if is_function else 5e-3
        self._expected, self._hint, self._test = expected, hint, test
        self._marker = Marker(given, rtol, atol)
        calls = [each if isinstance(each, tuple) else (each,) for each in inputs]
        self._cases = [(arguments, expected(*deepcopy(arguments))) for arguments in calls]
        fold_solutions()

    def _mark(self, answer: Any) -> None:
        if is_blank(answer):
            raise Unanswered
        if self._test:
            if not self._test(_watched(answer) if isinstance(answer, FunctionType) else answer):
                raise Mismatch
        elif not self._cases:
            self._marker.compare(answer, self._expected)
        elif not callable(answer):
            raise Mismatch("The answer is a function.")
        for arguments, result in self._cases:
            try:
                self._marker.compare(answer(*deepcopy(arguments)), result)
            except Mismatch:
                shown = shorten(", ".join(map(str, arguments)), 80, placeholder=" …")
                raise Mismatch(f"Your function goes wrong on the input {shown}.") from None

    def check(self, answer: Any) -> Verdict:
        """Give a verdict on an answer, with the hint if it is wrong. This never raises."""
        try:
            with np.errstate(all="ignore"):
                self._mark(answer)
        except (Unanswered, NotImplementedError):
            return Verdict("unanswered")
        except Undecided:
            return Verdict("undecided", "Try a simpler form.", self._hint)
        except Mismatch as mismatch:
            return Verdict("wrong", str(mismatch), self._hint)
        except Exception as error:  # the reader's own code can raise anything
            return Verdict("wrong", f"Trying it raised {type(error).__name__}: {error}.", self._hint)
        return Verdict("right")

    def require(self, answer: Any) -> Verdict:
        """Raise AssertionError unless the answer is right: for worked solutions and for hidden tests."""
        verdict = self.check(answer)
        if not verdict:
            raise WrongAnswer(repr(verdict))
        return verdict


def _watched(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the reader's function, so that an empty one counts as unanswered before a test trips over it."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        if is_blank(result):
            raise Unanswered
        return result

    return call
