"""Laws that every fit obeys, and its verdicts on data with no best curve."""

import datetime

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SHAPES, least_cost, model, noisy
from scipy.optimize import minimize_scalar

import sigbook as sb

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
factors = st.builds(lambda sign, power: sign * 10.0**power, st.sampled_from([-1, 1]), st.integers(-12, 12))
shifts, seeds, curves = st.floats(-1e4, 1e4), st.integers(0, 1000), st.sampled_from(list(SHAPES))
each_curve = pytest.mark.parametrize("curve", SHAPES)


@quick
@given(curves, factors, shifts, factors, shifts, seeds, st.sampled_from([0.3, 3]))
def test_units_and_order_do_not_matter(curve, x_factor, x_shift, y_factor, y_shift, seed, noise):
    x, y = noisy(curve, noise=noise, seed=seed)
    order = np.random.default_rng(seed).permutation(len(x))
    new_x, new_y = x_factor * (x + x_shift), y_factor * (y + y_shift)
    plain, moved = sb.fit(x, y, curve), sb.fit(new_x[order], new_y[order], curve, mirror=y_factor < 0)
    assert moved.status == plain.status
    assert moved.predict(new_x) / y_factor - y_shift == pytest.approx(plain.predict(x), abs=1e-3)


@quick
@given(curves, st.integers(-12, 12), st.sampled_from([-1, 1]), seeds)
def test_doses_may_be_scaled_or_inverted(curve, power, direction, seed):
    x, y = noisy(curve, seed=seed)
    doses = 10.0**power * np.exp(direction * x)
    assert sb.fit(doses, y, curve, log_x=True).predict(doses) == pytest.approx(
        sb.fit(x, y, curve).predict(x), abs=1e-5
    )


@quick
@given(curves, seeds)
def test_weights_act_as_repeats(curve, seed):
    (x, y), counts = (
        noisy(curve, seed=seed),
        np.random.default_rng(seed).integers(0, 4, 15) + (np.arange(15) % 2),
    )
    weighted, repeated = (
        sb.fit(x, y, curve, weights=counts),
        sb.fit(x.repeat(counts), y.repeat(counts), curve),
    )
    assert weighted.rss == pytest.approx(repeated.rss)
    assert weighted.predict(x) == pytest.approx(repeated.predict(x), abs=1e-5)


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates,
        lambda dates: dates.to_numpy("datetime64[D]"),
        lambda dates: [stamp.date() for stamp in dates],
        lambda dates: pd.Series(dates.tz_localize("Asia/Tokyo")),
    ],
)
def test_dates(convert):
    (x, y), dates = noisy(points=11), pd.date_range("1849-03-01", periods=11)
    plain, fit = sb.fit(x, y), sb.fit(convert(dates), y)
    center = fit.params["center"]
    assert (center.tz_localize(None) - dates[0]) / pd.Timedelta(days=1) == pytest.approx(
        plain.params["center"], abs=1e-4
    )
    assert fit.params["rate"] == pytest.approx(plain.params["rate"])
    assert fit.predict(convert(dates)) == pytest.approx(plain.predict(x))
    assert fit.interval("center")[0] < center < fit.interval("center")[1]
    assert "1849-03-05" in repr(fit)


def test_a_date_may_be_fixed():
    day = datetime.date(2020, 3, 5)
    fit = sb.fit(pd.date_range("2020-03-01", periods=15), noisy()[1], fixed={"center": day})
    assert fit.params["center"].date() == day


@each_curve
@pytest.mark.parametrize("mirror", [False, True])
def test_verdicts(curve, mirror):
    x = np.arange(12.0)
    zigzag = 0.05 * (-1) ** x
    cases = {"flat": 0 * x + 3, "step": (x > 5) + zigzag, "no plateau": 2 * x + 1}
    for status, y in cases.items():
        fit = sb.fit(x, y, curve, mirror=mirror)
        assert fit.status == status
        assert not np.isfinite([fit.params["rate"], fit.params["center"], fit.stderr["center"]]).any()
        assert repr(fit).lower().startswith(status)
        assert fit.predict(x) == pytest.approx(y, abs=0.061)
    assert sb.fit(x % 3, x % 3 + zigzag, curve, mirror=mirror).status == "too few distinct x"
    assert (
        sb.fit(np.arange(40), np.random.default_rng(1).normal(size=40), curve, mirror=mirror).status == "flat"
    )


