"""A record of what a figure shows that does not depend on fonts, kept inside its PNG.

Two machines seldom draw the same pixels: other fonts move the axes, and the axes move everything in them.
So for each pair of axes we record the words, the limits, and a sketch: the marks alone, at a fixed size.
The book's tests compare the record in a saved figure with that of a fresh one.
"""

from __future__ import annotations

import base64
import hashlib
import json
from io import BytesIO
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from PIL.Image import Image
    from PIL.PngImagePlugin import PngInfo

KEYWORD = "sigbook"  # of the PNG's text chunk
SKETCH_DPI, SKETCH_SIZE = 72, (320, 200)  # a pixel is at most 0.5% of an axis
ROUNDING_NOISE = "rounding noise"  # marks drawn with this `gid` differ between machines, and are left out


def checksum(image: Image) -> str:
    """Ties the record to the pixels, so that a retouched picture does not pass for the one that was drawn."""
    return hashlib.sha256(image.convert("RGB").tobytes()).hexdigest()[:16]


def _sketch(ax: Any) -> str:
    """The lines, points, patches and images of one pair of axes, as a small PNG in base 64."""
    from matplotlib.backends.backend_agg import RendererAgg
    from PIL import Image

    sheet, (width, height) = ax.figure, SKETCH_SIZE
    dpi, place = sheet.dpi, ax.get_position().frozen()
    sheet.set_dpi(SKETCH_DPI)
    ax.set_position([0, 0, width / sheet.bbox.width, height / sheet.bbox.height], which="active")
    ax.set_in_layout(True)  # set_position takes the axes out of the layout
    renderer = RendererAgg(width, height, SKETCH_DPI)
    for mark in sorted([*ax.images, *ax.collections, *ax.patches, *ax.lines], key=lambda each: each.zorder):
        if mark.get_gid() != ROUNDING_NOISE:
            mark.draw(renderer)
    sheet.set_dpi(dpi)
    ax.set_position(place, which="active")
    ax.set_in_layout(True)

    marks = Image.frombytes("RGBA", SKETCH_SIZE, bytes(renderer.buffer_rgba()))
    sketch = Image.alpha_composite(Image.new("RGBA", SKETCH_SIZE, "white"), marks).convert("RGB")
    file = BytesIO()
    sketch.quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


def _words(ax: Axes) -> list[str]:
    """All that is written on the axes, except tick labels that follow from the limits."""
    from matplotlib.ticker import FixedLocator

    words = [ax.get_title(side) for side in ("left", "center", "right")]
    for axis in (ax.xaxis, ax.yaxis):
        words += [axis.get_scale(), axis.label.get_text()]
        if isinstance(axis.get_major_locator(), FixedLocator) or axis.have_units():
            words += [tick.get_text() for tick in axis.get_ticklabels()]
    legend = ax.get_legend()
    return words + [text.get_text() for text in [*ax.texts, *(legend.get_texts() if legend else [])]]


def _places(ax: Axes) -> list[list[float]]:
    """Where the author put text, as fractions of the axes. The names of curves find their own places."""
    points = [getattr(text, "xy", text.get_position()) for text in ax.texts if not text.get_gid()]
    numbers = [(ax.convert_xunits(x), ax.convert_yunits(y)) for x, y in points]
    return [(ax.transData - ax.transAxes).transform(each).round(4).tolist() for each in numbers]


def _limits(ax: Axes) -> list[list[float]]:
    """The ends of each axis, in its own scale, so that those of a logarithmic axis are logarithms."""
    return [
        axis.get_transform().transform(axis.get_view_interval()).tolist() for axis in (ax.xaxis, ax.yaxis)
    ]


def fingerprint(sheet: Figure, image: Image) -> PngInfo:
    """The record of a figure that has been drawn as `image`, ready to be saved with it."""
    from PIL.PngImagePlugin import PngInfo

    legends = [text for legend in sheet.legends for text in legend.get_texts()]
    record = {
        "checksum": checksum(image),
        "words": [text.get_text() for text in [*sheet.texts, *legends]],
        "axes": [
            {"words": _words(ax), "limits": _limits(ax), "places": _places(ax), "sketch": _sketch(ax)}
            for ax in sheet.axes
        ],
    }
    notes = PngInfo()
    notes.add_text(KEYWORD, json.dumps(record), zip=True)
    return notes
