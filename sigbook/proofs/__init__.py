"""Checked mathematics: what is displayed is what SymPy has established.

A claim travels through the modules in this order:

    notation         the claim as its author wrote it
    meaning          the same claim in plain SymPy, with its derivatives worked out (and three `nodes`)
    counterexamples  numbers, which can refute it and never prove it
    hypotheses       what is given, turned into changes of variable
    algebra, sums    normal forms, in which a true identity reads 0 = 0
    calculus         limits, integrals and series
    signs            inequalities
    matrices         identities between matrices of any size
    prover           the order in which these are tried
    decision         the verdict, within the time that `patience` allows
    claims           prove, derive, refute and check_derivative
    typeset, layout  the page
"""

from .claims import (
    ProofError,
    Refuted,
    Undecided,
    check_derivative,
    definition,
    derive,
    on_trial,
    prove,
    refute,
    suppose,
)
from .decision import Decision, decide
from .notation import define, keep, unfold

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
