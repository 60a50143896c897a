"""Models that are not a single S-curve. They have no grid of starts, and no plateaus to solve for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..kernels import Array
from ..levenberg_marquardt import Local, Minimum, in_slices, minimise
from .best import NO_TAIL, Best
from .estimate import Estimate, measure_errors
from .problem import EXACT, LAST_DIGIT, MOST_STEPS, Problem, Solution, dot, or_infinite
from .readings import Pooled
from .verdict import Verdict

AT_ONCE = 500_000  # numbers in the Jacobians of one slice of a batch, which bounds the memory
STEPS_FROM_A_GUESS = 3000  # a user's start may be far off, at the end of a long and narrow valley
FRAGILE = 1e6  # a parameter is undetermined if y's sixth digit could change it beyond recognition


@dataclass(frozen=True, kw_only=True)
class ModelProblem(Problem):
    """A subclass supplies `jacobian`. The solver then moves every parameter that is free."""

    def at_points(self, params: Array) -> tuple[Array, Array]:
        """The model and its Jacobian at this problem's own points."""
        return self.jacobian(params, self.t)

    def refine(self, starts: Array, tolerance: float, max_steps: int | None = None) -> Solution:
        found = self.descend(starts, tolerance, MOST_STEPS if max_steps is None else max_steps)
        return Solution(found.extra, found.cost)

    def descend(self, starts: Array, tolerance: float, max_steps: int) -> Minimum:
        """As `refine`, but say too whether each start converged. The result's `extra` is the parameters."""
        low, high = (np.broadcast_to(bound, starts.shape) for bound in (self.low, self.high))
        best, least = starts.clip(low, high), np.full(starts.shape[1], np.inf)
        if self.demand is not None:
            best = self.demand.prepare(best, low, high)
        moving = np.flatnonzero(self.for_the_solver() & (low < high).any(1))

        def evaluate(trial: Array, which: np.ndarray) -> Local:
            """Describe the problems `which` at these values of the parameters that are moving."""
            problem, params = self.take(which), best.take(which, 1)
            params[moving] = trial
            if problem.demand is None:
                local = problem.describe(params, moving, tolerance, max_steps)
            else:
                params, miss = problem.demand.meet(params, problem.low, problem.high)
                local = problem.describe(params, moving, tolerance, max_steps)
                local = problem.demand.impose(local, miss._replace(gradient=miss.gradient[moving]), moving)
            # Whatever `describe` solved for is next sought from the best values so far.
            better = local.cost < least[which]
            best[:, which[better]], least[which[better]] = local.extra[:, better], local.cost[better]
            return local._replace(cost=or_infinite(local.cost))

        sliced = in_slices(evaluate, max(1, AT_ONCE // self.jacobian_size()))
        negligible = EXACT * float(dot(self.y, self.y).max())
        return minimise(sliced, best[moving], low[moving], high[moving], tolerance, negligible, max_steps)

    def for_the_solver(self) -> np.ndarray:
        """Which parameters the solver must move. `describe` finds the best values of any others."""
        return np.ones(len(self.low), bool)

    def jacobian_size(self) -> int:
        """How many numbers the Jacobian of one problem holds."""
        return len(self.low) * len(self.t)

    def describe(self, params: Array, moving: np.ndarray, tolerance: float, max_steps: int) -> Local:
        """The cost, its derivatives along the parameters that are `moving`, and all of the parameters."""
        mean, jacobian = self.at_points(params)
        return Local(*gauss_newton(self, mean, jacobian[moving]), params)


def gauss_newton(problem: Problem, mean: Array, jacobian: Array) -> tuple[Array, Array, Array]:
    """The cost, the gradient JᵀW(mean − y), and the curvature JᵀWJ."""
    weighted = jacobian * problem.precision(mean)
    return problem.cost(mean), dot(weighted, mean - problem.y), np.einsum("inb,jnb->ijb", weighted, jacobian)


def estimate_model(
    pooled: Pooled, problem: ModelProblem, kinds: Sequence[str], box: Array, starts: Array, independent: bool
) -> Estimate:
    """Descend from each column of `starts`, keep the best, and give it errors and a verdict."""
    found = problem.descend(starts, LAST_DIGIT, STEPS_FROM_A_GUESS)
    winner = [found.cost.argmin()]
    params, cost = found.extra[:, winner], found.cost[winner]
    if np.isinf(cost):
        raise InputError("The model is not a finite number at every x for this start. Try another start.")

    mean, jacobian = problem.at_points(params)
    loose, free = (problem.low < params) & (params < problem.high), int((box[0] < box[1]).sum())
    errors = measure_errors(pooled, problem, cost, mean, jacobian, loose, free, independent)
    best = Best(params, cost, np.array([NO_TAIL]), params)
    verdict = Verdict(np.zeros(1, int), params.copy(), loose)
    result = Estimate(kinds, box, pooled, problem, best, mean, verdict, errors)

    # The leverage is how far a parameter could move if the readings changed by their own size.
    leverage = np.sqrt(abs(errors.unit_covariance.diagonal().T) * dot(problem.precision(mean), problem.y**2))
    result.rule_out(errors.collinear | (leverage > FRAGILE * problem.sizes(params)), "undetermined")
    if not found.converged[winner] and not result.verdict.status:
        result.rule_out(loose, "not converged")
    return result
