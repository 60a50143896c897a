"""The likelihood of a population of curves, by Laplace's approximation.

An individual's coordinates are p = μ + Λz, where z is standard normal, so their covariance is ΛΛᵀ. If c(p)
is minus the log-likelihood of its readings, the individual's likelihood is the average of exp(−c) over z.
Near the mode ẑ of c + ½|z|² the integrand is almost a Gaussian, whose integral gives

    cost = c(p̂) + ½|ẑ|² + ½ log det M,        M = I + ΛᵀAΛ,        A = JᵀWJ.

This is exact when the noise is normal and the curve is linear in what varies, as it is in its plateaus.
Finding the modes is one call of the batched solver, with the individuals as its problems.

The gradient must allow for the mode's moving when μ or Λ does. Let g and H be the gradient and Hessian
of c, and bₖ = ½ tr(ΛM⁻¹Λᵀ ∂A/∂pₖ). Differentiating the mode's equation Λᵀg + ẑ = 0 gives

    ∂cost/∂μ = v,        ∂cost/∂Λ = vẑᵀ − gλᵀ + AΛM⁻¹,

where v = g + b − HΛλ and (I + ΛᵀHΛ)λ = Λᵀ(g + b) + ẑ. Finite differences supply H and ∂A/∂p.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..kernels import Array
from ..levenberg_marquardt import Local, minimise
from .panel import Misfit, Panel

STEP = 1e-7


class Modes(NamedTuple):
    """The most probable state of each individual, one to a row."""

    z: Array
    points: Array
    misfit: Misfit

    @property
    def height(self) -> Array:
        """c + ½|z|² for each individual, which is least at its best mode."""
        return self.misfit.cost + (self.z**2).sum(1) / 2


class Population:
    """The cost as a function of one vector: μ, then the entries of Λ that `pattern` marks, then ν.

    It remembers the modes at the best vector so far, from which it predicts those at the next.
    """

    def __init__(self, panel: Panel, pattern: np.ndarray) -> None:
        self.panel, self.pattern = panel, pattern
        self._identity = np.eye(pattern.shape[1])
        self._best: Modes | None = None
        self._least = np.inf

    def pack(self, mean: Array, factor: Array, nu: float) -> Array:
        """μ, Λ and ν as one vector."""
        return np.concatenate([mean, factor[self.pattern], [nu]])

    def unpack(self, vector: Array) -> tuple[Array, Array, float]:
        """The inverse of `pack`."""
        size, factor = len(self.pattern), np.zeros(self.pattern.shape)
        factor[self.pattern] = vector[size:-1]
        return vector[:size], factor, vector[-1]

    def even_entries(self) -> np.ndarray:
        """Mark the entries of the vector where 0 can be a trap, since the cost may be even in them.

        They are the squared coordinates, and the first entry in each column of Λ.
        """
        firsts = self.pattern & (self.pattern.cumsum(axis=0) == 1)
        return self.pack(self.panel.space.squared, firsts, False).astype(bool)

    def widened(self, columns: np.ndarray) -> "Population":
        """A population with these further columns in its pattern, which remembers this one's modes."""
        wider = Population(self.panel, np.hstack([self.pattern, columns]))
        if self._best is not None:
            wider._best = self._best._replace(z=np.pad(self._best.z, [(0, 0), (0, columns.shape[1])]))
        return wider

    def moved_to(self, vector: Array) -> "Population":
        """A copy that remembers the modes at this vector, however much worse it is than the best.

        An individual may keep its curve while the population moves, or keep its place in the population.
        Both are tried as starts.
        """
        moved = Population(self.panel, self.pattern)
        if self._best is not None:
            with suppress(np.linalg.LinAlgError):
                stays, follows = self.modes(vector), self.modes(vector, self._best.z)
                is_better = ~(stays.height <= follows.height)
                moved._best = self.modes(vector, np.where(is_better[:, None], follows.z, stays.z))
        return moved

    def rough_curvature(self, vector: Array) -> Array:
        """Roughly the Hessian of the cost, with zeros for ν. It needs no differences and is never negative.

        For μ it is the sum over individuals of A − AΛM⁻¹ΛᵀA: what the readings say of an individual, less
        what its freedom to differ takes away. A column of Λ moves each individual as μ does, times a z of
        about ±1, and so has about the same curvature.
        """
        factor, information = self.unpack(vector)[1], self.modes(vector).misfit.information
        pull = information @ factor
        lost = pull @ np.linalg.solve(self._identity + factor.T @ pull, pull.transpose(0, 2, 1))
        of_mean = (information - lost).sum(axis=0)
        rows, columns = np.nonzero(self.pattern)
        return block_diag(of_mean, of_mean[rows][:, rows] * (columns == columns[:, None]), 0.0)

    def modes(self, vector: Array, start: Array | None = None) -> Modes:
        """Each individual's compromise between its own readings and the population."""
        mean, factor, nu = self.unpack(vector)

        def evaluate(z: Array, which: np.ndarray) -> Local:
            cost, gradient, information = self.panel.take(which).misfit(mean + z.T @ factor.T, nu)
            curvature = self._identity + factor.T @ information @ factor
            return Local(2 * cost + (z * z).sum(0), (gradient @ factor).T + z, curvature.T, z[:0])

        start = self._forecast(mean, factor) if start is None else start
        z = minimise(evaluate, start.T, tolerance=1e-14, negligible=1e-14, max_steps=60).point.T
        points = mean + z @ factor.T
        return Modes(z, points, self.panel.misfit(points, nu))

    def find_better_modes(self, vector: Array) -> bool:
        """An individual may have several modes. Look from all sides, and say if any had a better one."""
        best, improved = self.modes(vector), False
        for start in [0 * self._identity[0], *(2 * self._identity), *(-2 * self._identity)]:
            rival = self.modes(vector, start + 0 * best.z)
            better = rival.height < best.height - 0.1
            if better.any():
                best, improved = self.modes(vector, np.where(better[:, None], rival.z, best.z)), True
        if improved:
            self._best, self._least = best, self._laplace(vector, best)[0]
        return improved

    def _forecast(self, mean: Array, factor: Array) -> Array:
        """Where the modes would be if each c were the quadratic that it is near its last mode."""
        if self._best is None:
            return np.zeros((len(self.panel.groups.sizes), factor.shape[1]))
        _, points, (_, gradient, information) = self._best
        pull = np.einsum("bij,bj->bi", information, points - mean) - gradient
        return _solve(self._identity + factor.T @ information @ factor, pull @ factor)

    def __call__(self, vector: Array) -> tuple[float, Array]:
        """Minus the log-likelihood, and its gradient. Far too wild a vector gets a prohibitive cost."""
        try:
            modes = self.modes(vector)
            cost, gradient = self._laplace(vector, modes)
        except np.linalg.LinAlgError:
            cost = np.inf
        if not (np.isfinite(cost) and np.isfinite(gradient).all()):
            return self._least + 1e6, 0 * vector
        if cost < self._least:
            self._best, self._least = modes, cost
        return cost, gradient

    def _laplace(self, vector: Array, modes: Modes) -> tuple[float, Array]:
        panel, (_, factor, nu) = self.panel, self.unpack(vector)
        z, points, (misfit, g, information) = modes
        rest, by_nu = panel.scatter.remainder(panel.y, panel.expected(points)[0], panel.weights, nu)
        curvature = self._identity + factor.T @ information @ factor
        cost = misfit.sum() + rest + ((z * z).sum() + np.linalg.slogdet(curvature)[1].sum()) / 2

        # The last row of b and of H is for ν, which moves the modes too.
        weighted = factor @ np.linalg.inv(curvature)
        nudges = STEP * np.eye(len(factor) + 1)
        nudged = [panel.misfit(points + nudge[:-1], nu + nudge[-1]) for nudge in nudges]
        hessian = np.stack([near.gradient - g for near in nudged], 1) / STEP
        doubt = weighted @ factor.T / (2 * STEP)
        b = np.stack([np.einsum("bij,bij->b", doubt, near.information - information) for near in nudged], 1)

        lam = _solve(self._identity + factor.T @ hessian[:, :-1] @ factor, (g + b[:, :-1]) @ factor + z)
        indirect = b - np.einsum("bij,bj->bi", hessian, lam @ factor.T)
        v = g + indirect[:, :-1]
        by_factor = v.T @ z - g.T @ lam + (information @ weighted).sum(0)
        return float(cost), self.pack(v.sum(0), by_factor, by_nu + indirect[:, -1].sum())


def _solve(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.linalg.solve(matrices, vectors[:, :, None])[:, :, 0], float)
