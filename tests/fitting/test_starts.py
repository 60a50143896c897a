"""The grid, and the choice of starts from it: the best valley is found, and at a modest price.

The seeds are problems on which a slightly different grid goes wrong.
"""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import sympy as sp
from needs import needs
from scipy.optimize import lsq_linear, minimize
from scipy.special import expit, xlogy

import sigbook as sb
from sigbook.curves import u
from sigbook.fitting import grid, options, stand_ins, starts
from sigbook.fitting.estimate import curve_problem
from sigbook.fitting.noise import NOISES
from sigbook.fitting.readings import Readings

# A curve whose shape parameter may have either sign.
POWERED = (1 + sp.exp(-u)) ** -(sp.Symbol("k", real=True) ** 4)


def even(count):
    return np.linspace(-1, 1, count)


def scattered(count):
    return np.sort(np.random.default_rng(count).uniform(-1, 1, count))


def hard(x, seed):
    """Readings of a logistic curve that may be gentle or abrupt, clear or lost in noise, or cut short."""
    random = np.random.default_rng(seed)
    rate = random.choice([-1, 1]) * 10 ** random.uniform(-0.5, 2.5)
    center, noise = random.uniform(-1.3, 1.3), 10 ** random.uniform(-2.5, -0.3)
    return expit(rate * (x - center)) + random.normal(0, noise, len(x))


def counts(x, seed):
    """Poisson counts about a logistic curve whose lower plateau is 0."""
    random = np.random.default_rng(seed)
    rate = random.choice([-1, 1]) * 10 ** random.uniform(0, 1.5)
    return random.poisson(10 ** random.uniform(0.5, 3) * expit(rate * (x - random.uniform(-1, 1))))


def problem_of(x, rows, curve="logistic", fixed=None, bounds=None, weights=None):
    """The scaled least-squares problem that `fit_many` makes of these rows."""
    y, noise = np.atleast_2d(rows).T.astype(float), NOISES["constant"]
    weights = np.ones((len(x), 1)) if weights is None else weights
    settings = options.curve_settings(curve, False, False, fixed, bounds, None, noise)
    with np.errstate(all="ignore"):
        return curve_problem(Readings(np.asarray(x, float), y, weights, noise), settings)[1]


def squares(y, g):
    """The least sum of squares of a regression of y on each row of g, with a slope that is not negative."""
    g, y = g - g.mean(-1, keepdims=True), y - y.mean()
    return y @ y - np.maximum(g @ y, 0) ** 2 / np.maximum((g * g).sum(-1), 1e-16)


def deviances(y, g):
    """The least Poisson deviance of y from a multiple of each row of g."""
    g = g + 1e-100
    return 2 * xlogy(y, y * g.sum(-1, keepdims=True) / (y.sum() * g)).sum(-1)


def least_cost(x, y, cost=squares, shape=expit):
    """Search a dense grid of rates and centers, and finish by Nelder–Mead. No part of sigbook is used."""
    centers = np.linspace(-1.5, 1.5, 301)
    rates = np.outer([-1, 1], np.geomspace(0.3, 300, 40)).ravel()
    table = np.array([cost(y, shape(rate * (x - centers[:, None]))) for rate in rates])
    row, column = np.unravel_index(table.argmin(), table.shape)
    start = rates[row], centers[column]
    return minimize(lambda p: cost(y, shape(p[0] * (x - p[1]))), start, method="Nelder-Mead").fun


@cache
def least_of(design, count, seed, curve):
    """The least cost of a seeded problem. Of a curve with a shape, a few shapes are tried."""
    x = design(count)
    if curve == "poisson":
        return least_cost(x, counts(x, seed), deviances)
    shapes = {
        "logistic": [expit],
        "richards": [lambda u, s=s: np.exp(-np.logaddexp(0, np.log(s) - u) / s) for s in (0.001, 20)],
        POWERED: [lambda u, power=power: expit(u) ** power for power in (0.05, 50)],
    }
    return min(least_cost(x, hard(x, seed), shape=shape) for shape in shapes[curve])


