"""The record that a search keeps: the best curve so far for each problem, which rivals may replace."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..curves import CENTER, COMMON, Curve, u
from ..kernels import Array
from .curve_problem import CurveProblem
from .problem import Problem, Solution

# When the upper plateau recedes for ever, the data see only the curve's lower tail, which becomes an
# exponential. When the lower plateau recedes, they see its mirror image. Halving puts g = ½ at u = 0.
_exponential = Curve(sp.exp(u) / 2, "exponential")
TAILS = (_exponential, _exponential.mirrored())
NO_TAIL, LOWER_TAIL, UPPER_TAIL = range(-1, len(TAILS))


@dataclass
class Best:
    """The best curve for each of B problems with P parameters."""

    params: Array  # (P, B): the best finite curve found
    cost: Array  # (B,): the least cost, which is a tail's where one has won
    tail: np.ndarray  # (B,): the number of that tail in TAILS, or NO_TAIL
    tail_params: Array  # (4, B): the parameters of that tail

    @classmethod
    def starting_with(cls, found: Solution) -> "Best":
        """Begin the record with one finite curve for each problem."""
        count = len(found.cost)
        return cls(found.params, found.cost, np.full(count, NO_TAIL), np.zeros((len(COMMON), count)))

    def offer(self, which: np.ndarray, rival: Solution, tie: Array | float = 0.0) -> None:
        """Give the problems numbered `which` a rival each. It wins unless it costs over `tie` more."""
        wins = rival.cost <= self.cost[which] + tie
        winners = which[wins]
        self.params[:, winners] = rival.params[:, wins]
        self.cost[winners] = rival.cost[wins]
        self.tail[winners] = NO_TAIL

    def offer_tail(self, which: np.ndarray, tail: int, rival: Solution, tie: Array) -> None:
        """Like `offer`, for rivals that are fits of TAILS[tail]. The best finite curves are kept too."""
        wins = rival.cost <= self.cost[which] + tie
        winners = which[wins]
        self.tail_params[:, winners] = rival.params[:, wins]
        self.cost[winners] = rival.cost[wins]
        self.tail[winners] = tail

    def jacobian(self, problem: Problem, t: Array) -> tuple[Array, Array]:
        """Return the winning curves at t, shaped (n, B), and their derivatives, shaped (P, n, B)."""
        mean, jacobian = problem.jacobian(self.params, t)
        for tail, curve in enumerate(TAILS):
            which = np.flatnonzero(self.tail == tail)
            if which.size and isinstance(problem, CurveProblem):
                mean[:, which], derivatives = curve.jacobian(self.tail_params[:, which], t)
                # An exponential has no shapes, and moving its center only does what its height does.
                jacobian[:CENTER, :, which] = derivatives[:CENTER]
                jacobian[CENTER:, :, which] = 0
        return mean, jacobian


def best_of(problem: CurveProblem, starts: Array, owners: np.ndarray, tolerance: float) -> Solution:
    """Run the solver from each column of `starts`, and return the best result for each problem.

    `owners` holds the number of each start's problem. They are in order, and every problem is among them.
    """
    count = problem.y.shape[1]
    found = problem.take(owners).refine(starts, tolerance)
    if len(owners) == count:  # one start each, so there is nothing to choose
        return found
    # Sort by owner and then by cost, and take the first of each owner.
    order = np.lexsort((found.cost, owners))
    winners = order[np.searchsorted(owners, np.arange(count))]
    return Solution(found.params[:, winners], found.cost[winners])
