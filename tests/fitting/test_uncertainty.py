"""An end of a profile interval is where a refit by SciPy costs exactly the threshold."""

import numpy as np
import pytest
from references import least_cost, model, noisy
from scipy import optimize, stats
from scipy.special import logit, xlogy

import sigbook as sb
from benchmarks import coverage

X, Y = noisy(noise=0.6)
FIT = sb.fit(X, Y)
BEST = np.array(list(FIT.params.values()))


def threshold(fit, level=0.95):
    return pytest.approx(fit.rss * (1 + stats.f.ppf(level, 1, fit.df) / fit.df), rel=1e-4)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("index", range(4))
def test_parameters(index, level):
    for end in FIT.interval(list(FIT.params)[index], level):
        cost = least_cost(lambda p, end=end: model(X, *np.insert(p, index, end)) - Y, np.delete(BEST, index))
        assert cost == threshold(FIT, level)


def through(x, y):
    """The least cost of a curve that passes through (x, y)."""
    return least_cost(lambda p: np.append(model(X, *p) - Y, 1e4 * (model(x, *p) - y)), BEST)


def test_band_and_inverse():
    for x in (-3, 4, 9):
        assert [through(x, end) for end in FIT.band(x)] == [threshold(FIT)] * 2
    assert FIT.predict(FIT.inverse([3, 8])) == pytest.approx([3, 8])
    assert [through(end, 8) for end in FIT.inverse_interval(8)] == [threshold(FIT)] * 2
    assert np.isnan(FIT.inverse(50)) and np.isnan(FIT.inverse_interval(50)).all()
    assert FIT.inverse_interval(FIT.params["upper"] - 0.05)[1] == np.inf
    assert FIT.ec(8, absolute=True) == FIT.inverse(8)


def test_a_new_reading_at_the_edge_of_its_band_costs_the_threshold():
    for end in FIT.band(5.1, kind="prediction"):
        assert sb.fit([*X, 5.1], [*Y, end]).rss == threshold(FIT)
    for end in FIT.inverse_interval(6, readings=2):
        assert sb.fit([*X, end, end], [*Y, 6, 6]).rss == threshold(FIT)


def test_a_long_band_is_interpolated_closely():
    x = np.linspace(0, 10, 5001)
    assert np.array(FIT.band(x))[:, 1234] == pytest.approx(FIT.band(x[1234]), rel=1e-3)


@pytest.mark.parametrize("percent", [10, 50, 90])
def test_ecp(percent):
    falling = sb.fit(np.exp(-X), Y, "hill")
    assert -np.log(falling.ec(100 - percent)) == pytest.approx(FIT.ec(percent))
    assert FIT.predict(FIT.ec(percent)) == pytest.approx(BEST[0] + percent / 100 * (BEST[1] - BEST[0]))
    for end in FIT.ec_interval(percent):
        cost = least_cost(lambda p, end=end: model(X, *p, end - logit(percent / 100) / p[2]) - Y, BEST[:3])
        assert cost == threshold(FIT)


@pytest.mark.parametrize("seed", range(12))
def test_the_ceiling_is_unbounded_just_when_an_exponential_fits(seed):
    x, y = coverage.measured(np.random.default_rng(seed), 29)
    fit = sb.fit(x, y, fixed={"lower": 0})
    exponential = least_cost(lambda p: p[0] * np.exp(p[1] * (x - 29)) - y, [2000, 0.1])
    unbounded = exponential < threshold(fit).expected
    assert (fit.interval("upper")[1] == np.inf) == (fit.interval("center")[1] == np.inf) == unbounded


def test_binomial_interval():
    x, n, k = np.arange(6.0), 20, np.array([0, 2, 7, 12, 19, 20])
    fit = sb.fit(x, k, trials=n)

    def deviance(rate, center):
        mean = n * model(x, 0, 1, rate, center)
        return 2 * (xlogy(k, k / mean) + xlogy(n - k, (n - k) / (n - mean))).sum()

    for end in fit.interval("center"):
        least = optimize.minimize_scalar(deviance, (1, 2), args=(end,)).fun
        assert least - fit.deviance == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-3)
    assert sb.fit(x, n * (x > 2), trials=n).status == "step"


