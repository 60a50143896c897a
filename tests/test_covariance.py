"""Every result has a covariance, an AIC and predictions, and they agree with plain calculations."""

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit, softmax

import sigbook as sb

RANDOM = np.random.default_rng(0)
X = np.tile(np.linspace(1, 30, 10), 8)
WHO = np.repeat(np.arange(8), 10)
NOISE = RANDOM.normal(0, 4, 80)


def logistic(x, lower, upper, rate, center):
    return lower + (upper - lower) * expit(rate * (x - center))


@pytest.mark.parametrize("rate", [0.4, -0.4])
@pytest.mark.parametrize("log_x", [False, True])
def test_a_curve_has_the_covariance_that_scipy_finds(rate, log_x):
    def model(x, lower, upper, rate, center):
        axis = np.log if log_x else np.asarray
        return logistic(axis(x), lower, upper, rate, axis(center))

    y = model(X, 5, 100, rate * (8 if log_x else 1), 12) + NOISE
    fit = sb.fit(X, y, log_x=log_x)
    expected = curve_fit(model, X, y, list(fit.params.values()))[1]
    assert list(fit.covariance.index) == list(fit.covariance.columns) == list(fit.params)
    assert fit.covariance.to_numpy() == pytest.approx(expected, rel=1e-3)
    assert fit.aic == pytest.approx(80 * np.log(2 * np.pi * np.e * fit.rss / 80) + 2 * 5)


def test_what_is_fixed_does_not_vary_and_what_is_undetermined_is_unknown():
    fit = sb.fit(X, np.exp(X / 6), fixed={"lower": 0})
    assert fit.status == "no upper plateau"
    assert not fit.covariance["lower"].any() and np.isnan(fit.covariance.loc["upper", "rate"])


def test_groups_have_the_covariance_that_scipy_finds():
    def model(x, lower, upper, rate, first, second):
        return logistic(x, lower, upper, rate, np.where(WHO < 4, first, second))

    y = model(X, 5, 100, 0.4, 10, 16) + NOISE
    fit = sb.fit_groups(X, y, np.where(WHO < 4, "a", "b"), shared=["lower", "upper", "rate"])
    assert fit.covariance.index.equals(fit.to_frame().index)
    expected = curve_fit(model, X, y, fit.to_frame()["estimate"].tolist())[1]
    assert fit.covariance.to_numpy() == pytest.approx(expected, rel=1e-3)
    assert fit.aic == pytest.approx(sb.compare({"groups": fit, "one": sb.fit(X, y)}).loc["groups", "aic"])


@pytest.mark.parametrize("classes", [2, 3])
def test_a_regression_has_the_inverse_of_its_information(classes):
    labels = np.digitize(X + 3 * NOISE, np.linspace(1, 30, classes + 1)[1:-1])
    model, design = sb.softmax_regression(X, labels), np.column_stack([np.ones(80), X])
    chances = softmax(model.intercept + X[:, None] * model.coef.T, axis=1)[:, 1:]
    parts = (
        np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row))
        for p, row in zip(chances, design, strict=True)
    )
    expected = np.linalg.inv(sum(parts))
    assert model.covariance.to_numpy()[2:, 2:] == pytest.approx(expected, rel=1e-6)
    assert not model.covariance.loc[0].to_numpy().any()  # the reference class
    if classes == 2:
        assert sb.logistic_regression(X, labels).covariance.to_numpy() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("rate", [0.4, -0.4])
@pytest.mark.parametrize("lognormal", [[], ["upper", "rate"]])
def test_individuals_that_are_alike_have_the_correlations_of_one_curve(rate, lognormal):
    y = logistic(X, 5, 100, rate, 12) + np.tile(NOISE[:10], 8)
    mixed = sb.fit_mixed(X, y, WHO, random=["upper", "rate"], lognormal=lognormal)
    plain = sb.fit(X, y, independent=True, noise="constant")
    tables = [
        fit.covariance.to_numpy() / np.outer(*[list(fit.stderr.values())] * 2) for fit in (mixed, plain)
    ]
    assert tables[0] == pytest.approx(tables[1], abs=0.1)


def test_groups_that_are_alike_have_the_covariance_and_labels_of_plain_regression():
    x, successes = [0, 1, 2] * 4, [2, 6, 9] * 4
    mixed = sb.mixed_logistic_regression(x, successes, np.repeat(range(4), 3), trials=10)
    plain = sb.logistic_regression(x, successes, trials=10)
    assert mixed.covariance.to_numpy() == pytest.approx(plain.covariance.to_numpy(), rel=1e-3)
    assert mixed.predict([0, 2, None]).tolist() == plain.predict([0, 2, None]).tolist() == [0, 1, None]
