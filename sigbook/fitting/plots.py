"""Figures of fits: the data, the curve, its band and the residuals."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels import Array
from ..style import PALETTE, look
from .units import Units

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 400
MOST_BANDS = 12  # any more would hide each other, and take long to find


class Picture(NamedTuple):
    x: Array
    y: Array
    residuals: Array
    outliers: np.ndarray
    grid: Array
    curve: Array
    band: list[Array] | None
    units: Units
    status: str


def x_grid(x: Array, log_x: bool) -> Array:
    """Where to draw a curve. On a log axis a zero dose comes first, on its own."""
    if not log_x or x.max() <= 0:
        return np.linspace(x.min(), x.max(), 120)
    return np.concatenate(
        [[0.0] * int(x.min() == 0), np.geomspace(x[x > 0].min() / (2 if x.min() == 0 else 1), x.max(), 120)]
    )


def plot(
    pictures: Mapping[Any, Picture], x_label: str, y_label: str, ax: "Axes | None", residuals: bool
) -> "Axes":
    """Draw one fit, or several with a legend."""
    import matplotlib.pyplot as plt

    with look():
        ax = ax or plt.subplots(figsize=(6.8, 4.2))[1]
        strip = _strip_below(ax) if residuals else None
    zero = _x_axis(ax, list(pictures.values()))
    lines = []
    for index, picture in enumerate(pictures.values()):
        colour = PALETTE[index % len(PALETTE)]
        lines.append(_draw(ax, picture, zero, colour))
        if strip is not None:
            _points(strip, picture, picture.residuals, zero, colour)
    if len(pictures) > 1:
        for text in ax.legend(lines, [f"{name} " for name in pictures]).get_texts():
            text.set_parse_math(False)
    elif (status := next(iter(pictures.values())).status) != "ok":
        ax.text(0.5, 0.98, status, transform=ax.transAxes, ha="center", va="top", color=PALETTE[1])
    if strip is not None:
        strip.axhline(0, color="0.5", linewidth=0.8)
        strip.set_ylabel("residual")
        ax.tick_params(which="both", labelbottom=False)
    if x_label != "x" or not ax.get_xlabel():
        ax.set_xlabel(x_label, parse_math=False)
    if y_label != "y" or not ax.get_ylabel():
        ax.set_ylabel(y_label, parse_math=False)
    if strip is not None:
        strip.set_xlabel(ax.get_xlabel(), parse_math=False)
        ax.set_xlabel("")
    return ax


def plot_grid(fits: Mapping[Any, Any]) -> "Figure":
    """A small panel for each of some named fits, on shared axes. Ninety-six are laid out as a plate.

    >>> import sigbook as sb
    >>> trees = sb.load("orange_trees").groupby("tree")
    >>> len(plot_grid({tree: sb.fit("age_days", "circumference_mm", data=rows) for tree, rows in trees}).axes)
    5
    """
    import matplotlib.pyplot as plt

    if not 0 < len(fits) <= MOST_PANELS:
        raise InputError(f"A grid holds from 1 to {MOST_PANELS} fits, not {len(fits)}.")
    across = min(len(fits), math.ceil(math.sqrt(1.5 * len(fits))))
    down, side = math.ceil(len(fits) / across), max(0.9, 8 / max(across, 3))
    figure = plt.figure(figsize=(side * across + 0.7, 0.8 * side * down + 0.75), layout="none")
    width, height = figure.get_size_inches()
    figure.subplots_adjust(0.75 / width, 0.75 / height, 1 - 0.1 / width, 1 - 0.1 / height, 0.08, 0.08)
    pictures = [fit.picture(band=len(fits) <= MOST_BANDS) for fit in fits.values()]
    heights, places = (np.concatenate([getattr(picture, axis) for picture in pictures]) for axis in "yx")
    places = places[places > 0] if pictures[0].units.log_x and places.any() else places
    for index, (name, picture) in enumerate(zip(fits, pictures, strict=True)):
        ax = figure.add_subplot(down, across, index + 1)
        _draw(ax, picture, _x_axis(ax, pictures), PALETTE[picture.status != "ok"], size=min(4, 1.5 * side))
        ax.update_datalim([(places.min(), 0), (places.max(), 0)], updatey=False)
        ax.tick_params(axis="x", labelrotation=90 * (across > 4))
        ax.set_ylim(
            heights.min() - 0.08 * np.ptp(heights) - 1e-12, heights.max() + 0.3 * np.ptp(heights) + 1e-12
        )
        text = str(name) if picture.status == "ok" else f"{name}\n{picture.status}"
        ax.text(
            0.04,
            0.96,
            text,
            transform=ax.transAxes,
            va="top",
            fontsize=6.5 if across > 4 else 9,
            parse_math=False,
            clip_on=True,
        )
        ax.tick_params(labelsize=8)
        ax.grid(False)
        if index % across:
            ax.set_yticks([])
        if index < len(fits) - across:
            ax.tick_params(which="both", bottom=False, labelbottom=False)
            ax.xaxis.get_offset_text().set_visible(False)
    x_label, y_label = next(iter(fits.values())).labels
    figure.supxlabel(x_label, parse_math=False)
    figure.supylabel(y_label if len({fit.labels for fit in fits.values()}) == 1 else "", parse_math=False)
    return figure


def _strip_below(ax: "Axes") -> "Axes":
    """Give the lowest quarter of the axes' place to new axes."""
    place = ax.get_subplotspec()
    if place is None:  # axes that were placed by hand stay where they are
        return ax.inset_axes((0, -0.3, 1, 0.25), sharex=ax)
    rows = place.subgridspec(2, 1, height_ratios=(3.3, 1), hspace=0.05)
    ax.set_subplotspec(rows[0])
    return ax.figure.add_subplot(rows[1], sharex=ax)


