"""`value` and `interval` take any function of the parameters."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from plain_profile import least_with_line, least_with_place
from references import SHAPES, least_cost, model, noisy
from scipy.optimize import minimize_scalar
from scipy.special import expit
from test_profiles import DOSES, allowance, simulated

import sigbook as sb

LOWER, UPPER, RATE, CENTER = sp.symbols("lower upper rate center")
PLAIN = {"noise": "constant", "independent": True}


def tangent(curve, params):
    """The steepest slope, and where that tangent meets the starting plateau, from the curve's values."""

    def slope(x):
        return (model(x + 1e-4, *params, curve=curve) - model(x - 1e-4, *params, curve=curve)) / 2e-4

    place = minimize_scalar(lambda x: -abs(slope(x)), (params[3] - 0.1, params[3] + 0.1), tol=1e-10).x
    start = params[0] if params[2] > 0 else params[1]
    return slope(place), place + (start - model(place, *params, curve=curve)) / slope(place)


@pytest.mark.parametrize("curve", SHAPES)
@pytest.mark.parametrize("direction", [1, -1])
def test_the_lag_and_the_steepest_slope_of_every_curve(curve, direction):
    x, y = noisy(curve, points=30, noise=0.1)
    x = direction * x
    fit = sb.fit(x, y, curve, **PLAIN)
    best = list(fit.params.values())
    assert (fit.value("max_slope"), fit.value("lag")) == pytest.approx(tangent(curve, best), rel=1e-5)

    def with_slope(p, slope):  # the height is whatever gives this slope
        return p[0], p[0] + slope / tangent(curve, [0, 1, *p[1:]])[0], *p[1:]

    def with_lag(p, lag):  # and the center whatever gives this lag
        return *p[:3], lag - tangent(curve, [*p[:3], 0, *p[3:]])[1], *p[3:]

    for name, held, start in ("max_slope", with_slope, 1), ("lag", with_lag, 3):
        for end in fit.interval(name):
            least = least_cost(
                lambda p, held=held, end=end: model(x, *held(p, end), curve=curve) - y,
                np.delete(best, start),
                diff_step=1e-4,
                max_nfev=6,
            )
            assert least - fit.rss == pytest.approx(allowance(fit), rel=3e-3)


def test_a_shape_that_is_steepest_away_from_its_center():
    x, y = noisy()
    moved, usual = sb.fit(x, y, 1 / (1 + sp.exp(3 - 2 * sp.Symbol("u"))), **PLAIN), sb.fit(x, y, **PLAIN)
    for name in "lag", "max_slope", "ec10":
        assert moved.value(name) == pytest.approx(usual.value(name), rel=1e-6)
        assert moved.interval(name) == pytest.approx(usual.interval(name), rel=1e-3)


def line(a, b, c):
    return lambda x, y, value: least_with_line(
        x, y, lambda rate, center: [np.zeros_like(rate) + term(rate, center, value) for term in (a, b, c)]
    )


REFERENCES = {
    "ec90": lambda x, y, value: least_with_place(x, y, value, np.log(9), -np.log(9)),
    "lag": lambda x, y, value: least_with_place(x, y, value, -2, 2),
    CENTER + 1 / RATE: lambda x, y, value: least_with_place(x, y, value, 1, 1),
    "max_slope": line(lambda *_: 0, lambda rate, *_: rate / 4, lambda *given: given[2]),
    UPPER - LOWER: line(lambda *_: 0, lambda *_: 1, lambda *given: given[2]),
    UPPER / (LOWER + 30): line(lambda *given: 1 - given[2], lambda *_: 1, lambda *given: 30 * given[2]),
}


def check_ends(fit, ends, least, far):
    """Just beyond an end no curve is plausible, and just within it some curve is."""
    for side, end in zip((-1, 1), ends, strict=True):
        if np.isinf(end):
            assert fit.status == "flat" or least(side * far) - fit.rss < 1.03 * allowance(fit)
        elif abs(end) > 1e-6:  # a height of 0 is the edge of its range
            step = 2e-3 * side * max(abs(end), 1)
            inside, outside = ((least(at) - fit.rss) / allowance(fit) for at in (end - step, end + step))
            assert inside < 1.003 and outside > 0.997


