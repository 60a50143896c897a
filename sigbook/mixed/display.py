"""A mixed-effects fit in words and in a figure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..fitting import plots
from ..style import GREY, INK, PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAMED = len(PALETTE) - 1  # this many individuals can each have a colour
OUT_OF_SIGHT = "Predictions within the data still hold. Fix a plateau, or measure over a wider range of x."
EXPLANATIONS = {
    "zero variance": "Where the spread is 0, the individuals differ no more than noise would make them. "
    "That does not prove them alike, but a model without that spread fits as well.",
    "perfect correlation": "In the best fit one random parameter follows exactly from the others, so the "
    "data show fewer kinds of difference than the model allows. The curves hold. Try letting fewer vary.",
    "sharp corner": "The best curves grow exponentially and then stop dead, which takes an infinite shape "
    "and rate. The plateaus still hold. Fix shape, or try mirror=True.",
    "too few distinct x": "There are fewer different x than parameters. Measure at more x, or fix one.",
    "flat": "The data show no rise or fall beyond their noise, so there is no S-curve to describe.",
    "no plateau": f"Neither plateau is in sight. {OUT_OF_SIGHT}",
    "no upper plateau": f"The upper plateau is not in sight. {OUT_OF_SIGHT}",
    "no lower plateau": f"The lower plateau is not in sight. {OUT_OF_SIGHT}",
    "undetermined": "Very different values of some parameters fit equally well, as for a sudden jump. "
    "Predictions at the measured x still hold. Fix one of those parameters, or measure at more x.",
    "not converged": "The search was still moving when it stopped. Let fewer parameters vary, or fix one.",
    "separated": "The features, alone or with the groups, predict some outcomes perfectly, so there is no "
    "finite best fit.",
    "collinear": "The data cannot tell the undetermined terms apart. Leave out each column that is constant "
    "or follows from the others.",
}


def notes(status: str, loglik: float, aic: float, missing: int) -> list[str]:
    """What every mixed-effects report ends with.

    >>> notes("ok", -10.0, 26.0, 2)
    ['Log-likelihood -10.00, AIC 26.00.', 'Rows left out for a missing value: 2.']
    """
    lines = [f"Log-likelihood {loglik:.2f}, AIC {aic:.2f}."]
    lines += [EXPLANATIONS[status]] if status != "ok" else []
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
