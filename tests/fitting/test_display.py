import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from references import noisy

import sigbook as sb
from sigbook.fitting.plots import plot_grid

plt.switch_backend("agg")
HOSTILE = r"<b>$\oops$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_display_and_the_table_give_the_intervals():
    fit = sb.fit(*noisy())
    low, high = fit.interval("upper")
    assert f"{low:.4g} to {high:.4g}" in repr(fit) and f"{low:.4g} to {high:.4g}" in fit._repr_html_()
    assert fit.to_frame().loc["upper"].tolist() == [fit.params["upper"], fit.stderr["upper"], low, high]


def test_a_plot_has_data_curve_band_and_residuals_with_the_zero_dose_apart():
    data = sb.load("ryegrass_ferulic_acid")
    fit, (figure, ax) = sb.fit(*data.columns, "hill", data=data), plt.subplots()
    assert fit.plot(ax=ax) is ax
    figure.canvas.draw()
    strip = figure.axes[1]
    assert (ax.get_xscale(), strip.get_xticklabels()[0].get_text(), len(ax.collections)) == ("log", "0", 1)
    x, residuals = strip.lines[0].get_data()
    assert 0 < x.min() < 0.5 * data.iloc[:, 0].drop_duplicates().nsmallest(2).max()
    assert residuals @ residuals == pytest.approx(fit.rss)


def test_names_stay_text():
    x, y = noisy()
    table = pd.DataFrame(
        {HOSTILE: np.tile(x, 2), "y": np.append(y, y + 1), "group": np.repeat([HOSTILE, "_b"], 15)}
    )
    fit = sb.fit_groups(HOSTILE, "y", "group", data=table)
    assert "<b>" not in fit._repr_html_() and "&lt;b&gt;" in fit._repr_html_()
    ax = fit.plot()
    ax.figure.canvas.draw()  # this fails if the name is taken for mathematics
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == [HOSTILE, "_b"]
    plot_grid({HOSTILE: sb.fit(HOSTILE, "y", data=table)}).canvas.draw()
