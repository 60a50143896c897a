"""Scaling and pooling change no answer, running totals are checked, and units come back as they went."""

import numpy as np
import pandas as pd
import pytest
from needs import needs
from references import model, noisy
from scipy.optimize import least_squares

import sigbook as sb
from sigbook.fitting import readings, summary, units
from sigbook.fitting.noise import NOISES
from sigbook.fitting.units import Units

DAYS = np.arange(30.0)
DAILY = np.random.default_rng(0).poisson(np.diff(model(DAYS, 0, 2000, 0.3, 15), prepend=0))


def refusal(*arguments, **options):
    """Why `fit` refuses these data, or "" if it does not."""
    try:
        sb.fit(*arguments, **options)
    except ValueError as error:
        return str(error)
    return ""


def test_pooling_shuffled_replicates_gives_what_scipy_finds_from_every_reading():
    random = np.random.default_rng(0)
    x, weights = random.integers(0, 11, 40), random.uniform(1, 9, 40)
    y = random.normal(model(x, 1, 11, 1.2, 4.5), weights**-0.5)
    expected = least_squares(lambda p: np.sqrt(weights) * (model(x, *p) - y), [1, 11, 1, 5], ftol=1e-14)
    fit = sb.fit(x, y, weights=weights)
    assert [*fit.params.values(), fit.rss] == pytest.approx([*expected.x, 2 * expected.cost], rel=1e-5)


@needs(readings, STAND_IN=np.nan)
def test_a_missing_replicate_spoils_no_mean():
    x, y, weights = np.array([[0, 0, 0, 1], [1, np.nan, 5, 7], [3, 0, 1, 1]])
    pooled = readings.pool(readings.Readings(x, y[:, None], weights[:, None], NOISES["constant"]), Units())
    assert pooled.y[:, 0] == pytest.approx([2, 7]) and pooled.count == 3


def test_missing_counts_count_for_nothing():
    x, y = noisy()
    counts, missing = (20 * y).round(), np.arange(15) % 5 > 1
    expected = sb.fit(x[~missing], counts[~missing], noise="poisson").params
    table = sb.fit_many(x, [np.where(missing, np.nan, counts)], noise="poisson")
    assert table.loc[0, list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)


@needs(readings, FIRST_TOTAL_WEIGHT=1)
def test_with_no_baseline_the_curve_passes_through_the_first_total():
    """Even when a ceiling that is too low would rather it did not."""
    totals = 500 + DAILY.cumsum()
    fit = sb.fit(DAYS, totals, cumulative=True, fixed={"upper": 2200})
    assert fit.predict(0) == pytest.approx(totals[0], abs=0.01)


@needs(readings, MOST_REVISED=0.1)
def test_totals_may_be_revised_now_and_then():
    assert not refusal(DAYS, DAILY.cumsum() + 400 * (DAYS % 5 == 2), cumulative=True)


@needs(readings, MOST_REVISED=1)
def test_daily_counts_are_not_taken_for_totals():
    assert "add them up" in refusal(DAYS[1:26], DAILY[1:26], cumulative=True)


@pytest.mark.parametrize("log_x", [False, True])
@pytest.mark.parametrize("name", ["lower", "upper", "rate", "center", "shape"])
def test_unscaling_undoes_scaling_and_stretch_is_its_slope(name, log_x):
    own = Units(middle=3, half_range=2, log_x=log_x, y_shift=10, y_scale=5)
    assert own.unscaled(name, own.scaled(name, 7.0)) == pytest.approx(7)
    slope = (own.unscaled(name, 0.4 + 1e-6) - own.unscaled(name, 0.4 - 1e-6)) / 2e-6
    assert own.stretch(name, 0.4) == pytest.approx(slope)


@needs(units, FARTHEST_DAY=1e5)
def test_a_day_centuries_away_is_a_date():
    dates = Units(epoch=pd.Timestamp("2000-01-01"))
    assert str(dates.as_x(146097.5)) == "2400-01-01 12:00:00"  # the calendar repeats every 146,097 days


@needs(units, FARTHEST_DAY=1e7)
def test_a_day_beyond_the_year_9999_is_no_date():
    dates = Units(epoch=pd.Timestamp("2000-01-01"))
    assert [dates.as_x(3e6), dates.as_x(-np.inf)] == [np.inf, -np.inf] and np.isnan(dates.as_x(np.nan))
    assert dates.as_x(np.array([1, 3e6])).isna().tolist() == [False, True]


@pytest.mark.parametrize("origin", [0, 123456])
@needs(summary, JUMP=0.1)
def test_a_step_is_placed_between_the_readings_that_are_on_its_plateaus(origin):
    x = origin + np.arange(8.0)
    report = repr(sb.fit(x, [0, 0, 0, 0.05, 1, 1, 1, 1]))
    assert f"between x = {origin + 2} and {origin + 4}" in report
