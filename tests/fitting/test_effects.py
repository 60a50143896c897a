"""A fit is "ok" only if there is an effect, it is S-shaped, and it was fitted as what it is."""

import re
from itertools import combinations

import designs
import numpy as np
import pandas as pd
import pytest
from needs import needs
from scipy.special import expit

import sigbook as sb
from sigbook.fitting import log_axis, remarks, trend, turning


def share(status, *arguments, **options):
    return (sb.fit_many(*arguments, **options)["status"] == status).mean()


def normal(mean, deviation, runs):
    return np.random.default_rng(0).normal(mean, deviation, (runs, len(mean)))


# No effect.


@needs(trend, KNOWN=np.inf)
def test_counts_with_no_effect_are_not_ok():
    counts = np.random.default_rng(0).binomial(10, 0.3, (500, 12))
    assert share("ok", np.logspace(-1, 2, 12), counts, "hill", trials=10) < 0.07


@pytest.mark.parametrize("points", [5, 6, 8, 24])
@pytest.mark.parametrize(
    "fixed", [None, {"lower": 0}, {"lower": 0, "upper": 100}, {"rate": 1}, {"center": 1}]
)
def test_noise_is_not_ok_whatever_is_fixed(points, fixed):
    assert share("ok", *designs.no_effect(500, points, seed=0), "hill", fixed=fixed) < 0.07


@needs(trend, SIGNIFICANCE=0.25, FEW_DF=80)
def test_many_points_of_noise_are_called_flat():
    assert share("flat", *designs.no_effect(300, 30), "hill") > 0.87


@needs(trend, LOOSE_SIGNIFICANCE=0.6)
def test_few_points_of_noise_are_seldom_ok():
    assert share("ok", *designs.no_effect(500, 6), "hill", fixed={"lower": 0}) < 0.07


@needs(trend, SIGNIFICANCE=0.005)
def test_an_effect_of_three_deviations_is_found_in_two_dozen_points():
    assert share("flat", *designs.steady(200, 24, 0.35)) < 0.04


@needs(trend, LOOSE_SIGNIFICANCE=0.03, FEW_DF=0)
def test_a_clear_effect_is_ok_in_five_points():
    assert share("ok", *designs.steady(200, 5, 0.03)) > 0.9


@needs(trend, VERY_FEW_DF=0)
def test_a_clear_jump_in_five_points_is_not_flat():
    assert share("flat", range(5), normal([0, 0, 0, 1, 1], 0.08, 100)) < 0.1


@needs(trend, BEYOND_DOUBT=0)
def test_a_rise_that_the_fixed_plateaus_cannot_follow_is_not_flat():
    assert share("flat", *designs.steady(50, 20, 0.1), fixed={"lower": 0, "upper": 0.3}) == 0


@needs(trend, BEYOND_DOUBT=0.1, VERY_FEW_DF=30)
def test_noise_about_a_fixed_plateau_is_flat():
    assert share("flat", *designs.no_effect(400, 12), "hill", fixed={"lower": 0, "upper": 100}) > 0.95


@needs(remarks, FEW_POINTS=2)
@needs(remarks, FEW_POINTS=20)
def test_a_step_through_five_or_six_points_may_be_noise():
    y = [1, 1.1, 0.9, 5.1, 4.9, 5, 5.1, 4.9, 5, 5]
    for points, fixed in (5, None), (6, None), (6, {"lower": 1}), (10, None):
        fit = sb.fit(range(points), y[:points], fixed=fixed)
        note = sb.fit_many(range(points), [y[:points]], fixed=fixed)["note"][0]
        assert fit.status == "step"
        assert ("may be only noise" in repr(fit)) == ("may be only noise" in note) == (points <= 6)


@pytest.mark.parametrize("subjects", [None, np.repeat(range(4), 8)])
def test_groups_that_never_move_are_flat(subjects):
    x, groups = np.tile(range(8), 4), np.repeat(["a", "b"], 16)
    for y, options in (np.ones(32), {}), (np.zeros(32), {"trials": 10}):
        fit = sb.fit_groups(x, y, groups, subjects=subjects, **options)
        assert fit.status == "flat" and "one subject" not in repr(fit)


def test_two_doses_are_not_correlated():
    fit = sb.fit([1, 10], [4, 15], "hill", trials=20)
    assert fit.status == "ok" and "correlated" not in repr(fit) and "nan" not in repr(fit)


def test_doses_that_are_all_zero_are_refused():
    with pytest.raises(ValueError, match="Every x is 0"):
        sb.fit([0] * 6, [1, 2, 1, 0, 3, 2], "hill")


# A rise and then a fall.

BELL = np.array([2, 3, 1, 50, 52, 49, 99, 101, 100, 51, 48, 50, 2, 1, 3])
DIES_BACK = [0.05, 0.07, 0.1, 0.22, 0.51, 1.05, 1.59, 1.88, 2.0, 2.03, 2.05, 2.05, 1.91]
DIES_BACK += [1.79, 1.67, 1.56, 1.46, 1.36, 1.28, 1.19, 1.12, 1.04, 0.98, 0.91, 0.86]
TURNS, HOURS = "not S-shaped", np.arange(25.0)


