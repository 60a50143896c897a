"""What a default `fit_mixed` finds to vary, its intervals, and plateaus that are out of sight."""

import numpy as np
import pandas as pd
import pytest
from needs import needs
from pytest import approx
from scipy import optimize, stats
from scipy.special import expit

import sigbook as sb
from sigbook.mixed import choice, optimum, population, profile

FROM_ZERO = {"lower": 0}
TRUTH = {"upper": 100, "rate": 0.6, "center": 10}
TREES = sb.load("orange_trees")
AGE, GIRTH, TREE = (TREES[name].to_numpy() for name in ("age_days", "circumference_mm", "tree"))

# Six mice, whose tumours are still growing almost exponentially on the last day.
DAY, MOUSE = np.tile([7, 9, 11, 14, 16, 18], 6), np.repeat(range(6), 6)
VOLUME = [333, 491, 765, 1062, 1511, 1974, 291, 481, 553, 1135, 1477, 2131, 183, 359, 566, 974, 1407, 1987]
VOLUME += [141, 206, 426, 569, 976, 1218, 97, 159, 286, 471, 726, 1109, 159, 173, 338, 633, 862, 1147]


def simulate(spreads, count=12, seed=0, last=20, noise=3):
    """x, y and the individual, for logistic curves with these spreads about TRUTH."""
    random, who = np.random.default_rng(seed), np.arange(count).repeat(11)
    upper, rate, center = random.normal(list(TRUTH.values()), spreads, (count, 3))[who].T
    x = np.tile(np.linspace(0, last, 11), count)
    return x, upper * expit(rate * (x - center)) + random.normal(0, noise, len(x)), who


def test_individuals_whose_centers_vary():
    random, t, hits = np.random.default_rng(0), np.linspace(0, 20, 11), 0
    for _ in range(30):
        y = random.normal(100, 15, (12, 1)) * expit(0.6 * (t - random.normal(10, 1.5, (12, 1))))
        y += random.normal(0, 3, (12, 11))
        fit = sb.fit_mixed(np.tile(t, 12), y.ravel(), np.repeat(range(12), 11), fixed=FROM_ZERO)
        assert {"upper", "center"} <= set(fit.random) and fit.status == "ok"
        hits += abs(fit.params["center"] - 10) <= 2.2 * fit.stderr["center"]
    assert hits >= 25


@pytest.mark.parametrize("spreads", [(15, 0, 0), (0, 0.15, 0), (0, 0, 1.5), (15, 0.15, 1.5)])
def test_the_search_finds_what_varies_and_fits_that_model(spreads):
    data = simulate(spreads, seed=1)
    fit = sb.fit_mixed(*data, fixed=FROM_ZERO)
    assert (
        fit.random
        == [name for name in fit.spread if fit.spread[name]]
        == [name for name, s in zip(TRUTH, spreads, strict=True) if s]
    )
    assert f"Found to vary between individuals: {', '.join(fit.random)}." in repr(fit)
    told = sb.fit_mixed(*data, fixed=FROM_ZERO, random=fit.random)
    assert (fit.params, fit.loglik) == (told.params, told.loglik)
    assert "Found" not in repr(told)


@needs(choice, WORTH_KEEPING=2)
def test_a_spread_that_a_test_would_miss_is_kept():
    data = simulate((0, 0, 0.15), count=6, seed=6)
    gain = sb.fit_mixed(*data, fixed=FROM_ZERO, random="center").loglik
    gain -= sb.fit(*data[:2], fixed=FROM_ZERO, noise="constant").loglik
    assert 2 * gain < stats.chi2.ppf(0.9, 1)
    assert "center" in sb.fit_mixed(*data, fixed=FROM_ZERO).random


@needs(choice, WORTH_A_NUMBER=np.inf)
def test_a_spread_that_shows_only_by_its_correlations_is_found():
    plots = sb.load("soybean_growth")  # nlme's authors let all three vary
    fit = sb.fit_mixed("time_days", "leaf_weight_g", "plot", data=plots, fixed=FROM_ZERO)
    assert fit.random == ["upper", "rate", "center"]


def test_a_search_that_finds_nothing_says_so():
    y = np.tile(GIRTH[:7], 5)
    fit = sb.fit_mixed(AGE, y, TREE, fixed=FROM_ZERO)
    assert (fit.status, fit.random, fit.spread["upper"]) == ("zero variance", [], 0)
    assert fit.params == approx(sb.fit(AGE, y, fixed=FROM_ZERO, noise="constant").params, rel=1e-4)
    assert "between individuals: nothing" in repr(fit)


