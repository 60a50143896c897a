"""Levenberg–Marquardt, for many problems at once.

Near a point p the cost is about  cost + 2·gradientᵀδ + δᵀ·curvature·δ.  The step δ solves

    (curvature + damping·D) δ = −gradient,

where D is the largest diagonal that the curvature has had. The damping shrinks while this forecast
comes true, and grows when it does not. Chapter 4 derives the method.

The last axis of every array counts the problems. One fit, several starts, ten thousand curves, a
bootstrap and a profile are all the same call. A problem leaves the batch when it has converged.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .kernels import Array


class Local(NamedTuple):
    """What is known at one point of each of B problems with p parameters."""

    cost: Array  # (B,)
    gradient: Array  # (p, B): half the gradient of the cost
    curvature: Array  # (p, p, B): JᵀJ, which approximates half its Hessian
    extra: Array  # (q, B): anything that the caller wants back from the final point


Evaluate = Callable[[Array, np.ndarray], Local]


class Minimum(NamedTuple):
    point: Array
    cost: Array
    extra: Array
    converged: np.ndarray


def minimise(
    evaluate: Evaluate,
    start: Array,
    low: Array | None = None,
    high: Array | None = None,
    tolerance: float = 1e-12,
    negligible: float = 0.0,
    max_steps: int = 200,
) -> Minimum:
    """Descend from each column of `start`, within the box from `low` to `high` (shaped like `start`).

    `evaluate(points, which)` describes the problems numbered `which` at those points. A problem has
    converged when the next step promises less than tolerance·cost + negligible.
    """
    size, count = start.shape
    which: np.ndarray = np.arange(count)
    point = start if low is None else start.clip(low, high)
    here = evaluate(point, which)
    result = Minimum(point.copy(), here.cost.copy(), here.extra.copy(), np.ones(count, bool))
    damping, diagonal = np.full(count, 1e-3), np.full((size, count), 1e-300)
    identity = np.eye(size)[:, :, None]

    for _ in range(max_steps if size else 0):
        gradient, curvature = here.gradient, here.curvature
        diagonal = np.fmax(diagonal, curvature.diagonal().T)
        if low is not None and high is not None:  # a parameter that pushes against its bound stays there
            free = ((point > low) | (gradient < 0)) & ((point < high) | (gradient > 0))
            gradient, curvature = gradient * free, curvature * free * free[:, None]
        step = -solve(curvature + identity * (damping * diagonal), gradient)
        promised = ((damping * diagonal * step - gradient) * step).sum(0)

        going = promised > tolerance * here.cost + negligible
        if not going.all():
            keep = np.flatnonzero(going)
            result.point[:, which], result.cost[which], result.extra[:, which] = point, here.cost, here.extra
            if not keep.size:
                return result
            here = Local(*(array.take(keep, -1) for array in here))
            state: tuple[np.ndarray, ...] = which, point, step, promised, damping, diagonal
            which, point, step, promised, damping, diagonal = (array.take(keep, -1) for array in state)
            if low is not None and high is not None:
                low, high = low.take(keep, -1), high.take(keep, -1)

        trial = point + step if low is None else (point + step).clip(low, high)
        there = evaluate(trial, which)
        delivered = (here.cost - there.cost) / promised
        better = there.cost <= here.cost * (1 + 1e-14)  # the slack is the rounding error of a cost
        if better.all():
            point, here = trial, there
        else:
            point = np.where(better, trial, point)
            here = Local(*(np.where(better, new, old) for new, old in zip(there, here, strict=True)))
        eased = np.maximum(damping * np.where(delivered > 0.6, 0.1, 0.7), 1e-13)
        damping = np.where(delivered > 0.25, eased, np.maximum(damping * 8, 1e-4))

    result.point[:, which], result.cost[which], result.extra[:, which] = point, here.cost, here.extra
    result.converged[which] = size == 0
    return result


def in_slices(evaluate: Evaluate, width: int) -> Evaluate:
    """Evaluate `width` problems at a time, so that the work stays in the processor's cache."""

    def sliced(points: Array, which: np.ndarray) -> Local:
        if len(which) <= width:
            return evaluate(points, which)
        parts = [
            evaluate(points[:, i : i + width], which[i : i + width]) for i in range(0, len(which), width)
        ]
        return Local(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))

    return sliced


def solve(matrices: Array, vectors: Array) -> Array:
    """Solve matrices[:, :, b]·x = vectors[:, b] for each b, where the matrices are positive definite."""
    if len(vectors) > 6:
        # LAPACK refuses a whole batch for one singular matrix, so none may be quite singular.
        scale = 1 / np.sqrt(abs(matrices.diagonal()))[:, :, None]
        balanced = matrices.T * scale * scale.mT + 1e-14 * np.eye(len(vectors))
        return (scale * np.linalg.solve(balanced, scale * vectors.T[:, :, None]))[:, :, 0].T
    # For a few unknowns, eliminating the first from every problem at once is ten times as fast.
    first = vectors[:1] / matrices[0, 0]
    if len(vectors) == 1:
        return first
    ratios = matrices[0, 1:] / matrices[0, 0]
    rest = solve(matrices[1:, 1:] - ratios[:, None] * matrices[0, 1:], vectors[1:] - ratios * vectors[0])
    return np.concatenate([first - (ratios * rest).sum(0), rest])
