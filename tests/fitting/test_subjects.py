"""With subjects=, errors, intervals and tests count animals or wells, and not their readings."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from needs import needs
from scipy import stats
from scipy.special import expit

import sigbook as sb
from sigbook.fitting import subjects

TIMES = np.arange(10.0)
ONLY_UPPER = {"lower": 0, "rate": 1, "center": 5}  # the curve is then linear in its one free parameter


def animals(*sizes, seed=0):
    """Groups of animals, each with a ceiling of its own and read at the same times."""
    random, count = np.random.default_rng(seed), sum(sizes)
    y = random.normal(100, 10, (count, 1)) * expit(TIMES - 5) + random.normal(0, 2, (count, len(TIMES)))
    columns = {"group": np.repeat(range(len(sizes)), sizes), "animal": np.arange(count)}
    columns = {name: column.repeat(len(TIMES)) for name, column in columns.items()}
    return pd.DataFrame({"x": np.tile(TIMES, count), "y": y.ravel(), **columns})


def fitted(data, **options):
    return sb.fit_groups("x", "y", "group", data=data, **{"subjects": "animal"} | options)


def own_ceilings(data):
    """For each group, what a regression on each of its animals gives."""
    g = expit(TIMES - 5)
    return [own["y"].to_numpy().reshape(-1, len(g)) @ g / (g @ g) for _, own in data.groupby("group")]


@needs(subjects, ALL=0.3)
def test_an_interval_is_students_on_the_subjects_own_estimates():
    data = animals(2, 3, 7)
    fit = fitted(data, fixed=ONLY_UPPER)
    for group, own in enumerate(own_ceilings(data)):
        assert fit.stderr.loc[group, "upper"] == pytest.approx(stats.sem(own))
        expected = stats.t.interval(0.95, len(own) - 1, own.mean(), stats.sem(own))
        assert fit.interval("upper", group) == pytest.approx(expected, rel=1e-4)
        assert fit.band(5, group) == pytest.approx(np.divide(expected, 2), rel=1e-3)
    assert "count the 12 subjects" in repr(fit)


@pytest.mark.parametrize("size", [2, 3, 6])
def test_the_nested_test_is_the_two_sample_t_test(size):
    data = animals(size, size)
    test = sb.nested_test(*(fitted(data, fixed=ONLY_UPPER, shared=shared) for shared in ("upper", [])))
    expected = stats.ttest_ind(*own_ceilings(data))
    assert test == pytest.approx((expected.statistic**2, 1, expected.pvalue), rel=1e-5)


def test_subjects_that_are_in_both_groups_get_the_paired_t_test():
    data = animals(5, 5).assign(animal=lambda data: data["animal"] % 5)
    test = sb.nested_test(*(fitted(data, fixed=ONLY_UPPER, shared=shared) for shared in ("upper", [])))
    assert test.p_value == pytest.approx(stats.ttest_rel(*own_ceilings(data)).pvalue, rel=1e-5)


def test_a_test_of_three_parameters_seldom_raises_a_false_alarm_with_three_subjects_an_arm():
    alarms = 0
    for seed in range(100, 200):
        data = animals(3, 3, seed=seed)
        fits = (
            fitted(data, fixed={"lower": 0}, shared=shared) for shared in (["upper", "rate", "center"], [])
        )
        alarms += sb.nested_test(*fits).p_value < 0.05
    assert 1 <= alarms <= 10  # five are expected


def p_value_of_arms(treated, shrunk=1.0, **options):
    """Split real mice into two arms, shrink the tumours of one, and test whether their curves differ."""
    mice = sb.load("tumour_lung_xenograft_mice")
    arm = mice["mouse"].isin(np.unique(mice["mouse"])[list(treated)])
    x, y = mice["time_days"], mice["volume_mm3"] * np.where(arm, shrunk, 1)
    options = {"subjects": mice["mouse"], "fixed": {"lower": 0}} | options
    same, different = (
        sb.fit_groups(x, y, arm, "gompertz", shared=shared, **options)
        for shared in (["upper", "rate", "center"], ["rate", "center"])
    )
    return sb.nested_test(same, different).p_value


def splits(count):
    mice = sb.load("tumour_lung_xenograft_mice")["mouse"].nunique()
    every = list(combinations(range(mice), mice // 2))
    return np.random.default_rng(0).permutation(every)[:count]


def test_sham_arms_of_real_mice_seldom_differ():
    assert sum(p_value_of_arms(treated) < 0.05 for treated in splits(12)) <= 1


def test_a_real_difference_between_those_arms_is_found():
    assert sum(p_value_of_arms(treated, shrunk=0.05) < 0.05 for treated in splits(4)) >= 3


def test_replicate_wells_give_the_errors_that_one_trace_cannot():
    plate = sb.load("plate_reader_tecan_96_wells").iloc[::4]
    wells = plate.melt("time_h", [row + column for row in "ab" for column in "1234"], "well", "od")
    fit = sb.fit_groups("time_h", "od", wells["well"].str[0], data=wells, subjects="well")
    own = sb.fit_many(plate["time_h"], plate[["a1", "a2", "a3", "a4"]].T)["center"]
    assert fit.stderr.loc["a", "center"] == pytest.approx(stats.sem(own), rel=0.2)


@needs(subjects, ALL=2, UNWITNESSED=1.5)
def test_a_group_of_one_subject_gets_no_errors():
    data = animals(1, 5)
    fit = fitted(data)
    assert fit.stderr.loc[0].isna().all() and np.isnan(fit.interval("upper", 0)).all()
    assert np.isfinite([*fit.stderr.loc[1], *fit.interval("upper", 1)]).all()
    assert "withheld for a group with one subject" in repr(fit)
    with pytest.raises(ValueError, match="only one subject"):
        sb.nested_test(fitted(data, shared="upper"), fit)


@needs(subjects, UNWITNESSED=0.01)
def test_a_group_of_one_subject_leaves_shared_parameters_their_errors():
    fit = fitted(animals(1, 5), shared=["lower", "rate", "center"])
    assert np.isfinite(fit.stderr.loc[1]).all() and np.isnan(fit.stderr.loc[0, "upper"])
    # Near the shared plateau, its curve hardly depends on its own ceiling.
    assert np.isfinite(fit.band(2, 0)).all() and np.isnan(fit.band(8, 0)).all()


def test_what_cannot_show_how_subjects_differ_is_refused():
    with pytest.raises(ValueError, match="Every group has only one subject"):
        fitted(animals(1, 1))
    with pytest.raises(ValueError, match="subjects has 2 labels"):
        fitted(animals(2, 2), subjects=[0, 1])
    with pytest.raises(ValueError, match="subjects= too"):
        sb.nested_test(fitted(animals(3, 3), shared="upper"), fitted(animals(3, 3), subjects=None))


def test_rows_with_no_subject_are_left_out_and_neither_order_nor_labels_matter():
    data = animals(3, 4)
    expected = fitted(data.drop([3, 40]))
    names = data["animal"].map("mouse {}".format).mask(data.index.isin([3, 40]))
    fit = fitted(data.assign(animal=names).sample(frac=1, random_state=0))
    assert fit.n_missing == 2
    assert fit.stderr.sort_index().to_numpy() == pytest.approx(expected.stderr.to_numpy(), rel=1e-4)


def test_an_outlier_is_left_out_of_its_subject():
    data = animals(3, 3)
    fit = fitted(data.assign(y=data["y"] + 300 * (data.index == 12)), robust=True)
    assert np.flatnonzero(fit.outliers).tolist() == [12]
    assert fit.stderr.to_numpy() == pytest.approx(fitted(data.drop(12)).stderr.to_numpy(), rel=1e-4)


@pytest.mark.parametrize("owners", ["animal", None])
def test_a_fit_can_be_pickled(owners):
    fit = fitted(animals(3, 3), subjects=owners, shared="rate")
    copy = pickle.loads(pickle.dumps(fit))
    assert repr(copy) == repr(fit)
