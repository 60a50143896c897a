"""The Levenberg–Marquardt method, for many problems at once. Begin with `minimise`.

For residuals r with Jacobian J, the cost is rᵀr. Call Jᵀr the gradient and JᵀJ the curvature. Taking the
residuals to be linear in a step δ gives a forecast of the cost after that step:

    cost + 2·gradientᵀδ + δᵀ·curvature·δ.

The forecast is good only nearby, so we add a charge for distance, damping·δᵀDδ. The sum is least where

    (curvature + damping·D) δ = −gradient.

With little damping this is the Gauss–Newton step, and with much it is a short step downhill. The damping
shrinks while the forecasts come true, and grows when they do not. Chapter 4 derives the method.

D is a diagonal matrix that makes the method indifferent to the parameters' units. In chapter 4 it is the
diagonal of the curvature. Here it is the largest that diagonal has been so far, so that a parameter whose
effect fades, such as the rate of a curve that is turning into a step, is still charged for moving.

The last axis of every array counts the problems: P parameters of B problems are an array shaped (P, B).
One fit, several starts, ten thousand curves, a bootstrap and a profile are all the same call. The problems
do not affect each other, so on a first reading take B to be 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .kernels import TINY, Array

# The fitter's starts are good, so the first step is almost that of Gauss–Newton.
FIRST_DAMPING = 1e-3

# A step is judged by its gain ratio: the fall in cost that it delivered, over the fall that was forecast.
GOOD_GAIN = 0.6  # above this the forecast deserves much more trust, and the damping shrinks fast
POOR_GAIN = 0.25  # below this it deserves less, and the damping grows; in between it shrinks slowly
SHRINK_FAST = 0.1
SHRINK_SLOW = 0.7
GROW = 8

# Were the damping to shrink to nothing, a parameter with no effect would make the equations singular.
LEAST_DAMPING = 1e-13
# A damping much smaller than this hardly alters the step. After a poor step the damping goes straight
# here, or the same step would be tried again and again while it grew.
LEAST_USEFUL_DAMPING = 1e-4

# The relative rounding error of a sum of many terms, such as a cost or an entry of the curvature.
ROUNDING = 1e-14

# Up to this many unknowns, elimination solves a large batch several times as fast as LAPACK does.
FEW_UNKNOWNS = 6


class Local(NamedTuple):
    """What is known at one point of each of B problems with P parameters."""

    cost: Array  # (B,)
    gradient: Array  # (P, B): Jᵀr, which is half the gradient of the cost
    curvature: Array  # (P, P, B): JᵀJ, which approximates half its Hessian
    extra: Array  # (Q, B): anything that the caller wants back from the final point


# evaluate(points, which) describes the problems numbered `which`, each at its own column of `points`.
Evaluate = Callable[[Array, np.ndarray], Local]


class Minimum(NamedTuple):
    """Where the search ended, for each of B problems."""

    point: Array  # (P, B)
    cost: Array  # (B,)
    extra: Array  # (Q, B): the `extra` of `Local` at that point
    converged: np.ndarray  # (B,): False if the problem ran out of steps


def minimise(
    evaluate: Evaluate,
    start: Array,
    low: Array | None = None,
    high: Array | None = None,
    tolerance: float = 1e-12,
    negligible: float = 0.0,
    max_steps: int = 200,
) -> Minimum:
    """Go downhill from each column of `start` (P, B), and return the minimum that each problem reaches.

    evaluate: gives the cost, gradient and curvature at trial points. See `Evaluate`.
    low, high: bounds on the parameters, shaped like `start`. Give both or neither.
    tolerance, negligible: a problem has converged when its next step promises to lower the cost by no
        more than tolerance·cost + negligible. The second term ends a fit whose cost is heading for 0.
    max_steps: the most steps to try, counting those that are rejected.

    A parameter whose gradient and row of the curvature are exactly zero does not move. A problem whose
    cost or step is not a number stops where it is, so the caller should look at the cost.

    Here are the square roots of 4 and 9, as two problems with the residuals p² − 4 and p² − 9:

    >>> def evaluate(p, which):
    ...     r, J = p**2 - np.array([4, 9])[which], 2 * p
    ...     return Local(cost=r[0] ** 2, gradient=J * r, curvature=(J * J)[None], extra=r)
    >>> minimise(evaluate, np.ones((1, 2))).point.round(6).tolist()
    [[2.0, 3.0]]
    """
    batch = _first_batch(evaluate, start, None if low is None or high is None else Bounds(low, high))
    result = batch.as_minimum()
    if len(start) == 0:  # there is no parameter to move
        return result

    for _ in range(max_steps):
        # 1. Propose a step, and forecast how far it will lower the cost.
        step, promised = _damped_step(batch)

        # 2. A problem that has next to nothing left to gain has converged, and leaves the batch.
        going = promised > tolerance * batch.here.cost + negligible
        if not going.all():
            batch.record(result)
            if not going.any():
                return result
            batch, step, promised = batch.only(going), step.compress(going, -1), promised[going]

        # 3. Try the step, and compare what it delivers with what it promised.
        trial = _within(batch.bounds, batch.point + step)
        there = evaluate(trial, batch.which)
        gain = (batch.here.cost - there.cost) / promised

        # 4. Accept it unless the cost rose. The last steps change the cost by less than its rounding
        #    error, and still improve the parameters, so a rise that small does not count.
        batch.move(trial, there, accepted=there.cost <= batch.here.cost * (1 + ROUNDING))

        # 5. Trust the next forecast more if this one came true, and less if it did not.
        batch.damping = _next_damping(batch.damping, gain)

    # Whatever is still in the batch has run out of steps.
    batch.record(result)
    result.converged[batch.which] = False
    return result


def _damped_step(batch: "Batch") -> tuple[Array, Array]:
    """Solve (curvature + damping·D) δ = −gradient. Return δ (P, B) and the fall in cost it promises (B,)."""
    gradient, curvature = batch.here.gradient, batch.here.curvature
    if batch.bounds is not None:
        gradient, curvature = batch.bounds.hold(batch.point, gradient, curvature)
    charge = batch.damping * batch.diagonal  # the diagonal of damping·D
    identity = np.eye(len(gradient))[:, :, None]
    step = -solve(curvature + identity * charge, gradient)
    # The forecast falls by −2·gradientᵀδ − δᵀ·curvature·δ, and curvature·δ = −gradient − damping·Dδ.
    promised = ((charge * step - gradient) * step).sum(axis=0)
    return step, promised


def _next_damping(damping: Array, gain: Array) -> Array:
    """The damping (B,) to use after a step with this gain ratio (B,). A gain of NaN counts as poor."""
    shrunk = np.maximum(damping * np.where(gain > GOOD_GAIN, SHRINK_FAST, SHRINK_SLOW), LEAST_DAMPING)
    grown = np.maximum(damping * GROW, LEAST_USEFUL_DAMPING)
    return np.where(gain > POOR_GAIN, shrunk, grown)


# That is the whole method. The rest of this file keeps to the bounds, keeps track of the batch, and
# solves the linear equations.


class Bounds(NamedTuple):
    """The least and the greatest value of each parameter. Either may be infinite."""

    low: Array  # (P, B)
    high: Array  # (P, B)

    def hold(self, point: Array, gradient: Array, curvature: Array) -> tuple[Array, Array]:
        """The gradient and curvature, with zeros for each parameter that is pushing against its bound.

        Such a parameter then gets a step of zero, and the others get the best step with it held there.
        """
        # Downhill is against the gradient, so a negative gradient pulls a parameter up.
        clear_of_low = (point > self.low) | (gradient < 0)
        clear_of_high = (point < self.high) | (gradient > 0)
        free = clear_of_low & clear_of_high
        mask = free.astype(float)  # 1 for a free parameter, and 0 for one that is held
        return gradient * mask, curvature * mask * mask[:, None]


def _within(bounds: Bounds | None, point: Array) -> Array:
    """The nearest point (P, B) that is within the bounds, if there are any."""
    return point if bounds is None else point.clip(bounds.low, bounds.high)


@dataclass
class Batch:
    """The B problems that have not converged yet, and how far each has got."""

    which: np.ndarray  # (B,): their numbers, which are their columns in the start
    point: Array  # (P, B): the best point so far
    here: Local  # what is known at that point
    damping: Array  # (B,)
    diagonal: Array  # (P, B): the diagonal of D
    bounds: Bounds | None

    def move(self, trial: Array, there: Local, accepted: np.ndarray) -> None:
        """Move the `accepted` (B,) problems to their `trial` points, which `there` describes."""
        if accepted.all():
            self.point, self.here = trial, there
        else:
            self.point = np.where(accepted, trial, self.point)
            pairs = zip(there, self.here, strict=True)
            self.here = Local(*(np.where(accepted, new, old) for new, old in pairs))
        # D is the largest diagonal that the curvature has had.
        self.diagonal = np.fmax(self.diagonal, self.here.curvature.diagonal().T)

    def only(self, wanted: np.ndarray) -> "Batch":
        """A smaller batch, of the problems for which `wanted` (B,) is true."""
        keep = np.flatnonzero(wanted)
        return Batch(
            which=self.which[keep],
            point=self.point.take(keep, -1),
            here=Local(*(array.take(keep, -1) for array in self.here)),
            damping=self.damping[keep],
            diagonal=self.diagonal.take(keep, -1),
            bounds=None if self.bounds is None else Bounds(*(end.take(keep, -1) for end in self.bounds)),
        )

    def as_minimum(self) -> Minimum:
        """A copy of where the problems stand, as if they had all converged there."""
        converged = np.ones(len(self.which), bool)
        return Minimum(self.point.copy(), self.here.cost.copy(), self.here.extra.copy(), converged)

    def record(self, result: Minimum) -> None:
        """Write where each problem stands into its own column of the result."""
        result.point[:, self.which] = self.point
        result.cost[self.which] = self.here.cost
        result.extra[:, self.which] = self.here.extra


def _first_batch(evaluate: Evaluate, start: Array, bounds: Bounds | None) -> Batch:
    """All of the problems, each evaluated at its column of `start` (P, B)."""
    which = np.arange(start.shape[1])
    point = _within(bounds, start)
    here = evaluate(point, which)
    # D must be positive even for a parameter with no effect, whose step would otherwise be 0/0.
    diagonal = np.fmax(TINY, here.curvature.diagonal().T, order="C")
    return Batch(which, point, here, np.full(len(which), FIRST_DAMPING), diagonal, bounds)


def in_slices(evaluate: Evaluate, width: int) -> Evaluate:
    """The same function, working on `width` problems at a time so as to stay in the processor's cache."""

    def sliced(points: Array, which: np.ndarray) -> Local:
        """Evaluate each run of `width` problems, and join the results."""
        if len(which) <= width:
            return evaluate(points, which)
        runs = [slice(first, first + width) for first in range(0, len(which), width)]
        parts = [evaluate(points[:, run], which[run]) for run in runs]
        return Local(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))

    return sliced