def _x_axis(ax: "Axes", pictures: list[Picture]) -> float:
    """Set the x axis up, and return where a zero dose is drawn: to the left of a break in a log axis."""
    from matplotlib import dates, ticker

    x = np.concatenate([picture.x for picture in pictures])
    if pictures[0].units.epoch is not None:
        locator = dates.AutoDateLocator(maxticks=8)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=pictures[0].units.epoch.tz))
    if not pictures[0].units.log_x or x.max() <= 0:
        return 0.0
    ax.set_xscale("log")
    least, most = x[x > 0].min(), x.max()
    stride = max(most / least, 10) ** 0.08
    zero = least / 2 / stride**2
    if most / least > 8:
        spacing: Any = ticker.LogLocator(subs=(1, 2, 5) if most / least < 300 else (1,), numticks=9)
    else:
        spacing = ticker.MaxNLocator(6, steps=[1, 2, 5, 10])
    ticks = [tick for tick in spacing.tick_values(least, most) if least / stride <= tick <= most * 1.02]
    zeros = [zero] * int(x.min() == 0)
    ax.set_xticks([*zeros, *ticks], [*("0" for _ in zeros), *(f"{tick:g}" for tick in ticks)])
    ax.set_xticks([], minor=True)
    if zeros:
        ax.axvline(zero * stride, color="0.6", linewidth=0.8, linestyle=":")
    return zero


def _draw(ax: "Axes", picture: Picture, zero: float, colour: str, size: float = 4) -> Any:
    _points(ax, picture, picture.y, zero, colour, size)
    grid, rows = picture.grid, np.arange(len(picture.grid))
    if picture.units.log_x and grid[0] == 0:  # a short level line at the zero dose, then a gap
        reach = (grid[1] / zero) ** 0.25
        grid, rows = (
            np.concatenate([[zero / reach, zero * reach, np.nan], grid[1:]]),
            np.concatenate([[0, 0], rows]),
        )
    (line,) = ax.plot(grid, picture.curve[rows], color=colour, linewidth=min(1.8, size / 2))
    if picture.band is not None:  # the band may be unbounded, and must not decide the limits of the axes
        low, high = min(picture.y.min(), picture.curve.min()), max(picture.y.max(), picture.curve.max())
        ends, room, limits = np.array(picture.band)[:, rows], high - low, ax.dataLim.frozen()
        lowest, highest = ends.clip(low - 100 * room, high + 100 * room)
        ax.fill_between(grid, lowest, highest, color=colour, alpha=0.2, linewidth=0)
        ax.dataLim.set(limits)
        for end in ends.clip(low - 0.15 * room, high + 0.15 * room):
            ax.update_datalim(np.column_stack([grid, end]))
    return line


def _points(ax: "Axes", picture: Picture, y: Array, zero: float, colour: str, size: float = 4) -> None:
    x, wild = np.where(picture.x == 0, zero, picture.x), picture.outliers
    ax.plot(x[~wild], y[~wild], "o", color=colour, markersize=size, alpha=0.7, markeredgewidth=0)
    if wild.any():
        ax.plot(x[wild], y[wild], "x", color=PALETTE[1], markersize=1.6 * size)