def test_the_search_respects_what_is_given():
    x, y, who = simulate((0, 0, 1.5), count=6, seed=1)
    fit = sb.fit_mixed(np.exp(x), y, who, "hill", fixed={"lower": 0, "upper": 100}, lognormal="rate")
    assert fit.random == fit.lognormal == ["rate", "center"]
    assert fit.interval("upper") == (100, 100)


def test_a_crowd_is_searched_by_a_sample_and_fitted_whole(monkeypatch):
    monkeypatch.setattr(population, "MOST_SEARCHED", 10)
    data = simulate((15, 0, 1.5), count=25)
    fit = sb.fit_mixed(*data, fixed=FROM_ZERO)
    assert {"upper", "center"} <= set(fit.random)
    assert fit.params == sb.fit_mixed(*data, fixed=FROM_ZERO, random=fit.random).params


@pytest.mark.parametrize("count, level", [(3, 0.95), (5, 0.8), (30, 0.99)])
@pytest.mark.parametrize("random", [None, "upper"])
def test_the_interval_of_a_mean_is_students(count, level, random):
    x, y, who = simulate((15, 0, 0), count)
    g = expit(0.6 * (x[:11] - 10))
    own = y.reshape(count, 11) @ g / (g @ g)
    fit = sb.fit_mixed(x, y, who, fixed={"lower": 0, "rate": 0.6, "center": 10}, random=random)
    expected = stats.t.interval(level, count - 1, own.mean(), stats.sem(own))
    assert fit.interval("upper", level) == approx(expected, abs=0.01 * stats.sem(own))
    assert fit.stderr["upper"] == approx(stats.sem(own, ddof=random is None), rel=2e-3)


@pytest.mark.parametrize("index, name", [(1, "rate"), (2, "center")])
def test_a_shared_parameter_has_the_profile_of_the_exact_likelihood(index, name):
    fit = sb.fit_mixed(AGE, GIRTH, TREE, fixed=FROM_ZERO, random="upper")
    best = np.array([*map(fit.params.get, TRUTH), fit.spread["upper"], fit.noise])

    def cost(factors, held):
        upper, rate, center, tau, s = np.insert(np.delete(best, index) * np.exp(factors), index, held)
        g = expit(rate * (AGE[:7] - center))
        normal = stats.multivariate_normal(upper * g, s**2 * np.eye(7) + tau**2 * np.outer(g, g))
        return -normal.logpdf(GIRTH.reshape(5, 7)).sum()

    # Five ceilings leave 30 of the 35 readings, and the rate and the center leave 28 of those.
    for end in fit.interval(name):
        fall = 2 * (optimize.minimize(cost, np.zeros(4), args=(end,)).fun + fit.loglik)
        assert 28 * np.expm1(fall / 30) == approx(stats.f.ppf(0.95, 1, 28), rel=0.01)


@needs(profile, NUDGE=0)
def test_an_interval_allows_for_a_spread_that_was_not_seen():
    found, told = (sb.fit_mixed(AGE, GIRTH, TREE, fixed=FROM_ZERO, random=r) for r in (None, "upper"))
    assert found.random == told.random
    assert np.ptp(found.interval("center")) > 1.05 * np.ptp(told.interval("center"))


def test_intervals_are_in_the_users_units():
    x, y, who = simulate((15, 0.1, 1.5), count=6)
    options = {"fixed": FROM_ZERO, "random": list(TRUTH), "lognormal": "rate", "correlated": False}
    plain, day = sb.fit_mixed(x, y, who, **options), pd.Timestamp("2020-01-01")
    falling = sb.fit_mixed(-x, y, who, **options)
    assert falling.interval("rate") == approx(-np.flip(plain.interval("rate")), rel=1e-3)
    logged = sb.fit_mixed(np.exp(x), y, who, "hill", **options)
    assert np.log(logged.interval("center")) == approx(plain.interval("center"), rel=1e-3)
    dated = sb.fit_mixed(day + pd.to_timedelta(x, "D"), y, who, **options)
    days = [(end - day) / pd.Timedelta(days=1) for end in dated.interval("center")]
    assert days == approx(plain.interval("center"), rel=1e-3)
    assert f"{dated.interval('center')[0]:%Y-%m-%d} to " in repr(dated)
    with pytest.raises(ValueError, match="Unknown parameter 'height'"):
        plain.interval("height")
    with pytest.raises(ValueError, match="level"):
        plain.intervals(95)


