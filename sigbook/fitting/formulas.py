"""A model of the user's own: any SymPy expression in x and some parameters."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..kernels import Array, kernel
from .estimate import Estimate
from .model_problem import ModelProblem, estimate_model
from .readings import Readings, pool
from .units import Units


@dataclass(frozen=True)
class Formula:
    """An expression, and which of its symbols is x and which are the parameters."""

    expression: sp.Expr
    x: sp.Symbol
    symbols: tuple[sp.Symbol, ...]

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(map(str, self.symbols))


@dataclass(frozen=True, kw_only=True)
class FormulaProblem(ModelProblem):
    """The fit of a formula, in the user's own units."""

    formula: Formula
    typical: Array  # a moderate size for each parameter, which is that of its start

    def sizes(self, params: Array) -> Array:
        return np.maximum(self.typical, abs(params))

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        expression, x, symbols = self.formula.expression, self.formula.x, self.formula.symbols
        outputs = kernel(expression, (x, *symbols), symbols)(t, *params)
        mean, *jacobian, _ = np.broadcast_arrays(*outputs, t + params[0])
        # A power of x has a derivative of the form 0·log 0 at x = 0, and its limit there is 0.
        return mean.copy(), np.nan_to_num(np.array(jacobian, float), nan=0, posinf=0, neginf=0)


def estimate_formula(
    readings: Readings, formula: Formula, box: Array, start: Array, independent: bool
) -> Estimate:
    """Fit the formula from this start. Nothing is scaled, since we cannot tell what its parameters mean."""
    pooled = pool(readings, Units(epoch=readings.epoch))
    problem = FormulaProblem(
        t=pooled.t,
        y=pooled.y,
        weights=pooled.weights,
        noise=readings.noise,
        low=box[0, :, None],
        high=box[1, :, None],
        formula=formula,
        typical=np.where(start == 0, 1, abs(start))[:, None],
    )
    return estimate_model(pooled, problem, ["plain"] * len(start), box, start[:, None], independent)
