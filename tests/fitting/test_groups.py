import numpy as np
import pytest
from references import least_cost, model, noisy
from scipy import stats

import sigbook as sb

X, GROUPS = np.tile(noisy()[0], 2), np.repeat(["a", "b"], 15)
Y = np.concatenate(
    [noisy()[1], model(noisy()[0], 1, 11, 1.2, 6) + np.random.default_rng(1).normal(0, 0.3, 15)]
)


def joint(shared, y=Y, **options):
    return sb.fit_groups(np.exp(X), y, GROUPS, "hill", shared=shared, **options)


def test_sharing_nothing_or_everything():
    apart, together = joint([]), joint(["lower", "upper", "rate", "center"], independent=True)
    assert apart.rss == pytest.approx(sum(sb.fit(X[g == GROUPS], Y[g == GROUPS]).rss for g in "ab"))
    pooled = sb.fit(np.exp(X), Y, "hill", independent=True)
    assert together.params.loc["b"].to_dict() == pytest.approx(pooled.params)
    assert together.interval("upper") == pytest.approx(pooled.interval("upper"), rel=1e-4)
    assert together.band(50, "a") == pytest.approx(pooled.band(50), rel=1e-4)


def test_ratio_interval_is_a_profile():
    fit = joint(["lower", "upper", "rate"])
    low, high = fit.ratio_interval("b", "a")
    assert low < fit.ratio("b", "a") < high
    assert fit.ratio_interval("a", "b") == pytest.approx((1 / high, 1 / low), rel=1e-4)
    for end in (low, high):
        cost = least_cost(
            lambda p, end=end: model(X - np.log(end) * (GROUPS == "b"), *p) - Y, [1, 11, 1, 4.5]
        )
        assert cost == pytest.approx(fit.rss * (1 + stats.f.ppf(0.95, 1, 25) / 25), rel=1e-4)


def test_a_group_with_no_best_curve_is_reported():
    for odd in (1 + 10.0 * (X > 5) - 0.1 * (-1) ** np.arange(30), np.exp(X / 5 + (X / 10) ** 4), 0 * X):
        fit = joint([], np.where(GROUPS == "b", odd, Y))
        assert fit.status != "ok" and np.isnan(fit.params.loc["b", "center"])
        assert np.isfinite(fit.params.loc["a"]).all()


def test_outliers_and_missing_labels():
    fit = sb.fit_groups(X, Y + 20 * (np.arange(30) == 20), [None, *GROUPS[1:]], shared="lower", robust=True)
    assert (np.flatnonzero(fit.outliers).tolist(), fit.n_missing, fit.n) == ([20], 1, 28)


def test_aicc_and_the_nested_test():
    fits = {
        "parallel": joint(["lower", "upper", "rate"]),
        "same": joint(["lower", "upper", "rate", "center"]),
    }
    table = sb.compare(fits)
    loglik = stats.norm.logpdf(
        Y,
        [fits["parallel"].predict(np.exp(x), g) for x, g in zip(X, GROUPS, strict=True)],
        np.sqrt(fits["parallel"].rss / 30),
    )
    assert table["aicc"].iloc[0] == pytest.approx(-2 * loglik.sum() + 2 * 6 + 2 * 6 * 7 / 23)
    assert sb.nested_test(fits["same"], fits["parallel"]).p_value < 1e-6
    with pytest.raises(ValueError, match="not nested"):
        sb.nested_test(fits["parallel"], fits["same"])
    with pytest.raises(ValueError, match="same points"):
        sb.compare({"all": fits["same"], "some": sb.fit(X[1:], Y[1:])})
