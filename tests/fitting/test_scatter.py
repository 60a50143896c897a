"""With no noise named, errors follow the scatter that the readings show. The truth is a simulation's."""

import tracemalloc

import designs
import numpy as np
import pytest
import sympy as sp
from designs import DOSES, MEAN, TRUTH
from needs import needs
from scipy.optimize import approx_fprime
from scipy.special import expit

import sigbook as sb
from benchmarks import coverage
from sigbook.fitting import neighbours, residuals, scatter
from sigbook.fitting.residuals import Residuals, restricted_likelihood
from sigbook.fitting.standard_errors import sandwich

UNEVEN = [designs.percentages, designs.triplicates, designs.proportional]
ERRORS = [f"{name}_stderr" for name in TRUTH]


def one(design):
    x, rows = design(1)
    return x, rows[0]


def share_noted(words, *arguments, **options):
    return sb.fit_many(*arguments, **options)["note"].str.contains(words).mean()


def calibration(name, x, rows):
    """The median standard error, over how widely the estimates really scatter."""
    table = sb.fit_many(x, rows, "hill").query("status == 'ok'")
    return table[f"{name}_stderr"].median() / (np.ptp(table[name].quantile([0.16, 0.84])) / 2)


# Coverage. The bar is 90%, less the error of the simulation.


@pytest.mark.parametrize(
    ("design", "rate"), [(designs.percentages, -1.8), (designs.triplicates, 1.2), (designs.proportional, 1.2)]
)
def test_intervals_cover_every_parameter(design, rate):
    x, rows = design(100)
    ends = np.array([list(sb.fit(x, y, "hill").intervals().values()) for y in rows])
    truth = list((TRUTH | {"rate": rate}).values())
    assert ((ends[..., 0] <= truth) & (truth <= ends[..., 1])).mean(0).min() >= 0.87


def test_robust_intervals_cover_the_center_of_percentages():
    x, rows = designs.percentages(40)
    fits = [sb.fit(x, y, "hill", robust=True) for y in rows]
    low, high = np.transpose([fit.interval("center") for fit in fits])
    assert np.mean((low <= 3) & (high >= 3)) >= 0.87
    assert np.mean([fit.outliers.any() for fit in fits]) <= 0.05


@needs(scatter, PLAIN_STANDS=3)
def test_clean_data_mostly_get_the_textbooks_errors():
    learnt, plain = (sb.fit_many(*designs.clean(300), "hill", noise=noise) for noise in (None, "constant"))
    assert learnt[list(TRUTH)].equals(plain[list(TRUTH)])
    assert np.isclose(learnt[ERRORS], plain[ERRORS]).all(1).mean() > 0.8


def test_clean_data_keep_their_coverage_and_the_width_of_their_intervals():
    x, rows = designs.clean(60)
    learnt, plain = (
        np.array([sb.fit(x, y, "hill", noise=noise).interval("center") for y in rows])
        for noise in (None, "constant")
    )
    assert np.mean((learnt[:, 0] <= 3) & (learnt[:, 1] >= 3)) >= 0.88
    assert np.median(np.diff(learnt)) == pytest.approx(np.median(np.diff(plain)), rel=0.1)


@needs(scatter, CHANCE_OF_EVEN=0.15)
def test_even_scatter_is_seldom_called_uneven():
    assert share_noted("scatter (?:grows|is greatest)", *designs.clean(1000), "hill") < 0.035


@needs(scatter, RATIOS=(1.5, 3.0, 10.0))
@pytest.mark.parametrize(
    ("design", "name"), [(designs.percentages, "center"), (designs.proportional, "lower")]
)
def test_errors_are_as_large_as_the_scatter_of_the_estimates(design, name):
    assert calibration(name, *design(600)) == pytest.approx(1, abs=0.2)


@needs(scatter, CHANCE_OF_INDEPENDENT=0.95, PLAIN_STANDS=0.1)
def test_a_slight_shared_error_is_mostly_allowed_for():
    random = np.random.default_rng(0)
    rows = MEAN + random.normal(0, 3, (1000, 8)).repeat(3, 1) + random.normal(0, 3, (1000, 24))
    assert share_noted("share part", DOSES, rows, "hill") > 0.5


@needs(scatter, FEW_DF=0, PLAIN_STANDS_ON_FEW=0.93)
def test_seven_onions_are_too_few_to_give_up_the_textbooks_errors():
    times, weights = sb.load("nist_rat43").to_numpy()[:7].T
    usual, named = (sb.fit(times, weights, fixed={"lower": 0}, noise=noise) for noise in (None, "constant"))
    assert usual.stderr == named.stderr


