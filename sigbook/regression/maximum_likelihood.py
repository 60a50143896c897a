"""Fit a linear classifier, and say which of its coefficients the data determine, and how well.

A large problem starts from the fit to a sample of its rows. That brings a point and a Hessian close to
the final ones, and a guarantee too: classes that overlap in a sample overlap in the whole.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from .basis import Basis, standardise
from .likelihood import Likelihood, logits
from .newton import Solver, minimise, polish, solver
from .observations import Observations
from .separation import Separation, find_separation, overlap


@dataclass(frozen=True)
class Estimate:
    """The solver's coefficients `p`, which are always finite, and what they mean in the user's units.

    `contrast` takes the logits of all classes but the first to the logits that are reported.
    """

    basis: Basis
    likelihood: Likelihood
    contrast: np.ndarray
    p: np.ndarray
    converged: bool
    separation: Separation | None

    @property
    def status(self) -> str:
        """It is "ok" only if there is one finite best fit and the solver found it."""
        if self.separation:
            return "separated"
        if not self.converged:
            return "not converged"
        return "collinear" if self.basis.collinear.any() else "ok"

    @cached_property
    def coefficients(self) -> np.ndarray:
        """A row (intercept, coefficients) for each class."""
        to_original = self.basis.to_original
        values = self.contrast @ self.p.reshape(self.contrast.shape[1], -1) @ to_original.T
        if self.separation:
            values = self.separation.limits(np.kron(self.contrast, to_original), self.p).reshape(values.shape)
        elif not self.converged:
            values[self.contrast.any(axis=1)] = np.nan
        values[np.ix_(self.contrast.any(axis=1), self.basis.collinear)] = np.nan
        return values

    @cached_property
    def covariance_root(self) -> np.ndarray:
        """R such that RRᵀ, the inverse of the Hessian, is the covariance of what is determined of `p`."""
        hessian = self.likelihood.hessian(self.p)
        bound = self.separation.bound if self.separation else np.diag(hessian.diagonal() ** -0.5)
        curvature, axes = np.linalg.eigh(bound.T @ hessian @ bound)
        return bound @ axes / np.sqrt(np.maximum(curvature, 1e-16 * curvature.max(initial=0)))

    @property
    def coefficient_root(self) -> np.ndarray:
        """As `covariance_root`, with a row for each of `coefficients`."""
        return np.kron(self.contrast, self.basis.to_original) @ self.covariance_root

    @cached_property
    def stderr(self) -> np.ndarray:
        """The standard error of each of `coefficients`, or NaN where that is not finite."""
        spread = np.hypot.reduce(self.coefficient_root, axis=1)
        return np.where(np.isfinite(self.coefficients), spread.reshape(self.coefficients.shape), np.nan)

    def logits(self, X: np.ndarray) -> np.ndarray:
        """A row for each class, and a column for each row of X."""
        return logits(self.p, self.basis.design(X))


def estimate(observations: Observations, l2: float = 0.0) -> Estimate:
    """Minimise the total cross-entropy plus l2/2 times the sum of the squared coefficients.

    >>> from .observations import read
    >>> estimate(read([0, 1], [1, 3], trials=4)).coefficients[1].round(4).tolist()
    [-1.0986, 2.1972]
    """
    if not (isinstance(l2, int | float | np.number) and 0 <= l2 < np.inf):
        raise InputError(f"l2 must be a finite number, zero or more, not {l2!r}.")
    basis, design = standardise(observations.X, reduce=not l2)
    classes = len(observations.classes)
    contrast, penalty = np.eye(classes)[:, 1:], None
    if l2:
        if classes > 2:  # Of all the equivalent sets of rows, the one with mean zero has the least penalty.
            contrast = contrast - 1 / classes
        slopes = basis.to_original[1:]
        penalty = (l2 * contrast.T @ contrast, slopes.T @ slopes)
    likelihood = Likelihood(design, observations.labels, observations.weights, classes, penalty)
    return Estimate(basis, likelihood, contrast, *_solve(likelihood))


def _solve(likelihood: Likelihood) -> tuple[np.ndarray, bool, Separation | None]:
    total = likelihood.weights.sum()
    p, solve = _start(likelihood)
    if likelihood.penalty and not solve:
        return *minimise(likelihood, p, 1e-13 * total), None
    if solve:
        return *polish(likelihood, p, 1e-11 * total, solve), None
    # Far outliers and very unequal weights can make the cost look flat before its minimum: then go on.
    for tolerance in (1e-13, 1e-19, 1e-25, 1e-31):
        p, _ = minimise(likelihood, p, tolerance * total)
        if separation := find_separation(likelihood, p):
            return p, True, separation
        step = solver(likelihood.hessian(p))(-likelihood.gradient(p))
        if overlap(likelihood, step):
            return p + step, True, None
    return p, False, None


def _start(likelihood: Likelihood) -> tuple[np.ndarray, Solver | None]:
    """A start, and with it a Hessian if a sample of the rows has a minimum."""
    zeros = np.zeros(likelihood.size)
    stride = min(29, len(likelihood.labels) // (1000 + 12 * likelihood.size))
    if stride < 4:
        return zeros, None
    sample = likelihood.sample(stride)
    if not np.bincount(sample.labels, minlength=sample.classes).all():
        return zeros, None
    p, _ = minimise(sample, zeros, 1e-4 * sample.weights.sum())
    hessian = sample.hessian(p)
    solve = solver(hessian)
    step = solve(-sample.gradient(p))
    curvature = np.linalg.eigvalsh(hessian)
    if curvature[0] > 1e-10 * curvature[-1] and overlap(sample, step):
        return p + step, solve
    return zeros, None
