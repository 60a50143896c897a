"""Standard errors, through `fit`: against SciPy, theory, and how estimates scatter in seeded simulations."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from needs import needs
from references import model, noisy
from scipy import optimize, signal, stats

import sigbook as sb
from sigbook.fitting import neighbours, remarks, residuals, standard_errors

a, b, t = sp.symbols("a b t")
TOTALS = {"cumulative": True, "fixed": {"lower": 0}}


def drifting(points, correlation, seed=0):
    """A curve with noise of standard deviation 0.1, each value of which is correlated with the next."""
    x, shocks = np.linspace(0, 10, points), np.random.default_rng(seed).normal(0, 0.1, points)
    noise = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks)
    return x, model(x, 1, 11, 1.2, 4.5) + noise


def running_totals(seed, days, clumping=1e9):
    """Daily counts with a variance of mean + mean²/clumping, added up."""
    random, x = np.random.default_rng(seed), np.arange(float(days))
    mean = np.diff(model(x, 0, 5000, 12 / days, days / 2), prepend=0)
    return x, random.poisson(random.gamma(clumping, mean / clumping)).cumsum()


def test_plain_errors_are_scipys():
    x, y = noisy()
    covariance = optimize.curve_fit(model, x, y, [1, 11, 1, 5], ftol=1e-14)[1]
    assert list(sb.fit(x, y).stderr.values()) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)


@needs(standard_errors, COLLINEAR=1e9, DIAGONAL_NUDGE=1e-12)
def test_parameters_that_are_nearly_alike_keep_their_errors():
    x, y = 3e5 + np.arange(10.0), np.random.default_rng(0).normal(np.arange(10.0))
    fit = sb.fit(x, y, a + b * t, start={"a": -3e5, "b": 1}, noise="constant")
    assert fit.stderr["b"] == pytest.approx(stats.linregress(x, y).stderr, rel=2e-3)


@needs(standard_errors, COLLINEAR=1e15, DIAGONAL_NUDGE=0)
def test_parameters_with_the_same_effect_are_undetermined():
    try:
        fit = sb.fit([1, 1, 1, 1], [1.9, 2.1, 2, 2.2], a + b * t, start={"a": 100, "b": -100})
    except np.linalg.LinAlgError as error:
        raise AssertionError(error) from None
    assert fit.status == "undetermined"


def test_as_many_points_as_parameters_is_not_blamed_on_correlation():
    report = repr(sb.fit(range(4), [0, 1, 3, 3.5]))
    assert "nothing is known of the noise" in report and "correlated" not in report


@needs(standard_errors, SIGNIFICANCE=0.1)
def test_true_counts_are_seldom_said_to_vary_too_much():
    """Counts that are believed have the error that theory gives: here, √mean/√n."""
    counts = np.random.default_rng(0).poisson(100, (100, 6))
    fits = [sb.fit(np.ones(6), y, a * t, start={"a": 100}, noise="poisson") for y in counts]
    assert sum(fit.stderr["a"] > 1.001 * np.sqrt(fit.params["a"] / 6) for fit in fits) <= 3


@needs(neighbours, EVIDENCE=1.1)
def test_independent_noise_is_left_alone():
    for seed in range(20):
        x, y = drifting(200, 0, seed)
        assert sb.fit(x, y).stderr == sb.fit(x, y, independent=True).stderr


@needs(neighbours, EVIDENCE=10, SLIGHT_CORRELATION=0.5)
def test_correlated_noise_widens_the_errors_as_theory_says():
    x, y = drifting(300, 0.4)
    widening = sb.fit(x, y).stderr["center"] / sb.fit(x, y, independent=True).stderr["center"]
    assert widening == pytest.approx(np.sqrt(1.4 / 0.6), rel=0.2)


@needs(neighbours, GREATEST_CORRELATION=0.9)
def test_strongly_correlated_noise_widens_the_errors_as_theory_says():
    x, y = drifting(5000, 0.98)
    widening = sb.fit(x, y).stderr["center"] / sb.fit(x, y, independent=True).stderr["center"]
    assert widening == pytest.approx(np.sqrt(1.98 / 0.02), rel=0.3)


@needs(neighbours, SLIGHT_CORRELATION=0.02)
def test_a_correlation_too_slight_to_matter_is_left_alone():
    x, y = drifting(10_000, 0.06)
    assert sb.fit(x, y).stderr == sb.fit(x, y, independent=True).stderr


@needs(residuals, NO_NOISE=0)
def test_a_smooth_error_in_the_tenth_digit_is_not_called_drift():
    x = np.linspace(0, 10, 50)
    report = repr(sb.fit(x, model(x, 1, 11, 1.2, 4.5) + 1e-8 * np.sin(2 * x)))
    assert "correlated" not in report and "withheld" not in report


@needs(neighbours, ODDS_FOR_TOTALS=500, FEWEST_TOTALS=45)
def test_running_totals_fitted_as_readings_often_get_no_errors():
    assert sum(np.isnan(sb.fit(*running_totals(seed, 20)).stderr["upper"]) for seed in range(20)) >= 10


@cache
def scatter_of_variances():
    """The degrees of freedom that the center's squared error really has: 2·mean²/variance, as for χ²."""
    squares = [sb.fit(*running_totals(seed, 20, 30), **TOTALS).stderr["center"] ** 2 for seed in range(150)]
    return 2 * np.mean(squares) ** 2 / np.var(squares)