@pytest.mark.parametrize("curve", ["logistic", "probit", "gompertz", "richards"])
@pytest.mark.parametrize(("sign", "plateau"), [(1, "upper"), (-1, "lower")])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_plateau_that_is_never_reached(curve, sign, plateau, direction):
    """These data bend upwards faster than an exponential, so no curve can do better than one."""
    x = np.linspace(0, 1, 10)
    y = np.exp(2 * x + x**4)
    limit = minimize_scalar(lambda rate: np.polyfit(np.exp(rate * x), y, 1, full=True)[1][0], (2, 6)).fun
    fit = sb.fit(direction * x, sign * y, curve)
    assert fit.status == f"no {plateau} plateau"
    assert fit.params[plateau] == sign * np.inf
    assert fit.rss == pytest.approx(limit)
    assert f"Fix `{plateau}`" in repr(fit).splitlines()[0]


def test_richards_corner_and_gompertz_end():
    x = np.arange(14.0)
    assert sb.fit(x, np.minimum(np.exp(0.4 * x), 20) + 0.3 * (x == 8), "richards").status == "sharp corner"
    fit = sb.fit(x, np.sqrt((x - 3).clip(0, 6)), "richards")
    assert (fit.params["shape"], fit.at_bound) == (0, ["shape"])
    assert fit.rss == pytest.approx(sb.fit(x, np.sqrt((x - 3).clip(0, 6)), "gompertz").rss)


@each_curve
@pytest.mark.parametrize(
    "bounds",
    [{"upper": (0, 10)}, {"lower": (1.6, 5), "upper": (2, 10.5)}, {"rate": (0, 0.5)}, {"center": (5, 9)}],
    ids=str,
)
def test_bounds_give_the_best_curve_within_them(curve, bounds):
    x, y = noisy(curve)
    fit = sb.fit(x, y, curve, bounds=bounds)
    box = np.array([bounds.get(name, (1e-9 if name == "shape" else -50, 50)) for name in fit.params]).T
    start = np.array([2, 9, 0.4, 5.5, 1][: len(fit.params)])
    assert fit.rss <= least_cost(lambda p: model(x, *p, curve=curve) - y, start, bounds=box) * (1 + 1e-7)
    assert set(bounds) & set(fit.at_bound)
    assert all(low <= fit.params[name] <= high for name, (low, high) in bounds.items())
    assert "at a bound" in repr(fit)


@pytest.mark.parametrize(
    "names",
    [["lower"], ["upper"], ["rate"], ["center"], ["rate", "center"], ["lower", "upper", "rate", "center"]],
)
def test_fixing_a_parameter_at_its_best_changes_nothing(names):
    free = sb.fit(*noisy())
    fit = sb.fit(*noisy(), fixed={name: free.params[name] for name in names})
    assert fit.params == pytest.approx(free.params)
    assert all(fit.stderr[name] == 0 and fit.interval(name) == (free.params[name],) * 2 for name in names)


def test_a_poor_start_does_no_harm():
    assert sb.fit(*noisy(), start={"rate": -90, "center": 1e3}).params == pytest.approx(
        sb.fit(*noisy()).params
    )


@pytest.mark.parametrize("rate", [1.2, 3000])
def test_many_points(rate):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 30_000)
    y = model(x, 1, 11, rate, 4.5) + random.normal(0, 0.5, len(x))
    fit = sb.fit(x, y)
    assert fit.rss == pytest.approx(least_cost(lambda p: model(x, *p) - y, [1, 11, rate, 4.5]), rel=1e-9)
    for end in fit.interval("rate"):
        held = least_cost(lambda p, end=end: model(x, p[0], p[1], end, p[2]) - y, [1, 11, 4.5])
        assert (held - fit.rss) / (fit.rss / fit.df) == pytest.approx(1.96**2, rel=0.01)
    assert sb.fit(x, x > 3).status == "step"


def test_any_model_from_a_start():
    x, a, b, c = sp.symbols("x a b c")
    times = np.linspace(0, 5, 20)
    y = 3 * np.exp(-0.7 * times) + 1 + np.random.default_rng(0).normal(0, 0.02, 20)
    fit = sb.fit(times, y, a * sp.exp(-b * x) + c, start={a: 1, "b": 2}, fixed={"c": 1})
    assert fit.rss == pytest.approx(least_cost(lambda p: p[0] * np.exp(-p[1] * times) + 1 - y, [3, 1]))
    assert fit.status == "ok" and fit.interval("b")[0] < 0.7 < fit.interval("b")[1]
    assert fit.band(1.0)[0] < fit.predict(1.0) < fit.band(1.0)[1]
    redundant = sb.fit(times, y, a * b * sp.exp(-x) + c, start={a: 1, b: 1, c: 0})
    assert redundant.status == "undetermined"
    assert np.isnan(redundant.params["a"]) and np.isfinite(redundant.params["c"])
