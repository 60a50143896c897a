"""The first witness: it argues with symbols, and is the only one that can say "proved".

questions    what the rest of the kit may ask
translation  the claim in plain SymPy, with its derivatives worked out (and three `nodes` of our own)
problem      hypotheses that hold for all t, or for all k
hypotheses   what is given, turned into changes of variable
tactics      the order in which the methods below are tried
normal_form  a form in which a true identity reads 0 = 0
signs        inequalities
sums, ranges finite sums up to any N
calculus     integrals and series, and with `limits`, limits
matrices     identities between matrices of any size
"""

from .questions import exists, has_no_pole, proves

__all__ = ["exists", "has_no_pole", "proves"]
