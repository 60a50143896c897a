"""Logistic and softmax regression, against published fits, exact answers, linear programs and laws."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.sparse import eye_array

import sigbook as sb
from sigbook.losses import binary_cross_entropy
from sigbook.regression.likelihood import Likelihood
from sigbook.regression.newton import polish, solver

RESULTS = json.loads((Path(__file__).parents[1] / "data" / "published.json").read_text(encoding="utf-8"))
PUBLISHED = {result["id"]: result for result in RESULTS["results"]}
x = np.arange(1.0, 11)
y = np.array([0, 0, 0, 1, 0, 1, 0, 1, 1, 1])
INTERCEPT, SLOPE = -3.72188168471, 0.676705760855


def simulate(rows, features, classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    return X, (X @ rng.normal(0, 0.5, (features, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)


def gradient(model, X, labels):
    """The gradient of the penalised cost, from the reported coefficients and the shared loss."""
    errors = sb.cross_entropy_gradient(X @ model.coef.T + model.intercept, labels, reduction="sum")
    return np.column_stack([errors.sum(axis=0), errors.T @ X + model.l2 * model.coef])


@pytest.mark.parametrize("name", ["challenger_logit", "beetles_logit"])
def test_published_fits(name):
    data = sb.load(PUBLISHED[name]["file"].removesuffix(".csv"))
    if name == "beetles_logit":
        model = sb.logistic_regression(
            "log10_dose_mg_per_l", "n_killed", trials="n_exposed", data=data.round(4)
        )
    else:
        model = sb.logistic_regression(data[["temperature_f"]], data.any_failure)
    for source, tolerance in [("published", 5e-4), ("our_check", 1e-6)]:
        expected = PUBLISHED[name][source]
        assert_allclose([model.intercept, *model.coef], expected["estimates"], rtol=tolerance)
        assert_allclose([model.intercept_stderr, *model.stderr], expected["standard_errors"], rtol=tolerance)
        assert_allclose([model.deviance, model.aic], [expected["deviance"], expected["aic"]], rtol=tolerance)


def test_a_two_by_two_table_has_its_textbook_answer():
    model = sb.logistic_regression([0, 1], [10, 30], trials=[50, 45])
    assert_allclose(model.odds_ratios, (30 / 15) / (10 / 40))
    assert_allclose(model.stderr, np.sqrt(1 / 10 + 1 / 40 + 1 / 30 + 1 / 15))
    reach = 1.959963985 * np.sqrt(1 / 10 + 1 / 40) * np.array([-1, 1])
    assert_allclose(np.ravel(model.band(0)), sb.sigmoid(np.log(10 / 40) + reach))
    assert model.deviance == pytest.approx(0, abs=1e-10)
    assert_allclose(
        model.null_deviance, sb.logistic_regression(np.empty((2, 0)), [10, 30], trials=[50, 45]).deviance
    )


def test_a_two_by_three_table_has_its_textbook_answer():
    counts = np.array([[5.0, 10, 20], [8, 4, 3]])
    model = sb.softmax_regression([0, 0, 0, 1, 1, 1], list("abcabc"), weights=counts.ravel(), reference="b")
    assert model.classes.tolist() == ["b", "a", "c"]
    assert_allclose(np.exp(model.coef[:, 0]), [1, (8 / 4) / (5 / 10), (3 / 4) / (20 / 10)])
    assert_allclose(model.stderr[2], np.sqrt((1 / counts[:, 1:]).sum()))


@pytest.mark.parametrize(
    "scale, offset", [(1, 0), (0.01, 0), (1, 1.6e9), (1e200, 0), (-1e-200, 0), (1, 1e15)]
)
def test_units_and_offset_do_not_matter(scale, offset):
    model, plain = sb.logistic_regression(x * scale + offset, y), sb.logistic_regression(x, y)
    assert model.status == "ok"
    assert_allclose([model.intercept, *model.coef * scale], [INTERCEPT - SLOPE * offset, SLOPE], rtol=1e-10)
    assert_allclose(model.stderr * abs(scale), plain.stderr)
    assert_allclose(model.band(x * scale + offset), plain.band(x))


@pytest.mark.parametrize("far", [1e3, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("side", [0, 1])
def test_a_far_point_on_its_own_side_changes_nothing(far, side):
    model = sb.logistic_regression([*x, far if side else -far], [*y, side])
    assert model.status == "ok"
    assert_allclose(model.coef, SLOPE)


@pytest.mark.parametrize("gap", [1e-2, 1e-5, 1e-8])
def test_a_sliver_decides_between_overlap_and_separation(gap):
    assert sb.logistic_regression([-2, -1, gap, -gap, 1, 2], [0, 0, 0, 1, 1, 1]).status == "ok"
    assert sb.logistic_regression([-2, -1, -gap, gap, 1, 2], [0, 0, 0, 1, 1, 1]).status == "separated"


def test_nearly_collinear_columns_are_fitted():
    X, labels = simulate(200, 2, 2)
    model = sb.logistic_regression(X @ [[1, 1], [0, 1e-8]], labels)
    assert model.status == "ok"
    assert_allclose(model.coef[1] * 1e-8, sb.logistic_regression(X, labels).coef[1], rtol=1e-5)


@pytest.mark.parametrize(
    "extra, named",
    [
        (2 * x, ["x", "extra"]),
        (0.1 * x + 1.6e9, ["intercept", "x", "extra"]),
        (1.8 * x + 32, ["intercept", "x", "extra"]),
        (0 * x + 0.1, ["intercept", "extra"]),
        (0 * x, ["extra"]),
    ],
)
def test_collinear_columns_are_named_and_the_rest_stays_valid(extra, named):
    table = pd.DataFrame({"x": x, "other": np.cos(x), "extra": extra})
    model, reduced = sb.logistic_regression(table, y), sb.logistic_regression(table[["x", "other"]], y)
    assert (model.status, model.collinear) == ("collinear", named)
    assert ", ".join(named) in repr(model)
    assert np.isnan([model.coef[2], model.stderr[2]]).all()
    assert_allclose([model.coef[1], model.stderr[1]], [reduced.coef[1], reduced.stderr[1]], rtol=1e-5)
    assert_allclose(model.predict_proba(table), reduced.predict_proba(table), rtol=1e-5)
    assert sb.logistic_regression(table, y, l2=1).status == "ok"


def test_partial_separation_leaves_the_intercept_determined():
    model = sb.logistic_regression([0, 0, 0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 1, 1, 1])
    assert (model.status, model.coef.tolist()) == ("separated", [np.inf])
    assert_allclose(
        [model.intercept, model.intercept_stderr, model.deviance], [0, 1, 8 * np.log(2)], atol=1e-9
    )
    assert_allclose(model.predict_proba([0, 1]), [0.5, 1])
    assert "partial" in repr(model) and "Unbounded: x." in repr(model)


def test_complete_separation_gives_a_sign_only_where_one_is_forced():
    model = sb.logistic_regression([[1, 1], [1, -1], [2, 1], [2, -1]], [1, 1, 0, 0])
    assert_array_equal([model.intercept, *model.coef], [np.inf, -np.inf, np.nan])
    assert np.isnan(model.stderr).all() and "complete" in repr(model)


def test_separation_and_collinearity_are_both_reported():
    model = sb.logistic_regression(np.column_stack([x, 2 * x]), x > 5)
    assert "separated" in repr(model) and "Collinear: x0, x1." in repr(model)


def test_more_features_than_rows():
    X, labels = simulate(8, 20, 2)
    model = sb.logistic_regression(X, labels)
    assert model.status == "separated" and np.isnan(model.coef).all()
    assert_array_equal(model.predict(X), labels)


def limits_by_linear_programming(X, labels, classes):
    """For each coefficient, whether some direction that lowers no margin raises it, and lowers it."""
    unit = np.eye(classes)[:, 1:]
    margins = [
        np.kron(unit[k] - rival, [1, *row]) for row, k in zip(X, labels, strict=True) for rival in unit
    ]
    cone = {"A_ub": -np.array(margins), "b_ub": np.zeros(len(margins)), "bounds": (-1, 1)}
    return [
        [linprog(-sign * axis, **cone).fun < -1e-7 for axis in np.eye(len(margins[0]))] for sign in (1, -1)
    ]


@pytest.mark.parametrize("seed", range(40))
def test_separation_agrees_with_linear_programming(seed):
    rng = np.random.default_rng(seed)
    classes, rows = rng.integers(2, 4), rng.integers(8, 24)
    X = np.vstack([np.eye(3, 2), rng.integers(0, 3, (rows, 2))])
    labels = (X @ rng.normal(0, 1.5, (2, classes)) + rng.gumbel(size=(len(X), classes))).argmax(axis=1)
    labels[:classes] = range(classes)
    model = sb.softmax_regression(X, labels)
    rises, falls = np.array(limits_by_linear_programming(X, labels, classes))
    values = np.column_stack([model.intercept, model.coef])[1:].ravel()
    assert model.status == ("separated" if (rises | falls).any() else "ok")
    expected = np.select([rises & falls, rises, falls], [np.nan, np.inf, -np.inf], 0)
    assert_array_equal(np.where(np.isfinite(values), 0, values), expected)


@pytest.mark.parametrize("outcomes, status", [([1, 1, 1], "separated"), ([1, 0, 1], "ok")])
def test_a_rare_column_in_a_large_table(outcomes, status):
    X, labels = simulate(20_000, 3, 2)
    X[:, 2] = 0
    X[1:4, 2], labels[1:4] = 1, outcomes
    model = sb.logistic_regression(X, labels)
    assert model.status == status
    assert_allclose(model.coef[:2], sb.logistic_regression(X[4:, :2], labels[4:]).coef, atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_heavy_tails_and_unequal_weights_do_not_derail_the_solver(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.standard_cauchy((50, 5)), rng.lognormal(0, 2, 50)
    labels = (X @ rng.normal(0, 2, (5, 5)) + rng.gumbel(size=(50, 5))).argmax(axis=1)
    free, held = (sb.softmax_regression(X, labels, weights=weights, l2=l2) for l2 in (0, 1e-6))
    assert free.status in ("ok", "separated") and held.status == "ok"
    assert free.cost <= held.cost + 1e-8 <= free.null_deviance / 2


def test_the_digits_are_separable():
    digits = sb.load("digits_8x8")[:400]
    labels = digits.pop("digit")
    model = sb.softmax_regression(digits, labels)
    assert model.status == "separated" and "pixel_0_0" in model.collinear
    assert_array_equal(model.predict(digits), labels)


@pytest.mark.parametrize("l2", [0, 3])
@pytest.mark.parametrize("shape", [(300, 3, 2), (300, 12, 5), (30_000, 4, 2), (30_000, 8, 4)])
def test_the_fit_is_a_stationary_point_of_the_shared_loss(shape, l2):
    X, labels = simulate(*shape)
    model = sb.softmax_regression(X, labels, l2=l2)
    assert model.status == "ok"
    free = slice(1 if shape[2] == 2 else 0, None)  # With two classes the first row is held at zero.
    assert_allclose(gradient(model, X, labels)[free] / len(X), 0, atol=1e-7)
    assert_allclose(model.cost, len(X) * sb.cross_entropy(X @ model.coef.T + model.intercept, labels))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("size", [1, 1000])
def test_the_solver_sees_the_shared_loss_and_its_derivatives(classes, size):
    X, labels = simulate(30, 3, classes)
    likelihood = Likelihood(X.T, labels, np.linspace(1, 2, 30), classes)
    p = np.random.default_rng(1).normal(0, size, likelihood.size)
    assert_allclose(likelihood.evaluate(p)[0], likelihood.cost(p))
    ahead = [likelihood.evaluate(p + 1e-5 * axis) for axis in np.eye(len(p))]
    behind = [likelihood.evaluate(p - 1e-5 * axis) for axis in np.eye(len(p))]
    for order, derivative in enumerate([likelihood.evaluate(p)[1], likelihood.hessian(p)]):
        slopes = [(a[order] - b[order]) / 2e-5 for a, b in zip(ahead, behind, strict=True)]
        assert_allclose(derivative, slopes, atol=1e-5)


@pytest.mark.parametrize("l2", [0, 2])
def test_two_class_softmax_is_logistic_regression(l2):
    X, labels = simulate(100, 3, 2)
    both, one = sb.softmax_regression(X, labels, l2=l2), sb.logistic_regression(X, labels, l2=l2)
    assert_allclose(both.coef, [0 * one.coef, one.coef])
    assert_allclose(both.predict_proba(X)[:, 1], one.predict_proba(X))
    assert_allclose(one.cost, binary_cross_entropy(X @ one.coef + one.intercept, labels).sum())


@pytest.mark.parametrize("fit, classes", [(sb.logistic_regression, 2), (sb.softmax_regression, 3)])
@pytest.mark.parametrize("l2", [0, 2])
def test_weights_act_as_repeats(fit, classes, l2):
    X, labels = simulate(60, 2, classes)
    weights = np.arange(60) % 4
    weighted, repeated = (
        fit(X, labels, weights=weights, l2=l2),
        fit(X.repeat(weights, 0), labels.repeat(weights), l2=l2),
    )
    for name in ["coef", "intercept", "stderr", "deviance", "null_deviance", "n"]:
        assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=1e-8)


@pytest.mark.parametrize("weight", [1e-30, 1e30])
def test_the_scale_of_the_weights_changes_no_estimate(weight):
    assert_allclose(sb.logistic_regression(x, y, weights=weight).coef, SLOPE)


def test_counts_act_as_their_trials():
    grouped = sb.logistic_regression([0, 1, 2, 3], [1, 1, 3, 0], trials=[3, 2, 3, 0])
    single = sb.logistic_regression([0, 0, 0, 1, 1, 2, 2, 2], [1, 0, 0, 1, 0, 1, 1, 1])
    assert_allclose(
        [grouped.coef, grouped.stderr, grouped.marginal_effects()],
        [single.coef, single.stderr, single.marginal_effects()],
    )


def test_marginal_effects_are_slopes_of_the_probability():
    model = sb.logistic_regression(x, y)
    slopes = (model.predict_proba(x + 1e-5) - model.predict_proba(x - 1e-5)) / 2e-5
    assert_allclose([model.marginal_effects(), model.marginal_effects(3)], [[slopes.mean()], [slopes[2]]])


@pytest.mark.parametrize(
    "no, yes", [("no", "yes"), (False, True), (-1, 1), (0.5, 1.5), ("a", 3), ((0, 1), (1, 0))]
)
def test_labels_of_any_type(no, yes):
    model = sb.logistic_regression(x, [yes if label else no for label in y])
    assert_allclose(model.coef, SLOPE)
    assert model.predict([1, 10]).tolist() == [no, yes]


def test_a_category_keeps_its_own_order():
    labels = pd.Categorical.from_codes(y, ["low", "high", "unused"])
    assert_allclose(sb.logistic_regression(x, labels).coef, SLOPE)


def test_tables_with_categories_and_missing_values():
    penguins = sb.load("palmer_penguins").astype({"species": "category"})
    model = sb.logistic_regression(["body_mass_g", "species"], "sex", data=penguins)
    whole = penguins.dropna()
    by_hand = np.column_stack([whole.body_mass_g, whole.species == "Chinstrap", whole.species == "Gentoo"])
    assert (model.dropped, model.names[1:]) == (11, ["species = Chinstrap", "species = Gentoo"])
    assert_allclose(model.coef, sb.logistic_regression(by_hand, whole.sex).coef)
    assert "missing value: 11" in repr(model)
    reordered = penguins[penguins.columns[::-1]]
    assert_array_equal(np.isnan(model.predict_proba(reordered)), penguins.body_mass_g.isna())
    assert model.predict(reordered)[3] is None
    with pytest.raises(ValueError, match="Emperor"):
        model.predict({"body_mass_g": [1], "species": ["Emperor"]})


@pytest.mark.parametrize(
    "features",
    [
        [*x, None],
        pd.array([*x, None], dtype="Int64"),
        np.ma.masked_equal([*x, 99], 99),
        pd.Series([*x, pd.NA]),
    ],
)
def test_every_way_to_write_a_missing_value(features):
    model = sb.logistic_regression(features, [*y, 0])
    assert model.dropped == 1
    assert_allclose(model.coef, SLOPE)


def test_a_result_does_not_change_with_its_input():
    features, labels, weights = x.copy(), y.copy(), np.ones(10)
    model = sb.logistic_regression(features, labels, weights=weights)
    features[:], labels[:], weights[:] = 0, 0, 0
    assert repr(model) == repr(sb.logistic_regression(x, y))


def test_names_are_shown_as_text():
    html = sb.softmax_regression({"<b>": x}, np.where(y, "<i>", "<u>"))._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html and "<i>" not in html


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"y": y[1:]}, "10 rows but y has length 9"),
        ({"y": 0 * y}, "at least two classes"),
        ({"y": 0 * y, "trials": 3}, "at least two classes"),
        ({"y": x % 3}, "3 different labels"),
        ({"y": x / 11}, "proportion"),
        ({"y": np.eye(2)[y]}, "one column"),
        ({"y": np.eye(2)[y].tolist()}, "one label"),
        ({"y": np.where(y, np.inf, 0)}, "infinite"),
        ({"y": x, "trials": 5}, "6 of 5"),
        ({"y": y / 2, "trials": 5}, "0.5 of 5"),
        ({"X": [*x[1:], np.inf]}, "'x' is infinite in row 9"),
        ({"X": [*x[1:], "12a"]}, "12a"),
        ({"X": pd.date_range("2020", periods=10)}, "datetime"),
        ({"X": x * np.nan}, "no complete row"),
        ({"X": [], "y": []}, "no complete row"),
        ({"X": np.ones((10, 2, 2))}, "3 dimensions"),
        ({"X": [[1, 2], [3]]}, "differ in length"),
        ({"X": eye_array(10)}, "sparse"),
        ({"X": "dose"}, "data="),
        ({"X": "dose", "data": {"x": x}}, "no column 'dose'"),
        ({"weights": -x}, "not negative"),
        ({"l2": -1}, "l2"),
        ({"reference": 2}, "not among"),
    ],
)
def test_errors_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        sb.logistic_regression(**{"X": x, "y": y} | arguments)


def test_prediction_checks_its_input():
    X, labels = simulate(50, 3, 3)
    model = sb.softmax_regression(X, labels)
    assert_allclose(model.predict_proba(X[0]), model.predict_proba(X)[:1])
    with pytest.raises(ValueError, match="3 features, but X has 2"):
        model.predict(X[:, :2])
    with pytest.raises(ValueError, match="infinite"):
        model.predict([0, 0, np.inf])


@pytest.mark.parametrize("curvature", [1e-6, 0.3, 1.0, 100.0])
def test_polishing_survives_a_poor_hessian(curvature):
    toss = Likelihood(np.ones((1, 2)), np.array([0, 1]), np.array([1.0, 3.0]), classes=2)
    p, converged = polish(toss, np.array([-4.0]), 1e-14, solver(np.array([[curvature]])))
    assert converged
    assert_allclose(p, np.log(3), rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 5])
def test_memory_is_a_small_multiple_of_the_input(classes):
    X, labels = simulate(60_000, 20, classes)
    tracemalloc.start()
    errors = sb.softmax_regression(X, labels).stderr
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(errors).all() and peak < 2 * X.nbytes