@needs(profile, OUT_OF_SIGHT=0)
def test_a_ceiling_beyond_the_readings_is_in_sight_if_the_curve_has_begun_to_bend():
    fit = sb.fit_mixed(*simulate((15, 0, 0), last=10, noise=1), fixed=FROM_ZERO, random="upper")
    low, high = fit.interval("upper")
    assert fit.status == "ok" and low < 100 < high < 150


def test_tumours_with_no_ceiling_in_sight():
    options = {"curve": "gompertz", "random": ["rate", "center"]}
    fit = sb.fit_mixed(DAY, VOLUME, MOUSE, fixed=FROM_ZERO, **options)
    assert fit.status == "no upper plateau" and np.isnan(fit.stderr["upper"])
    (low, high), center = fit.interval("upper"), fit.interval("center")
    assert high == center[1] == np.inf and fit.interval("rate")[0] == 0
    held = sb.fit_mixed(DAY, VOLUME, MOUSE, fixed={"lower": 0, "upper": low}, **options)
    assert 2 * (fit.loglik - held.loglik) == approx(24 * np.log1p(stats.f.ppf(0.95, 1, 23) / 23), rel=0.02)


@needs(optimum, MEASUREMENTS=0)
def test_the_floor_of_a_bent_valley_is_not_taken_to_be_steep():
    fit = sb.fit_mixed(DAY, VOLUME, MOUSE, "gompertz", fixed=FROM_ZERO, random=["rate", "center"])
    assert fit._found.stderr[0] > 0.1 * fit._found.mean[0]  # halving this ceiling costs next to nothing


@pytest.mark.parametrize("plateau", ["upper", "lower"])
@pytest.mark.parametrize("name", ["logistic", "probit", "gompertz", "algebraic"])
def test_either_plateau_of_any_curve_can_be_out_of_sight(name, plateau):
    random, curve, side = np.random.default_rng(0), sb.CURVES[name], 1 if plateau == "upper" else -1
    x, who = np.tile(np.linspace(0, 1, 8), 6), np.arange(6).repeat(8)
    # The readings cover only the first thousandth of the way from the other plateau.
    first, last = curve.inverse(0.5 + side * (np.array([1e-4, 1e-3]) - 0.5))
    g = curve(first + (last - first) * (x + random.normal(0, 0.05, 6)[who]))
    y = 1000 * (g if side > 0 else g - 1) + random.normal(0, 0.02, len(x))
    fixed = {"lower" if side > 0 else "upper": 0}
    fit = sb.fit_mixed(x, y, who, name, fixed=fixed, random="center")
    assert fit.status == f"no {plateau} plateau"
    near, far = fit.interval(plateau)[::side]
    assert 0 < side * near < 1000 and far == side * np.inf


def test_a_shared_ceiling_of_large_counts_is_in_sight():
    random, t = np.random.default_rng(0), np.arange(20.0)
    curves = 1e5 * expit(0.6 * (t - random.normal(9, 1, (6, 1))))
    totals = random.poisson(np.diff(curves, prepend=0)).cumsum(axis=1).ravel()
    fit = sb.fit_mixed(np.tile(t, 6), totals, np.arange(6).repeat(20), cumulative=True, random="center")
    low, high = fit.interval("upper", 0.999)
    assert fit.status == "ok" and 0.99e5 < low < 1e5 < high < 1.01e5


def test_individuals_that_die_back_are_not_s_shaped_but_those_that_leave_early_are():
    random, t = np.random.default_rng(0), np.arange(13.0)
    x, who = np.tile(t, 6), np.repeat(range(6), 13)
    grown = np.repeat([60, 70, 80, 120, 140, 160], 13) * sb.sigmoid(x - 4) + random.normal(0, 2, len(x))
    options = {"fixed": {"lower": 0}, "random": ["upper"]}
    dying = sb.fit_mixed(x, grown * np.exp(-0.15 * (x - 7).clip(0)), who, **options)
    assert dying.status == "not S-shaped" and "peak near x = 7" in repr(dying)
    assert not np.isfinite([dying.params["rate"], *dying.interval("rate")]).any()
    stays = (who < 3) | (x < 9)
    assert sb.fit_mixed(x[stays], grown[stays], who[stays], **options).status == "ok"
