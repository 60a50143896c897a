import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from references import noisy

import sigbook as sb
from benchmarks import generated
from sigbook.fitting import batches

X = noisy()[0]
ROWS = np.array([noisy(seed=seed)[1] for seed in range(6)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"curve": "richards"},
        {"fixed": {"lower": 0}},
        {"weights": X + 1},
        {"noise": "poisson"},
        {"robust": True},
    ],
    ids=lambda options: "".join(options),
)
def test_each_row_is_what_fit_gives(options, monkeypatch):
    monkeypatch.setattr(batches, "BATCH", 64)
    rows = abs(ROWS)
    rows[1, 3] = rows[2, :2] = np.nan
    for y, (_, row) in zip(rows, sb.fit_many(X, rows, **options).iterrows(), strict=True):
        fit = sb.fit(X, y, **options)
        assert (row["status"], row["n"], row["rss"]) == (fit.status, fit.n, pytest.approx(fit.rss, rel=1e-5))
        assert {name: row[name] for name in fit.params} == pytest.approx(fit.params, rel=1e-4)
        assert {name: row[f"{name}_stderr"] for name in fit.params} == pytest.approx(
            fit.stderr, rel=1e-4, nan_ok=True
        )


def test_labels_are_kept_and_bad_rows_spoil_nothing():
    table = pd.DataFrame(ROWS, index=pd.Index(list("abcdef"), name="well"), dtype=object)
    table.iloc[0], table.iloc[1, 2], table.iloc[2, 5], table.iloc[3] = np.nan, np.inf, "OVER", 7.0
    table.iloc[4] *= 1e150
    result = sb.fit_many(X, table)
    assert result.index.equals(table.index) and result.index.name == "well"
    assert result["status"].tolist() == ["too few points", "invalid data", "invalid data", "flat", "ok", "ok"]
    assert result.loc["f", "rss"] == pytest.approx(sb.fit(X, ROWS[5]).rss)


def test_rows_and_columns_mixed_up():
    with pytest.raises(ValueError, match="15 columns"):
        sb.fit_many(X, ROWS.T)


@pytest.mark.parametrize("options", [{"fixed": {"upper": 0}}, {"bounds": {"lower": (-80, 0)}}], ids=str)
def test_a_screen_with_a_held_plateau(options):
    doses, rows = generated.screen(25)
    singly = [sb.fit(doses, y, "hill", **options).rss for y in rows]
    assert sb.fit_many(doses, rows, "hill", **options)["rss"].tolist() == pytest.approx(singly)


@pytest.mark.parametrize("curve", ["logistic", "gompertz", "algebraic"])
def test_no_curve_of_a_dense_grid_does_better_on_a_screen(curve):
    doses, rows = generated.screen(300, curve, seed=5)
    x = np.log(doses)
    rate, center = np.meshgrid(np.outer([-1, 1], np.geomspace(0.1, 30, 40)), np.linspace(-9, 5, 200))
    g = sb.CURVES[curve](rate.ravel() * (x[:, None] - center.ravel()))
    g = (g - g.mean(0))[:, g.std(0) > 1e-6]
    centred = rows - rows.mean(1, keepdims=True)
    best = (centred**2).sum(1) - (centred @ (g / np.linalg.norm(g, axis=0))).max(1) ** 2
    assert (sb.fit_many(x, rows, curve)["rss"] <= 1.001 * best).all()


def test_a_screen_can_be_spread_over_processes():
    curve = sb.Curve(sb.CURVES["gompertz"].g, "mine")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        parts = list(pool.map(partial(sb.fit_many, X, curve=curve), np.split(ROWS, 2)))
        fit = pool.submit(sb.fit, X, ROWS[0], sp.erf(sp.Symbol("z"))).result()
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), sb.fit_many(X, ROWS, curve))
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(sb.fit(X, ROWS[0], sp.erf(sp.Symbol("z"))))


def test_long_work_shows_progress(monkeypatch, capsys):
    sb.fit_many(X, ROWS)
    assert not capsys.readouterr().err
    monkeypatch.setattr(batches, "PATIENCE", 0)
    sb.fit_many(X, ROWS)
    assert "curves" in capsys.readouterr().err


def test_inert_compounds_are_mostly_flat():
    noise = np.random.default_rng(0).normal(100, 5, (500, 8))
    assert (sb.fit_many(generated.DOSES, noise, "hill")["status"] == "flat").mean() > 0.7
