"""Experiments whose truth is known. Each function returns the x, and a row of readings for each run."""

import numpy as np
from scipy.special import expit

DOSES = np.repeat(np.logspace(-2, 2, 8), 3)
TRUTH = {"lower": 0, "upper": 100, "rate": 1.2, "center": 3}
MEAN = 100 * expit(1.2 * np.log(DOSES / 3))


def clean(runs, seed=7):
    return DOSES, np.random.default_rng(seed).normal(MEAN, 4, (runs, 24))


def percentages(runs, seed=7):
    """Of 20 animals, at ten doses, twice. The rate is −1.8."""
    x = np.repeat(np.logspace(-2, 2.5, 10), 2)
    return x, 5.0 * np.random.default_rng(seed).binomial(20, expit(-1.8 * np.log(x / 3)), (runs, 20))


def triplicates(runs, seed=7):
    """Three wells are filled from each dilution, and share its error."""
    random = np.random.default_rng(seed)
    rows = [MEAN + random.normal(0, 5, 8).repeat(3) + random.normal(0, 2, 24) for _ in range(runs)]
    return DOSES, np.array(rows)


def proportional(runs, seed=7):
    return DOSES, MEAN * np.random.default_rng(seed).normal(1, 0.1, (runs, 24))


def totals(runs, days=30, seed=7):
    """Running totals of counts, which rise to 500."""
    x = np.arange(float(days))
    steps = np.diff(500 * expit(12 * (x / days - 0.5)), prepend=0)
    return x, np.random.default_rng(seed).poisson(steps, (runs, days)).cumsum(1)


def steady(runs, points, noise, seed=7):
    """A rise from 0 to 1, with even and independent noise."""
    x = np.linspace(-1, 1, points)
    return x, np.random.default_rng(seed).normal(expit(4 * x), noise, (runs, points))


def no_effect(runs, points, seed=7):
    return np.logspace(-2, 2, points), np.random.default_rng(seed).normal(100, 5, (runs, points))