@pytest.mark.parametrize("noise", ["poisson", "proportional"])
def test_other_noises_maximise_their_likelihood(noise):
    y = np.random.default_rng(0).poisson(model(X, 30, 200, 1, 5))
    law = {
        "poisson": lambda mean: stats.poisson.logpmf(y, mean),
        "proportional": lambda mean: -y / mean - np.log(mean),
    }
    options = {"xatol": 1e-8, "fatol": 1e-13, "maxiter": 5000}
    best = optimize.minimize(
        lambda p: -law[noise](model(X, *p)).sum(), [30, 200, 1, 5], method="Nelder-Mead", options=options
    )
    fit = sb.fit(X, y, noise=noise)
    assert list(fit.params.values()) == pytest.approx(best.x, rel=1e-5)
    assert noise != "poisson" or fit.loglik == pytest.approx(-best.fun)


def test_overdispersed_counts_get_wider_intervals():
    y = np.random.default_rng(0).poisson(model(X, 30, 200, 1, 5))
    plain, clumped = sb.fit(X, y, noise="poisson"), sb.fit(X, 25 * y, noise="poisson")
    assert clumped.stderr["center"] == pytest.approx(plain.stderr["center"], rel=0.5)
    assert "times as much" in repr(clumped) and "times as much" not in repr(plain)


def test_bootstrap_is_seeded_and_agrees_with_the_standard_errors():
    draws = FIT.bootstrap(600, seed=1)
    assert draws.equals(FIT.bootstrap(600, seed=1)) and not draws.equals(FIT.bootstrap(600, seed=2))
    assert draws["center"].std() == pytest.approx(FIT.stderr["center"], rel=0.15)
    days, totals = coverage.totals(np.random.default_rng(0), 60)
    for fit in (
        sb.fit(days, totals, cumulative=True),
        sb.fit(X, (9 * Y).round(), trials=120),
        sb.fit(X, Y, noise="proportional"),
    ):
        assert fit.bootstrap(60)["center"].std() == pytest.approx(fit.stderr["center"], rel=0.35)


def test_running_totals():
    days, totals = coverage.totals(np.random.default_rng(0), 60)
    fit = sb.fit(days, totals, cumulative=True)
    assert fit.predict([0, 60]) == pytest.approx(totals[[0, -1]])
    assert fit.stderr["upper"] == pytest.approx(np.sqrt(5000), rel=0.3)
    raised = sb.fit(days, totals + 10**6, cumulative=True)
    assert np.subtract(raised.interval("upper"), 10**6) == pytest.approx(fit.interval("upper"))
    revised = sb.fit(days, totals + 400 * (days == 40), cumulative=True)
    assert revised.params == pytest.approx(fit.params, rel=0.01, abs=1)
    assert "so that the rest never fall: 1 (at position 40," in repr(revised)


def test_running_totals_without_the_option_get_no_narrow_interval():
    fit = sb.fit(*coverage.totals(np.random.default_rng(0), 60))
    assert np.isnan([*fit.interval("upper"), *fit.band(30), fit.stderr["upper"]]).all()
    assert "withheld" in repr(fit) and "cumulative=True" in repr(fit)


def test_drifting_noise_widens_the_interval():
    x, y = coverage.drifting(np.random.default_rng(0))
    assert np.ptp(sb.fit(x, y).interval("center")) > 2 * np.ptp(
        sb.fit(x, y, independent=True).interval("center")
    )


@pytest.mark.parametrize("position", [0, 4, 7, 14])
def test_an_outlier_is_marked_and_does_not_move_the_curve(position):
    x, y = noisy()
    fit = sb.fit([np.nan, *x], [0, *y + 30 * (np.arange(15) == position)], robust=True)
    assert np.flatnonzero(fit.outliers).tolist() == [position + 1]
    assert fit.params == pytest.approx(sb.fit(np.delete(x, position), np.delete(y, position)).params)


def test_clean_data_seldom_lose_a_point():
    assert sum(sb.fit(*noisy(seed=seed), robust=True).outliers.any() for seed in range(40)) <= 2


def test_the_least_rate_of_a_step_is_a_moderate_number():
    y = np.repeat([32.1, 32.1, 28.565714, 0.634286, 0.634286], 2) + np.tile([-1, 1], 5)
    fit = sb.fit(np.repeat(range(5), 2), y)
    low, high = fit.interval("rate")
    assert fit.status == "step" and low == -np.inf and -20 < high < 0
