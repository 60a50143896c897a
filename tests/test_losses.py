"""The losses against mpmath and SciPy's binomial distribution, and by their laws."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import sigbook as sb
from sigbook.losses import binary_cross_entropy, binary_cross_entropy_derivatives

INF, NAN = np.inf, np.nan
both_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def assert_within_ulps(computed, exact, ulps, dtype):
    assert computed.dtype == dtype
    rounded = np.array(exact, dtype=float).astype(dtype)
    assert (np.abs(computed - rounded) <= ulps * np.spacing(np.abs(rounded))).all(), (computed, rounded)


@both_precisions
@pytest.mark.parametrize("scale", [1e-8, 0.3, 3, 20, 250])
def test_loss_and_gradient_are_right_to_a_few_ulps_times_one_plus_the_spread(scale, dtype):
    for z in np.random.default_rng(0).normal(100, scale, (6, 4)).astype(dtype):
        with mp.workdps(700):
            terms = np.array([mp.exp(float(value)) for value in z])
            shares = terms / terms.sum()
            ulps = 4 * (1 + np.ptp(z))
            for label, one_hot in enumerate(np.eye(4, dtype=int)):
                assert_within_ulps(sb.cross_entropy(z, label), -mp.log(shares[label]), ulps, dtype)
                assert_within_ulps(sb.cross_entropy_gradient(z, label), shares - one_hot, ulps, dtype)


@both_precisions
@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (7, 7)])
def test_the_binary_loss_and_its_derivatives_are_right_to_a_few_ulps(successes, trials, dtype):
    sizes = np.r_[0, np.geomspace(1e-10, 760, 100)]
    z = np.r_[sizes, -sizes].astype(dtype)
    with mp.workdps(400):
        p = np.array([1 / (1 + mp.exp(-float(value))) for value in z])
        loss = [-successes * mp.log(each) - (trials - successes) * mp.log(1 - each) for each in p]
        exact = [loss, trials * p - successes, trials * p * (1 - p)]
    first, second = binary_cross_entropy_derivatives(z, successes, trials)
    for ours, truth in zip([binary_cross_entropy(z, successes, trials), first, second], exact, strict=True):
        assert_within_ulps(ours, truth, 5, dtype)


def test_the_binary_loss_is_the_binomial_likelihood_and_the_two_class_cross_entropy():
    z, k, n = np.linspace(-3, 3, 7), np.arange(7), 6
    loss = binary_cross_entropy(z, k, n)
    assert_allclose(loss, np.log(special.comb(n, k)) - stats.binom.logpmf(k, n, special.expit(z)))
    pairs, shares = np.c_[z, 0 * z], np.c_[k, n - k] / n
    assert_allclose(loss, n * sb.cross_entropy(pairs, shares, reduction="none"))
    gradient = n * sb.cross_entropy_gradient(pairs, shares, reduction="none")[:, 0]
    assert_allclose(binary_cross_entropy_derivatives(z, k, n)[0], gradient, atol=1e-14)


def test_an_impossible_outcome_costs_nothing_unless_it_happens():
    for labels in (0, [1, 0]):
        assert str(sb.cross_entropy([0, -INF], labels)) == "0.0"
        assert sb.cross_entropy([INF, 0], labels) == 0
        assert sb.cross_entropy([-INF, 0], labels) == INF
        assert_array_equal(sb.cross_entropy_gradient([-INF, 0], labels), [-1, 1])
    assert_array_equal(binary_cross_entropy([INF, -INF, INF, -INF], [1, 0, 0, 1]), [0, 0, INF, INF])
    assert binary_cross_entropy(INF, 0, trials=0) == 0


def test_nothing_is_clipped_and_the_mean_does_not_overflow():
    assert_allclose(sb.cross_entropy(np.log([1e-30, 1]), 0), 69.07755279)
    assert_allclose(sb.cross_entropy([[0, 1e308]] * 4, [0] * 4), 1e308)


def test_nan_spoils_only_its_own_row():
    losses = sb.cross_entropy([[0, NAN], [0, 0]], [0, 0], reduction="none")
    assert_allclose(losses, [NAN, np.log(2)])
    assert_allclose(binary_cross_entropy([NAN, 0], 0), [NAN, np.log(2)])


@pytest.mark.parametrize("shape", [(4,), (4, 4), (1, 3), (2, 3, 4)])
def test_class_numbers_act_as_one_hot_rows_and_reductions_agree(shape):
    generator = np.random.default_rng(1)
    z, labels = generator.normal(size=shape), generator.integers(shape[-1], size=shape[:-1])
    one_hot = np.eye(shape[-1], dtype=bool)[labels]
    each = sb.cross_entropy(z, labels, reduction="none")
    assert_allclose(each, -special.log_softmax(z, -1)[one_hot].reshape(shape[:-1]), strict=True)
    assert_allclose(sb.cross_entropy(z, one_hot), each.mean())
    assert_allclose(sb.cross_entropy(z, one_hot, reduction="sum"), each.sum())
    assert_array_equal(sb.cross_entropy_gradient(z, labels), sb.cross_entropy_gradient(z, one_hot))


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_the_gradient_is_the_slope_of_the_loss_for_probability_rows(reduction):
    generator = np.random.default_rng(2)
    z, labels = generator.normal(size=(5, 3)), generator.dirichlet(np.ones(3), 5)
    slopes = [
        sb.cross_entropy(z + step, labels, reduction=reduction)
        - sb.cross_entropy(z - step, labels, reduction=reduction)
        for step in 1e-5 * np.eye(15).reshape(15, 5, 3)
    ]
    gradient = sb.cross_entropy_gradient(z, labels, reduction=reduction)
    assert_allclose(gradient.ravel(), np.divide(slopes, 2e-5), atol=1e-8)


@pytest.mark.parametrize("function", [sb.cross_entropy, sb.cross_entropy_gradient])
@pytest.mark.parametrize(
    ("logits", "labels", "words"),
    [
        ([0, 0], 2, "from 0 to 1, not 2"),
        ([0, 0], -1, "not -1"),
        ([0, 0], 0.5, "not 0.5"),
        ([0, 0], NAN, "not nan"),
        ([0, 0], "cat", "labels must hold numbers, but 'cat' at position 0 is text"),
        ([[0, 0]] * 3, [0, 1], r"shape \(3,\) or .* have shape \(2,\)"),
        ([[0, 0]] * 2, [[1, 0], [1, 1]], "add up to 1, but row 1"),
        ([0, 0], [2, -1], "probabilities"),
        ([[0, 0], [-INF, -INF]], [0, 0], "row 1 is -inf"),
        (np.empty((0, 2)), [], "no rows"),
        (1.0, 0, "not a single number"),
    ],
)
def test_errors_name_their_cause(function, logits, labels, words):
    with pytest.raises(ValueError, match=words):
        function(logits, labels)


def test_an_unknown_reduction_is_refused():
    with pytest.raises(ValueError, match="not 'max'"):
        sb.cross_entropy([0, 0], 0, reduction="max")


@pytest.mark.parametrize(
    ("successes", "words"), [(2, "between"), (-1, "between"), (NAN, "finite"), ([0, 1, 1], "do not match")]
)
def test_impossible_counts_are_refused(successes, words):
    with pytest.raises(ValueError, match=words):
        binary_cross_entropy([0, 0], successes)
