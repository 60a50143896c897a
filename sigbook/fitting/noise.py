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


class Seen(NamedTuple):
    """What a fit has seen of the noise, in the user's units. The arrays have a row for each reading."""

    y: Array
    fitted: Array
    weights: Array
    dispersion: float  # the variance of a reading, over what its weight and the noise model say
    parameters: int  # how many were fitted

    def shuffled(self, random: np.random.Generator, residuals: Array, count: int) -> Array:
        """Residuals drawn with replacement, enlarged by as much as fitting has shrunk them."""
        size, root = len(residuals), np.sqrt(self.weights)
        standard = residuals * root
        standard = (standard - standard.mean()) * np.sqrt(size / max(size - self.parameters, 1))
        return random.choice(standard[:, 0], (size, count)) / root


class Noise:
    """Constant noise, and the pattern for the other kinds."""

    name = "constant"  # for the user to choose it by, and for reports
    needs = "numbers"
    has_trials = False  # y is a fraction of some trials, and its weight is their number
    power = 0  # the variance grows as this power of the units of y
    counts = False  # counts have a variance that is known in advance
    low, high = -np.inf, np.inf  # the possible means

    @property
    def is_constant(self) -> bool:
        """Is the variance the same at every mean? Then the deviance is a sum of squares."""
        return type(self).variance is Noise.variance

    def allows(self, y: Array) -> np.ndarray:
        return ~((y < self.low) | (y > self.high))

    def inside(self, mean: Array) -> Array:
        """The nearest mean that has a positive variance."""
        return mean.clip(self.low + 1e-12, self.high - 1e-12)

    def variance(self, mean: Array) -> Array:
        return np.ones((1, 1))

    def deviance(self, y: Array, mean: Array) -> Array:
        return (y - mean) ** 2

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        """The log-likelihood of readings whose total deviance is given, at the best noise level."""
        return float(np.log(weights).sum() - y.size * (np.log(2 * np.pi * deviance / y.size) + 1)) / 2

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """`count` columns of new readings: the curve, plus the fit's own residuals in another order."""
        spread = np.sqrt(self.variance(seen.fitted))
        return seen.fitted + spread * seen.shuffled(random, (seen.y - seen.fitted) / spread, count)


class Proportional(Noise):
    name, needs, power, low = "proportional", "positive readings", 2, 0.0

    def allows(self, y: Array) -> np.ndarray:
        return ~(y <= 0)

    def variance(self, mean: Array) -> Array:
        return self.inside(mean) ** 2

    def deviance(self, y: Array, mean: Array) -> Array:
        ratio = self.inside(y) / self.inside(mean)
        return 2 * (ratio - 1 - np.log(ratio))

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        """The gamma likelihood, in its saddle-point form."""
        return super().loglik(y, weights / y**2, deviance)

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """Shuffle the ratios to the curve, so that every reading stays positive."""
        ratios = np.exp(seen.shuffled(random, np.log(seen.y / seen.fitted), count))
        return seen.fitted * ratios / ratios.mean()


class Poisson(Noise):
    name, needs, power, counts, low = "poisson", "counts that are not negative", 1, True, 0.0

    def variance(self, mean: Array) -> Array:
        return self.inside(mean)

    def deviance(self, y: Array, mean: Array) -> Array:
        mean = self.inside(mean)
        return 2 * (xlogy(y, y / mean) - y + mean)

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        return float(weights @ (xlogy(y, y) - y - gammaln(y + 1))) - deviance / 2

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """Counts that vary too much are drawn as fewer events, each of which counts for more."""
        events = random.poisson(seen.fitted * seen.weights / seen.dispersion, (len(seen.y), count))
        return events * seen.dispersion / seen.weights


class Binomial(Noise):
    """Here y is the fraction k/n, and its weight is n."""

    name, needs, counts, low, high = "binomial", "counts between 0 and the number of trials", True, 0.0, 1.0
    has_trials = True

    def variance(self, mean: Array) -> Array:
        mean = self.inside(mean)
        return mean * (1 - mean)

    def deviance(self, y: Array, mean: Array) -> Array:
        mean = self.inside(mean)
        return 2 * (xlogy(y, y / mean) + xlogy(1 - y, (1 - y) / (1 - mean)))

    def loglik(self, y: Array, weights: Array, deviance: float) -> float:
        yes, no = weights * y, weights * (1 - y)
        ways = gammaln(weights + 1) - gammaln(yes + 1) - gammaln(no + 1)
        return float((ways + xlogy(yes, y) + xlogy(no, 1 - y)).sum()) - deviance / 2

    def draw(self, random: np.random.Generator, seen: Seen, count: int) -> Array:
        """Fractions that vary too much are drawn from fewer trials."""
        trials = np.maximum(seen.weights / seen.dispersion, 1).round().astype(int)
        return random.binomial(trials, seen.fitted.clip(0, 1), (len(seen.y), count)) / trials


NOISES = {noise.name: noise for noise in (Noise(), Proportional(), Poisson(), Binomial())}