def assert_finds_the_least(design, count, seed, curve="logistic"):
    x = design(count)
    if curve == "poisson":
        y = counts(x, seed)
        cost = deviances(y, sb.fit(x, y, noise="poisson", fixed={"lower": 0}).predict(x))
    else:
        cost = sb.fit(x, hard(x, seed), curve).rss
    assert cost < 1.001 * least_of(design, count, seed, curve)


def trial_count(x, **options):
    """How many curves the grid has for these x."""
    return starts.best_of_each_level(problem_of(x, x, **options))[0].shape[1]


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@needs(grid, FEW_POINTS=4, FINE=grid.FINE._replace(heights=(0.2, 0.8), logistic_width=2.8))
def test_a_narrow_valley_among_few_points_is_found():
    assert_finds_the_least(scattered, 12, 7285)


@needs(grid, FINE=grid.FINE._replace(rate_ratio=4.5))
def test_a_valley_that_spans_few_rates_is_found_among_few_points():
    assert_finds_the_least(scattered, 8, 6061)


@needs(grid, COARSE=grid.COARSE._replace(rate_ratio=6))
def test_a_valley_that_spans_few_rates_is_found_among_many_points():
    assert_finds_the_least(scattered, 16, 2987)


@needs(grid, COARSE=grid.COARSE._replace(heights=(0.3, 0.7), logistic_width=1.7))
def test_a_narrow_valley_among_many_points_is_found():
    assert_finds_the_least(scattered, 22, 3926)


@needs(grid, GENTLEST_RATE=4)
def test_a_gentle_curve_is_found():
    assert_finds_the_least(scattered, 8, 1424)


@needs(grid, STEEPEST_CHANGE=1, FINE=grid.FINE._replace(logistic_width=21))
def test_a_steep_curve_is_not_taken_for_a_step():
    assert_finds_the_least(even, 6, 610)


@needs(grid, MOST_LEVELS=6)
def test_close_points_get_more_levels():
    assert_finds_the_least(scattered, 8, 6912)


@needs(grid, NONNEGATIVE_SHAPES=(1.0,))
def test_a_lopsided_richards_curve_is_found():
    assert_finds_the_least(even, 8, 92, "richards")


@needs(grid, OTHER_SHAPES=(1.0,))
def test_a_lopsided_curve_of_the_users_own_is_found():
    assert_finds_the_least(even, 8, 92, POWERED)


@needs(starts, BINS=6)
def test_the_bins_keep_the_detail_that_decides_between_valleys():
    assert_finds_the_least(scattered, 100, 820)


@needs(starts, SHARE_OF_COST=0.02)
def test_the_second_best_trial_can_win_on_noisy_data():
    assert_finds_the_least(even, 10, 556, "poisson")


@needs(starts, SHARE_OF_SPREAD=0)
def test_the_second_best_trial_can_win_on_precise_data():
    assert_finds_the_least(scattered, 8, 5491)


@needs(starts, SAME_VALLEY=10)
def test_valleys_that_lie_close_together_each_get_a_start():
    assert_finds_the_least(even, 8, 31, "richards")


@needs(starts, STEP_LIKE_LEVELS=0)
def test_a_minimum_just_short_of_the_steepest_levels_is_found():
    assert_finds_the_least(scattered, 16, 3539)


@needs(sb.fitting.problem, PULL_TO_MEAN=0)
def test_counts_of_zero_do_not_take_over_the_grid():
    assert_finds_the_least(even, 10, 4126, "poisson")


@needs(sb.fitting.problem, PULL_TO_MEAN=1)
def test_small_counts_weigh_more_in_the_grid():
    assert_finds_the_least(even, 10, 250, "poisson")


@needs(starts, SAME_VALLEY=0.2, SHARE_OF_SPREAD=0.2, SHARE_OF_COST=1)
def test_most_problems_get_one_or_two_starts():
    x = even(12)
    _, owners = starts.grid_starts(problem_of(x, [hard(x, seed) for seed in range(300)]))
    assert set(owners) == set(range(300)) and (np.diff(owners) >= 0).all()
    assert len(owners) < 2 * 300


@needs(grid, FEW_POINTS=40)
@needs(starts, BINS=100)
def test_the_grid_stays_small_for_long_data():
    assert trial_count(even(1000)) < 2000


