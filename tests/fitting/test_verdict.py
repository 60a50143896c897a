"""Each status, on data made to deserve it, and on data just clear of it."""

import numpy as np
import pytest
from needs import needs
from plain_profile import algebraic, least_with_center
from scipy.optimize import curve_fit
from scipy.special import expit, ndtr
from test_profiles import allowance, simulated
from test_starts import even

import sigbook as sb
from sigbook.fitting import neighbours, verdict


@needs(verdict, ON_PLATEAU=0)
def test_a_heavy_tailed_step_is_one_although_no_point_is_quite_on_a_plateau():
    fit = sb.fit(range(8), [0.1, 0.1, -0.2, 2, 5.2, 4.9, 5, 4.9], "algebraic")
    assert fit.status == "step"
    assert list(fit.params.values()) == pytest.approx([0, 5, np.inf, np.nan], abs=1e-6, nan_ok=True)


@needs(verdict, ON_PLATEAU=1e-4)
def test_two_points_just_off_the_plateaus_determine_the_rate():
    x = even(10)
    fit = sb.fit(x, expit(90 * x))  # the nearest points are 5e-5 from the plateaus
    assert fit.status == "ok" and fit.params["rate"] == pytest.approx(90, rel=1e-3)


@pytest.mark.parametrize(("first_dose", "known"), [(0, True), (0.01, False)])
@pytest.mark.parametrize(("sign", "plateau"), [(1, "lower"), (-1, "upper")])
def test_a_lone_point_before_a_jump_gives_a_plateau_only_at_a_zero_dose(first_dose, known, sign, plateau):
    fit = sb.fit([first_dose, 0.1, 1, 10, 100, 1000], sign * np.array([1, 5.2, 4.9, 5, 5, 4.9]), "hill")
    assert fit.status == "step"
    assert fit.params[plateau] == pytest.approx(sign if known else np.nan, nan_ok=True)


@needs(verdict, NO_RISE=0)
def test_replicates_with_equal_means_are_flat():
    # The means differ by rounding, and there are too few readings for a test against the noise.
    assert sb.fit([1, 1, 2, 2, 3, 4], [0.1, 0.7, 0.3, 0.5, 0.4, 0.4]).status == "flat"


@needs(verdict, OUT_OF_SIGHT=100)
def test_exact_readings_of_the_first_half_percent_give_the_upper_plateau():
    x = even(12)
    fit = sb.fit(x, expit(3 * x - 8.3))
    assert fit.status == "ok" and fit.params["upper"] == pytest.approx(1, rel=1e-3)


@needs(verdict, OUT_OF_SIGHT=1e4)
def test_a_plateau_thousands_of_times_beyond_the_data_is_not_in_sight():
    x = even(12)
    assert sb.fit(x, ndtr(x - 4.5), "probit").status == "no upper plateau"


@needs(verdict, CORNER=100)
def test_a_large_shape_that_the_data_show_is_not_a_corner():
    x = even(400)
    fit = sb.fit(x, sb.CURVES["richards"](300 * (x - 0.3), shape=200), "richards")
    assert fit.status == "ok" and fit.params["shape"] == pytest.approx(200, rel=1e-3)


@needs(verdict, CORNER=1e6)
def test_a_corner_has_an_infinite_rate_and_shape_but_keeps_its_plateaus():
    x = even(12)
    fit = sb.fit(x, np.minimum(np.exp(3 * (x - 0.35)), 1), "richards")
    assert fit.status == "sharp corner"
    assert list(fit.params.values()) == pytest.approx([0, 1, np.inf, 0.35, np.inf], abs=1e-3)


@pytest.mark.parametrize(("curve", "rate"), [("logistic", 2), ("gompertz", np.nan)])
def test_only_a_logistic_curve_has_the_rate_of_its_exponential_tail(curve, rate):
    fit = sb.fit(even(9), np.exp(2 * even(9)), curve)
    assert fit.status == "no upper plateau"
    assert list(fit.params.values()) == pytest.approx([0, np.inf, rate, np.inf], abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("sign", "stays", "recedes"), [(1, "lower", "upper"), (-1, "upper", "lower")])
def test_a_heavy_tail_loses_its_plateau_without_sending_its_center_to_infinity(sign, stays, recedes):
    x, y = simulated(18)
    fit = sb.fit(x, sign * y, "algebraic", independent=True)
    assert fit.status == f"no {recedes} plateau"
    assert fit.params[recedes] == sign * np.inf and np.isnan(fit.params["center"])

    # The best curve is a power law, and the plateau that stays has that law's standard error.
    params, covariance = curve_fit(lambda x, a, b, pole: a + b / (x - pole) ** 2, x, y, (3, 200, -2))
    assert fit.params[stays] == pytest.approx(sign * params[0], rel=1e-3)
    assert fit.stderr[stays] ** 2 * fit.df == pytest.approx(covariance[0, 0] * (len(x) - 3), rel=1e-3)

    # The profile bounds the center on both sides of the pole.
    low, high = fit.interval("center")
    assert low < params[2] < high
    for end in low, high:
        assert least_with_center(x, y, end, algebraic) - fit.rss == pytest.approx(allowance(fit), rel=3e-3)


def test_a_bound_comes_back_as_it_was_given():
    x = even(12)
    fit = sb.fit(np.exp(x), expit(4 * x), "hill", bounds={"upper": (0, 0.7), "center": (0, 50)})
    assert fit.params["upper"] == 0.7 and np.isnan(fit.stderr["upper"])


@needs(neighbours, FEWEST_POINTS=24)
def test_residuals_that_drift_widen_the_errors_of_a_short_series():
    x = even(20)
    y = expit(5 * x) + 0.03 * np.sin(9 * x)
    assert not sb.fit(x, y).stderr["center"] <= sb.fit(x, y, independent=True).stderr["center"]
