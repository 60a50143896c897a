"""The search ends at the best curve or at the limit that beats it, and tries no limit without cause."""

from unittest.mock import patch

import numpy as np
import pytest
from needs import needs
from scipy.optimize import curve_fit
from scipy.special import expit
from test_starts import assert_finds_the_least, even, hard, least_cost, scattered, squares
from test_steps import least_step

import sigbook as sb
from sigbook.curves import Curve
from sigbook.fitting import problem, rivals, search
from sigbook.fitting.curve_problem import CurveProblem


def calls(owner, name, function):
    """The arguments of each call that running the function makes to `owner.name`."""
    with patch.object(owner, name, autospec=True, side_effect=getattr(owner, name)) as spy:
        function()
    return [call.args for call in spy.call_args_list]


def evaluations(function):
    """How many values of g each evaluation of a curve computes, once the caches are full."""
    function()
    return np.array([np.size(arguments[1]) for arguments in calls(Curve, "evaluate", function)])


def noise(count, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, count)


@needs(problem, MOST_STEPS=10)
def test_a_long_valley_is_followed_to_its_end():
    assert_finds_the_least(even, 6, 4608)


@needs(problem, MOST_STEPS=500)
def test_the_solver_does_not_creep_after_a_limit_for_long():
    x = even(8)
    rows = [hard(x, seed) for seed in range(50)]
    assert len(evaluations(lambda: sb.fit_many(x, rows, "algebraic"))) < 250


def test_a_start_from_the_user_cannot_make_the_result_worse():
    x = even(10)
    rows = [hard(x, seed) for seed in range(50)]
    plain, started = (sb.fit_many(x, rows, start=start)["rss"] for start in (None, {"center": 30}))
    assert (started <= plain * (1 + 1e-6)).all()


@needs(rivals, TIE_PER_POINT=0, STRAIGHT_RATE=1e-4)
def test_a_limit_without_noise_wins_its_tie():
    x = even(9)
    for curve in "logistic", "probit", "gompertz":
        assert sb.fit(x, x, curve).status == "no plateau"
        assert sb.fit(x, expit(-30 * (x + 3)), curve).status == "step"  # a fall of 99.9% to the next point


@needs(rivals, TIE_SHARE=0)
def test_a_curve_that_matches_a_step_to_eight_digits_is_that_step():
    y = hard(even(16), 1717)
    fit = sb.fit(even(16), y)
    assert fit.status == "step" and fit.rss == pytest.approx(least_step(y), rel=1e-7)


@needs(rivals, TIE_SHARE=1e-4)
def test_a_curve_that_beats_a_step_in_the_fifth_digit_is_kept():
    y = hard(even(10), 8)
    assert sb.fit(even(10), y).rss < (1 - 1e-5) * least_step(y)


@needs(rivals, TIE_PER_POINT=1e-9)
def test_a_steep_curve_without_noise_beats_the_step():
    x = even(10)
    assert sb.fit(x, expit(95 * x)).params["rate"] == pytest.approx(95, rel=1e-3)


@needs(rivals, STEP_CHANGE=1e4)
def test_a_step_is_reached_even_with_heavy_tails():
    y = hard(even(8), 23)
    assert sb.fit(even(8), y, "algebraic").rss == pytest.approx(least_step(y), rel=1e-8)


@needs(rivals, STEP_MARGIN=1, NEAR_STEP_CHANGES=(0.2,))
def test_a_curve_that_rises_within_one_bin_is_found():
    assert_finds_the_least(scattered, 100, 2343)


@needs(rivals, NEAR_STEP_CHANGES=(2.0,))
def test_a_curve_that_rises_over_several_points_near_the_best_step_is_found():
    assert_finds_the_least(even, 30, 2904, "poisson")


@needs(rivals, STEP_ITERATIONS=0)
def test_a_step_through_counts_is_fitted_to_their_own_noise():
    assert_finds_the_least(even, 10, 437, "poisson")


@needs(rivals, PARTIAL_RISE=1, LEANING_SHAPE=0.5, STEP_MARGIN=5)
def test_a_whole_curve_meets_no_rivals():
    x = even(20)
    y = expit(4 * x) + noise(20, 0.08, seed=4)
    assert len(calls(CurveProblem, "refine", lambda: sb.fit(x, y, "richards"))) == 1


