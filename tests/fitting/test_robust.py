"""`fit(robust=True)` must mark the readings that were spoiled on purpose, and leave the others alone."""

import tracemalloc

import designs
import numpy as np
import pytest
from needs import needs
from references import model, noisy

import sigbook as sb
from sigbook.curves import Curve
from sigbook.fitting import robust


def finds(spoiled, shift, points, seed=0, **options):
    """Whether just these readings are marked, when they are shifted. The curve rises by 10."""
    x, y = noisy(points=points, noise=0.05, seed=seed)
    y[spoiled] += shift
    return np.flatnonzero(sb.fit(x, y, robust=True, **options).outliers).tolist() == spoiled


@needs(robust, REWEIGHTINGS=1, CAUCHY_WIDTH=10)
def test_a_run_of_outliers_on_a_plateau():
    assert finds([16, 17, 18, 19], -5, points=20)


@needs(robust, WINDOW=3, USUAL_SHARE=1)
def test_two_wild_neighbours():
    assert finds([2, 3], -1000, points=10)


@needs(robust, MOST_SUSPECTS=2)
def test_an_outlier_on_the_rise_which_a_running_median_cannot_see():
    assert finds([4], 2, points=9, seed=133, noise="constant")


@needs(robust, IGNORED=0.1)
def test_one_outlier_among_eight_points():
    assert finds([3], 10, points=8, seed=6)


@needs(robust, LEAST_USUAL_MISS=0)
def test_counts_that_are_mostly_zero():
    """They were drawn about a curve that rises at the very end, and two were turned upside down."""
    counts = [0] * 22 + [1, 0, 29, 1, 14, 22, 3, 29]
    fit = sb.fit(np.linspace(0, 10, 30), counts, trials=30, robust=True)
    assert np.flatnonzero(fit.outliers).tolist() == [24, 28]


@needs(robust, FALSE_ALARMS=1e-3)
def test_a_miss_of_sixteen_standard_deviations_is_mostly_found_among_nine_points():
    assert sum(finds([2], 0.8, points=9, seed=seed) for seed in range(4)) >= 3


@needs(robust, FALSE_ALARMS=0.1, TRIMMING_ALLOWANCE=0)
def test_clean_data_keep_their_points():
    for seed in range(20, 26):
        assert not sb.fit(*noisy(points=20, seed=seed), robust=True).outliers.any()


@needs(robust, LEAST_MISS=0)
def test_an_error_in_the_twelfth_digit_is_no_outlier():
    x = np.arange(12.0)
    y = model(x, 1, 11, 1.2, 4.5) + 1e-11 * (x == 3)
    assert not sb.fit(x, y, robust=True, fixed={"rate": 1.2, "center": 4.5}, noise="constant").outliers.any()


@needs(robust, SPARE_POINTS=1)
def test_too_few_points_to_judge_are_refused():
    """Six points and four parameters leave one degree of freedom to judge the sixth by."""
    try:
        sb.fit(*noisy(points=6), robust=True)
    except ValueError as error:
        assert "To tell an outlier" in str(error)
    else:
        raise AssertionError("The data were not refused.")


@needs(robust, SUSPECT_READINGS=200_000)
def test_a_long_series_takes_a_small_multiple_of_the_memory_of_a_plain_fit():
    data, peaks = noisy(points=10_000), []
    for is_robust in (False, True):
        tracemalloc.start()
        sb.fit(*data, robust=is_robust, noise="constant")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 9 * peaks[0]


@needs(robust, ROUGH_TOLERANCE=1e-17)
def test_the_search_for_outliers_does_not_polish_its_curves():
    """It fits the data five times over, and yet does not double the calls for values of the curve."""
    calls, evaluate, work = [], Curve.evaluate, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Curve, "evaluate", lambda *given, **named: calls.append(1) or evaluate(*given, **named))
        for is_robust in (False, True):
            calls.clear()
            for seed in range(3):
                sb.fit(*noisy(seed=seed), robust=is_robust)
            work.append(len(calls))
    assert work[1] < 1.85 * work[0]


def test_a_noisy_dose_keeps_its_replicates():
    y = [
        100,
        101,
        99,
        100,
        100,
        99,
        101,
        100,
        99,
        100,
        101,
        99,
        97,
        98,
        96,
        97,
        80,
        79,
        81,
        80,
        20,
        45,
        33,
        8,
    ]
    fit = sb.fit(np.logspace(-3, 2, 6).repeat(4), y, "hill", fixed={"lower": 0}, robust=True)
    assert fit.outliers.sum() <= 1


@pytest.mark.parametrize("design", [designs.clean, designs.triplicates, designs.proportional])
def test_uneven_or_shared_scatter_is_not_taken_for_outliers(design):
    x, rows = design(15)
    assert (sb.fit_many(x, rows, "hill", robust=True)["n"] < len(x)).sum() <= 1


@needs(robust, BENEFIT_OF_DOUBT=0.5)
@pytest.mark.parametrize(("seed", "run"), [(7, 25), (3, 6)])
def test_the_noisiest_of_uneven_readings_gets_the_benefit_of_the_doubt(seed, run):
    x, rows = designs.proportional(run + 1, seed)
    assert not sb.fit(x, rows[run], "hill", robust=True).outliers.any()


def test_an_outlier_on_the_rise_is_not_taken_for_uneven_scatter():
    assert all(finds([7], 2, points=15, seed=seed) for seed in range(5))


def test_an_outlier_is_found_among_rounded_readings():
    y = np.round(designs.MEAN / 10) + 20 * (np.arange(24) == 2)
    assert np.flatnonzero(sb.fit(designs.DOSES, y, "hill", robust=True).outliers).tolist() == [2]
