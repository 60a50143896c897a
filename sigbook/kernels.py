"""Turn SymPy formulas into NumPy functions."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.codegen.numpy_nodes import logaddexp

Array = NDArray[np.float64]
TINY = 1e-300  # stands in for a divisor of 0, so that 0/0 comes out as 0


def without_overflow(formula: sp.Expr) -> sp.Expr:
    """Rewrite (1 + k·eᵛ)ᵖ, for symbolic p, as exp(p·logaddexp(0, v + log k)).

    The power can be an ordinary number when eᵛ overflows, or when 1 + k·eᵛ rounds to 1.
    """

    def rewrite(base: sp.Expr, power: sp.Expr) -> sp.Expr:
        factor, rest = (base - 1).as_independent(sp.exp, as_Add=False)
        if power.is_number or not (isinstance(rest, sp.exp) and factor.is_nonnegative):
            return base**power
        return sp.exp(power * logaddexp(0, rest.exp + sp.log(factor)))

    return formula.replace(sp.Pow, rewrite)


@lru_cache(maxsize=256)
def kernel(
    formula: sp.Expr, arguments: tuple[sp.Symbol, ...], derivatives: tuple[sp.Symbol, ...]
) -> Callable[..., list[Array]]:
    """A function of the arguments that returns the formula's value and then its partial derivatives."""
    formula = without_overflow(formula)
    outputs = [formula, *(formula.diff(symbol) for symbol in derivatives)]
    return sp.lambdify(arguments, outputs, ["scipy", "numpy"], cse=True, docstring_limit=0)
