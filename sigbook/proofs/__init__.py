"""Checked mathematics: what is displayed is what has been proved.

A claim passes through these, in this order:

    notation     the claim as its author wrote it, which `structure` can look into
    quantifiers  what its hypotheses mean: for all t, for all k
    gate/        refuses what is not understood
    evaluator/   works it out with numbers, and may veto it
    prover/      argues with symbols, and shares no code with the evaluator
    decision     the verdict, within the `time_limit`
    claims       prove, derive and the other calls
    display/     the page
"""

from .claims import check_derivative, definition, derive, on_trial, prove, refute, suppose
from .decision import decide
from .errors import ProofError, Refuted, Undecided
from .notation import define, keep, unfold
from .verdict import Decision

__all__ = [
    "Decision",
    "ProofError",
    "Refuted",
    "Undecided",
    "check_derivative",
    "decide",
    "define",
    "definition",
    "derive",
    "keep",
    "on_trial",
    "prove",
    "refute",
    "suppose",
    "unfold",
]
