"""Make a figure in one line, and show it with its caption in another.

Figures are made without pyplot, so none appears until `show` is called and none needs closing.
"""

from __future__ import annotations

from io import BytesIO
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..style import GREY, STYLE
from .fingerprint import fingerprint
from .labels import label_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCREEN_DPI = 100
IMAGE_DPI = 150  # sharp enough to print


def panels(
    *dressings: tuple[str, ...] | dict[str, Any],
    columns: int | None = None,
    height: float | None = None,
    **shared: Any,
) -> list[Axes]:
    """Make several axes in one figure, side by side unless `columns` wraps them.

    Each is described by (x label, y label), (x label, y label, title) or a dictionary for `Axes.set`.
    Other keywords go to `Axes.set` for all of them. The height is in inches.

    >>> left, right = panels(("x", "value"), dict(xlabel="x", ylabel="error", yscale="log"), xlim=(0, 1))
    >>> left.get_ylabel(), right.get_yscale()
    ('value', 'log')
    """
    import matplotlib
    from matplotlib.figure import Figure

    # Matplotlib reads its settings as each line is drawn, so they have to outlast this call.
    matplotlib.rcParams.update(STYLE)
    columns = columns or len(dressings)
    rows = -(-len(dressings) // columns)
    width, usual_height = STYLE["figure.figsize"]
    sheet = Figure(figsize=(width, height or max(usual_height, 2.5 * rows)))
    for place, dressing in enumerate(dressings, start=1):
        if isinstance(dressing, tuple):
            dressing = dict(zip(("xlabel", "ylabel", "title"), dressing, strict=False))
        sheet.add_subplot(rows, columns, place).set(**shared | dressing)
    return sheet.axes


def figure(xlabel: str = "", ylabel: str = "", *, height: float | None = None, **settings: Any) -> Axes:
    """Make a figure with one pair of axes. Keywords such as `ylim` and `xscale` go to `Axes.set`.

    >>> figure("dose (mg)", "response", xscale="log").get_xscale()
    'log'
    """
    return panels((xlabel, ylabel), height=height, **settings)[0]


def guide(ax: Axes, *, x: Any = (), y: Any = ()) -> None:
    """Rule faint dashed lines across the axes, at one or several values of x or y.

    >>> ax = figure()
    >>> guide(ax, x=0, y=[0, 1])
    >>> len(ax.lines)
    3
    """
    import numpy as np

    for rule, places in ((ax.axvline, x), (ax.axhline, y)):
        for place in np.atleast_1d(places):
            rule(place, color=GREY, linewidth=0.8, linestyle=(0, (4, 3)), zorder=1)


def picture(ax: Axes, *, to_keep: bool = True) -> bytes:
    """Label the curves of the figure that holds `ax`, and return it as a PNG of 256 colours.

    A picture that will be saved in a notebook carries its fingerprint. A slider's passing frames need none.
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    sheet: Any = ax.figure
    sheet.set_dpi(IMAGE_DPI)
    canvas = FigureCanvasAgg(sheet)
    label_curves(sheet)
    canvas.draw()
    image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB")
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE)
    file = BytesIO()
    notes = fingerprint(sheet, image) if to_keep else None
    image.save(file, "png", dpi=(IMAGE_DPI, IMAGE_DPI), pnginfo=notes)
    return file.getvalue()


def publish(ax: Axes, png: bytes, caption: str, alt: str, extra: dict[str, Any]) -> None:
    """Send a picture and then its caption to the notebook. `extra` holds other forms of the picture."""
    from IPython.display import display

    if not (caption.strip() and alt.strip()):
        raise InputError("A figure needs a caption, stating its finding, and alt text, saying what is drawn.")
    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    width = round(ax.figure.bbox.width * SCREEN_DPI / IMAGE_DPI)
    metadata = {"image/png": {"alt": alt, "width": width}}
    display({"image/png": png, "text/plain": alt, **extra}, metadata=metadata, raw=True)
    display({"text/markdown": f"**Figure.** {caption}", "text/plain": f"Figure. {caption}"}, raw=True)


def show(ax: Axes, caption: str, *, alt: str) -> None:
    """Show the whole figure that holds `ax`, above a caption in Markdown.

    The caption states the finding; `alt` says what is drawn, for a reader who cannot see it.
    Curves drawn with `label=` get their names written beside them, unless their axes have a legend.

    >>> ax = figure("x", "y")
    >>> lines = ax.plot([0, 1], [0, 1], label="y = x")
    >>> show(ax, "The line rises.", alt="A diagonal line.")  # doctest: +ELLIPSIS
    {'image/png': ..., 'text/plain': 'A diagonal line.'}
    {'text/markdown': '**Figure.** The line rises.', 'text/plain': 'Figure. The line rises.'}
    """
    publish(ax, picture(ax), caption, alt, {})