def test_uneven_scatter_is_found_in_twelve_points_but_never_imagined_in_six():
    x = np.linspace(-1, 1, 12)
    rows = expit(6 * x) * np.random.default_rng(0).normal(1, 0.05, (200, 12))
    assert share_noted("grows", x, rows) > 0.4
    assert share_noted("suggest", *designs.steady(2000, 6, 0.02)) == 0


@needs(scatter, MOST_POINTS=20)
def test_a_slight_unevenness_is_found_in_a_long_series():
    x = np.linspace(-1, 1, 5000)
    rows = np.random.default_rng(0).normal(expit(4 * x), 0.02 * (1 + 0.7 * expit(4 * x)), (5, 5000))
    assert share_noted("grows", x, rows) == 1


@needs(scatter, MOST_POINTS=200_000)
def test_learning_adds_little_to_the_memory_of_a_long_series():
    (x, (y,)), peaks = designs.steady(1, 30_000, 0.05), []
    for noise in ("constant", "constant", None):  # the first compiles the curve
        tracemalloc.start()
        sb.fit(x, y, noise=noise)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


@pytest.mark.parametrize(
    ("design", "words"),
    [
        (designs.clean, "in keeping with even, independent scatter"),
        (designs.percentages, "greatest half-way up"),
        (designs.triplicates, "replicates share part of their error"),
        (designs.proportional, "grows with the height"),
    ],
)
def test_one_line_says_what_was_found_unless_the_noise_was_named(design, words):
    x, rows = design(9)
    assert sum(words in repr(sb.fit(x, y, "hill")).splitlines()[-1] for y in rows) >= 6
    assert "The residuals" not in repr(sb.fit(x, rows[0], "hill", noise="constant"))


def test_replicates_said_to_be_independent_share_nothing():
    assert share_noted("share", *designs.triplicates(20), "hill", independent=True) == 0


def test_a_formula_learns_what_the_same_curve_does():
    x, y = one(designs.proportional)
    lower, upper, rate, center, dose = sp.symbols("lower upper rate center dose")
    formula = sb.fit(x, y, lower + (upper - lower) / (1 + (center / dose) ** rate), start=TRUTH)
    assert formula.stderr == pytest.approx(sb.fit(x, y, "hill").stderr, rel=1e-4)


def test_weights_that_are_right_leave_nothing_to_learn():
    x, rows = designs.proportional(100)
    assert share_noted("scatter (?:grows|is greatest)", x, rows, "hill", weights=MEAN**-2) < 0.1


# Laws.


@pytest.mark.parametrize("design", UNEVEN)
def test_units_shifts_order_and_mirrors_change_nothing_that_is_learnt(design):
    x, y = one(design)
    fit, order = sb.fit(x, y, "hill"), np.random.default_rng(0).permutation(len(x))
    for other, unit in [
        (sb.fit(x, 1e-9 * y, "hill"), 1e-9),
        (sb.fit(x, y + 1e4, "hill"), 1),
        (sb.fit(x[order], y[order], "hill"), 1),
        (sb.fit(x, y, "hill", weights=np.full(len(x), 7)), 1),
    ]:
        expected = np.multiply(list(fit.stderr.values()), [unit, unit, 1, 1])
        assert list(other.stderr.values()) == pytest.approx(expected, rel=1e-4, abs=0)
        assert other.interval("center") == pytest.approx(fit.interval("center"), rel=1e-3)
        assert repr(other).splitlines()[-1] == repr(fit).splitlines()[-1]
    mirrored = sb.fit(x, -y, "hill")
    swapped = fit.stderr | {"lower": fit.stderr["upper"], "upper": fit.stderr["lower"]}
    assert mirrored.stderr == pytest.approx(swapped, rel=1e-4)
    assert mirrored.interval("center") == pytest.approx(fit.interval("center"), rel=1e-3)


@pytest.mark.parametrize("design", [designs.clean, *UNEVEN])
def test_many_curves_with_missing_cells_get_what_each_gets_alone(design):
    x, rows = design(12)
    rows[np.random.default_rng(0).random(rows.shape) < 0.15] = np.nan
    rows[0, :6] = rows[1, 1::2] = np.nan  # whole doses, and many replicates
    for y, (_, row) in zip(rows, sb.fit_many(x, rows, "hill").iterrows(), strict=True):
        fit = sb.fit(x, y, "hill")
        assert (row["status"], row["n"]) == (fit.status, fit.n)
        expected = [*fit.params.values(), *fit.stderr.values()]
        assert row[[*TRUTH, *ERRORS]].tolist() == pytest.approx(expected, rel=1e-3, abs=1e-4, nan_ok=True)


def test_a_curve_that_lost_all_its_replicates_learns_as_if_it_never_had_any():
    x, rows = designs.percentages(50)
    alone = sb.fit_many(x[::2], rows[1:, ::2], "hill")
    rows[1:, 1::2] = np.nan
    together = sb.fit_many(x, rows, "hill")[1:]
    assert together[ERRORS].to_numpy() == pytest.approx(alone[ERRORS].to_numpy(), rel=1e-3, nan_ok=True)