@needs(grid, MOST_LEVELS=100)
def test_two_points_that_nearly_coincide_do_not_make_a_huge_grid():
    assert trial_count(np.r_[even(8), 1 + 1e-12]) < 5 * trial_count(even(9))


@needs(grid, SAME_PLACE=0)
def test_a_center_fixed_at_a_point_is_there_in_spite_of_rounding():
    x = even(9)
    assert trial_count(x, fixed={"center": 0.25 + 1e-15}) == trial_count(x, fixed={"center": 0.25})


@needs(starts, TABLE_SIZE=4_000_000)
def test_the_scores_of_many_problems_are_never_all_in_memory():
    x = even(12)
    problem = problem_of(x, np.random.default_rng(0).normal(size=(4000, 12)))
    assert peak_memory(lambda: starts.best_of_each_level(problem)) < 8e6


def test_old_grids_are_forgotten():
    problems = [problem_of(even(12) + k * even(12) ** 2 / 1000, even(12)) for k in range(100)]
    assert peak_memory(lambda: [starts.grid_starts(problem)[1] for problem in problems]) < 3e6


@pytest.mark.parametrize("own_weights", [False, True])
@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"fixed": {"lower": 0.1}},
        {"fixed": {"upper": 0.9}},
        {"bounds": {"lower": (0.2, 0.3), "upper": (0.6, 2)}},
    ],
)
def test_a_score_is_the_r_of_a_bounded_regression(limits, own_weights):
    x, random = even(9), np.random.default_rng(0)
    weights = random.uniform(0.2, 1, (9, 3 if own_weights else 1))
    problem = problem_of(x, expit(4 * x) + random.normal(0, 0.1, (3, 9)), weights=weights, **limits)
    g = expit(random.uniform(1, 9, (5, 1)) * (x - random.uniform(-0.3, 0.3, (5, 1))))
    for index, scores in enumerate(starts.scores(problem, g)):
        one = problem.take(np.array([index]))
        root, y = np.sqrt(one.weights), one.y[:, 0]
        box = one.low[:2, 0] - 1e-12, one.high[:2, 0] + 1e-12
        costs = [lsq_linear(root * np.c_[1 - row, row], root[:, 0] * y, box, "bvls").cost for row in g]
        # Whichever flat line a score is measured against, it is the same for every trial.
        ratios = (1 - scores * abs(scores)) / costs
        assert ratios == pytest.approx(ratios[0], rel=1e-3)


@pytest.mark.parametrize("limits", [{}, {"bounds": {"upper": (-5, 5)}}])
@needs(starts, LEAST_VARIANCE=0)
def test_flat_data_and_flat_trials_have_finite_scores(limits):
    x = even(8)
    with np.errstate(all="ignore"):
        scores = starts.scores(problem_of(x, [np.zeros(8), x], **limits), np.array([np.ones(8), expit(x)]))
    assert scores == pytest.approx(np.array([[0, 0], [0, 1]]), abs=1e-3)


@pytest.mark.parametrize("around", [None, 0.3])
def test_bins_keep_the_ends_the_total_weight_and_the_mean(around):
    x, random = scattered(500), np.random.default_rng(0)
    problem = problem_of(x, hard(x, 0), weights=random.uniform(0, 1, (500, 1)))
    coarse = stand_ins.binned(problem, 40, around)
    assert len(coarse.t) <= 82 and (coarse.t[[0, -1]] == problem.t[[0, -1]]).all()
    assert coarse.weights.sum() == pytest.approx(problem.weights.sum())
    assert (coarse.weights * coarse.y).sum() == pytest.approx((problem.weights * problem.y).sum())
    assert around is None or problem.t[np.searchsorted(problem.t[:, 0], around), 0] in coarse.t


@pytest.mark.parametrize(
    "y", [[0, 0, 0, 0, 0, 0, 1, 0, 4, 8], [4, 2, 0, 1, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 1, 3, 0, 3]]
)
def test_small_counts_do_not_hide_the_best_valley(y):
    fit = sb.fit(even(10), y, noise="poisson")
    assert fit.deviance <= least_cost(even(10), np.array(y), deviances) * (1 + 1e-4)
