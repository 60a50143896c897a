"""How often a 95% interval holds the truth, and how wide it is, on seeded simulations."""

from typing import NamedTuple

import numpy as np

import sigbook as sb

TRUTH = {"lower": 0.0, "upper": 5000.0, "rate": 0.2, "center": 30.0}
FLOOR = {"fixed": {"lower": 0}}


def curve(x):
    return TRUTH["upper"] * sb.sigmoid(TRUTH["rate"] * (x - TRUTH["center"]))


def measured(random, last, points=20):
    x = np.linspace(0, last, points)
    return x, curve(x) + random.normal(0, 150, points)


def totals(random, last, clumping=None, dispersion=None):
    """Daily counts, added up. Their variance is the mean, mean + mean²/clumping, or dispersion·mean."""
    x = np.arange(last + 1.0)
    mean = np.diff(curve(x), prepend=0)
    if clumping or dispersion:
        shape = clumping or mean / (dispersion - 1)
        mean = random.gamma(shape, mean / shape)
    return x, random.poisson(mean).cumsum()


def drifting(random):
    x, noise = np.linspace(0, 60, 150), random.normal(0, 100, 200)
    for index in range(1, 200):
        noise[index] += 0.7 * noise[index - 1]
    return x, curve(x) + noise[50:]


def with_outlier(random):
    x, y = measured(random, 60, 24)
    y[random.integers(24)] += random.choice([-2500, 2500])
    return x, y


def in_thousands(random):
    x = np.arange(30.0)
    return x, random.poisson(np.diff(500 * sb.sigmoid(0.4 * (x - 15)), prepend=0)).cumsum() / 1000


class Study(NamedTuple):
    simulate: object
    options: dict = {}
    truth: dict = TRUTH


def assay(doses, replicates, noisy, lower=0.0, upper=100.0, rate=1.2, center=3.0, **options):
    """A Hill curve. `noisy(random, mean)` takes and gives a row of replicates for each dose."""
    x = np.repeat(doses, replicates)
    with np.errstate(divide="ignore"):
        mean = lower + (upper - lower) * sb.sigmoid(rate * np.log(x / center))
    truth = {"lower": lower, "upper": upper, "rate": rate, "center": center}
    return Study(
        lambda random: (x, noisy(random, mean.reshape(-1, replicates)).ravel()),
        {"curve": "hill", **options},
        truth,
    )


def shared(random, mean, size):
    """One error for all the replicates at a dose."""
    return random.normal(0, size, (len(mean), 1))


def percent_of(count):
    return lambda random, mean: 100 * random.binomial(count, mean / 100) / count


X = np.linspace(5, 60, 20)
EIGHT, TEN = np.logspace(-2, 2, 8), np.logspace(-2, 2.5, 10)
CUMULATIVE = {"cumulative": True}
STUDIES = {
    "Whole curve": Study(lambda r: measured(r, 60)),
    "Whole curve, lower fixed": Study(lambda r: measured(r, 60), FLOOR),
    "Stops at the bend": Study(lambda r: measured(r, 30), FLOOR),
    "Stops before the bend": Study(lambda r: measured(r, 24), FLOOR),
    "Stops at the bend, lower free": Study(lambda r: measured(r, 30)),
    "Clean doses, 8 × 3": assay(EIGHT, 3, lambda r, mean: r.normal(mean, 5)),
    "Percent of 20, 10 × 2": assay(TEN, 2, percent_of(20), rate=-1.8),
    "The same, robust": assay(TEN, 2, percent_of(20), rate=-1.8, robust=True),
    "Technical triplicates, 8 × 3": assay(EIGHT, 3, lambda r, mean: r.normal(mean + shared(r, mean, 5), 2)),
    "10% proportional noise, 8 × 3": assay(EIGHT, 3, lambda r, mean: mean * r.normal(1, 0.1, mean.shape)),
    "Running totals in thousands, not flagged": Study(
        in_thousands, truth={"lower": 0, "upper": 0.5, "rate": 0.4, "center": 15}
    ),
    # The method was settled before these five were tried.
    "Poisson counts, not flagged, 9 × 2": assay(
        np.geomspace(0.02, 200, 9), 2, lambda r, mean: r.poisson(mean), lower=8, upper=400, rate=-1
    ),
    "Percent inhibition of a signal with 8% noise, 10 × 3": assay(
        TEN, 3, lambda r, mean: 100 - (100 - mean) * r.normal(1, 0.08, mean.shape), upper=95
    ),
    "Log-normal quadruplicates that share 6%, 7 × 4 with a blank": assay(
        [0, *np.geomspace(0.1, 100, 6)],
        4,
        lambda r, mean: mean * r.lognormal(shared(r, mean, 0.06), 0.04, mean.shape),
        lower=0.1,
        upper=2.5,
    ),
    "Percent of 50, 12 × 1": assay(np.logspace(-1, 2, 12), 1, percent_of(50), rate=1.5),
    "Heavy tails (Student's t, 4 degrees), 8 × 2": assay(
        EIGHT, 2, lambda r, mean: mean + 3 * r.standard_t(4, mean.shape)
    ),
    "Running totals, Poisson": Study(lambda r: totals(r, 60), CUMULATIVE),
    "Running totals, variance 5·mean": Study(lambda r: totals(r, 60, dispersion=5), CUMULATIVE),
    "Running totals, variance mean + mean²/10": Study(
        lambda r: totals(r, 60, clumping=10), CUMULATIVE | FLOOR
    ),
    "Running totals that stop at the bend": Study(lambda r: totals(r, 30, dispersion=5), CUMULATIVE | FLOOR),
    "Running totals that stop before the bend": Study(lambda r: totals(r, 24), CUMULATIVE | FLOOR),
    "Noise with correlation 0.7": Study(drifting, FLOOR),
    "Proportional noise, named": Study(
        lambda r: (X, curve(X) * r.gamma(100, 0.01, 20)), FLOOR | {"noise": "proportional"}
    ),
    "Poisson noise, named": Study(lambda r: (X, r.poisson(curve(X))), FLOOR | {"noise": "poisson"}),
    "One outlier, robust": Study(with_outlier, FLOOR | {"robust": True}),
}


def row(name, runs):
    """The coverage of each parameter, the share withheld, and the median width of the center's interval.

    Where no noise is named, the center's coverage and median width with noise="constant" come last.
    """
    simulate, options, truth = STUDIES[name]
    random = np.random.default_rng(0)
    samples = [simulate(random) for _ in range(runs)]
    ends = np.array([list(sb.fit(*sample, **options).intervals().values()) for sample in samples])
    given = ends[~np.isnan(ends).any((1, 2))]
    true = np.array(list(truth.values()))
    covered = ((given[..., 0] <= true) & (true <= given[..., 1])).mean(0)
    covered[[name in options.get("fixed", ()) for name in truth]] = np.nan
    result = name, *covered, 1 - len(given) / runs, np.median(np.diff(given[:, -1]))
    if options.keys() & {"noise", "cumulative"}:
        return *result, np.nan, np.nan
    ends = np.array([sb.fit(*sample, **options, noise="constant").interval("center") for sample in samples])
    low, high = ends[~np.isnan(ends).any(1)].T
    return *result, np.mean((low <= truth["center"]) & (truth["center"] <= high)), np.median(high - low)


def rows(runs=1000):
    return (row(name, runs) for name in STUDIES)