def test_gaps_do_not_change_the_errors_of_a_drifting_trace():
    x, random = np.arange(60.0), np.random.default_rng(0)
    y = expit((x - 30) / 5) + 0.006 * random.normal(size=60).cumsum() + random.normal(0, 0.005, 60)
    y[::3] = np.nan
    error = sb.fit(x, y).stderr["center"]
    assert sb.fit_many(x, [y])["center_stderr"][0] == pytest.approx(error, rel=1e-4)
    assert error > 2 * sb.fit(x, y, independent=True).stderr["center"]


# The formulas, against dense matrices.


def leftovers(jacobian, miss, weights):
    """One problem's residuals, with no replicates. `jacobian` is shaped (n, P)."""
    miss, df = miss[:, None], np.array([(weights > 0).sum() - np.linalg.matrix_rank(jacobian)])
    zeros = np.zeros_like(miss)
    return Residuals(zeros, miss, weights[:, None], weights[:, None] > 0, zeros, jacobian.T[:, :, None], df)


@needs(residuals, DEPENDENT=1e-6)
@needs(residuals, DEPENDENT=0)
def test_the_restricted_likelihood_is_the_likelihood_of_what_no_parameter_can_remove():
    random = np.random.default_rng(0)
    J, miss, weights = random.normal(size=(12, 3)), random.normal(size=12), random.uniform(1, 3, 12)
    J[:, 2] = J[:, 1] + 1e-4 * J[:, 2]  # nearly the same as another
    J = np.column_stack([J, J[:, 0] / 3 + J[:, 1]])  # and one that adds nothing
    weights[5], variances = 0, random.uniform(0.1, 10, (4, 12))

    present = weights > 0
    contrasts = np.linalg.svd(J[present])[0][:, 3:]
    left, expected = contrasts.T @ miss[present], []
    for variance in variances[:, present] / weights[present]:
        V = contrasts.T * variance @ contrasts
        expected.append(-len(left) * np.log(left @ np.linalg.solve(V, left)) - np.linalg.slogdet(V)[1])

    own = leftovers(J, miss, weights)
    with np.errstate(all="ignore"):
        found = restricted_likelihood(own.basis(), own.miss, (weights / variances)[:, :, None], 0, own.df)
    assert np.diff(found[:, 0]) == pytest.approx(np.diff(expected), abs=1e-6)  # but for a constant


def test_the_sandwich_is_the_covariance_of_a_weighted_regression():
    random = np.random.default_rng(0)
    J, (weights, variances) = random.normal(size=(12, 3)), random.uniform(0.1, 10, (2, 12))
    bread = np.linalg.inv(J.T * weights @ J)
    influence = bread @ J.T * weights
    found = sandwich(bread[:, :, None], leftovers(J, np.zeros(12), weights), (variances * weights)[:, None])
    assert found[:, :, 0] == pytest.approx(influence @ np.diag(variances) @ influence.T)


def test_with_many_readings_the_errors_are_the_sandwich_of_the_true_variance():
    x = np.linspace(-1, 1, 5000)

    def curve(params):
        return params[0] + (params[1] - params[0]) * expit(params[2] * (x - params[3]))

    truth = [0, 1, 8, 0]
    J, deviation = approx_fprime(truth, curve), 0.01 * (1 + 3 * curve(truth))
    fit = sb.fit(x, np.random.default_rng(0).normal(curve(truth), deviation))
    assert list(fit.stderr.values()) == pytest.approx(
        np.sqrt(np.linalg.pinv(J) ** 2 @ deviation**2), rel=0.08
    )


# What else follows the learnt scatter.


@pytest.mark.parametrize("design", UNEVEN)
def test_the_bootstrap_scatters_as_the_standard_errors_say(design):
    x, y = one(design)
    fit = sb.fit(x, y, "hill")
    spread = np.ptp(fit.bootstrap(600)[list(TRUTH)].quantile([0.16, 0.84]).to_numpy(), axis=0) / 2
    assert spread == pytest.approx(list(fit.stderr.values()), rel=0.2)


def standards(own, shared=0.0):
    """A standard curve from 0 to 100, at 40 x in triplicate. The noise is (own(height), shared)."""
    x, random = np.linspace(-6, 6, 40).repeat(3), np.random.default_rng(0)
    mean = 100 * expit(x)
    return sb.fit(x, random.normal(mean, own(mean)) + random.normal(0, shared, 40).repeat(3))


