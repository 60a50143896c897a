"""Learning how the readings scatter, when the user has not said.

Least squares gives a fair curve whatever the noise. But its usual errors suppose that all readings are
independent and equally noisy, and in a laboratory they seldom are. So we draw up a list of accounts:

    the noise is the same everywhere, or grows with the curve's height, or falls with it, or peaks
    half-way, as that of a percentage does; each at three strengths;
    and replicates are independent, or share part of their error, as wells filled from one tube do.

Each account gets a chance from the restricted likelihood of the residuals. The plain one stands unless
the data tell against it. Otherwise the variance of each point is averaged over the
accounts, and our doubt about which is right costs degrees of freedom.

In the shapes of arrays, n counts the points, P the parameters, B the problems and K the accounts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import TINY, Array
from .curve_problem import CACHE
from .residuals import Residuals, restricted_likelihood

# The strengths of unevenness: the greatest variance over the least. Beyond the last the errors would hardly
# change, and the quietest points would show the faults of the fitted curve more than their own noise.
RATIOS = (3.0, 15.0, 300.0)
# And of sharing: the variance that replicates share, over that of the mean of their own errors.
SHARES = (1.5, 12.0)
# The chances before the data are seen. Replicates that share some error are the rule, not the exception.
CHANCE_OF_EVEN, CHANCE_OF_INDEPENDENT = 0.85, 0.3
# The plain account stands only if the data leave it this share of its chance. Giving it up needlessly costs
# a little width, in about one clean fit in eight. Keeping it wrongly costs the promise of 95%.
PLAIN_STANDS = 0.93

# The average over the accounts already leans towards the larger variances. So however much they disagree,
# that doubt is taken to be no worse than that of a variance with so many degrees of freedom.
LEAST_DF_OF_DOUBT = 10

# With fewer degrees of freedom than this, giving it up costs much more width. It then stands on less.
FEW_DF, PLAIN_STANDS_ON_FEW = 5, 0.6

MOST_POINTS = 2000  # of longer data an even sample is enough to choose among the accounts

EVEN, GROWS, FALLS, PEAKS = KINDS = range(4)


def shapes(height: Array) -> Array:
    """Each way in which the variance may depend on the curve's `height`, from 0 to 1. Even noise is first."""
    ratios = np.reshape(RATIOS, (-1, *[1] * height.ndim))
    growth = np.sqrt(ratios) - 1  # it is the standard deviation that is linear in the height
    grows, falls = (1 + growth * height) ** 2, (1 + growth * (1 - height)) ** 2
    peaks = 1 + (ratios - 1) * height * (1 - height) / 0.5**2
    return np.concatenate([np.ones((1, *height.shape)), grows, falls, peaks])


class Accounts(NamedTuple):
    """The list of accounts. Each array is shaped (K,), and the plain account is first."""

    shape: np.ndarray  # its number in `shapes`
    kind: np.ndarray
    share: Array
    prior: Array

    @classmethod
    def listed(cls, replicates: bool) -> "Accounts":
        kinds, shares = np.r_[EVEN, np.repeat(KINDS[1:], len(RATIOS))], np.r_[0, SHARES if replicates else []]
        shape, which = np.divmod(np.arange(len(kinds) * len(shares)), len(shares))
        prior = np.outer(
            _plain_first(CHANCE_OF_EVEN, len(kinds)), _plain_first(CHANCE_OF_INDEPENDENT, len(shares))
        )
        return cls(shape, kinds[shape], shares[which], prior.ravel() / prior.sum())


def _plain_first(chance: float, count: int) -> Array:
    """The prior chances of a plain choice and its alternatives, not yet scaled to add up to 1."""
    return np.r_[chance, np.full(count - 1, (1 - chance) / max(count - 1, 1))]


