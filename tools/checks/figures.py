"""Does a saved figure still show what its cell draws? Fonts and rounding may differ, and nothing else.

Each picture carries a record of what it shows: see `sigbook.teaching.fingerprint`.
"""

import base64
import json
from io import BytesIO

import numpy as np
from PIL import Image
from scipy.ndimage import maximum_filter, minimum_filter

from sigbook.teaching.fingerprint import KEYWORD, checksum

SHIFT = 0.005  # of an axis: how far a limit or a label may move. A mark may move as far, by one pixel.
FLAT = 12  # of 255: how much a colour may change where there is no edge
EDGE = 0.6  # at an edge it may change by this share of the contrast too, since edges are smoothed
SPECKS = 3  # pixels that may differ all the same; the smallest marker covers more


def opened(encoded):
    return Image.open(BytesIO(base64.b64decode(encoded)))


def _strays(sketch, other):
    """Count the pixels of a sketch whose colour is not found within one pixel of that place in the other."""
    near = (3, 3, 1)
    low, high = minimum_filter(other, near), maximum_filter(other, near)
    slack = FLAT + EDGE * (high - low)
    return ((sketch < low - slack) | (sketch > high + slack)).any(axis=2).sum()


def _difference_in_axes(saved, fresh):
    if saved["words"] != fresh["words"]:
        return f"it reads {saved['words']}, and the cell writes {fresh['words']}"
    for name, ends, new_ends in zip("xy", saved["limits"], fresh["limits"], strict=True):
        if not np.allclose(ends, new_ends, rtol=0, atol=SHIFT * abs(ends[1] - ends[0])):
            return f"its {name} axis has other limits"
    if not np.allclose(saved["places"], fresh["places"], rtol=0, atol=SHIFT, equal_nan=True):
        return "a label has moved"
    one, other = (np.asarray(opened(each["sketch"]).convert("RGB"), dtype=float) for each in (saved, fresh))
    if max(_strays(one, other), _strays(other, one)) > SPECKS:
        return "its lines, points or colours differ"
    return None


def difference(saved_png, fresh_png):
    """How the saved picture differs from the fresh one, in words, or None. Both are in base 64."""
    try:
        saved_image = opened(saved_png)
        saved = json.loads(saved_image.text[KEYWORD])
        fresh = json.loads(opened(fresh_png).text[KEYWORD])
    except (KeyError, OSError, ValueError):
        return "it does not come from `show` or `slider`, or was altered afterwards"
    if saved["checksum"] != checksum(saved_image):
        return "it was altered after it was drawn"
    if saved["words"] != fresh["words"] or len(saved["axes"]) != len(fresh["axes"]):
        return "its title, legend or number of panels differs"
    for number, pair in enumerate(zip(saved["axes"], fresh["axes"], strict=True), start=1):
        if found := _difference_in_axes(*pair):
            return found + (f" (panel {number})" if len(saved["axes"]) > 1 else "")
    return None


def pictures(outputs):
    """The bundles, among a cell's outputs, that hold a picture."""
    return [output["data"] for output in outputs if "image/png" in output.get("data", {})]


def stale(saved_outputs, fresh_outputs):
    """Yield a complaint for each saved figure of a cell that is not what the cell has just drawn."""
    saved, fresh = pictures(saved_outputs), pictures(fresh_outputs)
    if len(saved) != len(fresh):
        yield f"{len(saved)} figures are saved, and the cell draws {len(fresh)}"
    for old, new in zip(saved, fresh, strict=False):
        if found := difference(old["image/png"], new["image/png"]):
            yield f"the saved figure is not what the cell draws: {found}"
