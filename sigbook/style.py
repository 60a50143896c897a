"""The one look of every figure.

A figure keeps its own white ground, so it reads the same in a light theme, a dark theme and on paper.
"""

from contextlib import AbstractContextManager
from typing import Any

# Okabe and Ito's colours, which colour-blind readers can tell apart. Their yellow is too pale for a line.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY = "#222222", "#808080"
PALETTE = [BLUE, RED, GREEN, PURPLE, ORANGE, SKY, INK]

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.facecolor": "white",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.w_pad": 0.08,
    "figure.facecolor": "white",
    "figure.figsize": (6.8, 3.5),
    "font.size": 10,
    "grid.color": "#EBEBEB",
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.9,
    "lines.markersize": 4.5,
    "text.color": INK,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


def look() -> AbstractContextManager[None]:
    """Draw in the book's style inside a `with` block, leaving Matplotlib's settings as they were.

    >>> import matplotlib
    >>> with look():
    ...     matplotlib.rcParams["axes.prop_cycle"].by_key()["color"] == PALETTE
    True
    """
    import matplotlib

    return matplotlib.rc_context(STYLE)
