"""The second witness: it works out a claim as written, with numbers, and can veto a proof but never give one.

It shares no code with the prover, and uses none of SymPy's algebra or calculus.

    arithmetic  the value of an expression at a point, in mpmath
    functions   exp, log and the rest
    calculus    numerical derivatives, limits, integrals and series
    points      numbers for the letters, and polynomials for the unknown functions
    conditions  a relation at one choice of its general subscripts and time, and whether it holds there
    equations   Newton's method, which makes the equations among the hypotheses hold
    attempt     one point, mended until it meets the hypotheses
    search      many attempts, in case one of them breaks the claim
    reporting   a counterexample, for a person to read
"""

from .arithmetic import understands
from .search import Counterexample, Search

__all__ = ["Counterexample", "Search", "understands"]
