"""How a fit is made to give some quantity a chosen value.

The plain way is to solve the equation  quantity = target  for one parameter, called the pivot. The solver
moves the others, and the pivot follows. To hold an EC90, for example, it may try any rate, and the center
goes wherever that rate needs it.

The pivot may run into a bound, or the equation may have no solution. So any miss that remains is charged
for, as if the target were one more reading, with a large weight. Give it the weight of an ordinary reading
and no pivot, and the profile is that of a new reading instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..kernels import Array
from ..levenberg_marquardt import Local
from .problem import take_columns

if TYPE_CHECKING:
    from .quantities import Quantity

MOST_NEWTON_STEPS = 30  # a linear equation takes one, and most others under six
MET = 1e-9  # a miss this small, beside the terms that make it up, is rounding error


class Miss(NamedTuple):
    """How far each problem is from its target."""

    amount: Array  # (B,)
    gradient: Array  # (P, B)
    weight: Array  # (B,): its square costs this much
    is_met: np.ndarray  # (B,): the amount is only rounding error
    is_blocked: np.ndarray | bool = False  # the pivot has stopped at a bound


@dataclass(frozen=True)
class Demand:
    """That a quantity shall equal a target. The last axis of each array counts the problems."""

    quantity: "Quantity"
    target: Array
    weight: Array  # of the square of any miss
    pivots: np.ndarray  # rows of parameters' numbers: the pivot, and then others that can help a start
    on_plateaus: bool  # the quantity depends on a plateau that is free, which is then the pivot
    is_exact: bool  # if not, the target is a new reading, and the pivot is not solved for

    def take(self, which: np.ndarray) -> "Demand":
        """The demands on the problems with these numbers."""
        return replace(take_columns(self, which), quantity=self.quantity.take(which))

    def sets(self, parameter: int) -> np.ndarray:
        """In which problems is this parameter the pivot?"""
        return (self.pivots[0] == parameter) & self.is_exact

    def sparing_the_plateaus(self) -> "Demand":
        """The same demand, to be met exactly by the other parameters."""
        return replace(self, pivots=self.pivots[1:] if self.on_plateaus else self.pivots, is_exact=True)

    def miss(self, params: Array) -> Miss:
        """How far each column of parameters is from meeting its demand."""
        amount, gradient = self.quantity.miss(params, self.target)
        terms = abs(self.target) + abs(gradient * params).sum(0)
        return Miss(amount, gradient, self.weight, abs(amount) <= MET * terms)

    def prepare(self, starts: Array, low: Array, high: Array) -> Array:
        """Move the starts onto the target, by the pivot or else by the parameters after it."""
        for pivot in self.pivots if self.is_exact else ():
            starts, miss = self._solve(pivot, starts, low, high)
            if miss.is_met.all():
                break
        return starts

    def meet(self, params: Array, low: Array, high: Array) -> tuple[Array, Miss]:
        """These parameters with the pivot solved for, and the miss that remains."""
        if not self.is_exact:
            return params, self.miss(params)
        return self._solve(self.pivots[0], params, low, high)

    def _solve(self, pivot: np.ndarray, params: Array, low: Array, high: Array) -> tuple[Array, Miss]:
        """Newton's method in the parameter numbered `pivot` (B,). Return all the parameters, and the miss."""
        each = pivot, np.arange(params.shape[1])
        low, high = (np.broadcast_to(bound, params.shape)[each] for bound in (low, high))
        miss, share = self.miss(params), np.ones(params.shape[1])
        for _ in range(MOST_NEWTON_STEPS):
            # Step to where the tangent has no miss, or a share of the way, within the bounds.
            moved = (params[each] - share * miss.amount / miss.gradient[each]).clip(low, high)
            going = ~miss.is_met & np.isfinite(moved) & (moved != params[each])
            if not going.any():
                break
            trial = params.copy()
            trial[each] = moved
            there = self.miss(trial)
            # Keep a step that brings the target nearer. Otherwise try half of it next time.
            better = going & (abs(there.amount) < abs(miss.amount))
            params, share = np.where(better, trial, params), np.where(better, 1, share / 2)
            miss = Miss(*(np.where(better, new, old) for new, old in zip(there, miss, strict=True)))
        return params, miss._replace(is_blocked=(params[each] <= low) | (params[each] >= high))

    def impose(self, local: Local, miss: Miss, rows: Sequence[int] | np.ndarray) -> Local:
        """What the solver should see, given what it would see with nothing held.

        The gradients of `local` and of `miss` are along the parameters numbered in `rows`.
        """
        normal, is_pivot = miss.gradient, (np.array(rows)[:, None] == self.pivots[0]) & self.is_exact
        pivot_slope = (normal * is_pivot).sum(0)
        follows = miss.is_met & (pivot_slope != 0)

        # Where the pivot does not follow, the miss is charged for as one more reading.
        weight = np.where(follows, 0, miss.weight)
        cost = local.cost + weight * miss.amount**2
        gradient = local.gradient + weight * miss.amount * normal
        curvature = local.curvature + weight * normal * normal[:, None]

        # Where it does, moving parameter i by 1 moves the pivot back by pull[i]. The chain rule takes that
        # into the derivatives, and leaves those of the pivot at 0, so that the solver lets it be.
        pull = np.where(follows, normal / pivot_slope, is_pivot & miss.is_blocked)
        gradient = gradient - pull * (gradient * is_pivot).sum(0)
        curvature = curvature - pull[:, None] * (curvature * is_pivot[:, None]).sum(0)
        curvature = curvature - pull * (curvature * is_pivot).sum(1, keepdims=True)
        return Local(cost, gradient, curvature, local.extra)
