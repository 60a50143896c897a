"""`fit_many` works in batches, which must bound its memory and leave its answers as they are."""

import tracemalloc

import numpy as np
import pytest
from needs import needs
from references import model
from scipy.optimize import least_squares

import sigbook as sb
from benchmarks import generated
from sigbook.fitting import batches


def peak_memory(count, points, curve="logistic", noise=None):
    x, rows = generated.clean(count, points, curve)
    sb.fit_many(x, rows[:1], curve)  # compiles the curve
    tracemalloc.start()
    try:
        sb.fit_many(x, rows, curve, noise=noise)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@needs(batches, BATCH=1_300_000)
def test_memory_stops_growing_with_the_number_of_curves():
    assert peak_memory(2400, 200) < 1.5 * peak_memory(800, 200)


@needs(batches, CURVES_PER_SHAPE=0)
def test_a_shape_parameter_takes_little_more_memory():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH", 4000)
        assert peak_memory(200, 20, "richards") < 1.8 * peak_memory(200, 20)
        searching = [peak_memory(200, 20, curve, "constant") for curve in ("richards", "logistic")]
        assert searching[0] < 1.8 * searching[1]


@needs(batches, TOLERANCE=1e-8)
def test_parameters_are_far_closer_to_scipys_than_their_errors():
    x, rows = generated.clean(20, 12)
    names = ["lower", "upper", "rate", "center"]
    for y, (_, row) in zip(rows, sb.fit_many(x, rows).iterrows(), strict=True):
        ours, errors = row[names].to_numpy(float), row[[f"{name}_stderr" for name in names]].to_numpy(float)
        best = least_squares(lambda p, y=y: model(x, *p) - y, ours, "3-point", ftol=None, xtol=1e-13).x
        assert (abs(ours - best) < 2e-5 * errors).all()


@needs(batches, PATIENCE=0)
def test_quick_work_prints_nothing(capsys):
    sb.fit_many(*generated.clean(2, 8))
    assert not capsys.readouterr().err


@pytest.mark.parametrize("batch", [8, 24, 1000])
def test_results_and_notes_land_in_their_own_rows(batch, monkeypatch):
    monkeypatch.setattr(batches, "BATCH", batch)
    x, uppers = np.arange(8.0), np.array([5, 6, 20, 7, 30, 8.0])
    rows = model(x, 0, uppers[:, None], 1.5, 3.5)
    rows[1, 3:], rows[3, 0] = np.nan, np.inf
    table = sb.fit_many(x, rows, bounds={"upper": (0, 25)})
    assert table["status"].tolist() == ["ok", "too few points", "ok", "invalid data", "ok", "ok"]
    assert table["upper"].tolist() == pytest.approx([5, np.nan, 20, np.nan, 25, 8], nan_ok=True)
    assert table["n"].tolist() == [8, 3, 8, 8, 8, 8]
    assert np.flatnonzero(table["note"].str.contains("upper is at a bound")).tolist() == [4]
