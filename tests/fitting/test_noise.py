"""A kind of noise is one class, and the rest of the package works with any."""

import numpy as np
import pytest
from needs import needs
from scipy import stats

import sigbook as sb
from sigbook.fitting import noise


class InverseGaussian(noise.Noise):
    """A kind that the package does not have: the variance is the cube of the mean."""

    name, needs, power, low = "cubic", "positive readings", 3, 0.0

    def variance(self, mean):
        return self.inside(mean) ** 3

    def deviance(self, y, mean):
        return (y - self.inside(mean)) ** 2 / (self.inside(y) * self.inside(mean) ** 2)

    def loglik(self, y, weights, deviance):
        return super().loglik(y, weights / y**3, deviance)


def test_a_new_kind_needs_only_its_class(monkeypatch):
    monkeypatch.setitem(noise.NOISES, "cubic", InverseGaussian())
    x, truth = np.linspace(0, 10, 60), dict(lower=2, upper=10, rate=1, center=5)
    mean = 2 + 8 * sb.sigmoid(x - 5)
    y = np.random.default_rng(0).wald(mean, 4000)
    fit = sb.fit(x, y, noise="cubic")
    assert fit.status == "ok" and "Cubic noise" in repr(fit)
    assert all(abs(fit.params[name] - value) < 3 * fit.stderr[name] for name, value in truth.items())
    assert fit.bootstrap(300)[list(truth)].std().to_dict() == pytest.approx(fit.stderr, rel=0.25)
    assert sb.fit_many(x, [y], noise="cubic").loc[0, "center"] == pytest.approx(fit.params["center"])


@pytest.mark.parametrize("kind", noise.NOISES.values(), ids=noise.NOISES)
def test_draws_have_the_mean_and_the_variance_of_their_kind(kind):
    random, fitted = np.random.default_rng(1), np.linspace(0.2, 0.8, 400)[:, None]
    weights = np.full_like(fitted, 500.0)
    variance = kind.variance(fitted) / weights + np.zeros_like(fitted)
    seen = noise.Seen(random.normal(fitted, np.sqrt(variance)), fitted, weights, 1.0, 4)
    drawn = kind.draw(random, seen, 500)
    assert np.mean(drawn - fitted) == pytest.approx(0, abs=1e-3)
    assert np.mean((drawn - fitted) ** 2 / variance) == pytest.approx(1, rel=0.2)


@needs(noise, MARGIN=0)
def test_a_mean_on_the_edge_of_its_range_does_no_harm():
    """At a dose of zero the curve is exactly 0, and so is the variance of a count."""
    dose, dead = np.array([0, 1, 2, 4, 8, 16]), np.array([0, 2, 5, 11, 16, 19])
    with_control, without = (sb.fit(dose[i:], dead[i:], "hill", trials=20) for i in (0, 1))
    assert with_control.params == pytest.approx(without.params)


@needs(noise, MARGIN=1e-6)
def test_counts_a_hundred_millionth_of_the_largest_keep_their_own_likelihood():
    x = np.arange(-18.0, 8)
    y = np.random.default_rng(0).poisson(1e8 * sb.sigmoid(x))
    fit = sb.fit(x, y, noise="poisson", fixed={"lower": 0})
    assert fit.loglik == pytest.approx(stats.poisson.logpmf(y, fit.predict(x)).sum(), abs=1e-3)
