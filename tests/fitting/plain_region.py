"""The plausible curves of any model, explored by brute force with no code from sigbook.

An interval runs from the least to the greatest value that a quantity takes on a plausible curve. So scatter
a crowd of curves over that region, and then breed the most extreme of them, by differential evolution.
"""

import numpy as np
from scipy.special import expit, ndtr, xlogy

SHAPES = {
    "logistic": expit,
    "probit": ndtr,
    "gompertz": lambda u: np.exp(-np.exp(-u)),
    "algebraic": lambda u: (1 + np.sin(np.arctan(u))) / 2,
    "richards": lambda u, shape: np.exp(-np.logaddexp(0, np.log(shape + 1e-12) - u) / (shape + 1e-12)),
}
DEVIANCES = {
    "constant": lambda y, mean: (y - mean) ** 2,
    "poisson": lambda y, mean: np.where(mean < 0, np.inf, 2 * (xlogy(y, y / (mean + 1e-300)) - y + mean)),
    "proportional": lambda y, mean: 2 * (y / mean - 1 - np.log(y / mean)),
    "binomial": lambda y, mean: (
        2 * (xlogy(y, y / (mean + 1e-300)) + xlogy(1 - y, (1 - y) / (1 - mean + 1e-300)))
    ),
}


@np.errstate(all="ignore")
def extremes(quantities, cost, threshold, seeds, low, high, rounds=300):
    """The least and the greatest of each quantity, a row for each, where the cost is within the threshold.

    `cost` and the quantities take a column of parameters for each curve. The crowd spreads out from the
    columns of `seeds`, and keeps between the bounds `low` and `high`.
    """
    random, (low, high) = np.random.default_rng(0), np.array([low, high], float)[:, :, None]
    crowd = _scattered(cost, threshold, np.clip(seeds, low, high), low, high, random)

    def scores(herds):
        """There are two herds for each quantity: one that wants it low, and one that wants it high."""
        values = np.array([quantity(herds[:, k]) for k, quantity in enumerate(quantities)])
        return np.nan_to_num(values * [[-1], [1]], nan=-np.inf, posinf=np.inf, neginf=-np.inf)

    size, shape = 40, (len(crowd), len(quantities), 2)
    herds = crowd[:, np.argsort(-scores(np.broadcast_to(crowd[:, None, None], (*shape, crowd.shape[1]))))]
    herds = herds[..., np.arange(size) * crowd.shape[1] // (3 * size)]  # from the best third
    best = scores(herds)
    for _ in range(rounds):
        leader = np.take_along_axis(herds, best.argmax(-1)[None, ..., None], -1)
        difference = herds[..., random.permutation(size)] - herds[..., random.permutation(size)]
        trial = (
            herds + random.uniform(0, 1.5, size) * (leader - herds) + random.uniform(0, 1, size) * difference
        )
        trial = trial.reshape(len(crowd), -1).clip(low, high)
        is_plausible, trial = cost(trial).reshape(best.shape) <= threshold, trial.reshape(herds.shape)
        there = scores(trial)
        moves = is_plausible & (there > best)
        herds, best = np.where(moves, trial, herds), np.where(moves, there, best)
    return best.max(-1) * [-1, 1]


def _scattered(cost, threshold, seeds, low, high, random, count=400, rounds=120):
    """Plausible curves, after each has wandered by multiples of the differences between others."""
    crowd = seeds[:, random.integers(seeds.shape[1], size=count)]
    costs = np.nan_to_num(cost(crowd), nan=np.inf)
    for _ in range(rounds):
        difference = crowd[:, random.permutation(count)] - crowd[:, random.permutation(count)]
        jitter = 1e-2 * (abs(crowd) + 0.1) * random.normal(size=crowd.shape)
        trial = (crowd + 10 ** random.uniform(-1.5, 0.3, count) * (difference + jitter)).clip(low, high)
        there = cost(trial)
        moves = there <= np.maximum(costs, threshold)
        crowd, costs = np.where(moves, trial, crowd), np.where(moves, there, costs)
    return crowd[:, costs <= threshold]
