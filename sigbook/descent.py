"""Gradient descent, with a record of where it went.

Each step moves the parameters against the gradient, by a fixed multiple of it:

    p ← p − step_size·gradient(p).

The gradient is taken on trust, so a wrong one can be watched as well as a right one. The loop holds
nothing but that line, and a long run takes as long as its calls of `gradient`. Chapter 3 studies the method.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .kernels import Array
from .report import Report, Reported, number

RECORDS = 1000
ADVICE = "Try a smaller step_size, and check the gradient."


@dataclass(frozen=True, repr=False, eq=False)
class Descent(Reported):
    """A run of gradient descent: after `steps[i]` steps it stood at `path[i]`, at a cost of `costs[i]`.

    `status` is "diverged" if a parameter or the cost ceased to be finite, and the record then stops short
    of that point. It is "went uphill" if the cost ended above its start. Otherwise it is "finished", which
    says that the steps were taken, and not that they found a minimum.

    >>> gradient_descent(lambda p: p @ p, lambda p: 2 * p, [1.0], step_size=1.5, steps=3)
    Went uphill: the cost ended higher than it began.
           cost  parameters
    start  1     1
    end    64    -8
    Try a smaller step_size, and check the gradient.
    """

    steps: np.ndarray
    path: Array
    costs: Array
    status: str

    @property
    def end(self) -> Array:
        """The last point of the path."""
        return self.path[-1]

    def report(self) -> Report:
        if self.status == "diverged":
            return Report("Diverged: a parameter or the cost became infinite or undefined.", notes=[ADVICE])
        table = [["", "cost", "parameters"]]
        for name, row in (("start", 0), ("end", -1)):
            values = [number(value) for value in self.path[row].flat[:9]]
            table.append([name, number(self.costs[row]), ", ".join(values[:8] + ["…"] * (len(values) > 8))])
        if self.status == "went uphill":
            return Report("Went uphill: the cost ended higher than it began.", table, [ADVICE])
        return Report(f"Gradient descent stopped at step {self.steps[-1]:,}.", table)


@np.errstate(all="ignore")  # overflow is reported in the status
def gradient_descent(
    cost: Callable[[Array], float],
    gradient: Callable[[Array], ArrayLike],
    start: ArrayLike,
    *,
    step_size: float,
    steps: int,
) -> Descent:
    """Take `steps` steps against `gradient`, and return the path and its costs as a `Descent`.

    Both functions take an array shaped like `start`. The cost is only recorded, and does not steer.
    Up to 1,000 steps are all recorded. A longer run is thinned to at most 2,000 points, with both its ends.

    >>> run = gradient_descent(lambda p: p @ p, lambda p: 2 * p, [8, -4], step_size=0.25, steps=3)
    >>> run.path[:, 0], run.costs
    (array([8., 4., 2., 1.]), array([80.  , 20.  ,  5.  ,  1.25]))
    """
    point = np.array(start, dtype=float)
    _check(cost, gradient, point, step_size, steps)
    marks, path, costs = _steps_to_record(int(steps)), [point], [cost(point)]
    size = np.array(step_size, dtype=float)  # an array, so that the gradient may be a list
    for done, due in pairwise(marks):
        for _ in range(due - done):
            point = point - size * gradient(point)
        # What has once overflowed stays infinite or NaN, so it is enough to look now and then.
        if not (np.isfinite(point).all() and np.isfinite(value := cost(point))):
            status = "diverged"
            break
        path.append(point)
        costs.append(value)
    else:
        status = "went uphill" if costs[-1] - costs[0] > 1e-12 * abs(costs[0]) else "finished"
    return Descent(marks[: len(path)], np.array(path), np.array(costs, dtype=float), status)


def _steps_to_record(steps: int) -> np.ndarray:
    """Step numbers that lie close together on a linear axis and on a logarithmic one."""
    even, early = np.linspace(0, steps, RECORDS + 1), np.geomspace(1, max(steps, 1), RECORDS).clip(max=steps)
    return np.union1d(even.round(), early.round()).astype(int)


def _check(cost: Callable, gradient: Callable, start: Array, step_size: float, steps: int) -> None:
    if not (callable(cost) and callable(gradient)):
        raise InputError("cost and gradient must be functions. sympy.lambdify makes one from a formula.")
    if not (isinstance(step_size, Real) and 0 < step_size < np.inf):
        raise InputError(f"step_size must be a positive number, not {step_size!r}.")
    if not (isinstance(steps, Real) and steps >= 0 and steps % 1 == 0):
        raise InputError(f"steps must be a whole number, 0 or more, not {steps!r}.")
    value, slope = cost(start), np.asarray(gradient(start), dtype=float)
    if np.ndim(value):
        raise InputError(f"The cost must be one number, but it has shape {np.shape(value)}.")
    if slope.shape != start.shape:
        raise InputError(f"The gradient has shape {slope.shape}, but the start has shape {start.shape}.")
    for name, values in (("start", start), ("cost at the start", value), ("gradient at the start", slope)):
        if not np.isfinite(values).all():
            raise InputError(f"The {name} is not finite: {values}.")
