"""Every interval is a profile: at each of its ends, the least cost has risen by the allowance."""

import tracemalloc

import numpy as np
import pytest
from plain_profile import algebraic, least_with_center, least_with_ec, least_with_plateau, least_with_rate
from scipy.optimize import least_squares
from scipy.special import expit, logit, stdtrit

import sigbook as sb

DOSES = np.repeat(np.logspace(-2, 2, 8), 3)


def allowance(fit):
    return stdtrit(fit.df, 0.975) ** 2 * fit.rss / fit.df


def simulated(seed):
    """A few readings of a logistic curve that may be gentle or abrupt, and may bend outside them."""
    random = np.random.default_rng(seed)
    count = random.integers(5, 13)
    x = np.repeat(np.arange(count, dtype=float), random.integers(1, 3) if count > 6 else 2)
    rate = random.choice([-1, 1]) * np.exp(random.uniform(-1.5, 2.5))
    center = random.uniform(-0.2, 1.2) * (count - 1)
    return x, 100 * expit(rate * (x - center)) + random.normal(0, random.choice([1, 3, 8]), len(x))


def test_intervals_match_a_plain_profile_whatever_the_status():
    statuses = set()
    for seed in range(300):
        x, y = simulated(seed)
        fit = sb.fit(x, y, independent=True, noise="constant")
        statuses.add(fit.status)
        for name, least in ("center", least_with_center), ("rate", least_with_rate):
            low, high = fit.interval(name)
            for side, end in (-1, low), (1, high):
                if end == 0:  # the rate cannot pass through a flat line
                    continue
                if np.isinf(end):
                    if name == "center" or fit.status != "flat":
                        far = side * (30 if name == "center" else 300)
                        assert least(x, y, far) < fit.rss + 1.002 * allowance(fit), (seed, name, side)
                    continue
                size = abs(end) if name == "rate" else np.clip(high - low, 0.01, np.ptp(x))
                inside, outside = (least(x, y, end + step * side * size) - fit.rss for step in (-2e-3, 2e-3))
                assert inside < 1.002 * allowance(fit) and outside > 0.998 * allowance(fit), (
                    seed,
                    name,
                    side,
                )
        assert fit.ec_interval(50) == pytest.approx(fit.interval("center"), rel=1e-3, abs=2e-3), seed
    assert statuses == {"ok", "step", "flat", "no lower plateau", "no upper plateau"}


@pytest.mark.parametrize("seed", [*range(20), 33, 124, 174, 190, 197])  # the last five are steps
def test_plateaus_have_the_intervals_of_a_plain_profile(seed):
    x, y = simulated(seed)
    fit = sb.fit(x, y, independent=True, noise="constant")
    for name in "lower", "upper":
        for side, end in zip((-1, 1), fit.interval(name), strict=True):
            if np.isfinite(end):
                step = side * 2e-3 * max(abs(end - 50), 50)
                inside, outside = (least_with_plateau(x, y, name, at) for at in (end - step, end + step))
                assert inside - fit.rss < 1.002 * allowance(fit) and outside - fit.rss > 0.998 * allowance(
                    fit
                )


def test_the_center_of_a_curve_with_heavy_tails_has_the_interval_of_a_plain_profile():
    for seed in range(100):
        x, y = simulated(seed)
        fit = sb.fit(x, y, "algebraic", independent=True, noise="constant")
        for side, end in zip((-1, 1), fit.interval("center"), strict=True):
            inside = side * 1e3 if np.isinf(end) else end - side * 2e-3 * (1 + abs(end))
            assert least_with_center(x, y, inside, algebraic) < fit.rss + 1.01 * allowance(fit), (seed, end)
            if np.isfinite(end):
                outside = least_with_center(x, y, end + side * 2e-3 * (1 + abs(end)), algebraic)
                assert outside > fit.rss + 0.99 * allowance(fit), (seed, end)


@pytest.mark.parametrize("percent", [10, 50, 90])
@pytest.mark.parametrize("seed", range(4))
def test_an_ec_follows_the_shape_of_a_richards_curve(seed, percent):
    x = np.linspace(-6, 8, 30)
    y = 100 * sb.CURVES["richards"](x, shape=0.7) + np.random.default_rng(seed).normal(0, 3, 30)
    fit = sb.fit(x, y, "richards", independent=True, noise="constant")
    for end in fit.ec_interval(percent):
        least = least_with_ec(x, y, percent / 100, end, (1, 0.7))
        assert least - fit.rss == pytest.approx(allowance(fit), rel=3e-3)


def test_a_step_has_room_between_the_doses():
    fit = sb.fit(np.repeat([0.01, 0.1, 1, 10, 100], 2), [98, 101, 102, 99, 22, 18, 3, 5, 6, 4], "hill")
    assert fit.status == "step"
    assert fit.interval("center") == pytest.approx((0.44, 1.0), abs=0.01)


def test_early_growth_bounds_neither_the_center_nor_the_ec50():
    fit = sb.fit(range(9), [1.43, 1.10, 1.92, 3.30, 4.69, 7.20, 11.16, 16.66, 24.57])
    assert fit.ec_interval(50)[1] == fit.interval("center")[1] == np.inf


