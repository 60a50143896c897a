"""What a fit leaves over, and how likely that is under an account of the scatter.

Residuals are smaller than the errors behind them, because the curve has bent towards the readings. The
**restricted likelihood** allows for that. It is the likelihood of only that part of the residuals which
no small change of the parameters could remove. For independent errors with variances σ²·vᵢ, and with σ²
at its best value, twice its logarithm is, but for a constant,

    −df·log(least Σ rᵢ²/vᵢ) − Σ log vᵢ − log det(JᵀV⁻¹J),

where the sum is made least by a regression of the residuals r on the Jacobian J.

In the shapes of arrays, n counts the points, P the parameters, B the problems and K the accounts.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..kernels import TINY, Array
from .problem import dot, take_columns

DEPENDENT = 1e-12  # a column of J with only this share of its square left lies in the span of the others
NO_NOISE = 1e-14  # residuals with a smaller mean square are the solver's own error


@dataclass(frozen=True)
class Residuals:
    """The misses of the pooled points, and the scatter of the replicates at each. Arrays are (n, B)."""

    mean: Array  # the curve
    miss: Array  # the mean reading less the curve
    weights: Array  # of those means; 0 where there is none
    sizes: Array  # how many readings are behind each
    scatter: Array  # the weighted squares of those readings about their mean
    jacobian: Array  # (P, n, B), with zeros for a parameter that takes no part
    df: Array  # (B,): readings less parameters

    def take(self, which: np.ndarray) -> "Residuals":
        return take_columns(self, which)

    def every(self, step: int) -> "Residuals":
        """One point in every `step`."""
        if step == 1:
            return self
        some = {name: array[..., ::step, :] for name, array in vars(self).items() if name != "df"}
        return Residuals(**some, df=self.df - self.sizes.sum(0) + some["sizes"].sum(0))

    def missing_last(self) -> np.ndarray:
        """An order (n, B) of each problem's points, in which those that are not missing are neighbours."""
        return (self.weights == 0).argsort(0, kind="stable")

    def closed_up(self) -> "Residuals":
        """The points in that order."""
        order, each = self.missing_last(), np.arange(self.miss.shape[1])
        return replace(self, **{k: array[..., order, each] for k, array in vars(self).items() if k != "df"})

    @property
    def squares(self) -> Array:
        """The weighted sum of the squared misses of the means, (B,)."""
        return dot(self.weights * self.miss, self.miss)

    @property
    def is_noisy(self) -> np.ndarray:
        """Which problems (B,) have more left over than rounding error?"""
        return self.squares + self.scatter.sum(0) > NO_NOISE * self.sizes.sum(0)

    def basis(self) -> Array:
        """Columns (P, n, B) with the span of J that are orthonormal under the weights, by Gram–Schmidt."""
        basis = self.jacobian.copy()
        for row, column in enumerate(basis):
            before = dot(self.weights * column, column)
            column -= np.einsum("pb,pnb->nb", dot(basis[:row], self.weights * column), basis[:row])
            after = dot(self.weights * column, column)
            column *= np.where(after > DEPENDENT * before, 1 / np.sqrt(after), 0)
        return basis


def restricted_likelihood(
    basis: Array, miss: Array, precision: Array, more: Array | float, df: Array
) -> Array:
    """Twice the logarithm of the restricted likelihood, for each account and problem: (K, B).

    `precision` (K, n, B) is 1/v, or 0 for a missing point. `more` (K, B) is added to the sum of squares.
    """
    # The sums of products of J's columns and the residuals, for each account. The matrix is symmetric, so
    # each row begins at its diagonal.
    columns = np.concatenate([basis, miss[None]])
    rows = [np.einsum("jnb,knb->jkb", column * columns[i:], precision) for i, column in enumerate(columns)]

    # Gaussian elimination does the regression. Its pivots multiply to the determinant, and what is left
    # in the corner is the least sum of squares.
    log_determinant = np.zeros(rows[0].shape[1:])
    for i, row in enumerate(rows[:-1]):
        pivot = np.where(row[0] > 0, row[0], 1)
        log_determinant += np.log(pivot)
        for j, ratio in enumerate(row[1:] / pivot, start=1):
            rows[i + j] -= ratio * row[j:]
    least = np.maximum(rows[-1][0] + more, TINY)
    log_precision = np.log(np.where(precision > 0, precision, 1)).sum(1)
    return log_precision - df * np.log(least) - log_determinant
