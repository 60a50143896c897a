"""How readings scatter about the curve.

A kind of noise is a variance function V(mean). The cost that goes with it is the deviance, whose
derivative with respect to the mean is −2·(y − mean)/V(mean). For constant noise that is the squared
residual, and in general the least deviance is the greatest likelihood.

To add a kind, write its class and list it in NOISES. The rest of the package asks a noise what it does,
and never what it is called.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from ..kernels import Array

# A count whose mean is exactly 0 has no variance, and so would have an infinite weight. Means are kept
# this far inside their possible range, which in scaled units is too little to alter a fit.
MARGIN = 1e-12


class Seen(NamedTuple):
    """What a fit has seen of the noise, in the user's units. The arrays have a row for each reading."""

    y: Array
    fitted: Array
    weights: Array
    dispersion: float  # the variance of a reading, over what its weight and the noise model say
    parameters: int  # how many were fitted

    def shuffled(self, random: np.random.Generator, residuals: Array, count: int) -> Array:
        """`count` columns of residuals, drawn with replacement from the one column given."""
        size, root_weights = len(residuals), np.sqrt(self.weights)
        # Give the residuals equal variances, so that any of them may take another's place.
        standard = residuals * root_weights
        # Centre them, and enlarge them by as much as fitting has shrunk them.
        degrees_of_freedom = max(size - self.parameters, 1)
        standard = (standard - standard.mean()) * np.sqrt(size / degrees_of_freedom)
        # Draw, and give each the variance of the reading on which it lands.
        return random.choice(standard[:, 0], (size, count)) / root_weights


class Noise:
    """Constant noise, and the pattern for the other kinds."""

    name = "constant"  # for the user to choose it by, and for reports
    needs = "numbers"  # what y must be, for the message if it is not
    has_trials = False  # y is a fraction of some trials, and its weight is their number
    power = 0  # the variance grows as this power of the units of y
    counts = False  # counts have a variance that is known in advance
    low, high = -np.inf, np.inf  # the possible means
    is_learnt = False  # the errors rest on what the residuals show of the scatter, and not on `variance`

    @property
    def is_constant(self) -> bool:
        """Is the variance the same at every mean? Then the deviance is a sum of squares."""
        return type(self).variance is Noise.variance

    def allows(self, y: Array) -> np.ndarray:
        """Which readings are possible under this noise. A missing one (NaN) counts as possible."""
        return ~((y < self.low) | (y > self.high))

    def inside(self, mean: Array) -> Array:
        """The nearest mean that has a positive variance."""
        return mean.clip(self.low + MARGIN, self.high - MARGIN)

    def variance(self, mean: Array) -> Array:
        """V(mean): the variance of a reading of weight 1, up to a factor. It broadcasts against `mean`."""
        return np.ones((1, 1))

    def deviance(self, y: Array, mean: Array) -> Array:
        """What each reading of weight 1 adds to the cost, if the curve there is `mean`."""
        return (y - mean) ** 2

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        """The log-likelihood of readings whose total deviance is given, at the best noise level."""
        variance = deviance / y.size  # the one that makes these readings most likely
        return float(np.log(weights).sum() - y.size * (np.log(2 * np.pi * variance) + 1)) / 2

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """`count` columns of new readings: the curve, plus the fit's own residuals in another order."""
        spread = np.sqrt(self.variance(seen.fitted))
        return seen.fitted + spread * seen.shuffled(random, (seen.y - seen.fitted) / spread, count)


class Unknown(Noise):
    """The user has named no noise. The curve is that of least squares, and `scatter` learns the rest."""

    is_learnt = True


class Proportional(Noise):
    """The standard deviation is a fixed fraction of the mean, as in the gamma distribution."""

    name = "proportional"
    needs = "positive readings"
    power = 2
    low = 0.0

    def allows(self, y: Array) -> np.ndarray:
        """Which readings are positive, or missing."""
        return (y > 0) | np.isnan(y)

    def variance(self, mean: Array) -> Array:
        """The square of the mean."""
        return self.inside(mean) ** 2

    def deviance(self, y: Array, mean: Array) -> Array:
        """The gamma deviance. Near the curve it is the square of the relative error."""
        ratio = self.inside(y) / self.inside(mean)
        return 2 * (ratio - 1 - np.log(ratio))

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        """The gamma log-likelihood in its saddle-point form, which is the normal one with variance ∝ y²."""
        return super().loglik(y, weights / y**2, deviance)

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """New readings, made by shuffling the ratios to the curve so that every one stays positive."""
        ratios = np.exp(seen.shuffled(random, np.log(seen.y / seen.fitted), count))
        return seen.fitted * ratios / ratios.mean()


class Poisson(Noise):
    """Counts of independent events."""

    name = "poisson"
    needs = "counts that are not negative"
    power = 1
    counts = True
    low = 0.0

    def variance(self, mean: Array) -> Array:
        """The mean itself."""
        return self.inside(mean)

    def deviance(self, y: Array, mean: Array) -> Array:
        """The Poisson deviance. xlogy(a, b) is a·log b, and is 0 when a is."""
        mean = self.inside(mean)
        return 2 * (xlogy(y, y / mean) - y + mean)

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        """The log-likelihood of a curve through every reading, less half the deviance."""
        perfect = weights @ (xlogy(y, y) - y - gammaln(y + 1))
        return float(perfect) - deviance / 2

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """New counts. Those that vary too much are drawn as fewer events, each of which counts for more."""
        events = random.poisson(seen.fitted * seen.weights / seen.dispersion, (len(seen.y), count))
        return events * seen.dispersion / seen.weights


class Binomial(Noise):
    """k successes in n trials. Here y is the fraction k/n, and its weight is n."""

    name = "binomial"
    needs = "counts between 0 and the number of trials"
    has_trials = True
    counts = True
    low, high = 0.0, 1.0

    def variance(self, mean: Array) -> Array:
        """That of one trial, p·(1 − p)."""
        mean = self.inside(mean)
        return mean * (1 - mean)

    def deviance(self, y: Array, mean: Array) -> Array:
        """The binomial deviance for each trial: one term for the successes, and one for the failures."""
        mean = self.inside(mean)
        return 2 * (xlogy(y, y / mean) + xlogy(1 - y, (1 - y) / (1 - mean)))

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        """The log-likelihood of a curve through every reading, less half the deviance."""
        successes, failures = weights * y, weights * (1 - y)
        log_ways = gammaln(weights + 1) - gammaln(successes + 1) - gammaln(failures + 1)  # n choose k
        perfect = (log_ways + xlogy(successes, y) + xlogy(failures, 1 - y)).sum()
        return float(perfect) - deviance / 2

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """New fractions. Those that vary too much are drawn from fewer trials."""
        trials = np.maximum(seen.weights / seen.dispersion, 1).round().astype(int)
        return random.binomial(trials, seen.fitted.clip(0, 1), (len(seen.y), count)) / trials


NOISES = {noise.name: noise for noise in (Noise(), Proportional(), Poisson(), Binomial())}
