"""Certified and published results, each reached with no start."""

import numpy as np
import pytest
from references import PUBLISHED, read

import sigbook as sb


def converted(fit, convert):
    """Estimates and standard errors in another author's parameters, by the delta method."""
    found = fit._estimate
    values = np.array(list(fit.params.values()))
    stretch = np.hstack(
        [found.pooled.units.stretch(k, v) for k, v in zip(found.kinds, found.best.params, strict=True)]
    )
    covariance = found.errors.covariance[:, :, 0] * np.outer(stretch, stretch)
    assert np.sqrt(covariance.diagonal()) == pytest.approx(list(fit.stderr.values()), rel=1e-12)
    jacobian = np.array([np.imag(convert(*values + 1e-30j * step)) / 1e-30 for step in np.eye(len(values))])
    return convert(*values), np.sqrt((jacobian.T @ covariance @ jacobian).diagonal())


@pytest.mark.parametrize(
    ("name", "curve", "convert"),
    [
        ("Rat42", "logistic", lambda _, upper, rate, center: (upper, rate * center, rate)),
        ("Rat43", "richards", lambda _, upper, rate, center, s: (upper, rate * center + np.log(s), rate, s)),
    ],
)
def test_nist_to_seven_digits(name, curve, convert):
    certified = read("nist_certified.json")[name]
    fit = sb.fit(*sb.load(f"nist_{name.lower()}").to_numpy().T, curve, fixed={"lower": 0}, noise="constant")
    values, errors = converted(fit, convert)
    assert values == pytest.approx(certified["certified_values"], rel=3e-8)
    assert errors == pytest.approx(certified["certified_standard_deviations"], rel=3e-8)
    assert fit.rss == pytest.approx(certified["rss"], rel=1e-10)


def dnase(curve, **options):
    run = sb.load("dnase_elisa").query("run == 1")
    return sb.fit(
        "concentration", "optical_density", curve, data=run, log_x=True, noise="constant", **options
    )


@pytest.mark.parametrize(
    ("name", "curve", "fixed", "convert"),
    [
        ("logistic", "logistic", {"lower": 0}, lambda _, top, rate, mid: (top, np.log(mid), 1 / rate)),
        ("four_parameter", "hill", {}, lambda low, top, rate, mid: (low, top, np.log(mid), 1 / rate)),
        ("gompertz", "gompertz", {"lower": 0}, lambda _, top, rate, mid: (top, mid**rate, np.exp(-rate))),
    ],
)
def test_dnase(name, curve, fixed, convert):
    published = PUBLISHED[f"dnase_run1_{name}"]["published"]
    fit = dnase(curve, fixed=fixed)
    values, errors = converted(fit, convert)
    assert values == pytest.approx(published["estimates"], rel=1e-4)
    assert errors == pytest.approx(published["standard_errors"], rel=2e-4)
    assert fit.df == published["df"]


def test_dnase_f_test():
    published = PUBLISHED["dnase_run1_four_parameter"]["published"]
    test = sb.nested_test(dnase("hill", fixed={"lower": 0}), dnase("hill"))
    assert test == pytest.approx((published["f_against_three_parameter"], 1, published["p_value"]), abs=1e-4)


def test_ryegrass():
    """drc takes its errors from the full Hessian, so ours are checked against the Jacobian's."""
    record = PUBLISHED["ryegrass_ll4"]
    fit = sb.fit(*sb.load("ryegrass_ferulic_acid").to_numpy().T, "hill", noise="constant")
    values, errors = converted(fit, lambda lower, upper, rate, center: (-rate, lower, upper, center))
    assert values == pytest.approx(record["published"]["estimates"], rel=1e-5)
    assert errors == pytest.approx(record["our_check"]["standard_errors"], rel=1e-5)


def test_mustard_with_shared_limits():
    record, data = PUBLISHED["sinapis_alba_shared_limits"], sb.load("sinapis_alba_herbicides")
    fit = sb.fit_groups(
        "dose_g_per_ha",
        "dry_matter_g_per_pot",
        "herbicide",
        "hill",
        data=data,
        shared=["lower", "upper"],
        noise="constant",
    )

    def in_order(table):
        table = table.sort_index()
        return [*table["rate"].abs(), table["lower"].iloc[0], table["upper"].iloc[0], *table["center"]]

    assert in_order(fit.params) == pytest.approx(record["published"]["estimates"], rel=1e-5)
    assert in_order(fit.stderr) == pytest.approx(record["our_check"]["standard_errors"], rel=1e-5)
    assert (fit.status, fit.df) == ("ok", 62)


@pytest.mark.parametrize(
    ("link", "curve"), [("logit", "logistic"), ("probit", "probit"), ("cloglog", "gompertz")]
)
def test_beetles(link, curve):
    published, data = PUBLISHED[f"beetles_{link}"]["published"], sb.load("bliss_beetles").round(4)
    fit = sb.fit(
        "log10_dose_mg_per_l", "n_killed", curve, data=data, trials="n_exposed", mirror=link == "cloglog"
    )
    values, errors = converted(fit, lambda _, __, rate, center: (-rate * center, rate))
    assert values == pytest.approx(published["estimates"], rel=2e-5)
    assert errors == pytest.approx(published["standard_errors"], rel=3e-4)
    assert (fit.deviance, 4 - 2 * fit.loglik) == pytest.approx(
        (published["deviance"], published["aic"]), abs=1e-3
    )


@pytest.mark.parametrize("case", read("fits.json"), ids=lambda case: case["id"])
def test_data_on_which_other_fitters_failed(case):
    x, y = np.array(case["x"]), np.array(case["y"])
    fit, slack = sb.fit(x, y, case["curve"], fixed=case["fixed"]), 1e-10 * y.var() * len(y)
    assert fit.rss == pytest.approx(case["rss"], rel=1e-3, abs=slack)
    assert ((y - fit.predict(x)) ** 2).sum() == pytest.approx(fit.rss, rel=1e-6, abs=slack)
    assert fit.status == {"exponential or power law": "no upper plateau"}.get(
        case.get("limit"), case.get("limit", "ok")
    )
    assert np.isfinite(list(fit.params.values())).all() == case["determined"]
    if case["determined"]:
        assert fit.params == pytest.approx(case["params"], rel=1e-4)
    else:
        lost = {"step": "rate", "too few distinct x": "center", "exponential or power law": "upper"}[
            case["limit"]
        ]
        assert not np.isfinite(fit.params[lost])