@pytest.mark.parametrize("quantity", REFERENCES, ids=str)
def test_intervals_match_a_plain_profile(quantity):
    statuses = set()
    for seed in *range(8), 15, 38, 45, 79, 87, 99, 104, 184:  # the later ones have several valleys
        x, y = simulated(seed)
        fit = sb.fit(x, y, **PLAIN)
        statuses.add(fit.status)
        check_ends(fit, fit.interval(quantity), lambda v, x=x, y=y: REFERENCES[quantity](x, y, v), far=300)
    assert {"ok", "step", "flat", "no lower plateau"} <= statuses


@pytest.mark.parametrize("seed", [0, 1, 2, 15, 99, 105, 126, 138])
def test_a_band_allows_for_a_jump_between_two_readings(seed):
    x, y = simulated(seed)
    fit = sb.fit(x, y, **PLAIN)
    through = line(
        lambda *_: 1, lambda rate, center, _: expit(rate * (2.5 - center)), lambda *given: given[2]
    )
    check_ends(fit, fit.band(2.5), lambda value: through(x, y, value), far=1e3)


@pytest.mark.parametrize("seed", range(20))
def test_an_ec_keeps_to_the_bounds_of_the_center(seed):
    x, y = simulated(seed)
    room = 0.5, x.max() - 0.5
    fit = sb.fit(x, y, bounds={"center": room}, **PLAIN)
    least = partial(least_with_place, x, y, rising=np.log(9), falling=-np.log(9), centers=room)
    check_ends(fit, fit.interval("ec90"), least, far=30)


def test_one_quantity_has_one_answer_however_it_is_asked_for():
    fit = sb.fit(*sb.load("ryegrass_ferulic_acid").to_numpy().T, "hill")
    center = sp.Symbol("center", positive=True)  # symbols are matched by name
    for one, other in [
        ("ec50", "center"),
        (center, "center"),
        ("IC90", center * 9 ** (-1 / RATE)),
        ("max_slope", (UPPER - LOWER) * RATE / 4),
        ("lag", center * sp.exp(2 / RATE)),
        (sp.log(UPPER) - sp.log(UPPER - LOWER), sp.log(UPPER / (UPPER - LOWER))),
    ]:
        assert fit.value(one) == pytest.approx(fit.value(other))
        assert fit.interval(one, 0.9) == pytest.approx(fit.interval(other, 0.9), rel=1e-3)
    assert (fit.value("ec12.5"), fit.interval("ec12.5")) == (fit.ec(12.5), fit.ec_interval(12.5))
    assert fit.interval(-sp.log(center, 10)) == pytest.approx(-np.log10(fit.interval("center"))[::-1])
    at_two = LOWER + (UPPER - LOWER) / (1 + (2 / center) ** -RATE)
    assert fit.interval(at_two) == pytest.approx(fit.band(2), rel=1e-3)


def test_what_the_data_do_not_bound_is_infinite():
    early = sb.fit(range(9), [1.43, 1.10, 1.92, 3.30, 4.69, 7.20, 11.16, 16.66, 24.57], **PLAIN)
    for quantity in "lag", "ec10", "max_slope", UPPER - LOWER, CENTER + 1 / RATE, sp.log(UPPER):
        low, high = early.interval(quantity)
        assert np.isfinite(low) and high == np.inf
    step = sb.fit(range(8), [1, -1, 1, -1, 11, 9, 11, 9], **PLAIN)
    assert np.isnan(step.value("lag")) and step.value("max_slope") == step.interval("max_slope")[1] == np.inf
    assert step.interval(sp.log(2) / RATE) == pytest.approx((0, np.log(2) / step.interval("rate")[0]))
    assert step.interval(UPPER / LOWER) == step.interval(1 / LOWER) == (-np.inf, np.inf)
    flat = sb.fit(*simulated(52), **PLAIN)
    assert flat.interval(UPPER - LOWER) == pytest.approx((0, np.inf), abs=1e-6)