@dataclass(frozen=True)
class Scatter:
    """What was learnt for B problems. Unless marked, arrays are shaped (K, B)."""

    residuals: Residuals
    accounts: Accounts
    chance: Array
    is_plain: np.ndarray  # (B,): the plain account stands

    def take(self, which: np.ndarray) -> "Scatter":
        return Scatter(self.residuals.take(which), self.accounts, self.chance[:, which], self.is_plain[which])

    def shape_at(self, mean: Array) -> Array:
        """The variance (K, m, B) where the curve is at `mean` (m, B), up to a factor."""
        return shapes(_heights(self.residuals, mean))[self.accounts.shape]

    @cached_property
    def _of_means(self) -> Array:
        """The variance (K, n, B) of each mean times its weight, up to that factor."""
        return self.shape_at(self.residuals.mean) * _sharing(self.residuals, self.accounts)

    @cached_property
    def _factor_and_df(self) -> tuple[Array, Array]:
        """The factor that matches each account to the size of the residuals, and its degrees of freedom.

        With v the account's variances, the factor is Σ(square/d) ÷ Σ(count·v/d), which is fair for any
        divisors d. Were d = v, a wrong guess at the quiet points would spoil it. Were d = 1, it would
        rest on the two or three noisiest. So d = √v.
        Replicates that share an error say nothing of its size. Then only the means count, and they are so
        few that each must count in full, with d = v.
        """
        residuals, of_means = self.residuals, self._of_means
        leverage = residuals.weights * (residuals.basis() ** 2).sum(0)
        room = (residuals.weights > 0) - leverage.clip(max=1)  # the share of its variance left in a miss
        is_independent = (self.accounts.share == 0)[:, None, None]
        counts = room + is_independent * np.maximum(residuals.sizes - 1, 0)
        squares = residuals.weights * residuals.miss**2 + is_independent * residuals.scatter
        divisor = np.where(is_independent, np.sqrt(of_means), of_means)
        sizes = of_means / divisor
        expected = (counts * sizes).sum(1) + TINY
        # Satterthwaite's formula: a sum of unequal squares is worth fewer equal ones.
        df = expected**2 / (counts * sizes**2).sum(1)
        return (squares / divisor).sum(1) / expected, np.maximum(df, 1)

    def variances(self) -> Array:
        """The variance of each mean times its weight, under each account: (K, n, B)."""
        return self._of_means * self._factor_and_df[0][:, None]

    def average(self, values: Array) -> Array:
        """Average values (K, ..., B) over the accounts."""
        return np.einsum("k...b,kb->...b", values, self.chance)

    def df(self, variances: Array | None = None) -> Array:
        """The degrees of freedom of something whose variance is this (K, Q) under each account.

        An estimate with df degrees of freedom has a relative variance of 2/df. To that we add the relative
        variance among the accounts.
        """
        inverse = (self.chance / self._factor_and_df[1]).sum(0)
        if variances is None:
            return 1 / inverse
        average = (self.chance * variances).sum(0)
        disagreement = (self.chance * np.nan_to_num(variances / average - 1) ** 2).sum(0)
        return 1 / (inverse + np.minimum(disagreement / 2, 1 / LEAST_DF_OF_DOUBT))

    def of_reading(self, mean: Array) -> tuple[Array, Array]:
        """A new reading's own variance at a weight of 1, and the variance that its replicates share.

        `mean` (m, B) is the curve there. Both results are shaped (K, m, B).
        """
        own = self.shape_at(mean) * self._factor_and_df[0][:, None]
        return own, own * self.accounts.share[:, None, None] / _usual_weight(self.residuals)

    def findings(self) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest kind of noise (B,), and whether the data speak for an error that replicates share."""
        kinds, prior, is_shared = self.accounts.kind, self.accounts.prior, self.accounts.share > 0
        by_kind = np.array([self.chance[kinds == kind].sum(0) for kind in KINDS])
        return by_kind.argmax(0), self.chance[is_shared].sum(0) > prior[is_shared].sum()


def learn(residuals: Residuals, independent: bool = False) -> Scatter:
    """Give each account its chance. If the readings are known to be `independent`, none shares an error."""
    accounts = Accounts.listed(replicates=not independent and bool((residuals.sizes > 1).any()))
    sample = residuals.every(1 + len(residuals.miss) // MOST_POINTS)
    width = max(1, CACHE // (len(sample.miss) * len(accounts.prior)))
    slices = np.split(np.arange(len(sample.df)), range(width, len(sample.df), width))
    score = np.hstack([likelihoods(sample.take(some), accounts) for some in slices])

    # A shared error shows only in means that the curve cannot follow.
    spare_means = sample.df - np.maximum(sample.sizes - 1, 0).sum(0)
    cannot_share = (spare_means < 1) | (sample.sizes.max(0) < 2)
    prior = np.where((accounts.share > 0)[:, None] & cannot_share, 0, accounts.prior[:, None])
    score[prior == 0] = -np.inf
    score[1:, (sample.df < 2) | ~sample.is_noisy | ~np.isfinite(score[0])] = -np.inf

    # Bayes' rule. Taking off the best score first keeps the exponential in range.
    chance = prior * np.exp(np.nan_to_num(score - score.max(0), nan=0) / 2)
    chance, prior = chance / chance.sum(0), prior / prior.sum(0)
    enough = np.where(sample.df < FEW_DF, PLAIN_STANDS_ON_FEW, PLAIN_STANDS)
    return Scatter(residuals, accounts, chance, is_plain=chance[0] >= enough * prior[0])


def likelihoods(residuals: Residuals, accounts: Accounts) -> Array:
    """Twice the logarithm of each account's restricted likelihood: (K, B)."""
    variance, basis = shapes(_heights(residuals, residuals.mean)), residuals.basis()
    if not residuals.sizes.max() > 1 and not accounts.share.any():
        return restricted_likelihood(basis, residuals.miss, residuals.weights / variance, 0, residuals.df)
    precision = residuals.weights / (variance[accounts.shape] * _sharing(residuals, accounts))
    # The scatter among replicates adds to the sum of squares, and each of its degrees of freedom to Σ log v.
    within = (residuals.scatter / variance).sum(1)[accounts.shape]
    within_logs = (np.maximum(residuals.sizes - 1, 0) * np.log(variance)).sum(1)[accounts.shape]
    return restricted_likelihood(basis, residuals.miss, precision, within, residuals.df) - within_logs


def _heights(residuals: Residuals, mean: Array) -> Array:
    """How far up `mean` is, from the lowest that the curve is at the data to the highest."""
    fitted = np.where(residuals.weights > 0, residuals.mean, np.nan)
    bottom, top = np.fmin.reduce(fitted), np.fmax.reduce(fitted)
    return ((mean - bottom) / (top - bottom + TINY)).clip(0, 1)


def _usual_weight(residuals: Residuals) -> Array:
    return residuals.weights.sum(0) / (residuals.weights > 0).sum(0)


def _sharing(residuals: Residuals, accounts: Accounts) -> Array:
    """How many times noisier each mean (K, n, B) is than if its replicates were independent."""
    return 1 + accounts.share[:, None, None] * (residuals.weights / _usual_weight(residuals))
