"""Write each curve's name beside it, so that nobody has to match colours against a legend.

Places on both sides of the curve are tried. The winner lies inside the axes, covers nothing,
and is far from the other curves, so that there is no doubt which one it names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..style import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DIRECTIONS = np.array([(-1, 1), (1, -1), (1, 1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0)])
GAP = 5  # pixels between a curve and its name
ROOM = 45  # pixels from other curves, beyond which more room is no better


def label(ax: Axes, x: Any, y: Any, text: str, color: Any = INK, **settings: Any) -> None:
    """Write text just above and to the right of a point. `ha="right"` and `va="top"` change the side.

    >>> from sigbook.teaching import figure
    >>> ax = figure()
    >>> label(ax, 0.5, 0.5, "saddle", ha="right")
    >>> ax.texts[0].get_text()
    'saddle'
    """
    settings = {"ha": "left", "va": "bottom"} | settings
    offset = {"left": 4, "right": -4}.get(settings["ha"], 0), {"bottom": 3, "top": -4}.get(settings["va"], 0)
    ax.annotate(text, (x, y), xytext=offset, textcoords="offset points", color=color, **settings)


def _ink(ax: Axes, artist: Any) -> np.ndarray:
    """The pixels, inside the axes, of a scatter's points or of points closely spaced along a line."""
    if artist in ax.collections:
        points = artist.get_offset_transform().transform(np.ma.filled(artist.get_offsets(), np.nan))
    else:
        points = artist.get_transform().transform(artist.get_xydata())
        if artist.get_linestyle() != "None" and len(points) > 1:
            index = np.arange(len(points))
            fine = np.linspace(0, index[-1], 1200)
            points = np.column_stack([np.interp(fine, index, coordinate) for coordinate in points.T])
    inside = ((points >= ax.bbox.min) & (points <= ax.bbox.max)).all(axis=1)
    return np.unique(np.round(points[inside] / 3) * 3, axis=0)


def _outline(box: Any) -> np.ndarray:
    """Points that cover a piece of text."""
    across, up = np.meshgrid(np.linspace(box.x0, box.x1, 20), np.linspace(box.y0, box.y1, 3))
    return np.column_stack([across.ravel(), up.ravel()])


def _clearance(centres: np.ndarray, half: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The distance from each box to the nearest point: negative if the box covers it."""
    across, up = (abs(centres[:, [axis]] - points[:, axis]) - half[axis] for axis in (0, 1))
    return np.maximum(across, up).min(axis=1, initial=ROOM)


def _best_place(ax: Axes, half: np.ndarray, own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The centre for a box of half-size `half` that names the curve through the points `own`."""
    anchors = own[np.linspace(0, len(own) - 1, 40).astype(int)]
    centres = (anchors[:, None] + DIRECTIONS * (half + GAP)).reshape(-1, 2)
    margin = np.minimum(centres - half - ax.bbox.min, ax.bbox.max - centres - half).min(axis=1)
    from_own, from_others = _clearance(centres, half, own), _clearance(centres, half, others)
    overlap = np.minimum(margin - 2, 0) + np.minimum(from_own - 3, 0) + np.minimum(from_others - 3, 0)
    off_centre = np.hypot(*(centres - own.mean(axis=0)).T)
    return centres[np.argmax(10 * overlap + from_others - 0.01 * off_centre)]


def label_curves(sheet: Figure) -> None:
    """Name every line and scatter that was drawn with `label=`, on all axes that have no legend."""
    from matplotlib.collections import PathCollection
    from matplotlib.colors import to_rgb

    if sheet.legends:
        return
    sheet.draw_without_rendering()
    sheet.set_layout_engine("none")  # the places are found in pixels, so nothing may move afterwards
    for ax in sheet.axes:
        if ax.get_legend():
            continue
        drawn: list[Any] = [*ax.lines, *(each for each in ax.collections if isinstance(each, PathCollection))]
        inks = {artist: _ink(ax, artist) for artist in drawn}
        written = [np.empty((0, 2)), *(_outline(text.get_window_extent()) for text in ax.texts)]
        for artist, own in inks.items():
            if artist.get_label().startswith("_") or not artist.get_label() or not len(own):
                continue
            colours = [artist.get_color()] if artist in ax.lines else artist.get_edgecolor()
            colour = 0.85 * np.array(to_rgb(colours[0] if len(colours) else INK))  # thin letters look paler
            text = ax.text(0, 0, artist.get_label(), color=colour, ha="center", va="center", gid="curve")
            text.set_transform(ax.transAxes)
            others = np.vstack(written + [ink for other, ink in inks.items() if other is not artist])
            centre = _best_place(ax, np.divide(text.get_window_extent().size, 2), own, others)
            text.set_position(tuple(ax.transAxes.inverted().transform(centre)))
            written.append(_outline(text.get_window_extent()))
            artist.set_label("_" + artist.get_label())  # so that showing the figure again adds nothing
