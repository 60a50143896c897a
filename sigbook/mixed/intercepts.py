"""Logistic regression in which each group has an intercept of its own.

A row's logit is βᵀx + τz, where z is standard normal and shared by the rows of a group. With c(z) the
group's cross-entropy plus ½z², its likelihood is the integral of exp(−c)/√(2π). Adaptive Gauss–Hermite
quadrature centres its nodes tₖ on the mode ẑ of the integrand and scales them by its width d = c″(ẑ)^(−½):

    likelihood ≈ d·Σₖ wₖ exp(½tₖ² − c(ẑ + d·tₖ)).

With one node this is Laplace's approximation. The gradient allows for the nodes' moving with β and τ.
The modes come from the batched solver, with the groups as its problems.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, roots_hermitenorm

from ..activations import softmax
from ..kernels import Array
from ..levenberg_marquardt import Local, minimise
from ..losses import binary_cross_entropy, binary_cross_entropy_derivatives
from ..regression.maximum_likelihood import Estimate
from .groups import Groups
from .optimum import NEGLIGIBLE, find_optimum

WIDE = 5  # intercepts with this spread put most groups' probabilities close to 0 or 1


@dataclass(frozen=True)
class Intercepts:
    """Minus the log-likelihood, as a function of the vector (β, τ). The rows are sorted by group.

    >>> tosses = Intercepts(Groups(np.array([1, 1])), np.ones((1, 2)), np.array([0.0, 1]), np.ones(2), 5)
    >>> round(tosses(np.array([0.0, 1.0]))[0], 3)  # by symmetry each toss has probability ½
    1.386
    """

    groups: Groups
    design: Array  # a column for each row
    successes: Array
    trials: Array
    points: int

    def modes(self, vector: Array) -> Array:
        """The most probable z of each group."""
        shared, tau = vector[:-1] @ self.design, vector[-1]

        def evaluate(z: Array, which: np.ndarray) -> Local:
            groups, rows = self.groups.take(which)
            arguments = shared[rows] + tau * groups.repeat(z[0]), self.successes[rows], self.trials[rows]
            slope, bend = map(groups.total, binary_cross_entropy_derivatives(*arguments))
            cost = 2 * groups.total(binary_cross_entropy(*arguments)) + z[0] ** 2
            return Local(cost, tau * slope + z, 1 + tau**2 * bend[None, None], z[:0])

        return minimise(evaluate, np.zeros((1, len(self.groups.sizes))), tolerance=1e-20, max_steps=60).point[
            0
        ]

    def __call__(self, vector: Array) -> tuple[float, Array]:
        total, repeat, counts = self.groups.total, self.groups.repeat, (self.successes, self.trials)
        shared, tau, mode = vector[:-1] @ self.design, vector[-1], self.modes(vector)
        logits = shared + tau * repeat(mode)
        slope, bend = binary_cross_entropy_derivatives(logits, *counts)
        twist = -bend * np.tanh(logits / 2)  # the third derivative
        width = (1 + tau**2 * total(bend)) ** -0.5

        nodes, weights = (column[:, None] for column in roots_hermitenorm(self.points))
        z = mode + width * nodes
        at_nodes = shared + tau * repeat(z)
        terms = np.log(weights / weights.sum()) + (nodes**2 - z**2) / 2
        terms -= total(binary_cross_entropy(at_nodes, *counts))
        cost = -(logsumexp(terms, axis=0) + np.log(width)).sum()

        # Derivatives of the cost: with the nodes held still, then through their width, then their centre.
        share, slopes = softmax(terms, axis=0), binary_cross_entropy_derivatives(at_nodes, *counts)[0]
        by_z = share * (tau * total(slopes) + z)
        by_curvature = (1 - width * (by_z * nodes).sum(0)) * width**2 / 2
        by_balance = -(by_z.sum(0) + by_curvature * tau**3 * total(twist)) * width**2  # c′(ẑ) must stay 0
        moved = tau**2 * repeat(by_curvature) * twist + tau * repeat(by_balance) * bend
        by_tau = (share * z * total(slopes)).sum() + mode @ total(moved)
        by_tau += 2 * tau * by_curvature @ total(bend) + by_balance @ total(slope)
        return float(cost), np.append(self.design @ ((repeat(share) * slopes).sum(0) + moved), by_tau)


@dataclass(frozen=True)
class InterceptEstimate:
    """`p` and `effects` are the solver's own, and always finite. The rest is for the user."""

    p: Array
    effects: Array  # τẑ for each group
    coefficients: Array  # the intercept first
    stderr: Array
    root: Array  # R such that RRᵀ is the covariance of the coefficients
    spread: float
    cost: float
    status: str


def estimate_intercepts(likelihood: Intercepts, pooled: Estimate) -> InterceptEstimate:
    """Maximise the likelihood, starting from the regression that ignores the groups."""
    found = find_optimum(likelihood, np.append(pooled.p, 1.0))
    p, tau, to_original = found.point[:-1], abs(found.point[-1]), pooled.basis.to_original
    tau *= likelihood(np.append(p, 0))[0] > found.cost + NEGLIGIBLE
    effects = tau * likelihood.modes(np.append(p, tau))

    # What the pooled regression cannot determine, this one cannot either.
    limits, status, spread = pooled.coefficients[1], pooled.status, float(tau)
    coefficients = np.where(np.isfinite(limits), to_original @ p, limits)
    if pooled.separation and pooled.separation.complete:
        spread = np.nan
    elif _groups_separate(likelihood, p, tau):
        status, spread, coefficients = "separated", np.inf, coefficients * np.nan
    elif status == "ok" and not found.converged:
        status, spread, coefficients = "not converged", np.nan, coefficients * np.nan
    elif status == "ok" and not tau:
        status = "zero variance"
    root = to_original @ found.root[:-1]
    stderr = np.where(np.isfinite(coefficients), np.hypot.reduce(root, axis=1), np.nan)
    return InterceptEstimate(p, effects, coefficients, stderr, root, spread, found.cost, status)


def _groups_separate(likelihood: Intercepts, p: Array, tau: float) -> bool:
    """Can an intercept for each group predict every outcome, and has τ run away to let it?"""
    logits, firsts = p @ likelihood.design, likelihood.groups.firsts
    lowest_yes = np.minimum.reduceat(np.where(likelihood.successes > 0, logits, np.inf), firsts)
    highest_no = np.maximum.reduceat(
        np.where(likelihood.successes < likelihood.trials, logits, -np.inf), firsts
    )
    margins = lowest_yes - highest_no
    return bool(np.isinf(margins).all() or (tau > WIDE and (margins > 0).all()))