def solve(matrices: Array, vectors: Array) -> Array:
    """The x (P, B) with matrices[:, :, b] @ x[:, b] = vectors[:, b], for positive definite matrices.

    >>> solve(np.array([[2.0, 1], [1, 3]])[:, :, None], np.array([[4.0], [7]])).tolist()
    [[1.0], [2.0]]
    """
    if len(vectors) <= FEW_UNKNOWNS:
        return _solve_by_elimination(matrices, vectors)
    return _solve_by_lapack(matrices, vectors)


def _solve_by_elimination(matrices: Array, vectors: Array) -> Array:
    """`solve` by Gaussian elimination, on every problem at once. Positive definiteness spares pivoting."""
    pivot, rest_of_row = matrices[0, 0], matrices[0, 1:]
    # The first equation says that x[0] = first − ratios·x[1:].
    first = vectors[:1] / pivot
    if len(vectors) == 1:
        return first
    ratios = rest_of_row / pivot
    # Putting that into the other equations leaves a system with one unknown fewer.
    smaller = matrices[1:, 1:] - ratios[:, None] * rest_of_row
    rest = _solve_by_elimination(smaller, vectors[1:] - ratios * vectors[0])
    return np.concatenate([first - (ratios * rest).sum(axis=0), rest])


def _solve_by_lapack(matrices: Array, vectors: Array) -> Array:
    """`solve` by NumPy's own routine, which wants the problems along the first axis."""
    # Rescale the unknowns so that each matrix has ones on its diagonal.
    scale = 1 / np.sqrt(abs(matrices.diagonal()))[:, :, None]  # (B, P, 1)
    balanced = matrices.T * scale * scale.mT
    # LAPACK refuses a whole batch for one singular matrix, so none may be quite singular.
    balanced = balanced + ROUNDING * np.eye(len(vectors))
    solutions = scale * np.linalg.solve(balanced, scale * vectors.T[:, :, None])
    return solutions[:, :, 0].T