def test_predictions_and_readings_off_the_curve_are_as_noisy_as_the_standards_near_them():
    fit = standards(lambda mean: 0.5 + 0.08 * mean)
    low, high = fit.band([-4, 0, 4], kind="prediction")
    assert (high - low) / 4 == pytest.approx(0.5 + 8 * expit([-4, 0, 4]), rel=0.3)
    # The curve's slope is 16 at both of these heights.
    low, high = fit.inverse_interval([20, 80], readings=1)
    assert 16 * (high - low) / 4 == pytest.approx([2.1, 6.9], rel=0.3)


@needs(scatter, SHARES=(0.15, 1.2))
def test_more_readings_do_not_average_away_an_error_that_they_share():
    fit = standards(lambda mean: 2, shared=4)
    widths = [25 * np.ptp(fit.inverse_interval(50, readings=count)) / 4 for count in (1, 100)]
    assert widths[0] == pytest.approx(np.hypot(2, 4), rel=0.3)
    assert widths[1] / widths[0] == pytest.approx(4 / np.hypot(2, 4), abs=0.06)


# Running totals that were not flagged.


@pytest.mark.parametrize("unit", [1, 1e-3, -1e3])
def test_running_totals_are_recognised_in_any_units(unit):
    x, rows = designs.totals(100)
    table = sb.fit_many(x, unit * rows)
    assert table["upper_stderr"].isna().mean() > 0.85
    assert table["note"].str.contains("cumulative=True").mean() > 0.85


def test_totals_in_thousands_seldom_get_an_interval_that_misses():
    x, rows = designs.totals(100)
    low, high = np.transpose([sb.fit(x, y / 1000).interval("upper") for y in rows])
    assert np.mean((low > 0.5) | (high < 0.5)) < 0.15


@needs(neighbours, ODDS_FOR_TOTALS=0.5)
def test_precise_readings_that_never_turn_back_are_seldom_taken_for_totals():
    assert share_noted("running total", *designs.steady(300, 16, 0.003)) < 0.1


@needs(neighbours, FEWEST_TOTALS=5)
def test_a_dozen_percentages_are_not_taken_for_totals():
    x = np.linspace(-1, 1, 12)
    rows = 5.0 * np.random.default_rng(0).binomial(20, expit(10 * x), (100, 12))
    assert share_noted("running total", x, rows) < 0.05


@needs(neighbours, STRAY=0)
@needs(neighbours, STRAY=0.1)
def test_totals_are_recognised_despite_stray_events_on_the_plateaus():
    x = np.arange(40.0)
    counts = np.random.default_rng(0).poisson(np.diff(500 * expit(x - 20), prepend=0) + 0.05, (100, 40))
    assert share_noted("never turn back", x, counts.cumsum(1)) > 0.85


def test_a_band_has_no_spike_where_a_step_would_miss_the_quiet_points():
    columns = "dose_g_per_ha", "dry_matter_g_per_pot", "herbicide"
    fit = sb.fit_groups(*columns, "hill", data=sb.load("sinapis_alba_herbicides"), shared=["lower", "upper"])
    low, _ = fit.band(np.arange(16, 30), "bentazone")
    assert (np.diff(low) < 0).all() and (np.diff(low) > -0.2).all()


@needs(scatter, LEAST_DF_OF_DOUBT=0.1)
def test_one_slipped_decimal_point_does_not_open_up_the_other_intervals():
    x, y = sb.load("ryegrass_ferulic_acid").to_numpy().T
    low, high = sb.fit(x, np.where(np.arange(len(y)) == 10, y / 10, y), "hill").interval("upper")
    assert 5.5 < low < y[x == 0].mean() < high < 10.5


def test_four_doses_learn_as_if_their_replicates_were_independent():
    random, x = np.random.default_rng(0), np.repeat([0.1, 0.5, 2, 10], 4)
    rows = 100 / (1 + 1 / x) * random.normal(1, 0.1, (50, 16))
    usual, independent = (sb.fit_many(x, rows, "hill", independent=flag) for flag in (False, True))
    assert usual["upper_stderr"].tolist() == pytest.approx(independent["upper_stderr"].tolist(), nan_ok=True)


def test_totals_that_start_late_have_honest_plateaus():
    random, days, hits = np.random.default_rng(0), np.arange(20.0, 61), []
    expected = np.diff(5000 * sb.sigmoid(0.2 * (days - 30)), prepend=0)
    table = sb.fit_many(days, random.poisson(expected, (150, 41)).cumsum(1), cumulative=True)
    for name, truth in ("lower", 0), ("upper", 5000):
        hits.append((abs(table[name] - truth) < 2 * table[f"{name}_stderr"]).mean())
    early = [sb.fit(*coverage.totals(random, 60), cumulative=True).interval("lower") for _ in range(20)]
    assert min(hits) > 0.9 and sum(low < 0 < high for low, high in early) >= 17


def test_a_gross_outlier_among_equal_readings_is_found():
    assert np.flatnonzero(sb.fit(range(12), [5] * 4 + [55] + [5] * 7, robust=True).outliers).tolist() == [4]
