"""Several S-curves that have some parameters in common.

Once the common parameters are chosen, each group is a problem of its own. So the solver moves only those,
and at each trial all the groups are fitted as one batch. It is variable projection again, one level up.
The work grows as the number of groups, and a group with no best curve cannot hold the others back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..curves import LOWER, UPPER
from ..kernels import TINY, Array
from ..levenberg_marquardt import Local
from .curve_problem import CurveProblem
from .model_problem import ModelProblem, gauss_newton
from .problem import MOST_STEPS

REDUNDANT = 1e-10  # a parameter with only this share of its curvature left merely repeats the others


@dataclass(frozen=True)
class Layout:
    """Where each group finds its parameters in the one long vector. A place there is called a slot."""

    slots: np.ndarray  # (P, groups)

    @classmethod
    def sharing(cls, common: Sequence[bool], groups: int) -> "Layout":
        """Give each parameter one slot if it is `common`, and otherwise one for each group."""
        firsts = np.cumsum([0, *(1 if shared else groups for shared in common[:-1])])
        return cls(firsts[:, None] + np.outer(np.logical_not(common), np.arange(groups)))

    @property
    def owners(self) -> np.ndarray:
        """For each slot, which of the curve's parameters it is."""
        return np.unique(self.slots, return_index=True)[1] // self.slots.shape[1]

    @property
    def common(self) -> np.ndarray:
        """Which of the curve's parameters have one slot for all the groups."""
        return self.slots[:, 0] == self.slots[:, -1]


@dataclass(frozen=True, kw_only=True)
class GroupsProblem(ModelProblem):
    """The points are those of the first group, then those of the second, and so on."""

    layout: Layout
    members: np.ndarray  # (n, 1): the group of each point
    apart: CurveProblem  # the same points with a column for each group, filled up with points of no weight

    def at_points(self, params: Array) -> tuple[Array, Array]:
        return self.at(params, self.t, self.members[:, 0])

    def at(self, params: Array, t: Array, members: np.ndarray) -> tuple[Array, Array]:
        """At each t, the curve of the group named in `members`, and its derivatives by every slot."""
        slots = self.layout.slots[:, members]
        mean, own_jacobian = self.apart.jacobian(params[slots], t)
        jacobian = np.zeros((len(params), *mean.shape))
        jacobian[slots, np.arange(len(t))] = own_jacobian
        return mean, jacobian

    def with_points(self, y: Array, weights: Array) -> Self:
        apart = side_by_side(self.apart, self.t, y, weights, self.members[:, 0])
        return replace(self, y=y, weights=weights, apart=apart)

    def for_the_solver(self) -> np.ndarray:
        """The common parameters, and any that a profile's demand ties together."""
        common = self.layout.common[self.layout.owners]
        return common if self.demand is None else common | self.demand.quantity.uses(len(common))

    def jacobian_size(self) -> int:
        return len(self.layout.slots) * self.apart.y.size

    def describe(self, params: Array, moving: np.ndarray, tolerance: float, max_steps: int) -> Local:
        """Fit every group with the `moving` parameters held, and return the cost and its derivatives."""
        slots, count = self.layout.slots, params.shape[1]

        def by_group(array: Array) -> Array:
            """From (slots, B) to (P, groups·B)."""
            return np.broadcast_to(array, params.shape)[slots].reshape(len(slots), -1)

        # Fit each group's own parameters, with the solver's held.
        is_held = self.for_the_solver()[:, None]
        low, high = (by_group(np.where(is_held, params, bound)) for bound in (self.low, self.high))
        batch = replace(self.apart.take(np.arange(slots.shape[1]).repeat(count)), low=low, high=high)
        own = batch.refine(by_group(params), tolerance, min(max_steps, MOST_STEPS)).params.clip(low, high)
        params = params.copy()
        params[slots] = own.reshape(*slots.shape, count)

        # They are at their best, so the gradient ignores them. They take a share of the curvature.
        cost, gradient, curvature = gauss_newton(batch, *batch.jacobian(own, batch.t))
        cost[own[LOWER] > own[UPPER]] = np.inf
        curvature = _eliminate(curvature, (low < own) & (own < high))

        # Add the groups up. belongs[i, g, k] is 1 if parameter i of group g is the k-th that is moving.
        belongs = (slots[:, :, None] == moving).astype(float)
        gradient = np.einsum("igk,igb->kb", belongs, gradient.reshape(*slots.shape, count))
        curvature = curvature.reshape(len(slots), *slots.shape, count)
        curvature = np.einsum("kjgb,jgl->klb", np.einsum("igk,ijgb->kjgb", belongs, curvature), belongs)
        return Local(cost.reshape(-1, count).sum(0), gradient, curvature, params)


def side_by_side(
    pattern: CurveProblem, t: Array, y: Array, weights: Array, members: np.ndarray
) -> CurveProblem:
    """Groups whose points lie end to end, as a column each. A short one repeats its last, with no weight."""
    sizes = np.bincount(members)
    rank = np.arange(sizes.max())[:, None]
    rows = sizes.cumsum() - sizes + np.minimum(rank, sizes - 1)
    return replace(pattern, t=t[rows, 0], y=y[rows, 0], weights=np.where(rank < sizes, weights[rows, 0], 0))


def _eliminate(curvature: Array, which: np.ndarray) -> Array:
    """The curvature that is left when these parameters follow the others, by Gaussian elimination."""
    least = REDUNDANT * curvature.diagonal().T + TINY
    for row, is_chosen in enumerate(which):
        if is_chosen.any():
            ratios = np.where(is_chosen, curvature[row] / (abs(curvature[row, row]) + least[row]), 0)
            curvature = curvature - ratios[:, None] * curvature[row]
    return curvature
