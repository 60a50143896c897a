"""A mixed-effects fit in words and in a figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..fitting import plots
from ..report import explain, number
from ..style import GREY, INK, PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAMED = len(PALETTE) - 1  # this many individuals can each have a colour

# How many significant digits an interval shows.
WIDTH_DIGITS = 2  # of the distance between its ends
FEWEST_DIGITS = 3  # of an end, however wide the interval
MOST_DIGITS = 8  # and however narrow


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


def what_varies(random: Sequence[str], optional: Sequence[str]) -> str:
    """One line on the outcome of the search among the `optional` parameters.

    >>> what_varies(["upper", "center"], ["upper", "rate", "center"])
    'Found to vary between individuals: upper, center. No spread was seen in rate.'
    """
    found = ", ".join(name if name in optional else f"{name} (as given)" for name in random)
    shared = ", ".join(name for name in optional if name not in random)
    line = f"Found to vary between individuals: {found or 'nothing'}."
    return f"{line} No spread was seen in {shared}." if shared else line


def interval(low: Any, high: Any) -> str:
    """Two ends, each a number or a date, with enough digits to show the distance between them.

    >>> interval(151.23, np.inf), interval(2001.234, 2003.456)
    ('151 to ∞', '2001.2 to 2003.5')
    """
    if isinstance(low, pd.Timestamp) or isinstance(high, pd.Timestamp):
        is_brief = type(low) is type(high) and high - low < pd.Timedelta(days=2)
        layout = "%Y-%m-%d %H:%M" if is_brief else "%Y-%m-%d"
        return " to ".join(
            number(end) if isinstance(end, float) else f"{end:{layout}}" for end in (low, high)
        )
    digits = FEWEST_DIGITS
    if 0 < high - low < np.inf:
        places_above_width = np.floor(np.log10(max(abs(low), abs(high)))) - np.floor(np.log10(high - low))
        digits = int(np.clip(places_above_width + WIDTH_DIGITS, FEWEST_DIGITS, MOST_DIGITS))
    return f"{number(low, digits)} to {number(high, digits)}"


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