@needs(rivals, PARTIAL_RISE=0.02, STRAIGHT_RATE=0)
def test_a_tail_is_found_from_a_curve_that_is_still_far_from_it():
    x, y = even(8), hard(even(8), 484)
    fit = sb.fit(x, y, "gompertz")
    exponentials = np.exp(np.linspace(1, 40, 400)[:, None] * (x - 1))
    assert fit.status == "no upper plateau" and fit.rss < 1.0001 * squares(y, exponentials).min()


@needs(rivals, LEANING_SHAPE=30)
def test_a_corner_is_found_from_a_curve_that_is_still_far_from_it():
    x, y = even(30), hard(even(30), 47)
    fit = sb.fit(x, y, "richards")
    corners = least_cost(x, y, shape=lambda u: np.exp(np.minimum(u, 0)))
    assert fit.status == "sharp corner" and fit.rss < 1.0001 * corners


@needs(rivals, STEP_ITERATIONS=100)
def test_a_hopeless_step_is_soon_given_up():
    x = even(9)
    successes = np.random.default_rng(0).binomial(20, np.clip([hard(x, seed) for seed in range(6)], 0, 1))[-1]
    assert len(evaluations(lambda: sb.fit(x, successes, trials=[20] * 9))) < 30


@pytest.mark.parametrize("rate", [2.0, -2.0])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_exponential_is_fitted_as_scipy_fits_it(rate, sign):
    x = even(12)
    y = sign * (np.exp(rate * x) + 0.2 * np.exp(2 * rate * x))  # it bends even more than an exponential
    params, _ = curve_fit(lambda x, a, b, k: a + b * np.exp(k * x), x, y, (0, sign, rate))
    fit = sb.fit(x, y)
    assert fit.status == ("no upper plateau" if sign > 0 else "no lower plateau")
    assert fit.params["rate"] == pytest.approx(sign * params[2], rel=1e-5)
    assert fit.params["center"] == np.sign(rate) * np.inf


@pytest.mark.parametrize("curve", ["logistic", "algebraic"])
def test_a_line_has_no_plateau(curve):
    x = even(9)
    y = x + 0.05 * x**3  # it bends the opposite way to an S-curve
    fit = sb.fit(x, y, curve)
    assert fit.status == "no plateau"
    assert fit.predict(x) == pytest.approx(np.polyval(np.polyfit(x, y, 1), x), abs=1e-5)


@needs(rivals, CORNER_SHAPE=1e3)
def test_growth_that_stops_dead_is_a_sharp_corner():
    x = even(12)
    y = np.minimum(np.exp(3 * (x - x[8])), 1) + 0.02 * (x == x[8])  # the corner's own point is too high
    fit = sb.fit(x, y, "richards")

    def corner(x, lower, upper, rate):
        return lower + (upper - lower) * np.minimum(np.exp(rate * (x - x[8])), 1)

    params, _ = curve_fit(corner, x, y, (0, 1, 3))
    assert fit.status == "sharp corner" and fit.rss < 1.001 * ((corner(x, *params) - y) ** 2).sum()


@needs(search, MANY_POINTS=40_000)
def test_long_data_are_passed_over_only_a_few_times():
    x = even(20_000)
    y = np.exp(2 * x) + noise(len(x), 0.3)
    assert (evaluations(lambda: sb.fit(x, y)) >= len(x)).sum() <= 12


@needs(search, SHARP_RISE=1)
def test_a_jump_in_long_data_is_placed_between_the_right_points():
    x = even(50_000)
    after = np.arange(len(x)) >= 12_340
    y = after + noise(len(x), 0.01)
    assert sb.fit(x, y).rss <= (1 + 1e-6) * sum(len(side) * side.var() for side in (y[after], y[~after]))


@needs(search, SHARP_RISE=0.001)
def test_no_step_is_sought_in_all_the_points_of_a_smooth_curve():
    x = even(10_000)
    y = expit(20 * x) + noise(len(x), 0.1)
    assert all(len(problem.t) < len(x) for problem, *_ in calls(search, "try_steps", lambda: sb.fit(x, y)))