@pytest.mark.parametrize(("sign", "words"), [(1, "peak near x = 1 and"), (-1, "trough near x = 1 and")])
def test_a_bell_is_not_s_shaped_and_its_turn_is_placed(sign, words):
    fit = sb.fit(np.repeat([0.01, 0.1, 1, 10, 100], 3), sign * BELL, "hill")
    assert fit.status == TURNS and words in repr(fit) and "Fit only the readings on one side" in repr(fit)
    assert np.isnan([*fit.params.values(), *fit.interval("center")]).all()


def test_a_culture_that_dies_back_is_not_s_shaped():
    fit = sb.fit(2 * HOURS, DIES_BACK)
    assert fit.status == TURNS and any(f"peak near x = {hour} " in repr(fit) for hour in (20, 22))
    assert sb.fit(2 * HOURS[:12], DIES_BACK[:12]).status == "ok"


def test_the_peak_may_be_a_date():
    fit = sb.fit(pd.date_range("2020-01-01", periods=25), np.exp(-((HOURS - 9) ** 2) / 20))
    assert "peak near x = 2020-01-10" in repr(fit)


def test_a_long_bell_is_placed_and_not_said_to_have_widened_errors():
    x = np.linspace(0, 10, 5000)
    report = repr(sb.fit(x, normal(np.exp(-((x - 4) ** 2)), 0.1, 1)[0]))
    assert float(report.split("near x = ")[1].split()[0]) == pytest.approx(4, abs=0.3)
    assert "widened" not in report


def test_a_group_that_turns_back_spoils_no_other():
    y = normal(np.r_[expit(HOURS - 12), DIES_BACK], 0.01, 1)[0]
    fit = sb.fit_groups(np.tile(HOURS, 2), y, np.repeat(["grows", "dies"], 25))
    assert fit.status == TURNS and fit.params.loc["dies"].isna().all()
    assert fit.params.loc["grows", "center"] == pytest.approx(12, abs=0.1)


def test_the_wells_of_a_real_plate_stay_ok_and_are_told_what_would_give_errors():
    plate = sb.load("plate_reader_tecan_96_wells").set_index("time_h")
    table = sb.fit_many(plate.index, plate.T)
    assert (table["status"].drop(["g12", "h12"]) == "ok").all()  # those two are blanks
    report = repr(sb.fit(plate.index, plate["a1"]))
    assert "withheld" in report and "replicate wells" in report and "subjects=" in report


@needs(turning, TURN=0.05)
@needs(turning, TURN=0.6)
def test_a_culture_may_sag_by_a_tenth_but_not_by_two_fifths():
    for sag, status in (0.1, "ok"), (0.4, TURNS):
        mean = expit(HOURS - 6) * (1 - sag * (HOURS - 12).clip(0) / 12)
        assert share(status, HOURS, normal(mean, 0.005, 20)) == 1


@needs(turning, LONE_TURN=0.2)
@needs(turning, LONE_TURN=2)
def test_one_bad_dilution_is_no_turn_but_a_response_at_one_dose_only_is():
    x = np.arange(8).repeat(3)
    assert share(TURNS, x, normal(np.repeat([0, 0, 10, 50, 90, 150, 100, 100], 3), 1, 20)) == 0
    assert share(TURNS, x, normal(np.repeat([0, 0, 0, 0, 100, 0, 0, 0], 3), 1, 20)) == 1


@needs(turning, CLEAR=2, LEFT_OVER=3, FEWEST_READINGS=0)
def test_noise_is_seldom_said_to_turn():
    assert share(TURNS, *designs.no_effect(1000, 8), "hill") < 0.015
    assert share(TURNS, *designs.no_effect(1000, 6), "hill") < 0.003


@needs(turning, CLEAR=18, LEFT_OVER=0.05)
def test_a_bell_of_ten_deviations_is_mostly_found():
    assert share(TURNS, HOURS, normal(np.exp(-((HOURS - 12) ** 2) / 30), 0.1, 100)) > 0.7


# Deaths in the control.

DOSES, DEAD = [0, 1, 2, 4, 8, 16], np.array([2, 3, 5, 10, 16, 19])
NONE_DIE = np.array([0, 1, 2, 6, 14, 19])


@pytest.mark.parametrize(("counts", "plateau"), [(DEAD, "lower"), (20 - DEAD, "upper")])
def test_deaths_in_the_control_set_their_plateau_free(counts, plateau):
    fit = sb.fit(DOSES, counts, "hill", trials=20)
    assert fit.status == "ok"
    assert [fit.params["center"], *fit.interval("center")] == pytest.approx([4.41, 3.03, 6.42], abs=0.005)
    assert f"controls responded, so `{plateau}` is estimated" in repr(fit)
    assert "times as much" not in repr(fit)


