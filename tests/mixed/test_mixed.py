"""Mixed-effects models, against lme4 and nlme, against likelihoods computed by other means, and by laws."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from matplotlib.figure import Figure
from pytest import approx
from scipy import integrate, stats

import sigbook as sb
from sigbook.mixed import maximum as estimate
from sigbook.mixed.groups import Groups
from sigbook.mixed.intercepts import Intercepts

RESULTS = json.loads((Path(__file__).parents[1] / "data" / "published.json").read_text())["results"]
PUBLISHED = {result["id"]: result["published"] for result in RESULTS}
CHECKED = {result["id"]: result["our_check"] for result in RESULTS}
TREES = sb.load("orange_trees")
AGE, GIRTH, TREE = (TREES[name].to_numpy() for name in ("age_days", "circumference_mm", "tree"))
HERDS = sb.load("cbpp_herds").astype({"period": "category"})
FROM_ZERO = {"lower": 0}
ALL = ["upper", "rate", "center"]

# Eight individuals, each measured at x = 0, …, 9.
X, WHO = np.tile(np.arange(10.0), 8), np.arange(8).repeat(10)
NOISE, OWN = np.split(np.random.default_rng(0).normal(size=88), [80])
OWN, S = OWN[WHO], sb.sigmoid(X - 5)


def as_nlme(fit):
    return [fit.params["upper"], fit.params["center"], 1 / fit.params["rate"]]


def fit_herds(data=HERDS, **options):
    return sb.mixed_logistic_regression(
        "period", "new_cases", "herd", trials="herd_size", data=data, **options
    )


def differences(function, point, step=1e-5):
    return [(function(point + h)[0] - function(point - h)[0]) / (2 * step) for h in step * np.eye(len(point))]


@pytest.fixture(scope="module")
def orange():
    return sb.fit_mixed(AGE, GIRTH, TREE, fixed=FROM_ZERO, random=["upper"])


def test_orange_trees_match_lme4(orange):
    target = PUBLISHED["orange_nlmer_random_asym"]
    assert orange.status == "ok"
    assert (orange.loglik, orange.aic) == approx((target["loglik"], target["aic"]), abs=5e-5)
    assert as_nlme(orange) == approx(target["estimates"], rel=1e-5)
    assert (orange.spread["upper"], orange.noise) == approx(
        (target["sd_asym"], target["residual_sd"]), rel=2e-5
    )


def test_orange_trees_with_everything_random_are_singular():
    fit, target = (
        sb.fit_mixed(AGE, GIRTH, TREE, fixed=FROM_ZERO, random=ALL),
        PUBLISHED["orange_nlme_all_random"],
    )
    assert fit.status == "perfect correlation"
    assert round(fit.loglik) == target["loglik"]
    assert as_nlme(fit) == approx(target["estimates"], rel=0.03)


def test_soybeans_are_close_to_nlme():
    plots, target = sb.load("soybean_growth"), PUBLISHED["soybean_nlme_all_random"]
    fit = sb.fit_mixed("time_days", "leaf_weight_g", "plot", data=plots, fixed=FROM_ZERO, random=ALL)
    assert (fit.loglik, fit.noise) == approx((target["loglik"], target["residual_sd"]), rel=0.003)
    assert as_nlme(fit) == approx(target["estimates"], rel=0.05)
    spreads = [fit.spread["upper"], fit.spread["center"], fit.spread["rate"] / fit.params["rate"] ** 2]
    assert spreads == approx(target["random_sd"], rel=0.15)
    r = fit.correlation  # nlme's scal is 1/rate, which reverses a correlation
    found = [r.loc["upper", "center"], -r.loc["upper", "rate"], -r.loc["center", "rate"]]
    assert found == approx(list(target["correlations"].values()), abs=0.08)


def test_errors_and_individuals_follow_from_the_exact_likelihood(orange):
    def loglik(p):
        upper, rate, center, tau, s = p
        g = sb.sigmoid(rate * (AGE[:7] - center))
        normal = stats.multivariate_normal(upper * g, s**2 * np.eye(7) + tau**2 * np.outer(g, g))
        return normal.logpdf(GIRTH.reshape(5, 7)).sum()

    best = upper, rate, center, tau, s = np.array(
        [*map(orange.params.get, ALL), orange.spread["upper"], orange.noise]
    )
    assert loglik(best) == approx(orange.loglik, abs=1e-8)
    steps = np.diag(1e-3 * best)
    hessian = [
        [
            loglik(best + a + b) - loglik(best + a - b) - loglik(best - a + b) + loglik(best - a - b)
            for a in steps
        ]
        for b in steps
    ]
    errors = 2e-3 * best * np.sqrt(-np.linalg.inv(hessian).diagonal())
    assert [orange.stderr[name] for name in ALL] == approx(errors[:3], rel=2e-3)
    g = sb.sigmoid(rate * (AGE[:7] - center))
    shrunk = (GIRTH.reshape(5, 7) @ g / s**2 + upper / tau**2) / (g @ g / s**2 + 1 / tau**2)
    assert orange.individuals["upper"].to_numpy() == approx(shrunk)
    assert orange.predict(AGE, TREE) == approx(np.outer(shrunk, g).ravel())
    assert orange.predict(center) == approx(upper / 2)
    assert orange.predict(center, group=3) == approx(shrunk[2] / 2)


def test_laplace_is_close_to_the_integral_for_a_random_center():
    y = 10 * sb.sigmoid(X - 5 - OWN) + 0.3 * NOISE
    fit = sb.fit_mixed(X, y, WHO, fixed=FROM_ZERO, random="center")
    (_, upper, rate, center), centers = fit.params.values(), np.linspace(0, 10, 2001)
    densities = stats.norm.logpdf(y, upper * sb.sigmoid(rate * (X - centers[:, None])), fit.noise)
    joint = np.exp(densities.reshape(-1, 8, 10).sum(2)).T * stats.norm.pdf(
        centers, center, fit.spread["center"]
    )
    assert fit.loglik == approx(np.log(integrate.trapezoid(joint, centers)).sum(), abs=0.2)


def running_totals(count=30):
    random, t = np.random.default_rng(1), np.arange(20.0)
    curves = 500 * np.exp(random.normal(size=(count, 1))) * sb.sigmoid(0.6 * (t - 9))
    daily = random.poisson(np.diff(curves, prepend=0) * random.gamma(9, 1 / 9, curves.shape))
    return np.tile(t, count), daily.cumsum(1).ravel(), np.arange(count).repeat(20)


def test_running_totals_are_negative_binomial_increments():
    t, totals, who = running_totals()
    fit = sb.fit_mixed(t, totals, who, cumulative=True)
    assert (fit.status, fit.lognormal) == ("ok", ["upper"])
    assert (fit.spread["upper"], fit.noise) == approx((1, 1 / 3), rel=0.25)
    assert abs(fit.params["rate"] - 0.6) < 3 * fit.stderr["rate"]
    z, k = np.linspace(-4, 4, 321), fit.noise**-2
    means = np.exp(fit.spread["upper"] * z)[:, None, None] * np.diff(fit.predict(t[:20]), prepend=0)
    each = stats.nbinom.logpmf(np.diff(totals.reshape(-1, 20), prepend=0), k, k / (k + means)).sum(2)
    assert fit.loglik == approx(
        np.log(integrate.trapezoid(np.exp(each.T) * stats.norm.pdf(z), z)).sum(), abs=0.3
    )
    raised = sb.fit_mixed(t, totals + 70, who, cumulative=True, fixed={"lower": 70})
    assert raised.predict(t, who) == approx(fit.predict(t, who) + 70, rel=1e-4)


@pytest.mark.parametrize("cumulative", [False, True])
def test_the_gradient_is_the_derivative_of_the_likelihood(cumulative, monkeypatch):
    search, checked = estimate.find_optimum, []

    def check_then_search(population, start):
        point = start + 0.05 * np.sin(np.arange(len(start)))
        checked.append((population(point)[1], differences(population, point, 1e-4)))
        return search(population, start)

    monkeypatch.setattr(estimate, "find_optimum", check_then_search)
    sb.fit_mixed(*running_totals(6), "richards", random=["upper", "center"], cumulative=cumulative)
    gradient, expected = checked[0]
    assert gradient == approx(expected, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("name", sb.CURVES)
def test_every_curve_recovers_an_unbalanced_population(name, mirror):
    random, curve = np.random.default_rng(2), sb.CURVES[name]
    who = np.arange(40).repeat(random.integers(1, 16, 40))
    x, upper, center = random.uniform(0, 10, len(who)), random.normal(50, 5, 40), random.normal(5, 0.7, 40)
    shapes, rate = dict.fromkeys(curve.parameters[4:], 0.5), -1.5 if mirror else 1.5
    g = (curve.mirrored() if mirror else curve)(rate * (x - center[who]), **shapes)
    y = 10 + (upper[who] - 10) * g + random.normal(0, 0.5, len(x))
    x = np.exp(x) if curve.log_x else x
    fit = sb.fit_mixed(x, y, who, name, mirror=mirror, random=["upper", "center"], correlated=False)
    assert fit.status == "ok"
    truth = {"lower": 10, "upper": 50, "rate": rate, "center": np.exp(5) if curve.log_x else 5, **shapes}
    assert all(abs(fit.params[key] - value) < 3.5 * fit.stderr[key] for key, value in truth.items())
    assert (*fit.spread.values(), fit.noise) == approx((upper.std(), center.std(), 0.5), rel=0.15)
    assert fit.correlation.to_numpy() == approx(np.eye(2))


def test_an_individual_is_not_left_in_a_false_mode():
    random = np.random.default_rng(5)
    who = np.arange(40).repeat(random.integers(2, 14, 40))
    x, (upper, rate, center) = (
        random.uniform(0, 10, len(who)),
        random.normal([100, 3, 5], [20, 0.6, 1.5], (40, 3))[who].T,
    )
    y = upper * stats.norm.cdf(rate * (x - center)) + random.normal(0, 0.1, len(x))
    assert sb.fit_mixed(x, y, who, "probit", fixed=FROM_ZERO, random=ALL).noise == approx(0.1, rel=0.2)


def test_a_formula_is_a_curve(orange):
    fit = sb.fit_mixed(AGE, GIRTH, TREE, sp.tanh(sp.Symbol("u") / 2), fixed=FROM_ZERO)
    assert fit.params == approx(orange.params, rel=1e-5)


@pytest.mark.parametrize("stretch, shift, size, floor", [(86400, 1.6e9, 1e-9, 0), (-1e-12, 0, 1e12, -5e15)])
def test_units_do_not_matter(orange, stretch, shift, size, floor):
    fit = sb.fit_mixed(AGE * stretch + shift, GIRTH * size + floor, TREE, fixed={"lower": floor})
    assert fit.loglik + 35 * np.log(size) == approx(orange.loglik, abs=1e-6)
    assert (fit.params["center"] - shift) / stretch == approx(orange.params["center"], rel=1e-5)
    assert fit.spread["upper"] / size == approx(orange.spread["upper"], rel=1e-4)
    assert fit.stderr["rate"] * abs(stretch) == approx(orange.stderr["rate"], rel=1e-3)


def test_dates(orange):
    dates = pd.Timestamp("1968-12-31") + pd.to_timedelta(AGE, "D")
    fit = sb.fit_mixed(dates, GIRTH, TREE, fixed=FROM_ZERO)
    assert str(fit.params["center"].date()) == str(fit.individuals["center"].iloc[0].date()) == "1970-12-28"
    assert fit.predict(dates, TREE) == approx(orange.predict(AGE, TREE), rel=1e-5)
    assert "35 days" in repr(fit)
    with pytest.raises(ValueError, match="must be dates"):
        fit.predict(3)


def test_a_log_axis_is_a_fit_in_log_x():
    y = (10 + OWN) * sb.sigmoid(X - 5 + np.roll(OWN, 10)) + 0.2 * NOISE
    plain = sb.fit_mixed(X, y, WHO, random=["upper", "center"])
    logged = sb.fit_mixed(np.exp(X), y, WHO, random=["upper", "center"], log_x=True)
    assert logged.lognormal == ["center"]
    assert logged.spread == approx(plain.spread, rel=1e-4)
    assert np.log(logged.individuals["center"].to_numpy()) == approx(plain.individuals["center"].to_numpy())
    assert logged.predict(0) == approx(logged.params["lower"])


def test_a_lognormal_rate_keeps_its_sign():
    y = (10 + 2 * OWN) * sb.sigmoid(np.exp(0.2 * (OWN + np.roll(OWN, 10))) * (X - 5)) + 0.05 * NOISE
    up, down = (
        sb.fit_mixed(x, y, WHO, random=["upper", "rate"], lognormal=["upper", "rate"]) for x in (X, -X)
    )
    assert down.individuals["rate"].to_numpy() == approx(-up.individuals["rate"].to_numpy(), rel=1e-4)
    assert down.correlation.to_numpy() == approx(up.correlation.to_numpy(), abs=1e-3)
    assert up.spread["upper"] == approx(np.log(10 + 2 * OWN).std(), rel=0.05)


def test_a_weight_is_a_precision(orange):
    fit = sb.fit_mixed(AGE, GIRTH, TREE, fixed=FROM_ZERO, weights=4)
    assert (fit.loglik, fit.noise) == approx((orange.loglik, 2 * orange.noise))
    spoilt = sb.fit_mixed([*AGE, 500], [*GIRTH, 200], [*TREE, 1], fixed=FROM_ZERO, weights=[1] * 35 + [1e-9])
    assert spoilt.params == approx(orange.params, rel=1e-3)


@pytest.mark.parametrize(
    "name",
    [str, float, lambda k: ("plot", k), lambda k: pd.Timestamp(2000, 1, k), lambda k: k % 2 * k or f"{k}"],
)
def test_labels_order_and_missing_rows(orange, name):
    rows = [
        *zip(AGE, GIRTH, map(name, TREE.tolist()), strict=True),
        (5, None, name(9)),
        (np.nan, 5, name(1)),
        (5, 5, None),
    ]
    table = pd.DataFrame(rows, columns=["x", "y", "who"]).sample(frac=1, random_state=0)
    fit = sb.fit_mixed("x", "y", "who", data=table, fixed=FROM_ZERO)
    assert (fit.n, fit.n_missing, len(fit.individuals)) == (35, 3, 5)
    assert fit.predict(900, name(4)) == approx(orange.predict(900, 4), rel=1e-5)
    assert "missing value: 3" in repr(fit)


def test_a_variance_of_zero_is_reported_and_gives_the_pooled_fit():
    y = 10 * S + np.tile(NOISE[:10], 8)
    fit, pooled = sb.fit_mixed(X, y, WHO, random=["upper", "center"]), sb.fit(X, y)
    assert (fit.status, fit.spread) == ("zero variance", {"upper": 0, "center": 0})
    assert fit.loglik == approx(pooled.loglik)
    assert fit.params == approx(pooled.params, rel=1e-4)


@pytest.mark.parametrize(
    "x, y, options, status, lost",
    [
        (X, 0 * X + 3, {}, "flat", "rate"),
        (X, NOISE + 5 * OWN, {"random": ["lower", "upper"]}, "flat", "center"),
        (X, (1 + 0.1 * OWN) * np.exp(X / 3) + 0.1 * NOISE, {"fixed": FROM_ZERO}, "no upper plateau", "upper"),
        (X > 4, 10 * S + NOISE, {}, "too few distinct x", "rate"),
        (
            X,
            (10 + OWN) * (X > 4) - 0.1 * np.tile([1, 0, 1, 0, 2, -2, 0, 1, 0, 1], 8),
            {"random": "upper"},
            "undetermined",
            "rate",
        ),
        (
            X,
            (10 + OWN) * np.exp(np.minimum(X - 5, 0) / 2) + 0.02 * NOISE,
            {"curve": "richards", "random": "upper"},
            "sharp corner",
            "shape",
        ),
    ],
)
def test_what_the_data_do_not_determine(x, y, options, status, lost):
    fit = sb.fit_mixed(x, y, WHO, **options)
    assert fit.status == status
    assert np.isnan(fit.params[lost]) and fit.individuals[lost].isna().all()
    assert np.std(y - fit.predict(x, WHO)) < 2
    assert "undetermined" in repr(fit)


def test_exact_data():
    fit = sb.fit_mixed(X, (10 + OWN) * S, WHO)
    assert fit.individuals["upper"].to_numpy() == approx(10 + OWN[::10])
    assert fit.spread["upper"] == approx(OWN.std(), rel=1e-4)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"groups": TREE[1:]}, "35 rows, but groups has 34"),
        ({"groups": 1}, "one column of labels"),
        ({"groups": "tree"}, "pass the table as data="),
        ({"groups": [[1]] * 35}, "not a list"),
        ({"groups": 0 * TREE}, "at least two"),
        ({"groups": range(35)}, "one reading"),
        ({"groups": [None] * 35}, "Too few points"),
        ({"random": ["height"]}, "Unknown parameter 'height' in random"),
        ({"random": []}, "must name a parameter"),
        ({"fixed": {"upper": 200}, "random": "upper"}, "upper is fixed"),
        ({"lognormal": ["rate"], "random": "upper"}, "in random too"),
        ({"lognormal": "upper", "fixed": {"upper": 200}}, "upper is fixed"),
        ({"fixed": {"lower": 0, "upper": 200, "rate": 1, "center": 700}}, "Every parameter is fixed"),
        ({"random": "center", "lognormal": "center"}, "log axis"),
        ({"y": -GIRTH, "lognormal": "upper", "fixed": {"lower": -300}}, "must be positive"),
        ({"y": GIRTH * np.inf}, "infinite"),
        ({"y": GIRTH[::-1], "cumulative": True}, "In group 1: Running totals must grow"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        sb.fit_mixed(**{"x": AGE, "y": GIRTH, "groups": TREE} | changes)


def test_display_and_plot(orange):
    with pytest.raises(ValueError, match="no group 6"):
        orange.predict(100, 6)
    assert "31.6" in orange._repr_html_()
    few = orange.plot(Figure().add_subplot())
    assert len(few.get_legend().get_texts()) == 5
    crowd = sb.fit_mixed(X, (10 + OWN) * S + 0.2 * NOISE, WHO, "hill")
    *_, last, typical = crowd.plot(Figure().add_subplot()).lines
    assert last.get_ydata() == approx(crowd.predict(last.get_xdata(), 7))
    assert typical.get_ydata() == approx(crowd.predict(typical.get_xdata()))


@pytest.mark.parametrize("points, name", [(1, "cbpp_glmer_laplace"), (9, "cbpp_glmer_quadrature9")])
def test_herds_match_lme4(points, name):
    model, published, checked = fit_herds(points=points), PUBLISHED[name], CHECKED[name]
    assert model.status == "ok"
    assert [model.intercept, *model.coef, model.spread] == approx(
        [*published["estimates"], published["sd_herd"]], abs=7e-4 if points == 1 else 5e-5
    )
    assert [model.intercept_stderr, *model.stderr] == approx(checked["standard_errors"], rel=1e-3)
    k, n = HERDS["new_cases"], HERDS["herd_size"]
    saturated = stats.binom.logpmf(k, n, k / n).sum()
    expected = published["loglik"] if points == 1 else published["loglik_as_printed"] + saturated
    assert model.loglik == approx(expected, abs=5e-4)


def test_quadrature_is_the_integral():
    model, z = fit_herds(), np.linspace(-8, 8, 401)
    p = sb.sigmoid(sb.logit(model.predict_proba(HERDS)) + model.spread * z[:, None])
    rows = pd.DataFrame(stats.binom.logpmf(HERDS["new_cases"], HERDS["herd_size"], p).T)
    joint = np.exp(rows.groupby(HERDS["herd"]).sum().to_numpy()) * stats.norm.pdf(z)
    assert model.loglik == approx(np.log(integrate.trapezoid(joint, z)).sum(), abs=1e-8)
    surplus = HERDS["new_cases"] - HERDS["herd_size"] * model.predict_proba(HERDS, HERDS["herd"])
    assert model.effects.to_numpy() == approx(
        model.spread**2 * surplus.groupby(HERDS["herd"]).sum().to_numpy()
    )


@pytest.mark.parametrize("points", [1, 2, 7])
def test_the_gradient_of_the_quadrature(points):
    likelihood = Intercepts(Groups(np.full(8, 10)), np.array([X**0, X / 5]), X % 3, X % 3 + WHO % 2, points)
    point = np.array([0.3, -0.5, 1.7])
    assert likelihood(point)[1] == approx(differences(likelihood, point), rel=1e-5)


def test_counts_are_repeated_rows_and_missing_groups_are_dropped():
    animals = HERDS.loc[HERDS.index.repeat(HERDS["herd_size"])]
    ill = np.where(animals.groupby(level=0).cumcount() < animals["new_cases"], "ill", "well")
    table = animals.assign(state=ill, herd="herd " + animals["herd"].astype(str))
    table = pd.concat([table, table[:2].assign(herd=None)]).sample(frac=1, random_state=0)
    model, counted = (
        sb.mixed_logistic_regression("period", "state", "herd", data=table, reference="well"),
        fit_herds(),
    )
    assert (model.n, model.dropped) == (842, 2)
    assert [*model.coef, model.spread] == approx([*counted.coef, counted.spread], rel=1e-5)
    assert model.effects["herd 14"] == approx(counted.effects[14], rel=1e-5)


def test_the_units_of_a_feature_do_not_matter():
    plain, moved = (sb.mixed_logistic_regression(x, NOISE + OWN > 0, WHO) for x in (X, 1.6e9 + 100 * X))
    assert (100 * moved.coef[0], moved.spread) == approx((plain.coef[0], plain.spread))


def test_groups_that_are_alike_give_plain_logistic_regression():
    model, pooled = sb.mixed_logistic_regression(X, X % 2, WHO), sb.logistic_regression(X, X % 2)
    assert (model.status, model.spread) == ("zero variance", 0)
    assert (model.loglik, *model.coef) == approx((pooled.loglik, *pooled.coef))
    assert model.stderr == approx(pooled.stderr, rel=1e-3)


@pytest.mark.parametrize(
    "features, y, status",
    [
        (X, X > 4, "separated"),
        (X, WHO % 2, "separated"),
        (X, X > WHO, "separated"),
        (np.c_[X, X == 9], (NOISE + OWN > 0) | (X == 9), "separated"),
        (np.c_[X, 2 * X], NOISE + OWN > 0, "collinear"),
    ],
)
def test_separation_and_collinearity(features, y, status):
    model = sb.mixed_logistic_regression(features, y, WHO)
    assert model.status == status and not np.isfinite(model.coef[-1])
    assert repr(model).splitlines()[0].endswith(status)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"points": 0}, "whole number"),
        ({"y": X % 3}, "needs two"),
        ({"groups": range(80)}, "one trial"),
        ({"groups": WHO[1:]}, "groups has 79"),
    ],
)
def test_bad_input_to_the_regression(changes, message):
    with pytest.raises(ValueError, match=message):
        sb.mixed_logistic_regression(**{"X": X, "y": X % 2, "groups": WHO} | changes)