def degrees_of_freedom_of_intervals(fit):
    """Those of the Student's t whose intervals widen with the level as this fit's do."""
    ratio = np.ptp(fit.interval("center", 0.99)) / np.ptp(fit.interval("center", 0.5))
    return optimize.brentq(lambda df: stats.t.ppf(0.995, df) / stats.t.ppf(0.75, df) - ratio, 0.5, 1000)


@needs(standard_errors, WORTH=6)
@needs(standard_errors, WORTH=0.2)
def test_intervals_for_totals_allow_for_how_well_the_variance_is_known():
    claimed = degrees_of_freedom_of_intervals(sb.fit(*running_totals(0, 20, 30), **TOTALS))
    assert 1 / 1.5 < claimed / scatter_of_variances() < 1.5


@needs(standard_errors, VARIANCE_ROUNDS=0)
def test_errors_for_clumped_totals_are_those_of_the_true_variance():
    x, clumping = np.arange(200.0), 3

    def increments(upper, rate, center):
        return np.diff(model(x, 0, upper, rate, center), prepend=0)

    truth = np.array([5000, 0.06, 100])
    mean = increments(*truth)
    J = optimize.approx_fprime(truth, lambda p: increments(*p))
    influence = np.linalg.solve(J.T / mean @ J, J.T / mean)
    expected = np.sqrt(influence**2 @ (mean + mean**2 / clumping))
    found = [
        list(sb.fit(*running_totals(seed, 200, clumping), **TOTALS).stderr.values()) for seed in range(10)
    ]
    assert np.mean(found, axis=0)[1:] == pytest.approx(expected, rel=0.15)


@needs(standard_errors, LEAST_ROOM=0.5)
def test_a_steep_rise_in_totals_has_the_error_of_a_count():
    """Three increments hold nearly all of the events, and the curve follows them closely."""
    x = np.arange(6.0)
    counts = np.random.default_rng(0).poisson(np.diff(model(x, 0, 1e5, 3, 2.5), prepend=0), (40, 6))
    errors = [sb.fit(x, y.cumsum(), **TOTALS).stderr["upper"] for y in counts]
    assert np.mean(errors) == pytest.approx(np.sqrt(1e5), rel=0.25)


@needs(remarks, EXACT=0)
def test_an_exact_fit_is_shown_without_its_rounding_errors():
    x = np.arange(9.0)
    lines = [line.split() for line in repr(sb.fit(x, model(x, 0, 5, 1.3, 4.2))).splitlines()]
    assert ["lower", "0", "0", "0", "to", "0"] in lines and ["rate", "1.3", "0", "1.3", "to", "1.3"] in lines


@needs(remarks, EXACT=1e-8)
def test_noise_in_the_ninth_digit_is_still_noise():
    assert "squares 0." not in repr(sb.fit(*noisy(noise=3e-9)))


@needs(remarks, MOSTLY_RISING=0.3)
def test_readings_that_go_up_and_down_are_not_taken_for_totals():
    report = repr(sb.fit(*drifting(300, 0.7)))
    assert "correlated" in report and "running total" not in report