def test_each_of_many_curves_has_its_own_controls():
    rows = [DEAD, NONE_DIE, 20 - DEAD, 20 - NONE_DIE, np.r_[np.nan, DEAD[1:]]]
    table = sb.fit_many(DOSES, rows, "hill", trials=20)
    assert table["center"].tolist() == pytest.approx(
        [sb.fit(DOSES, y, "hill", trials=20).params["center"] for y in rows], rel=1e-5
    )
    assert table["note"].str.extract(r"`(\w+)`")[0].fillna("").tolist() == ["lower", "", "upper", "", ""]


@pytest.mark.parametrize("survivors", [False, True])
def test_groups_allow_for_deaths_in_the_control(survivors):
    counts = np.r_[DEAD, NONE_DIE]
    y, groups = 20 - counts if survivors else counts, np.repeat(["a", "b"], 6)
    fit = sb.fit_groups(DOSES * 2, y, groups, "hill", trials=20)
    found = [fit.value("center", "a"), *fit.interval("center", "a")]
    assert found == pytest.approx([4.41, 3.03, 6.42], abs=0.005) and "controls responded" in repr(fit)


def test_a_plateau_that_the_user_fixed_is_not_overruled():
    with pytest.raises(ValueError, match="Leave lower free"):
        sb.fit(DOSES, DEAD, "hill", trials=20, fixed={"lower": 0})
    table = sb.fit_many(DOSES, [DEAD, NONE_DIE], "hill", trials=20, fixed={"lower": 0})
    assert table["status"].tolist() == ["invalid data", "ok"]


# Doses on a linear axis.

DILUTIONS, DOUBLINGS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30], 2.0 ** np.arange(8)


def share_hinted(*arguments, **options):
    return sb.fit_many(*arguments, **options)["note"].str.startswith("These x look like doses").mean()


def test_a_dilution_series_on_a_linear_axis_is_first_told_of_hill():
    y = [99, 100, 96, 90, 77, 55, 31, 16, 8, 6]
    report = repr(sb.fit(DILUTIONS, y))
    assert "`hill`" in report.splitlines()[0] and "smaller x" not in report
    assert share_hinted(DILUTIONS, [y]) == 1 and share_hinted(DILUTIONS, [y], "hill") == 0


def test_counts_on_a_linear_axis_are_told_of_hill_even_if_controls_die():
    x, dead = [0, *DILUTIONS], np.array([4, 4, 5, 6, 10, 16, 22, 30, 35, 38, 39])
    assert "`hill`" in repr(sb.fit(x, dead, trials=40)).splitlines()[0]
    assert share_hinted(x, [dead, 40 - dead, dead - 4], trials=40) == 1


@needs(log_axis, CROWDED=0.02, FAR_BETTER=100)
def test_twofold_dilutions_mostly_get_the_hint():
    assert share_hinted(DOUBLINGS, normal(100 / (1 + DOUBLINGS / 8), 2, 100)) > 0.6


@needs(log_axis, FAR_BETTER=1)
def test_a_curve_that_is_s_shaped_in_x_seldom_gets_the_hint():
    assert share_hinted(DOUBLINGS, normal(100 * expit((DOUBLINGS - 20) / 6), 4, 200)) < 0.05


@needs(log_axis, CROWDED=0.6)
def test_evenly_spaced_times_are_not_taken_for_doses():
    assert share_hinted(HOURS, normal(100 * HOURS / (3 + HOURS), 0.2, 20)) == 0


# Running totals.


def test_one_low_total_does_not_erase_the_past():
    x = np.arange(60.0)
    y = np.round(5000 * expit(0.2 * (x - 30)))
    y[30] = 250  # 2500, with a digit lost
    fit = sb.fit(x, y, cumulative=True)
    assert fit.params["rate"] == pytest.approx(0.2, abs=0.002) and "1 (at position 30," in repr(fit)
    # The position is among the user's rows, whatever their order and whichever are missing.
    assert "1 (at position 31," in repr(
        sb.fit(np.r_[70, 65, x[::-1]], [np.nan, np.nan, *y[::-1]], cumulative=True)
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_fewest_totals_are_dropped_and_they_are_named(seed):
    x, (y,) = designs.totals(1, 12, seed)
    random = np.random.default_rng(seed)
    y[random.choice(12, 3, replace=False)] = random.integers(0, 600, 3)

    def never_fall(dropped):
        return (np.diff(np.delete(y, list(dropped))) >= 0).all()

    fewest = next(size for size in range(4) if any(map(never_fall, combinations(range(12), size))))
    note = repr(sb.fit(x, y, cumulative=True)).partition("never fall: ")[2].partition(", counting")[0]
    count, *named = map(int, re.findall(r"\d+", note) or [0])
    assert count == len(named) == fewest and never_fall(named)


def test_totals_with_no_scatter_can_be_resampled():
    assert (sb.fit(range(20), np.zeros(20), cumulative=True).bootstrap(3)["status"] == "flat").all()
    exact = sb.fit(HOURS, 500 * expit(HOURS - 12), cumulative=True)
    assert exact.bootstrap(3)["center"].tolist() == pytest.approx([12] * 3)