def test_fixed_parameters_and_dates():
    x, y = noisy(points=11)
    fit = sb.fit(x, y, fixed={"lower": 1, "upper": 11, "center": 4.5})
    assert fit.interval(UPPER - LOWER) == pytest.approx((10, 10))
    assert fit.interval("ec50") == pytest.approx((4.5, 4.5))
    assert fit.interval("max_slope") == pytest.approx(2.5 * np.array(fit.interval("rate")), rel=1e-4)
    assert fit.interval("lag") == pytest.approx(4.5 - 2 / np.array(fit.interval("rate")), rel=1e-4)
    dates = pd.date_range("2020-03-01", periods=11)
    dated, plain = sb.fit(dates, y), sb.fit(x, y)
    for quantity in "lag", CENTER + 2 / RATE, CENTER + 7:
        days = [(end - dates[0]) / pd.Timedelta(days=1) for end in dated.interval(quantity)]
        assert days == pytest.approx(plain.interval(quantity), rel=1e-3)
    with pytest.raises(ValueError, match="is a date"):
        dated.value(CENTER * RATE)


def test_an_expression_in_a_model_of_ones_own():
    t, a, b, product = sp.symbols("t a b product")
    x = np.linspace(0, 5, 20)
    y = 3e-9 * (np.exp(-0.7 * x) + np.random.default_rng(0).normal(0, 0.05, 20))
    fit = sb.fit(x, y, a * sp.exp(-b * t), start={a: 1e-9, b: 2}, **PLAIN)
    same = sb.fit(x, y, product / b * sp.exp(-b * t), start={product: 1e-9, b: 2}, **PLAIN)
    assert fit.interval(a * b) == pytest.approx(same.interval("product"), rel=1e-3, abs=0)
    with pytest.raises(ValueError, match="Unknown parameter 'lag'"):
        fit.value("lag")


@pytest.mark.parametrize("shared", [[], ["lower", "upper"], ["rate"]])
def test_quantities_of_a_group(shared):
    x, second = np.log(np.r_[DOSES, DOSES]), np.repeat([False, True], 24)
    y = 100 * expit(1.2 * (x - second)) + np.random.default_rng(1).normal(0, 4, 48)
    fit = sb.fit_groups(x, y, np.where(second, "b", "a"), shared=shared, **PLAIN)
    assert fit.value("lag", "b") == pytest.approx(
        fit.params.loc["b", "center"] - 2 / fit.params.loc["b", "rate"]
    )
    assert fit.interval("lag", "b") == pytest.approx(fit.interval(CENTER - 2 / RATE, "b"), rel=1e-3)
    assert fit.interval("max_slope", "b") == pytest.approx(
        fit.interval((UPPER - LOWER) * RATE / 4, "b"), rel=1e-3
    )
    if "lower" in shared:
        assert fit.interval(UPPER - LOWER) == pytest.approx(fit.interval(UPPER - LOWER, "b"), rel=1e-3)
    with pytest.raises(ValueError, match="differs by group"):
        fit.value("lag")


@pytest.mark.parametrize(
    ("asked", "complaint"),
    [
        ("slope", "'max_slope' or 'lag'"),
        ("upper - lower", "give a SymPy expression"),
        ("ec100", "between 0 and 100"),
        (3, "Unknown parameter 3"),
        (UPPER > LOWER, "Unknown parameter"),
        (UPPER * sp.Symbol("k"), "Unknown parameter 'k'"),
        (sp.Function("f")(UPPER), "one real number"),
        (sp.pi, "one real number"),
    ],
    ids=str,
)
def test_what_is_not_a_quantity_is_refused(asked, complaint):
    fit = sb.fit(*noisy())
    for method in fit.value, fit.interval:
        with pytest.raises(ValueError, match=complaint):
            method(asked)
