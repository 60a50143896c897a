"""A mixed-effects fit in words and in a figure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fitting import plots
from ..report import explain
from ..style import GREY, INK, PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAMED = len(PALETTE) - 1  # this many individuals can each have a colour


def notes(status: str, loglik: float, aic: float, missing: int, **facts: object) -> list[str]:
    """What every mixed-effects report ends with. `facts` fill the blanks in its explanation.

    >>> notes("ok", -10.0, 26.0, 2)
    ['Log-likelihood -10.00, AIC 26.00.', 'Rows left out for a missing value: 2.']
    """
    lines = [f"Log-likelihood {loglik:.2f}, AIC {aic:.2f}."]
    lines += (
        [explain(status, remedy="Let fewer parameters vary, or fix one.", **facts)] if status != "ok" else []
    )
    return lines + [f"Rows left out for a missing value: {missing}."] * bool(missing)


def plot(
    population: plots.Picture,
    individuals: Mapping[Any, plots.Picture],
    labels: tuple[str, str],
    ax: "Axes | None",
) -> "Axes":
    """A few individuals get a colour each, and a crowd is grey. The population's curve is dashed."""
    few = len(individuals) <= NAMED
    ax = plots.plot(individuals if few else {"": population}, *labels, ax, residuals=False)
    shown = (population.grid > 0) | (not population.units.log_x)
    grid = population.grid[shown]
    if not few:
        curves = np.array([picture.curve[shown] for picture in individuals.values()])
        ax.plot(grid, curves.T, color=GREY, linewidth=0.6, alpha=0.6, zorder=1)
    ax.plot(grid, population.curve[shown], "--", color=INK, linewidth=2)
    return ax
