"""Running sums find the step that trying every one of them finds."""

import numpy as np
import pytest
from needs import needs
from test_starts import even, hard, problem_of, scattered

from sigbook.fitting import steps
from sigbook.fitting.steps import as_params, best_steps, least_possible


@pytest.fixture(autouse=True)
def quiet():
    """The fitter runs with NumPy's warnings off."""
    with np.errstate(all="ignore"):
        yield


def least_step(y, weights=None, low=(-np.inf, -np.inf), high=(np.inf, np.inf)):
    """The least cost of any step, one step at a time. `low` and `high` bound the two plateaus."""
    weights = np.ones_like(y) if weights is None else weights
    y, weights, costs = y[weights > 0], weights[weights > 0], []

    def plateau(side, index):
        level = np.clip(np.average(y[side], weights=weights[side]), low[index], high[index])
        return level, weights[side] @ (y[side] - level) ** 2

    for place in np.arange(-0.5, len(y), 0.5):  # at each point, and between each two
        before, after, at = (compare(np.arange(len(y)), place) for compare in (np.less, np.greater, np.equal))
        for below, above in (before, after), (after, before):
            lower, lower_cost = plateau(below, 0) if below.any() else (low[0], 0)
            upper, upper_cost = plateau(above, 1) if above.any() else (high[1], 0)
            if lower <= upper and ((lower <= y[at]) & (y[at] <= upper)).all():
                costs.append(lower_cost + upper_cost)
    return min(costs)


@pytest.mark.parametrize(
    "limits", [{}, {"fixed": {"lower": 0}}, {"bounds": {"lower": (0.1, 0.3), "upper": (0.6, 0.8)}}]
)
def test_the_best_step_is_the_least_of_all_steps(limits):
    x, random = even(7), np.random.default_rng(0)
    weights = random.uniform(0.2, 1, (7, 40)) * (random.uniform(size=(7, 40)) > 0.15)
    problem = problem_of(x, [hard(x, seed) for seed in range(40)], weights=weights, **limits)
    for index, cost in enumerate(best_steps(problem).cost):
        one = problem.take(np.array([index]))
        expected = least_step(one.y[:, 0], one.weights[:, 0], one.low[:, 0], one.high[:, 0])
        assert cost == pytest.approx(expected, abs=1e-12), index


def test_the_floor_lies_under_every_step_and_close_to_the_best_on_long_data():
    x = even(500)
    rows = np.tanh(3 * x) + np.random.default_rng(0).normal(0, 0.1, (20, 500))
    problem = problem_of(x, rows, weights=np.r_[0, np.ones(498), 0][:, None])
    ratio = least_possible(problem) / best_steps(problem).cost
    assert (ratio > 0.8).all() and (ratio <= 1).all()


@pytest.mark.parametrize("curve", ["logistic", "algebraic", "richards"])
@needs(steps, TABLE_OF_U=np.linspace(-4, 4, 481), OUTER_GAP=0)
def test_the_curve_that_stands_for_a_step_has_its_heights(curve):
    heights = np.array(
        [
            [0, 0, 0, 1, 1, 1],
            [1, 1, 0.3, 0, 0, 0],
            [0, 0, 0.001, 1, 1, 1],
            [0.6, 1, 1, 1, 1, 1],
            [0, 0, 0, 0, 0, 0.99],
        ]
    )
    problem = problem_of(scattered(6), heights, curve, fixed={"lower": 0, "upper": 1})
    _, _, rate, center, *shapes = as_params(problem, best_steps(problem), 1e6)
    g = problem.curve.evaluate(rate * (problem.t - center), shapes)[0]
    assert pytest.approx(heights, abs=3e-4) == g.T