def test_a_reading_near_the_top_standard_has_an_upper_end():
    y = [0.10, 0.12, 0.17, 0.15, 0.26, 0.29, 0.62, 0.58, 1.45, 1.58, 2.80, 2.95]
    fit = sb.fit(np.repeat([0, 10, 30, 100, 300, 600], 2), y, "hill", noise="constant")
    assert fit.inverse_interval(2.85)[1] == pytest.approx(615, abs=3)


@pytest.mark.parametrize("center", [4.88, 4.97, 4.999, 5.0, 4.1, 4.5])
def test_a_center_that_is_fixed_beside_a_reading_finds_the_best_rate(center):
    x, y = np.arange(9.0), np.array([11, 7, 9, 19, 30, 83, 95, 88, 109])
    assert sb.fit(x, y, fixed={"center": center}).rss == pytest.approx(
        least_with_center(x, y, center), rel=1e-5
    )


def test_a_band_at_one_point_does_not_depend_on_the_others():
    fit, x = sb.fit(*sb.load("ryegrass_ferulic_acid").to_numpy().T, "hill"), np.linspace(0, 1000, 1000)
    band = np.array(fit.band(x))
    assert band[:, 1] == pytest.approx([7.19, 7.88], abs=0.01)
    assert band[:, :6] == pytest.approx(np.array(fit.band(x[:6])), abs=1e-3)


def test_a_flat_group_does_not_narrow_its_neighbour():
    x = np.log(DOSES)
    for seed in range(10):
        random = np.random.default_rng(seed)
        real, flat = 100 * expit(1.2 * x) + random.normal(0, 4, 24), random.normal(0, 4, 24)
        fit = sb.fit_groups(np.r_[x, x], np.r_[real, flat], ["a"] * 24 + ["b"] * 24)
        for end in fit.interval("center", "a"):
            rise = least_with_center(x, real, end) - sb.fit(x, real).rss
            assert rise == pytest.approx(allowance(fit), rel=3e-3)


def test_the_memory_for_showing_groups_does_not_grow_as_their_cube():
    def peak(count):
        x, groups = np.tile(DOSES, count), np.repeat(range(count), len(DOSES))
        y = 100 * expit(np.log(x)) + np.random.default_rng(0).normal(0, 4, len(x))
        fit = sb.fit_groups(x, y, groups, "hill")
        tracemalloc.start()
        repr(fit)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(24) < 3 * peak(8)


@pytest.mark.parametrize("shared", [[], ["lower", "upper"], ["lower", "upper", "rate"]])
@pytest.mark.parametrize("rate", [1.2, -1.2])
def test_the_ec_of_a_group_has_the_interval_of_a_plain_profile(shared, rate):
    x, second = np.log(np.r_[DOSES, DOSES]), np.repeat([False, True], 24)
    y = 100 * expit(rate * (x - second)) + np.random.default_rng(1).normal(0, 4, 48)
    fit = sb.fit_groups(np.exp(x), y, np.where(second, "b", "a"), "hill", shared=shared, noise="constant")
    lower, upper = fit.params.loc["b", ["lower", "upper"]]
    share = 0.9 if rate > 0 else 0.1
    assert fit.predict(fit.ec(90, "b"), "b") == pytest.approx(lower + share * (upper - lower))

    def residuals(params, ec):
        a_lower, a_upper, a_rate, a_center, *own = params
        b_lower, b_upper, b_rate = [*params[: len(shared)], *own]
        a = a_lower + (a_upper - a_lower) * expit(a_rate * (x - a_center))
        b = b_lower + (b_upper - b_lower) * expit(b_rate * (x - np.log(ec)) + logit(share))
        return np.where(second, b, a) - y

    start = [0, 100, rate, 0, *[0, 100, rate][len(shared) :]]
    for end in fit.ec_interval(90, "b"):
        rise = 2 * least_squares(residuals, start, args=[end]).cost - fit.rss
        assert rise == pytest.approx(allowance(fit), rel=3e-3)
    assert np.array(fit.ec_interval([50, 90], "b"))[:, 0] == pytest.approx(
        fit.interval("center", "b"), rel=1e-3
    )


def test_the_ec_of_a_shared_center_has_the_interval_of_a_plain_profile():
    x, second = np.log(np.r_[DOSES, DOSES]), np.repeat([False, True], 24)
    y = 100 * expit((1 + second) * x) + np.random.default_rng(1).normal(0, 1, 48)
    fit = sb.fit_groups(np.exp(x), y, 1 + second, "hill", shared="center")
    assert [fit.ec(90, group) for group in (1, 2)] == pytest.approx([9, 3], rel=0.1)

    def residuals(params, ec):
        lower, upper, rate = np.where(second, params[3:, None], params[:3, None])
        return lower + (upper - lower) * expit(rate * (x - np.log(ec) + np.log(9) / params[2])) - y

    for end in fit.ec_interval(90, 1):
        rise = 2 * least_squares(residuals, [0, 100, 1, 0, 100, 2], args=[end]).cost - fit.rss
        assert rise == pytest.approx(allowance(fit), rel=3e-3)
