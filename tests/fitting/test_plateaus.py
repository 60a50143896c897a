"""The plateaus in closed form are those of an ordinary regression, with or without bounds."""

import numpy as np
import pytest
from needs import needs
from scipy.optimize import lsq_linear
from scipy.special import expit

from sigbook.fitting import plateaus
from sigbook.fitting.plateaus import Sums, best_plateaus


def sums_of(g, y, weights):
    g_mean, y_mean = np.average(g, weights=weights), np.average(y, weights=weights)
    gg, gy = weights @ (g - g_mean) ** 2, weights @ ((g - g_mean) * (y - y_mean))
    return Sums(*np.array([weights.sum(), g_mean, y_mean, gg, gy])[:, None])


@pytest.mark.parametrize("bounded", [False, True])
def test_the_plateaus_are_those_of_scipys_bounded_regression(bounded):
    for seed in range(100):
        random = np.random.default_rng(seed)
        g, y, weights = random.uniform(size=7), random.normal(size=7), random.uniform(0.1, 1, 7)
        # Bounds that overlap, so that a flat line is always allowed.
        box = random.uniform([[-1], [0]], [[0], [1]], (2, 2)) + random.normal()
        low, high = box if bounded else np.full((2, 2), [[-100.0], [100.0]])
        root = np.sqrt(weights)
        expected = lsq_linear(root[:, None] * np.c_[1 - g, g], root * y, (low, high), "bvls").x
        if expected[0] > expected[1]:
            expected[:] = np.clip(np.average(y, weights=weights), low.max(), high.min())
        found = best_plateaus(sums_of(g, y, weights), (low[:, None], high[:, None]) if bounded else None)
        assert np.ravel(found) == pytest.approx(expected), seed


def test_the_gain_is_the_fall_in_cost_from_a_flat_line():
    g, y, weights = np.random.default_rng(0).uniform(size=(3, 7))
    flat = weights @ (y - np.average(y, weights=weights)) ** 2
    assert sums_of(g, y, weights).gain(0.2, 1.5) == pytest.approx(flat - weights @ (y - 0.2 - 1.5 * g) ** 2)


@needs(plateaus, RIDGE=0)
def test_the_rounding_errors_of_g_are_not_fitted():
    g, y = expit(np.array([36.0, 36.2, 37, 38])), np.array([0.0, 0, 1, 1])
    lower, upper = best_plateaus(sums_of(g, y, np.ones(4)), None)
    assert np.ptp(g) > 0 and (upper - lower) * np.ptp(g) < 1e-6


@needs(plateaus, RIDGE=1e-19)
def test_a_small_but_real_rise_of_g_is_fitted():
    g = expit(np.linspace(-22, -18, 9))  # far into the tail
    lower, upper = best_plateaus(sums_of(g, 3 + 1e8 * g, np.ones(9)), None)
    assert upper - lower == pytest.approx(1e8, rel=1e-4)
