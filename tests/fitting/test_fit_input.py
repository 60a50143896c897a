import numpy as np
import pandas as pd
import pytest
from references import noisy

import sigbook as sb

X, Y = noisy()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": Y[1:]}, "x has 15 values and y 14"),
        ({"y": [np.inf, *Y[1:]]}, "y is infinite at position 0"),
        ({"x": [*X[1:], "ten"]}, "'ten' at position 14 is text"),
        ({"y": Y + 1j}, "not a real number"),
        ({"y": np.ones((15, 2))}, "one column"),
        ({"x": X[:3], "y": Y[:3]}, "Too few points: 3"),
        ({"x": [], "y": []}, "Too few points: 0"),
        ({"y": Y * np.nan}, "15 more had a missing value"),
        ({"curve": "logistics"}, "Unknown curve 'logistics'"),
        ({"fixed": {"top": 1}}, "Unknown parameter 'top' in fixed"),
        ({"fixed": {"lower": 5, "upper": 1}}, "lower must be below upper"),
        ({"fixed": {"lower": np.nan}}, "must be one number"),
        ({"fixed": {"rate": 0}}, "no curve to fit"),
        ({"fixed": {"shape": -1}, "curve": "richards"}, "shape must lie between 0 and inf"),
        ({"bounds": {"rate": (2, 1)}}, "wrong way round"),
        ({"bounds": {"rate": 2}}, "must be a pair"),
        ({"weights": -X}, "not negative"),
        ({"x": X - 1, "curve": "hill"}, "already a logarithm"),
        ({"x": "dose"}, "pass the table as data="),
        ({"x": "dose", "data": {"Dose": X}}, "The columns are: Dose"),
        ({"noise": "loud"}, "Unknown noise"),
        ({"noise": "binomial"}, "trials="),
        ({"trials": 5}, "from 0 to the whole number of trials"),
        ({"y": Y / 20, "trials": 5}, "these are fractions"),
        ({"y": Y - 5, "noise": "poisson"}, "not negative"),
        ({"y": -Y, "cumulative": True}, "must grow"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        sb.fit(**{"x": X, "y": Y} | change)


@pytest.mark.parametrize(
    "y",
    [
        [*Y, np.nan, 1],
        [*Y, None, 1],
        pd.array([*Y, None, 1], "Float64"),
        np.ma.masked_equal([*Y, -99, 1], -99),
    ],
)
def test_incomplete_rows_are_left_out_and_counted(y):
    fit = sb.fit([*X, 1, np.nan], y)
    assert fit.params == sb.fit(X, Y).params
    assert (fit.n, fit.n_missing) == (15, 2)
    assert "2 rows were left out" in repr(fit)


def test_the_input_is_not_changed():
    x, y = X[::-1].copy(), Y[::-1].copy()
    x.flags.writeable = y.flags.writeable = False
    assert sb.fit(x, y).rss == pytest.approx(sb.fit_many(x, y[None])["rss"][0])


@pytest.mark.parametrize("fitter", [sb.fit, sb.logistic_regression])
def test_half_a_success_is_refused_everywhere(fitter):
    with pytest.raises(ValueError, match="position 2 is 1.5 of 10"):
        fitter(range(6), [0, 1, 1.5, 7, 9, 10], trials=10)


def test_half_a_success_spoils_only_its_own_row():
    rows = [[0, 1, 1.5, 7, 9, 10], [0, 1, 3, 7, np.nan, 10]]
    assert sb.fit_many(range(6), rows, trials=10).status.tolist() == ["invalid data", "ok"]


@pytest.mark.parametrize("fitter", [sb.fit_groups, sb.fit_mixed])
def test_a_list_is_no_label(fitter):
    with pytest.raises(ValueError, match="not a list"):
        fitter(range(12), range(12), [["a"], ["b", "c"]] * 6)


def test_a_fit_owns_its_data():
    x, y, weights = np.arange(6.0), np.array([0.0, 1, 3, 7, 9, 10]), np.ones(6)
    fit = sb.fit(x, y, weights=weights)
    before = fit.bootstrap(20)
    x[0], y[3], weights[2] = -50, 500, 9
    assert fit.bootstrap(2e1).equals(before) and fit.picture(band=False).y[3] == 7
    with pytest.raises(ValueError, match="whole number"):
        fit.bootstrap(2.5)


def test_a_time_has_a_zone_just_when_the_fit_does():
    naive, y = pd.date_range("2021-03-20", periods=6, freq="h"), [0, 1, 3, 7, 9, 10]
    zoned = naive.tz_localize("Asia/Tokyo")
    for known, new in (zoned, naive), (naive, zoned):
        with pytest.raises(ValueError, match="time zone"):
            sb.fit(known, y).predict(new)
    assert sb.fit(zoned, y).predict(zoned.tz_convert("UTC")) == pytest.approx(sb.fit(naive, y).predict(naive))
