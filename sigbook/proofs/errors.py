"""The ways in which a claim can fail."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING

from ..errors import Brief

if TYPE_CHECKING:
    from .display import Shown
    from .verdict import Decision


class ProofError(Brief, AssertionError):
    """A claim was not established. `decision` holds the verdict."""

    def __init__(self, message: str, decision: Decision, step: Shown | None = None) -> None:
        super().__init__(message)
        self.decision, self.step = decision, step

    def _render_traceback_(self) -> list[str]:
        """In a notebook, show the step that failed, typeset. IPython makes `display` a built-in name."""
        if self.step is None or not hasattr(builtins, "display"):
            return super()._render_traceback_()
        builtins.display(self.step)
        return [f"{type(self).__name__}: the cell stops here, because this has not been proved."]


class Refuted(ProofError):
    """There is a counterexample."""


class Undecided(ProofError):
    """Neither a proof nor a counterexample was found, or the claim cannot be checked as it is written."""
