"""The search for an interval's ends: it finds them on hard data, and at a modest price.

The seeds are problems on which a slightly different search goes wrong.
"""

import tracemalloc
from functools import cache, partial

import numpy as np
import pytest
import sympy as sp
from needs import needs
from plain_profile import costs, least_with_center, least_with_plateau, least_with_rate
from plain_region import DEVIANCES, SHAPES, extremes
from references import least_cost, model, noisy
from scipy.special import expit, ndtri
from test_profiles import DOSES, allowance, simulated
from test_quantities import CENTER, LOWER, PLAIN, RATE, REFERENCES, UPPER, check_ends, line
from test_search import calls

import sigbook as sb
from sigbook import curves
from sigbook.curves import u
from sigbook.fitting import (
    comparison,
    curve_problem,
    curve_result,
    demand,
    expressions,
    groups,
    groups_problem,
    intervals,
    landmarks,
    limits,
    model_problem,
    one_curve,
    problem,
    profile,
    ranges,
    refits,
    results,
    sharing,
)

HEIGHT = UPPER - LOWER
EARLY = np.arange(9.0), np.array([1.43, 1.10, 1.92, 3.30, 4.69, 7.20, 11.16, 16.66, 24.57])
PROFILES = REFERENCES | {
    "center": least_with_center,
    "rate": least_with_rate,
    "lower": lambda x, y, value: least_with_plateau(x, y, "lower", value),
    "upper": lambda x, y, value: least_with_plateau(x, y, "upper", value),
    "band": line(lambda *_: 1, lambda rate, center, _: expit(rate * (2.5 - center)), lambda *given: given[2]),
}


@cache
def plain_cost(seed, quantity, value):
    return PROFILES[quantity](*simulated(seed), value)


def ends(fit, quantity):
    return fit.band(2.5) if quantity == "band" else fit.interval(quantity)


def assert_matches_plain_profile(seed, quantity):
    fit = sb.fit(*simulated(seed), **PLAIN)
    check_ends(fit, ends(fit, quantity), partial(plain_cost, seed, quantity), far=300)


def work(function):
    """How many times the solver asks for the cost of a batch of curves."""
    return len(calls(curve_problem.Landscape, "describe", function))


def work_for(seed, quantity):
    return work(partial(ends, sb.fit(*simulated(seed), **PLAIN), quantity))


def peak_memory(function):
    tracemalloc.start()
    function()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


# Walking to an end


@needs(profile, MOST_CHALLENGES=1, JUMP_WIDTH=0.03, JUST_BEYOND=0.1)
def test_an_end_is_found_at_a_jump_in_another_valley():
    assert_matches_plain_profile(15, "center")


@needs(profile, MOST_ROUNDS=8)
def test_a_walk_can_come_back_from_infinity():
    assert_matches_plain_profile(38, HEIGHT)


