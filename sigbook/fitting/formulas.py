"""Models that are not a single S-curve: every parameter goes to the solver, from a given start."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..errors import InputError
from ..kernels import Array, kernel
from ..levenberg_marquardt import Local, Minimum, in_slices, minimise
from .estimate import Estimate, measure_errors
from .problem import Problem, Solution, dot
from .readings import Pooled, Readings, pool
from .search import Best
from .units import Units
from .verdict import Verdict


@dataclass(frozen=True)
class Formula:
    """Any SymPy expression in x and some parameters."""

    expression: sp.Expr
    x: sp.Symbol
    symbols: tuple[sp.Symbol, ...]

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(map(str, self.symbols))


@dataclass(frozen=True, kw_only=True)
class ModelProblem(Problem):
    typical: Array  # a moderate size for each parameter

    def at_points(self, params: Array) -> tuple[Array, Array]:
        """The model and its Jacobian at this problem's own points."""
        return self.jacobian(params, self.t)

    def sizes(self, params: Array) -> Array:
        return np.maximum(self.typical, abs(params))

    def refine(self, starts: Array, tolerance: float, max_steps: int = 200) -> Solution:
        return Solution(*self.descend(starts, tolerance, 3 * max_steps)[:2])

    def descend(self, starts: Array, tolerance: float, max_steps: int) -> Minimum:
        low, high = (np.broadcast_to(bound, starts.shape) for bound in (self.low, self.high))
        negligible = 1e-30 * float(dot(self.y, self.y).max())
        evaluate = in_slices(self._local, max(1, 500_000 // (len(starts) * len(self.t))))
        return minimise(evaluate, starts, low, high, tolerance, negligible, max_steps)

    def _local(self, params: Array, which: np.ndarray) -> Local:
        problem = self.take(which)
        mean, jacobian = problem.at_points(params)
        weighted, cost = jacobian * problem.precision(mean), problem.cost(mean)
        curvature = (weighted.transpose(2, 0, 1) @ jacobian.T).T
        return Local(
            np.where(cost >= -1, cost, np.inf), dot(weighted, mean - problem.y), curvature, params[:0]
        )


@dataclass(frozen=True, kw_only=True)
class FormulaProblem(ModelProblem):
    formula: Formula

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        expression, x, symbols = self.formula.expression, self.formula.x, self.formula.symbols
        outputs = kernel(expression, (x, *symbols), symbols)(t, *params)
        mean, *jacobian, _ = np.broadcast_arrays(*outputs, t + params[0])
        # A power of x has a derivative of the form 0·log 0 at x = 0, and its limit there is 0.
        return mean.copy(), np.nan_to_num(np.array(jacobian, float), nan=0, posinf=0, neginf=0)


def estimate_model(
    pooled: Pooled, problem: ModelProblem, kinds: Sequence[str], box: Array, starts: Array, independent: bool
) -> Estimate:
    """Descend from each column of `starts`, and keep the best."""
    found = problem.descend(starts, 1e-17, 3000)
    winner = [found.cost.argmin()]
    params, cost = found.point[:, winner], found.cost[winner]
    if np.isinf(cost):
        raise InputError("The model is not a finite number at every x for this start. Try another start.")
    mean, jacobian = problem.at_points(params)
    loose, free = (problem.low < params) & (params < problem.high), int((box[0] < box[1]).sum())
    errors = measure_errors(pooled, problem, cost, mean, jacobian, loose, free, independent)
    best = Best(params, cost, np.array([-1]), params)
    result = Estimate(
        kinds, box, pooled, problem, best, mean, Verdict(np.zeros(1, int), params.copy(), loose), errors
    )
    # A parameter is undetermined if a change of y in its sixth digit would change it beyond recognition.
    leverage = np.sqrt(abs(errors.unit_covariance.diagonal().T) * dot(problem.precision(mean), problem.y**2))
    result.rule_out(errors.collinear | (leverage > 1e6 * problem.sizes(params)), "undetermined")
    if not found.converged[winner] and not result.verdict.status:
        result.rule_out(loose, "not converged")
    return result


def estimate_formula(
    readings: Readings, formula: Formula, box: Array, start: Array, independent: bool
) -> Estimate:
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
