"""The ways in which a claim can fail."""

from __future__ import annotations

import builtins
import re
from typing import TYPE_CHECKING

from ..errors import Brief

if TYPE_CHECKING:
    from .display import Shown
    from .verdict import Decision


class ProofError(Brief, AssertionError):
    """A claim was not established. `decision` holds the verdict."""

    def __init__(self, message: str, decision: Decision, step: Shown | None = None) -> None:
        super().__init__(message)
        self.decision, self.step, self._is_shown = decision, step, False

    def _render_traceback_(self) -> list[str]:
        """In a notebook, show the step that failed, typeset. IPython makes `display` a built-in name."""
        if self.step is None or not hasattr(builtins, "display"):
            return super()._render_traceback_()
        if not self._is_shown:  # IPython asks a second time, for its history
            builtins.display(self.step)
            self._is_shown = True
        headline = re.sub(r' \(".*"\)', "", str(self), count=1).partition(":")[0]  # without the step's reason
        return [f"{type(self).__name__}: {headline}."]


class Refuted(ProofError):
    """There is a counterexample."""


class Undecided(ProofError):
    """Neither a proof nor a counterexample was found, or the claim cannot be checked as it is written."""