@needs(profile, NOTABLE=np.inf)
def test_a_height_stops_at_zero():
    assert sb.fit(*simulated(138), **PLAIN).interval(HEIGHT)[0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("seed", [0, 1])  # the best shape is huge, and it is 0
def test_a_range_that_ends_in_a_limit_is_followed_to_it(seed):
    x, shape = np.linspace(-4, 4, 12), sp.Symbol("shape")
    y = 100 - 30 * np.exp(x - 4) + np.random.default_rng(seed).normal(0, 2, 12)
    fit = sb.fit(x, y, "richards", fixed={"rate": -1}, **PLAIN)
    assert fit.interval(RATE / (1 + shape)) == pytest.approx(
        -1 / (1 + np.array(fit.interval(shape))), abs=1e-3
    )


@needs(profile, NEAR_DATA=30)
@needs(intervals, BLIND_STRIDE=1e-3)
def test_the_first_stride_goes_far_when_nothing_guides_it():
    assert work_for(124, "max_slope") < 200 and work_for(99, "ec90") < 160


@needs(profile, LONGEST_STRIDE=25)
def test_a_refit_is_not_sent_far_from_its_start():
    assert work_for(105, "rate") < 180


@needs(intervals, LEAST_ALLOWANCE=1e-12)
@needs(problem, EXACT=1e-12)
def test_intervals_shrink_in_proportion_to_the_noise():
    def width(size):
        return np.ptp(sb.fit(*noisy(noise=size), **PLAIN).interval("ec90")) / size

    assert width(1e-8) == pytest.approx(width(1e-3), rel=3e-3)


@needs(profile, FINEST=0)
def test_exact_data_do_not_keep_the_search_busy():
    fit = sb.fit(*noisy(noise=0), **PLAIN)
    assert work(lambda: (fit.intervals(), fit.band([1, 4]))) < 200
    assert fit.interval("rate") == pytest.approx((1.2, 1.2), rel=1e-9)


@needs(profile, SECANT_ROUNDS=0)
def test_the_secant_finds_the_ends_of_good_data_in_a_few_rounds():
    fit = sb.fit(*noisy(noise=1), **PLAIN)
    rounds = calls(refits.Refitter, "refit", lambda: fit.band(np.linspace(0, 10, 20)))
    assert sum(len(values) for _, values, *_ in rounds) < 125


@needs(profile, NEAR_ONE=np.inf)
def test_a_jump_is_not_taken_for_an_end_and_challenged_again_and_again():
    assert work_for(190, "ec90") < 620


@needs(demand, MOST_NEWTON_STEPS=1)
def test_a_pivot_that_follows_spares_the_solver_a_narrow_valley():
    fit = sb.fit(*noisy(noise=1), **PLAIN)
    assert work(lambda: fit.interval(RATE + sp.exp(RATE * CENTER))) < 300


@needs(landmarks, NUDGE=1e-3)
def test_the_steepest_slope_of_richards_curve_and_its_derivative():
    shape = sp.Symbol("shape")
    law = (1 + shape) ** (-1 - 1 / shape)
    found = landmarks.steepest_slope(sb.CURVES["richards"], np.array([[0.7]]))
    truth = [float(each.subs(shape, 0.7)) for each in (law, law.diff(shape))]
    assert [each.item() for each in found] == pytest.approx(truth, rel=1e-5)


@needs(ranges, INFINITE=100)
def test_an_end_that_is_far_off_is_still_finite():
    x = np.linspace(0, 10, 15)
    y = 1e3 * expit(x - 16) + np.random.default_rng(0).normal(0, 2e-4, 15)
    fit = sb.fit(x, y, **PLAIN)
    for end in fit.interval("upper"):
        assert np.isfinite(end)
        least = least_cost(lambda p, end=end: model(x, p[0], end, *p[1:]) - y, [0, 1, 16])
        assert least - fit.rss == pytest.approx(allowance(fit), rel=3e-3)


# Refits


@needs(refits, ACCURACY=0.03, STEPS=2)
def test_a_refit_goes_to_the_bottom_of_its_valley():
    assert_matches_plain_profile(104, "lower")


@needs(refits, SOFT=60)
def test_a_step_is_softened_so_that_the_solver_can_move_it():
    assert_matches_plain_profile(124, "upper")


@needs(refits, MOST_OTHERS=10)
def test_a_challenge_sees_enough_of_the_grid():
    assert_matches_plain_profile(105, "band")


@needs(refits, VALLEYS=1)
def test_a_challenge_tries_curves_of_several_kinds():
    assert_matches_plain_profile(87, "max_slope")


@needs(refits, SHEER=3)
def test_a_steep_curve_is_not_taken_for_a_step():
    x = np.arange(8.0)
    y = 100 * expit(6 * (x - 3.4)) + np.random.default_rng(0).normal(0, 0.3, 8)
    fit = sb.fit(x, y, **PLAIN)
    check_ends(fit, fit.interval("rate"), partial(least_with_rate, x, y), far=300)


@needs(intervals, SLACK=0.1)
def test_a_quantity_is_held_firmly():
    assert_matches_plain_profile(15, "max_slope")


def test_a_valley_is_found_beyond_values_that_are_not_plausible():
    x, y = simulated(307)
    fit = sb.fit(x, y, "algebraic", **PLAIN)
    # No flat line is plausible, and the best curve rises. Yet a step down is plausible.
    before, after = y[x < 7.5], y[x > 7.5]
    step = len(before) * before.var() + len(after) * after.var()
    assert before.mean() > after.mean() and step < fit.rss + allowance(fit) < len(y) * y.var()
    assert fit.interval("max_slope") == (-np.inf, np.inf)


# Ends at a limit


@needs(limits, RECEDED=1e12, PUSH=0)
def test_an_end_runs_off_with_a_plateau():
    assert_matches_plain_profile(15, "ec90")


def test_a_quantity_that_only_creeps_as_the_plateau_recedes_has_a_finite_end():
    fit = sb.fit(*EARLY, **PLAIN)
    assert fit.interval(RATE - 100 / sp.sqrt(UPPER))[1] < fit.interval("rate")[1]


@needs(landmarks, QUICKENING=3)
@pytest.mark.parametrize(("curve", "mirror"), [("probit", False), ("gompertz", False), ("gompertz", True)])
def test_a_light_tail_matches_an_exponential_at_a_rate_of_zero(curve, mirror):
    x, y = EARLY
    fit = sb.fit(x, -y if mirror else y, curve, mirror=mirror, **PLAIN)
    exponential = least_cost(lambda p: p[0] + p[1] * np.exp(p[2] * x) - y, [0, 1, 0.4])
    assert exponential < fit.rss + allowance(fit)
    assert fit.interval("rate")[mirror] == 0


@needs(landmarks, TAIL_GAP=0.3, QUICKENING=1)
def test_an_exponential_tail_keeps_its_rate():
    fit = sb.fit(*EARLY, **PLAIN)
    assert least_with_rate(*EARLY, fit.interval("rate")[0] or 1e-3) - fit.rss == pytest.approx(
        allowance(fit), rel=3e-3
    )


# Counts


@cache
def counts_and_their_extremes():
    x = np.linspace(0, 10, 12)
    y = np.random.default_rng(0).poisson(model(x, 1, 30, 1.2, 4.5))

    def cost(params):
        return DEVIANCES["poisson"](y[:, None], model(x[:, None], *params)).sum(0)

    best = np.array([*sb.fit(x, y, noise="poisson", independent=True).params.values()])[:, None]
    quantities = [partial(lambda at, p: model(at, *p), at) for at in (1, 4)]
    quantities += [lambda p: p[0] * p[1], lambda p: np.hypot(10 * p[0], p[1]), lambda p: np.sqrt(p[1]) * p[2]]
    return x, y, extremes(quantities, cost, cost(best) + ndtri(0.975) ** 2, best, [0] * 4, [np.inf] * 4)


@needs(curve_problem, MOST_PASSES=1, SETTLED=0.3)
def test_the_band_of_counts_reaches_as_far_as_any_plausible_curve():
    x, y, truth = counts_and_their_extremes()
    fit = sb.fit(x, y, noise="poisson", independent=True)
    assert np.transpose(fit.band([1, 4])) == pytest.approx(truth[:2], rel=2e-3)


def test_so_do_expressions_that_are_not_linear_in_the_plateaus():
    x, y, truth = counts_and_their_extremes()
    fit = sb.fit(x, y, noise="poisson", independent=True)
    asked = LOWER * UPPER, sp.sqrt(100 * LOWER**2 + UPPER**2), sp.sqrt(UPPER) * RATE
    assert np.array([fit.interval(each) for each in asked]) == pytest.approx(truth[2:], rel=2e-3, abs=0.02)


@needs(intervals, FIRMEST=0)
def test_a_band_has_width_where_every_count_is_zero():
    x = np.linspace(0, 10, 15)
    fit = sb.fit(x, np.where(x > 4, 9, 0), noise="poisson", independent=True)
    # Six counts of 0 with a mean of m have a deviance of 12·m.
    assert fit.band(0) == pytest.approx((0, ndtri(0.975) ** 2 / 12), abs=1e-3)


# Expressions and landmarks


@needs(demand, MET=0.01)
def test_a_pivot_is_solved_for_when_its_equation_is_not_linear():
    fit = sb.fit(*noisy(noise=1), **PLAIN)
    rate = np.array(fit.interval("rate"))
    assert fit.interval(RATE + sp.exp(3 * RATE)) == pytest.approx(rate + np.exp(3 * rate), rel=2e-3)


@needs(expressions, MODERATE=np.inf, FINE=1e3)
def test_an_expression_takes_its_scale_from_a_moderate_curve():
    for seed, quantity in (38, HEIGHT), (99, CENTER + 1 / RATE):
        assert_matches_plain_profile(seed, quantity)


def test_an_expression_may_jump_but_may_not_round():
    fit = sb.fit(*noisy(), **PLAIN)
    for jump in sp.sign(RATE), sp.Heaviside(RATE):
        assert fit.interval(jump * UPPER) == pytest.approx(fit.interval("upper"), rel=1e-3)
    with pytest.raises(ValueError, match="moves in jumps"):
        fit.interval(sp.floor(CENTER))


@needs(landmarks, REACH=1, GRID=11, ZOOMS=1)
def test_the_steepest_point_is_found_wherever_it_is():
    fit = sb.fit(*noisy(), 1 / (1 + sp.exp(7 - 2 * u)), **PLAIN)
    lower, upper, rate, center = fit.params.values()
    assert fit.value("max_slope") == pytest.approx((upper - lower) * rate / 2, rel=1e-7)
    assert fit.value("lag") == pytest.approx(center + 2.5 / rate, rel=1e-7)


def test_a_reading_is_as_uncertain_in_x_as_its_noise_over_the_slope():
    x, y = noisy(noise=0.01)
    fit = sb.fit(x, y, fixed={"lower": 1, "upper": 11, "center": 4.5}, **PLAIN)
    slope = 10 * fit.params["rate"] / 4  # at the center, where the curve is known exactly
    assert np.ptp(fit.inverse_interval(6, readings=1)) / 2 == pytest.approx(
        np.sqrt(allowance(fit)) / slope, rel=2e-3
    )


@needs(curve_result, REACH=4)
@needs(curves, WIDEST=6)
def test_a_heavy_tail_is_read_backwards_far_from_the_data():
    fit = sb.fit(*noisy("algebraic"), "algebraic", **PLAIN)
    lower, upper, rate, center = fit.params.values()
    share = SHAPES["algebraic"](1000.0)
    assert fit.inverse(lower + share * (upper - lower)) == pytest.approx(center + 1000 / rate, rel=1e-5)
    assert fit.ec(100 * share) == pytest.approx(center + 1000 / rate, rel=1e-5)


@needs(curves, BESIDE_ZERO=1e-9, FURTHER_FROM_ZERO=1e-17)
def test_richards_curve_at_a_shape_of_zero_is_gompertz_curve():
    richards, at = sb.CURVES["richards"], np.linspace(-2, 3, 6)
    gompertz = SHAPES["gompertz"](at)
    assert richards(at, shape=0) == pytest.approx(gompertz, rel=1e-12)
    assert richards.shape_derivatives(at, [0.0])[0] == pytest.approx(gompertz * np.exp(-2 * at) / 2, abs=1e-5)


@pytest.mark.parametrize("shape", [0, 1e-9, 0.3, 1, 1e4])
def test_the_formula_for_richards_inverse(shape):
    levels = np.array([1e-6, 0.1, 0.5, 0.999])
    for curve in sb.CURVES["richards"], sb.CURVES["richards"].mirrored():
        assert curve(curve.inverse(levels, [shape]), shape=shape) == pytest.approx(levels, rel=1e-8)


@needs(curves, FAR_DOWN_THE_TAIL=10, ON_THE_PLATEAU=1e-6)
def test_a_power_is_a_heavy_tail_and_an_exponential_is_not():
    assert curves.Curve(sb.CURVES["algebraic"].g).heavy_tails.all()
    assert not curves.Curve(sb.CURVES["logistic"].g).heavy_tails.any()


@needs(curves, GREATEST_DIP=0.1, LEVELLED_OFF=0.5)
def test_a_shape_must_level_off_and_not_turn_back():
    def is_refused(formula):
        try:
            curves.as_curve(formula)
        except ValueError:
            return True
        return False

    assert is_refused(sp.asinh(u)) and is_refused(sp.tanh(u) + sp.exp(-((u - 3) ** 2)) / 10)


# The fits themselves


@needs(problem, FAR=-1e3)
def test_a_dose_of_zero_is_on_the_plateau_even_of_a_heavy_tail():
    fit = sb.fit(*noisy(), "algebraic", log_x=True, **PLAIN)
    assert fit.predict(0) == pytest.approx(fit.params["lower"], abs=1e-12)


def distance_from_the_minimum(count):
    """The Gauss–Newton step that remains to be taken, in standard errors."""
    x, y = noisy(points=count, noise=1.5)
    fit = sb.fit(x, y, **PLAIN)
    lower, upper, rate, center = fit.params.values()
    g = expit(rate * (x - center))
    slope = (upper - lower) * g * (1 - g)
    step = np.linalg.lstsq(np.c_[1 - g, g, slope * (x - center), -slope * rate], y - fit.predict(x))[0]
    return abs(step / list(fit.stderr.values())).max()


@needs(problem, LAST_DIGIT=1e-10)
@needs(one_curve, FEW_READINGS=0.2)
def test_a_small_fit_is_solved_to_the_last_digit():
    assert distance_from_the_minimum(20) < 1e-7


@needs(one_curve, LOOSEST_TOLERANCE=1e-4)
def test_a_large_fit_is_solved_to_a_small_share_of_a_standard_error():
    assert distance_from_the_minimum(30_000) < 2e-3


@needs(one_curve, EASING=1, FEW_READINGS=2000)
def test_a_large_fit_takes_fewer_steps():
    x, y = noisy(points=2000, noise=3)
    assert work(lambda: sb.fit(x, y, **PLAIN)) < 8


@needs(intervals, BINS_FOR_PROFILE=16)
def test_long_data_have_the_intervals_of_a_plain_profile():
    x, y = noisy(points=5000)
    fit = sb.fit(x, y, **PLAIN)
    for end in fit.interval("rate"):
        least = least_cost(lambda p, end=end: model(x, *p[:2], end, p[2]) - y, [1, 11, 4.5])
        assert least - fit.rss == pytest.approx(allowance(fit), rel=0.01)


@needs(model_problem, STEPS_FROM_A_GUESS=100)
def test_a_formula_is_followed_down_a_long_valley():
    t, a, b, c = sp.symbols("t a b c")
    x = np.arange(50.0, 130, 5)
    y = 0.0056 * np.exp(6181 / (x + 345))  # Meyer's function
    fit = sb.fit(x, y, a * sp.exp(b / (t + c)), start={a: 1, b: 500, c: 20}, **PLAIN)
    assert list(fit.params.values()) == pytest.approx([0.0056, 6181, 345], rel=1e-5)


@needs(model_problem, FRAGILE=1e12)
@needs(model_problem, FRAGILE=1e3)
def test_a_parameter_is_undetermined_if_only_the_last_digits_of_y_tell_of_it():
    t, a, b = sp.symbols("t a b")
    x = np.linspace(0, 1, 10)
    fits = [sb.fit(x, 1 + size * x, a + size * b * t, start={a: 1, b: 1}, **PLAIN) for size in (1e-4, 1e-9)]
    assert [fit.status for fit in fits] == ["ok", "undetermined"]


@needs(comparison, SOLVER_ERROR=0.1)
def test_a_larger_model_that_fits_worse_is_not_nested():
    x, y = noisy()
    smaller = sb.fit(x, y, fixed={"lower": sb.fit(x, y, **PLAIN).params["lower"]}, **PLAIN)
    larger = sb.fit(x, y, bounds={"lower": (smaller.params["lower"] + 0.05, 5)}, **PLAIN)
    try:
        sb.nested_test(smaller, larger)
    except ValueError as error:
        assert "not nested" in str(error)
    else:
        raise AssertionError("It was taken to be nested.")


# Memory


@needs(curve_problem, CACHE=4_000_000)
def test_the_solver_takes_a_wide_batch_in_slices():
    x, rows = noisy(points=200)[0], [noisy(points=200, seed=seed)[1] for seed in range(600)]
    sizes = [
        args[2].shape[1]
        for args in calls(curve_problem.Landscape, "describe", lambda: sb.fit_many(x, rows, **PLAIN))
    ]
    assert max(sizes) * len(x) * 8 < 500_000  # bytes in an array, which a processor's cache can hold


@needs(results, TOGETHER=2000)
def test_a_long_band_is_found_in_batches():
    fit = sb.fit(*noisy(), **PLAIN)
    assert peak_memory(lambda: fit.band(np.linspace(0, 10, 1000))) < 4e6


@needs(model_problem, AT_ONCE=5_000_000)
def test_a_formula_takes_a_wide_batch_in_slices():
    t, a, b = sp.symbols("t a b")
    fit = sb.fit(*noisy(points=5000), a + b * t, start={a: 1, b: 1}, **PLAIN)
    assert peak_memory(lambda: fit.band(np.linspace(0, 10, 100))) < 3e7


# Groups


def three_groups(seed):
    """Curves that have little in common, and the parameters that they are nevertheless to share."""
    random = np.random.default_rng(seed)
    x = np.linspace(-4, 4, 8)
    rates = random.choice([-1, 1]) * np.exp(random.uniform(-1, 2, (3, 1)))
    y = random.uniform(0, 100, (3, 1)) * expit(rates * (x - random.uniform(-5, 5, (3, 1))))
    shared = [["lower", "upper"], ["rate"], ["center"], ["upper", "rate"]][seed % 4]
    return x, y + random.normal(0, 4, y.shape), shared


def fit_three_groups(seed):
    x, y, shared = three_groups(seed)
    return sb.fit_groups(np.tile(x, 3), y.ravel(), np.repeat(range(3), 8), shared=shared, **PLAIN)


@needs(sharing, MOST_LEADERS=0)
def test_one_group_may_know_best_where_a_shared_center_lies():
    x, y, _ = three_groups(10)
    centers, rates = np.linspace(-6, 6, 121)[:, None], np.geomspace(0.05, 50, 100)
    least = sum(costs(x, own, rates, centers).min(1) for own in y).min()
    assert fit_three_groups(10).rss < 1.001 * least


@needs(groups_problem, REDUNDANT=1e-2)
def test_each_group_takes_its_share_of_the_curvature():
    x, y = np.tile(np.log(DOSES), 2), np.random.default_rng(1).normal(0, 4, 48)
    y += 100 * expit(0.6 * (x - np.repeat([0, 1], 24)))
    assert work(lambda: sb.fit_groups(x, y, np.repeat([0, 1], 24), shared="rate", **PLAIN)) < 85


@needs(groups, MOST_PARAMETERS=2000)
def test_too_many_groups_are_refused():
    x, y = noisy(points=6)
    try:
        sb.fit_groups(np.tile(x, 51), np.tile(y, 51), np.repeat(range(51), 6), **PLAIN)
    except ValueError as error:
        assert "use fit_many or fit_mixed" in str(error)
    else:
        raise AssertionError("204 parameters were accepted.")
